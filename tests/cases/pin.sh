# shellcheck shell=bash disable=SC2034,SC2016
# Pinning, as the kernel sees it.

# shellcheck source=../pin/topology.sh
source "$SRCDIR/tests/pin/topology.sh"
# shellcheck source=../pin/masks.sh
source "$SRCDIR/tests/pin/masks.sh"

# in_slurm_step TASKS LOCAL_ID [VARIABLE=VALUE...] COMMAND...
in_slurm_step() {
    run SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_NODEID=1 "SLURM_STEP_TASKS_PER_NODE=9,$1(x2)" \
        "SLURM_PROCID=$2" "SLURM_LOCALID=$2" "${@:3}"
}

threads_get_a_core_each() {
    use_report
    carried_job -n 1 OMP_NUM_THREADS=2 "$MASKS"
    expect_masks "$A" "$B"
    expect_report "[.ranks[0].placement[].cpus] | index(\"$A\") and index(\"$B\")"
    # A named policy makes the share the thread count that nobody has set.
    carried_job -n 1 MULTIEP_VERBOSE=1 MULTIEP_PIN=compact "$MASKS"
    expect_masks "$A" "$B"
    expect_err 'pinning: 2 thread\(s\) pinned' 1
}
test_default_binding_gives_way_to_a_core_per_thread() {
    on_both_runtimes threads_get_a_core_each
}

ranks_divide_the_node() {
    carried_job -n 2 OMP_PROC_BIND=true "$MASKS"
    expect_masks "$A" "$B"
    # The batch script's variables are stale inside mpirun.
    carried_job -n 2 OMP_NUM_THREADS=1 env SLURM_LOCALID=0 SLURM_STEP_ID=0 \
        SLURM_STEP_TASKS_PER_NODE=1 "$MASKS"
    expect_masks "$A" "$B"
}
test_unbound_ranks_with_proc_bind_divide_the_node() {
    on_both_runtimes ranks_divide_the_node
}

stays_inside_the_mask() {
    CPUS=$B counted_job -n 2 OMP_NUM_THREADS=2 "$MASKS"
    expect_masks "$B" "$B" "$B" "$B"
    expect_err 'warning: oversubscribed' 1
    # To multiep, the two CPUs are now one core, of which the job has one hardware thread.
    CPUS=$B carried_job -n 1 --plain env HWLOC_THISSYSTEM=1 "HWLOC_SYNTHETIC=core:1 pu:$((A + B + 1))" \
        "$MULTIEP" --pin=compact "$MASKS"
    expect_masks "$B"
}
test_part_of_a_node_is_never_left() {
    on_both_runtimes stays_inside_the_mask
}

srun_gave_one_cpu() {
    in_slurm_step 2 0 OMP_NUM_THREADS=2 taskset -c "$B" "$MULTIEP" env -u SLURM_JOB_ID "$MASKS" busy
    expect_masks "$B" "$B"
    expect_err 'warning' 1
    expect_err 'srun -c 2' 1
}
test_srun_without_cpus_per_task_is_named() {
    on_both_runtimes srun_gave_one_cpu
    in_slurm_step 2 1 OMP_NUM_THREADS=2 taskset -c "$B" "$MULTIEP" "--mpi=$ABI" true
    expect_no_err .
    in_slurm_step 2 0 SLURM_CPUS_PER_TASK=4 taskset -c "$B" "$MULTIEP" "--mpi=$ABI" true
    expect_err 'srun -c 4' 1
}

others_get_the_whole_mask() {
    local runtime wish

    carried_job -n 1 OMP_NUM_THREADS=2 "$MASKS" others
    expect_masks "$A" "$B"
    expect_out "^rank 0 (pthread|thrd|fork|spawn|system|popen): $BOTH$" 6

    runtime=$(ldd "$MASKS" | awk '/libg?omp/ { print $3 }')
    needs_command python3
    for wish in MULTIEP_PIN=compact "OMP_PLACES={$A},{$B} OMPI_MCA_hwloc_base_binding_policy=none"; do
        # shellcheck disable=SC2086
        job -n 1 $wish python3 "$SRCDIR/tests/pin/others.py" "$runtime"
        expect_masks "$A"
        expect_out "^rank 0 (threading|subprocess): $BOTH$" 2
    done
}
test_other_threads_and_children_get_the_whole_mask() {
    on_both_runtimes others_get_the_whole_mask
}

