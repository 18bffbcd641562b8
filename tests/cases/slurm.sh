# shellcheck shell=bash disable=SC2034,SC2016,SC2154
# Jobs under a real Slurm of one node, which tests/one-node-slurm starts for each.

# shellcheck source=../pin/masks.sh
source "$SRCDIR/tests/pin/masks.sh"

# under_slurm RANKS: as on_loopback, with $START in the place of mpirun.
under_slurm() {
    launch=(OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_pml=ob1 UCX_NET_DEVICES=lo "${settings[@]}"
        "$SRCDIR/tests/one-node-slurm" "${START[@]}" -n "$1")
}

use_slurm() {
    local -A interface=([openmpi]=pmix [mpich]=pmi2)
    local command

    prepare
    [[ $HOST == "$ABI" ]] || skip "only for the MPIs that are built for this machine's Slurm"
    for command in slurmctld slurmd srun munged ip; do
        needs_command $command
    done
    ((EUID == 0)) || skip "Slurm needs root"
    needs_namespaces
    JOB_LAUNCH=under_slurm
    SRUN=(srun "--mpi=${interface[$ABI]}" --hint=nomultithread)
    START=("${SRUN[@]}")
}

expect_cores_for_two_threads() {
    [[ $(printed_masks) =~ ^([0-9,]+)\ ([0-9,]+)$ && ${BASH_REMATCH[1]} != "${BASH_REMATCH[2]}" ]] ||
        fail "the threads have CPUs \"$(printed_masks)\""
}

test_srun() {
    use_slurm
    same_as_plain -n 2
    expect_no_err multiep
    START+=(-c 2)
    carried_job -n 1 --plain OMP_NUM_THREADS=2 "$(program pin/container)" "$MULTIEP" "$MASKS"
    expect_cores_for_two_threads
}

test_salloc() {
    use_slurm
    START=(salloc -n 2 "${SRUN[@]}")
    carried_job mpi/p2p counted
    START=(salloc -n 2 "$MPIRUN")
    carried_job -n 1 OMP_NUM_THREADS=2 "$MASKS"
    expect_cores_for_two_threads
}

# The script has a task's variables, though it is none. sbatch takes seconds to see a job end.
long_sbatch() {
    use_slurm
    cat >submit <<'END'
#!/bin/bash
sbatch --quiet --wait -n 1 -c 2 -o batch.out -e batch.err --wrap "${*@Q}"
status=$?
cat batch.out
cat batch.err >&2
exit $status
END
    START=(bash submit "${SRUN[@]}" -c 2)
    carried_job -n 1 OMP_NUM_THREADS=2 "$MASKS"
    expect_cores_for_two_threads
}

once_a_batch_script_is_no_task() {
    prepare
    run SLURM_LOCALID=0 SLURM_TASKS_PER_NODE=2 taskset -c "$BOTH" "$MULTIEP" --pin=compact \
        "--mpi=$ABI" printenv OMP_PLACES
    expect_out "^\{$A\},\{$B\}$"
}

# Each of many ranks has few CPUs, however many the node has.
once_default_endpoints_follow_the_cpus_per_rank() {
    local step=(SLURM_STEP_ID=0 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=4)

    prepare
    cc -shared -fPIC -D_GNU_SOURCE -xc - -o cpus.so <<END
#include <dlfcn.h>
#include <unistd.h>
long sysconf(int name)
{
    long (*next)(int) = dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_NPROCESSORS_ONLN ? 128 : next(name);
}
END
    job -n 1 --plain MULTIEP_VERBOSE=1 env -u OMPI_COMM_WORLD_LOCAL_RANK -u MPI_LOCALRANKID \
        "${step[@]}" "LD_PRELOAD=$PWD/cpus.so" "$MULTIEP" "$MASKS"
    expect_err ' 33 endpoints per rank'
}
