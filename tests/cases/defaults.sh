# shellcheck shell=bash disable=SC2034,SC2016
# What a program must not feel of the default settings.

# shellcheck source=../pin/masks.sh
source "$SRCDIR/tests/pin/masks.sh"

test_without_a_thread_count_no_mask_or_variable_changes() {
    prepare
    same_as_plain -n 1
    same_as_plain -n 3
    expect_no_err multiep
    job -n 1 printenv
    expect_out '^(OMP_|OPENBLAS_NUM_THREADS)' 0
    # Open MPI's default binding stays, even where the ranks are to be kept apart.
    same_as_plain -n 1 OMP_PROC_BIND=true
}

pool_sees_no_fewer_cpus() {
    local plain

    job -n 1 --plain OMP_NUM_THREADS=2 "$MASKS" pool
    plain=$(grep pool out)
    carried_job -n 1 OMP_NUM_THREADS=2 "$MASKS" pool
    expect_out "^($plain|rank 0 pool: $BOTH)$"
    expect_masks "$A" "$B"
}
test_a_pool_sees_no_fewer_cpus() {
    on_both_runtimes pool_sees_no_fewer_cpus
}

# Libraries start in the reverse of their order here, and OpenBLAS counts its CPUs at once.
long_openblas_takes_as_many_threads_as_without_multiep() {
    local build folder libraries count plain

    prepare
    for build in pthread openmp; do
        folder=/usr/lib/$(cc -print-multiarch)/openblas-$build
        [[ -d $folder ]] || skip "libopenblas0-$build is not installed"
        for libraries in "-lgomp $folder/libopenblas.so.0" "$folder/libopenblas.so.0 -lgomp"; do
            # shellcheck disable=SC2086
            run "$MPICC" "$SRCDIR/tests/pin/blas.c" -o blas $libraries "-Wl,-rpath,$folder"
            for count in '' OMP_NUM_THREADS=2; do
                job -n 1 --plain $count ./blas
                plain=$(<out)
                # Intel MPI's package brings LLVM's runtime, with which it takes 1 unless pinned.
                [[ $HOST == impi && $count ]] && plain+='|OpenMP 2, OpenBLAS 2'
                carried_job -n 1 $count ./blas
                expect_out "^($plain)$"
            done
        done
    done
}

long_gromacs_takes_its_own_thread_count() {
    local mdrun=(gmx_mpi mdrun -s md.tpr -nobackup -ntomp 1 -dlb no -notunepme -reprod) ranks

    needs_multiep
    needs_command gmx_mpi
    [[ $HOST == openmpi ]] || skip "Debian builds GROMACS for its Open MPI"
    run gmx solvate -cs spc216.gro -box 2.5 2.5 2.5 -o water.gro
    printf '%s\n' '#include "oplsaa.ff/'{forcefield,spce}'.itp"' '[ system ]' water '[ molecules ]' \
        "SOL $(grep -c OW water.gro)" >topol.top
    printf '%s\n' dt=0.001 nsteps=100 coulombtype=PME rcoulomb=0.9 rvdw=0.9 >md.mdp
    run gmx grompp -f md.mdp -c water.gro -o md.tpr
    for ranks in 1 2; do
        job -n $ranks --plain "${mdrun[@]}" -c plain.gro
        job -n $ranks MULTIEP_VERBOSE=1 "${mdrun[@]}" -c multiep.gro
        expect_no_err 'multiep.*(note|warning):'
        ((ranks == 1)) || expect_err 'messages carried: [1-9]'
        cmp plain.gro multiep.gro
    done
}

# A singleton, whose workers inherit its variables and its mask.
test_spawned_workers_are_not_held_on_the_parents_cores() {
    local settings=(MULTIEP_VERBOSE=1 OMPI_MCA_rmaps_base_oversubscribe=1
        OMPI_MCA_{btl_tcp,oob_tcp}_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
        PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe UCX_NET_DEVICES=lo
        PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1)

    prepare
    [[ $HOST != mpich && $HOST != impi ]] || skip "$HOST cannot spawn from a singleton"
    run "${settings[@]}" taskset -c "$BOTH" "$MULTIEP" "$MASKS" spawn
    mv printed out
    expect_out "^rank [012] thread .: $BOTH$" 6
    run "${settings[@]}" OMP_NUM_THREADS=2 taskset -c "$BOTH" "$MULTIEP" "$MASKS" spawn
    mv printed out
    expect_masks "$A" "$B" "$BOTH" "$BOTH" "$BOTH" "$BOTH"
    expect_err 'messages carried: 1 by shm' 1
    expect_no_err warning
}