# LLVM's runtime crashes in the child if OMP_PLACES is a list, also when it starts before multiep.
test_openmp_programs_can_fork() {
    prepare
    export OMP_NUM_THREADS=2
    clang -fopenmp=libomp -shared -fPIC -xc - -o libearly.so <<END || skip "clang or libomp is not installed"
int omp_get_max_threads(void);
__attribute__((constructor)) static void start(void) { omp_get_max_threads(); }
END
    cc -xc - -xnone -Wl,--no-as-needed "$PWD/libearly.so" -o forks <<END
#include <sys/wait.h>
#include <unistd.h>
int main(void) { int status; return fork() && (wait(&status) < 0 || status); }
END
    run taskset -c "$BOTH" "$MULTIEP" ./forks
    run taskset -c "$BOTH" "$MULTIEP" "--mpi=$ABI" ./forks
    run taskset -c "$BOTH" "$MULTIEP" "--mpi=$ABI" timeout 50 ./forks

    # The runtime may also come late, in the child of a process without it, and by GNU's name.
    ln -s "$(ldd libearly.so | awk '/libomp/ { print $3 }')" libgomp.so.1
    cc -xc - -o late -ldl <<END
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    int status;
    if (fork()) return wait(&status) < 0 || status;
    ((int (*)(void))dlsym(dlopen("./libgomp.so.1", RTLD_NOW), "omp_get_max_threads"))();
    return fork() && (wait(&status) < 0 || status);
}
END
    run taskset -c "$BOTH" "$MULTIEP" "--mpi=$ABI" ./late
}

# The list is reversed, because OpenMP's own places would give the CPUs in order.
places_pass_through_wrappers() {
    local wrapper

    printf '#!/bin/sh\n(: | "$@") &\nwait $!\n' >script
    chmod +x script
    for wrapper in 'timeout 50' ./script './script timeout 50'; do
        # shellcheck disable=SC2086
        carried_job -n 1 "MULTIEP_PIN=$B,$A" env $wrapper "$MASKS"
        expect_masks "$B" "$A"
    done
}
test_wrappers_that_fork_keep_the_places() {
    on_both_runtimes places_pass_through_wrappers
}

test_steps_aside_for_the_users_binding() {
    local wish

    prepare
    for wish in MULTIEP_PIN=off OMP_PROC_BIND=false; do
        same_as_plain -n 1 OMP_NUM_THREADS=2 "$wish"
    done
    for wish in OMP_PLACES=cores KMP_AFFINITY=compact "GOMP_CPU_AFFINITY=$A" I_MPI_PIN=off; do
        job -n 1 OMP_NUM_THREADS=2 "$wish" printenv
        expect_out '^OMP_PROC_BIND=' 0
    done
    MPIRUN_FLAGS=(--bind-to none)
    same_as_plain -n 2 OMP_NUM_THREADS=2
    carried_job -n 2 MULTIEP_PIN=compact "$MASKS"
    expect_masks "$A" "$B"
}

test_explicit_binding_is_kept() {
    prepare
    [[ $HOST != impi ]] || skip "Intel's mpirun has no --bind-to"
    CPUS=$(taskset -cp $$ | sed 's/.* //')
    MPIRUN_FLAGS=(--bind-to hwthread)
    same_as_plain -n 1 OMP_NUM_THREADS=2
    MPIRUN_FLAGS=()
    job -n 1 --plain OMP_NUM_THREADS=2 taskset -c "$A" "$MULTIEP" "$MASKS"
    expect_masks "$A" "$A"
    printf '#!/bin/sh\ntaskset -c %s "$@"\n' "$A" >bind
    chmod +x bind
    job -n 1 --plain OMP_NUM_THREADS=2 ./bind "$MULTIEP" "$MASKS"
    expect_masks "$A" "$A"
    job -n 1 OMP_NUM_THREADS=2 taskset -c "$B" "$MASKS"
    expect_masks "$B" "$B"
}

# Each rank has a parent with its own mask, which must not be taken for the mask of the whole step.
once_a_mask_is_divided_only_among_those_who_share_it() {
    prepare
    cat >step <<END
export SLURM_STEP_ID=0 SLURM_JOB_ID=$$ SLURM_STEP_TASKS_PER_NODE=2 OMP_NUM_THREADS=1 MULTIEP_PIN=compact
export HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC='core:$((A + B + 3)) pu:1'
for rank; do
    SLURM_LOCALID=\$rank taskset -c $BOTH "$(program pin/container)" "$MULTIEP" --mpi=$ABI \\
        sh -c 'echo "\$SLURM_LOCALID \$OMP_PLACES"' &
done
wait
END
    run taskset -c "$A" sh step 0 1
    expect_out "^(0 \{${BOTH%,*}\}|1 \{${BOTH#*,}\})$" 2
    # The other rank would have other CPUs, which this machine may lack.
    run taskset -c "$A" sh step 1
    expect_out "^1 \{${BOTH%,*}\},\{${BOTH#*,}\}$"
}

