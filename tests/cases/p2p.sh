# shellcheck shell=bash disable=SC2034
# The point-to-point chapter, with default settings.

test_sizes_order_wildcards_and_probes() {
    both_ways carried_job mpi/p2p
}

test_wait_and_test_family() {
    [[ -z $PLAIN || ($HOST != mpich5 && $HOST != impi) ]] ||
        skip "the host's MPI_Request_get_status uses up a persistent request's status"
    both_ways carried_job mpi/completion
}

test_random_arrays_of_requests() {
    [[ -z $PLAIN || $HOST != mpich ]] || skip "MPICH 4.0's MPI_Testall aborts on some long arrays"
    both_ways carried_job mpi/arrays
}

long_many_random_arrays_of_requests() {
    carried_job -t 300 CHECK_SEED=1000 CHECK_SEEDS=20000 mpi/arrays
}

test_send_modes_persistence_and_cancel() {
    both_ways carried_job mpi/modes
}

test_disconnect_and_detach_wait() {
    needs_multiep
    both_ways carried_job mpi/endings
    carried_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2 mpi/endings
    carried_job MULTIEP_MAP=tag mpi/endings
}

# Open MPI runs these only once no call is allowed, if at all.
test_late_callbacks_in_finalize() {
    needs_host mpich
    both_ways carried_job mpi/endings world_callback
    expect_out 'cancelled while finalizing' 2
    needs_multiep
    both_ways carried_job mpi/endings world_callback datatype_callback
    expect_out 'cancelled while finalizing' 4
}

test_cancel_of_unmatched_sends() {
    needs_multiep
    both_ways carried_job mpi/modes cancel_unmatched_sends
}

test_mpi_4_calls() {
    local excused=2

    nm -D --defined-only "$(host_library)" >exports
    ! grep -qw MPI_Isendrecv exports || excused=0
    both_ways carried_job mpi/mpi4
    expect_out '^isendrecv$' 1
    expect_out '^the host lacks MPI_Isendrecv$' "$excused"
}

needs_partitioned_calls() {
    needs_multiep
    nm -D --defined-only "$(host_library)" >exports
    grep -qw MPI_Psend_init exports || skip "the host has no partitioned calls"
}

test_partitioned() {
    needs_partitioned_calls
    both_ways carried_job MULTIEP_PIN=off mpi/partitioned
    carried_job -n 1 MULTIEP_PIN=off MULTIEP_ENDPOINTS=2 mpi/partitioned in_any_division
}

test_partitions_of_two_threads_use_two_endpoints() {
    needs_partitioned_calls
    use_report
    carried_job MULTIEP_PIN=off OMP_NUM_THREADS=2 mpi/partitioned by_threads
    expect_report '.endpoints_used == 2'
}

test_partitioned_over_the_network() {
    needs_partitioned_calls
    use_ofi
    carried_job MULTIEP_PIN=off mpi/partitioned
}

long_mpi_4_1_calls() {
    needs_host mpich5
    needs_multiep
    run MPICH_CC=cc "$HOSTS_DIR/mpich5/bin/mpicc" -D_GNU_SOURCE -I"$SRCDIR" -o mpi41 \
        "$SRCDIR/tests/mpi/mpi41.c"
    both_ways carried_job --passing intercommunicator ./mpi41
}

test_datatypes() {
    [[ -z $PLAIN || $HOST != mpich* ]] || skip "MPICH truncates MPI_PACKED into mixed types"
    both_ways carried_job mpi/datatypes
}

test_deeply_nested_datatypes() {
    needs_multiep
    carried_job -n 1 CHECK_LEVEL=3 mpi/datatypes deeply_nested
}

long_many_random_datatypes() {
    needs_multiep
    [[ $HOST != ompi5 && $HOST != impi ]] || skip "the host's MPI_Pack is no reference"
    carried_job -t 300 CHECK_SEED=1000 CHECK_SEEDS=5000 mpi/datatypes random_types
}

test_bad_arguments() {
    host_checks_arguments || skip "the host was built without argument checks"
    both_ways carried_job mpi/errors
}

test_truncation_and_full_buffers() {
    needs_multiep
    both_ways carried_job mpi/errors truncation error_in_status buffer_too_small
}

test_errors_are_fatal_by_default() {
    try_job mpi/errors fatal_by_default
    expect_failure
    expect_out survived 0
}

test_four_ranks_of_many_threads() {
    JOB_RANKS=4
    JOB_ENV=(CHECK_LEVEL=3 CHECK_SEEDS=30)
    needs_multiep
    point_to_point_suite
}

test_one_rank_without_a_launcher() {
    needs_multiep
    run MULTIEP_VERBOSE=1 "$MULTIEP" "$(program mpi/p2p)" counted sizes probes
    cp err summary
    expect_carried
}

netpipe() {
    local -A binary=([openmpi]=NPopenmpi [mpich]=NPmpich2)

    # Another build of the same ABI could lack the library that Debian's binary names.
    [[ $MPICC == /usr/bin/* ]] || skip "Debian's NetPIPE needs Debian's MPI"
    needs_command "${binary[$ABI]}"
    carried_job "${binary[$ABI]}" -i -u 2097152 -n 20 "$@"
    cat out err >both
    expect_lines both 'Integrity check passed'
    expect_lines both 'Integrity check failed' 0
}

test_netpipe_integrity() {
    netpipe
    netpipe -a -S
}
