# shellcheck shell=bash
# The public interface. These programs link the library, so they start without the launcher.

linked_version() {
    "$MULTIEP" --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+'
}

test_communicator_per_thread() {
    use_report
    needs_multiep
    carried_job --plain api/calls
    expect_report '.endpoints_used >= 3'
    expect_no_err 'shared one endpoint'
    carried_job --plain MULTIEP_ENDPOINTS=2 MULTIEP_ID_KEY=lane api/calls comm_per_thread \
        own_endpoints
    job --plain MULTIEP_MAP=off api/calls comm_per_thread print_route
    expect_out '^route -1 host none$'
}

test_route_is_the_one_taken() {
    use_report
    needs_multiep
    carried_job --plain MULTIEP_MAP=tag MULTIEP_ENDPOINTS=4 api/calls print_route
    expect_out "^version $(linked_version)\$"
    expect_out '^route 2 shm none$'
    expect_report '[.ranks[0].endpoints[] | select(.shm > 0) | .index] == [2]'
}

once_route_names_the_provider() {
    use_report
    needs_multiep
    use_ofi
    carried_job --plain api/calls print_route
    expect_out "^route 0 ofi $(jq -r .provider report.json)\$"
}

test_thread_ids() {
    use_report
    needs_multiep
    carried_job --plain MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 api/calls pthreads_share_world \
        id_overrides_openmp comm_per_thread
    expect_report '.endpoints_used == 3'
    failing_job -n 1 --plain MULTIEP_MAP=thread api/calls id_too_large
    expect_err 'thread 5000 .*MULTIEP_ENDPOINTS'
}

test_misuse() {
    needs_multiep
    counted_job --plain api/calls bad_arguments intercommunicator_is_the_hosts
    expect_err 'ranks ask for 1 to 2 communicators' 1
    failing_job -n 1 --plain api/calls after_finalize
    expect_err 'multiep_comm_route must be called between MPI_Init and MPI_Finalize'
}

test_nothing_is_left_when_the_host_runs_out() {
    needs_multiep
    [[ $HOST == mpich ]] || skip "only for mpich"
    carried_job -n 1 --plain api/calls host_runs_out
}

test_cxx() {
    needs_multiep
    [[ $MPICXX ]] || skip "no C++ compiler"
    carried_job -n 1 --plain api/cxx
    expect_out "^version $(linked_version)\$"
    expect_out '^sum (0 on endpoint 0|1 on endpoint 1)$' 2
}

test_fortran() {
    needs_multiep
    [[ $MPIFC && $HOST == "$ABI" ]] || skip "no Fortran compiler for this host"
    counted_job --plain MULTIEP_MAP=thread api/fortran
    expect_out "^$(linked_version) 1 shm none\$" 2
}