test_mpirun_is_found_behind_a_container() {
    prepare
    carried_job -n 1 --plain OMP_NUM_THREADS=2 "$(program pin/container)" "$MULTIEP" "$MASKS"
    expect_masks "$A" "$B"
}

test_lists_and_small_jobs() {
    prepare
    carried_job -n 1 "MULTIEP_PIN=$B,$A" "$MASKS"
    expect_masks "$B" "$A"
    failing_job -n 2 MULTIEP_PIN=0,8000 "$MASKS"
    expect_err 'error: MULTIEP_PIN names CPU (0|8000)'
    CPUS=$A failing_job -n 1 "MULTIEP_PIN=$B" "$MASKS"
    expect_err "error: MULTIEP_PIN names CPU $B"

    # With two cores, the whole machine, one thread leaves a core for another job.
    [[ $BOTH == 0,1 ]] || return 0
    local node=(HWLOC_THISSYSTEM=1 'HWLOC_SYNTHETIC=core:2 pu:1' "$MULTIEP")
    use_report
    carried_job -n 1 --plain OMP_NUM_THREADS=1 env "${node[@]}" "$MASKS"
    expect_masks 0,1
    carried_job -n 1 --plain OMP_NUM_THREADS=1 env "${node[@]}" --pin=compact "$MASKS"
    expect_masks 0
    expect_report '[.ranks[0].placement[] | select(.name == "multiep") | .cpus] == ["1"]'
}

test_each_rank_sees_its_nearest_gpu() {
    local show=(sh -c 'echo "$OMP_PLACES$(sed -n "s/Cpus_allowed_list:.//p" /proc/$$/status) $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER $ROCR_VISIBLE_DEVICES"')

    prepare
    [[ $BOTH == 0,1 ]] || skip "needs CPUs 0 and 1"
    machine 1 "$(nvidia 30 && nvidia 40)" "$(nvidia 10 && nvidia 20)" >nvidia.xml
    machine 1 "$(amd 10 1)" "$(amd 20 0)" >amd.xml
    job --plain env HWLOC_XMLFILE=nvidia.xml "$MULTIEP" --gpu=nearest "${show[@]}"
    expect_out '^(0 2|1 0) PCI_BUS_ID $' 2
    job --plain CUDA_VISIBLE_DEVICES=1,3 env HWLOC_XMLFILE=nvidia.xml "$MULTIEP" --gpu=nearest "${show[@]}"
    expect_out '^(0 3|1 1)  $' 2
    job --plain env HWLOC_XMLFILE=amd.xml "$MULTIEP" --gpu=nearest "${show[@]}"
    expect_out '^(0   1|1   0)$' 2
    job --plain CUDA_VISIBLE_DEVICES= env HWLOC_XMLFILE=nvidia.xml "$MULTIEP" --gpu=nearest true
    expect_err 'warning: .*no NVIDIA or AMD GPU' 1
}

test_preloading_places_ranks_and_says_what_is_left() {
    prepare
    carried_job --preload -n 2 OMP_NUM_THREADS=1 "$MASKS"
    expect_masks "$A" "$B"
    expect_no_err 'not pinned'
    carried_job --preload -n 1 OMP_NUM_THREADS=2 "$MASKS"
    expect_masks "$BOTH" "$BOTH"
    expect_err 'threads are not pinned.*launcher' 1
}

test_busy_threads_on_one_core_are_reported() {
    use_report
    prepare
    MPIRUN_FLAGS=(--bind-to none)
    JOB_ENV=(I_MPI_PIN=off MULTIEP_PIN=auto) # Intel MPI pins in spite of that flag
    job -n 1 "OMP_PLACES={$A},{$A}" "$MASKS" busy
    expect_err "warning: 2 busy threads shared 1 core.* 1 other" 1
    expect_report "[.ranks[0].placement[] | select(.busy) | .cpus] == [\"$A\", \"$A\"]"
    job -n 2 "OMP_PLACES={$B}" OMP_NUM_THREADS=1 "$MASKS" busy
    expect_err "warning: 4 busy threads shared 1 core" 1
    carried_job -n 1 "OMP_PLACES={$A},{$B}" "$MASKS" busy
}
