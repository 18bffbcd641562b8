# shellcheck shell=bash disable=SC2034,SC2154
# The programs of bench/programs. For each, prepare_NAME writes its input and sets `command`, and
# `threaded` if its threads outnumber its ranks. answer_NAME prints what must not differ.
#
#   apt-get install python3-petsc4py gromacs openfoam openfoam-examples lammps lammps-examples hpcc \
#       starpu-examples mpqc ptscotch scotch

export OMP_NUM_THREADS=1

list_programs() {
    cat <<END
petsc PETSc: CG, 24 x 24 grid
petsc_large PETSc: CG, 300 x 300 grid
openfoam OpenFOAM: cavity, 1,600 cells
gromacs GROMACS: 510 waters
lammps LAMMPS: melt, 4,000 atoms
hpcc HPCC: N = 1,200
starpu StarPU: Cholesky, small tasks
mpqc MPQC: MP2 gradient, threads
scotch PT-Scotch: ordering, threads
END
}

solve_with_petsc() {
    PETSC_DIR=$(echo /usr/lib/petscdir/petsc3.*/*-real)
    export PETSC_DIR
    command=(/usr/bin/python3 "$top/bench/laplace.py" "$@" -ksp_type cg -pc_type jacobi)
}

prepare_petsc() {
    solve_with_petsc 24 4000
}

answer_petsc() {
    grep iterations log
}

prepare_petsc_large() {
    solve_with_petsc 300 4
}

answer_petsc_large() {
    answer_petsc
}

prepare_openfoam() {
    export WM_PROJECT_DIR=/usr/share/openfoam FOAM_ETC=/usr/share/openfoam/etc
    cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity/* .
    cat >system/decomposeParDict <<END
FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }
numberOfSubdomains 2; method simple; coeffs { n (2 1 1); delta 0.001; }
END
    sed -i 's/(20 20 1)/(40 40 1)/' system/blockMeshDict
    sed -i 's/^deltaT.*/deltaT 0.0005;/; s/^endTime.*/endTime 0.25;/
        s/^writeInterval.*/writeInterval 100000;/' system/controlDict
    blockMesh >log
    decomposePar >log
    command=(icoFoam -parallel)
}

answer_openfoam() {
    grep 'Solving for' log
}

prepare_gromacs() {
    gmx solvate -cs spc216.gro -box 2.5 2.5 2.5 -o water.gro &>log
    printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spce.itp"' \
        '[ system ]' water '[ molecules ]' "SOL $(grep -c OW water.gro)" >topol.top
    printf '%s\n' integrator=md dt=0.001 nsteps=1000 coulombtype=PME rcoulomb=0.9 rvdw=0.9 \
        tcoupl=v-rescale tc-grps=System tau-t=0.1 ref-t=300 ld-seed=1 gen-vel=yes gen-seed=1 >md.mdp
    gmx grompp -f md.mdp -c water.gro -o md.tpr &>log
    command=(gmx_mpi mdrun -s md.tpr -nobackup -ntomp 1 -dlb no -notunepme -reprod)
}

answer_gromacs() {
    cat confout.gro && rm confout.gro
}

prepare_lammps() {
    sed 's/^run.*/run 1000/' /usr/share/lammps/examples/melt/in.melt >in.melt
    command=(lmp -in in.melt -log none)
}

answer_lammps() {
    sed -n '/^ *Step/,/^Loop/p' log | grep -v ^Loop
}

prepare_hpcc() {
    sed -E 's/^[0-9]+( +Ns)$/1200\1/; s/^[0-9]+( +Ps)$/1\1/' \
        /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    command=(hpcc)
}

answer_hpcc() {
    grep -E '^(Success|HPL_(R|A|X|B)norm.*|PTRANS_residual|MPIFFT_maxErr|MPIRandom.*_Errors)=' \
        hpccoutf.txt && rm hpccoutf.txt
}

# A worker and a thread that communicates, on each rank.
prepare_starpu() {
    export STARPU_HOME=$PWD STARPU_NCPU=1 STARPU_WORKERS_NOBIND=1
    threaded=1
    mpirun_flags=(--output-filename ranks:nocopy)
    command=(/usr/lib/*/starpu/mpi/mpi_cholesky -size 240 -nblocks 60 -check -display)
}

answer_starpu() {
    cat ranks/*/*/stdout | grep -vE 'time|GFlops'
}

# Each rank's second thread serves the other's requests for memory, while the first makes its own.
prepare_mpqc() {
    cat >water.in <<'END'
molecule<Molecule>: ( symmetry = C2V unit = angstrom
    { atoms geometry } = { O [0 0 0.37] H [0.78 0 -0.18] H [-0.78 0 -0.18] } )
basis<GaussianBasisSet>: ( name = "cc-pVDZ" molecule = $:molecule )
mpqc: ( checkpoint = no savestate = no do_gradient = yes
    mole<MBPT2>: ( molecule = $:molecule basis = $:basis memory = 64000000
        reference<CLHF>: ( molecule = $:molecule basis = $:basis memory = 64000000 ) ) )
END
    # Debian's build asks for too low a thread level, and then often crashes Open MPI.
    cc -shared -fPIC -o raise_level.so -xc - <<END
int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return PMPI_Init_thread(argc, argv, 3, provided);
}
END
    mpirun_flags=(-x "LD_PRELOAD=$PWD/raise_level.so")
    threaded=1
    command=(mpqc -messagegrp '<MPIMessageGrp>:()' -memorygrp '<MTMPIMemoryGrp>:()'
        -threadgrp '<PthreadThreadGrp>:(num_threads=1)' water.in)
}

answer_mpqc() {
    grep 'Value of the MolecularEnergy' log
}

# Two threads of a rank fold the halves of the graph at once, each on its own communicator.
prepare_scotch() {
    gmk_m3 50 50 50 grid.grf
    threaded=1
    command=(dgord grid.grf grid.ord -Cd)
}

answer_scotch() {
    cat grid.ord && rm grid.ord
}
