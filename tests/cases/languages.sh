# shellcheck shell=bash disable=SC2153
# Bindings that reach the host by other routes than C's.

fortran() {
    [[ $MPIFC ]] || skip "this MPI has no Fortran compiler"
    needs_command gfortran
    carried_job --passing 'Allreduce|I(allreduce|alltoallw|barrier)' MULTIEP_COLL=host "mpi/fortran_$1"
    expect_lines summary 'passed to the host: 2 of MPI_Ibarrier$'
    both_ways carried_job "mpi/fortran_$1"
    expect_report '.messages | .shm >= 16 and .host == 0'
}

test_fortran_mpif_h() {
    fortran mpif
}

test_fortran_use_mpi() {
    fortran mpi
}

test_fortran_use_mpi_f08() {
    [[ $HOST != impi ]] || skip "Intel MPI lacks the ABI of gfortran's mpi_f08"
    fortran f08
}

test_cxx() {
    use_report
    [[ $MPICXX ]] || skip "this MPI has no C++ compiler"
    needs_command c++
    carried_job mpi/cxx
    expect_report '.messages.shm == 4'
}

test_exception_out_of_file_open() {
    [[ $MPICXX ]] || skip "this MPI has no C++ compiler"
    needs_command c++
    both_ways carried_job --passing session mpi/file_escape
}

test_mpi4py() {
    needs_mpi4py
    carried_job "$PYTHON" "$SRCDIR/tests/mpi/python.py"
    carried_job --preload "$PYTHON" "$SRCDIR/tests/mpi/python.py"
}
