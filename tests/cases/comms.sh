# shellcheck shell=bash disable=SC2034
# Communicators, the mappings, and what is left to the host.

test_constructors_and_hints() {
    both_ways carried_job mpi/comms
}

test_constructors_with_one_endpoint() {
    use_report
    carried_job CHECK_LEVEL=0 mpi/comms
    expect_report '.endpoints_used == 1'
}

test_sides_of_unlike_ancestry() {
    needs_host mpich
    both_ways carried_job -n 4 mpi/mpi4 sides_of_unlike_ancestry
    both_ways job MULTIEP_MAP=off mpi/mpi4 sides_of_unlike_ancestry
    carried_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2 mpi/mpi4 sides_of_unlike_ancestry
}

test_hint_withdrawn_under_traffic() {
    carried_job mpi/comms withdrawn_under_traffic
}

test_communicators_spread_over_endpoints() {
    use_report
    carried_job MULTIEP_ENDPOINTS=8 mpi/comms unhinted
    expect_report '.map == "comm" and .endpoints_used == 4'
}

test_thread_id_chooses_the_endpoint() {
    use_report
    carried_job MULTIEP_ENDPOINTS=8 mpi/comms two_thread_ids
    expect_report '.endpoints_used == 2'
    carried_job MULTIEP_ENDPOINTS=8 CHECK_KEY=lane I_MPI_THREAD_ID_KEY=lane mpi/comms two_thread_ids
    expect_report '.endpoints_used == 2'
}

test_no_any_tag_assertion_spreads_tags() {
    use_report
    carried_job MULTIEP_ENDPOINTS=8 mpi/comms asserts_no_any_tag
    expect_report '.endpoints_used == 4'
}

test_threads() {
    both_ways carried_job MULTIEP_PIN=off mpi/threads
    expect_report '.endpoints_used >= 4'
}

test_one_thread_posts_and_another_waits() {
    carried_job MULTIEP_PIN=off MULTIEP_MAP=tag mpi/threads one_posts_another_waits \
        one_posts_while_another_waits
}

test_communicator_freed_under_a_blocked_thread() {
    needs_multiep
    carried_job MULTIEP_PIN=off mpi/threads freed_under_a_blocked_thread
}

test_waiter_frees_what_is_being_cancelled() {
    [[ -z $PLAIN || $HOST != mpich ]] || skip "MPICH 4.0 has such a race itself"
    both_ways carried_job -n 1 mpi/threads waiter_frees_what_is_being_cancelled
}

test_other_threads_ask_for_a_status() {
    carried_job -n 1 OMP_NUM_THREADS=2 mpi/threads status_of_a_restarted_request
    carried_job -n 1 MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2 mpi/threads status_in_two_threads
}

test_more_threads_than_endpoints() {
    use_report
    carried_job MULTIEP_PIN=off MULTIEP_ENDPOINTS=1 mpi/threads
    expect_report '.endpoints_used == 1'
    carried_job MULTIEP_ENDPOINTS=2 MULTIEP_MAP=tag mpi/threads own_tags own_comms
    expect_report '.endpoints_used == 2'
}

test_tag_map() {
    use_report
    carried_job MULTIEP_MAP=tag MULTIEP_ENDPOINTS=8 mpi/threads own_tags one_tag_for_all
    expect_report '.map == "tag" and .endpoints_used == 4'
}

test_tag_map_refuses_any_tag() {
    failing_job MULTIEP_MAP=tag mpi/p2p probes
    expect_err 'MPI_ANY_TAG.*MULTIEP_MAP|MULTIEP_MAP.*MPI_ANY_TAG'
}

test_thread_map() {
    needs_multiep
    both_ways carried_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 mpi/thread_map
    expect_report '.map == "thread" and .endpoints_used == 3'
}

# MPICH's ranks spin, so that four of them take minutes on two cores.
test_thread_map_makes_communicators_in_threads() {
    needs_multiep
    counted_job -n "$([[ $FAMILY == openmpi ]] && echo 4 || echo 2)" MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 \
        MULTIEP_PIN=off OMP_WAIT_POLICY=passive mpi/constructors
}

test_thread_map_leaves_an_idup_alone_while_a_rank_computes() {
    counted_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 mpi/constructors one_member_computes_after_idup
}

test_thread_map_idups_one_member_beside_another_constructor() {
    needs_multiep
    counted_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 MULTIEP_PIN=off \
        mpi/constructors idups_of_one_member_beside_others
}

test_thread_map_on_the_host() {
    use_report
    needs_multiep
    job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=3 MULTIEP_TRANSPORT=host mpi/thread_map
    expect_passed_to_host
}

test_thread_map_runs_programs_without_threads() {
    JOB_ENV=(MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2)
    both_ways carried_job mpi/comms
    carried_job mpi/completion
    both_ways carried_job mpi/passed
}

test_thread_map_refuses_more_threads_than_endpoints() {
    failing_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2 mpi/thread_map point_to_point
    expect_err 'error: .*MULTIEP_ENDPOINTS'
}

test_thread_map_says_when_communicators_run_out() {
    needs_host mpich
    failing_job MULTIEP_MAP=thread MULTIEP_ENDPOINTS=8 mpi/thread_map endless_communicators
    expect_err 'error: .*communicators.*MULTIEP_ENDPOINTS'
}

test_map_off() {
    use_report
    job MULTIEP_MAP=off mpi/modes synchronous persistent matched_probes
    expect_report '.map == "off" and .endpoints_used == 0'
    expect_passed_to_host
}

test_transport_host() {
    use_report
    job MULTIEP_TRANSPORT=host mpi/comms
    expect_passed_to_host
}

test_intercommunicators_rma_and_files() {
    both_ways carried_job mpi/passed
    expect_report '.messages.host > 0'
}

test_files_through_romio() {
    needs_host openmpi
    carried_job OMPI_MCA_io=^ompio mpi/passed files
}

test_traffic_during_finalize() {
    carried_job mpi/passed comm_self_callback sent_just_before_finalize
    expect_out 'talked while finalizing' 2
}

test_finalize_completes_freed_requests() {
    needs_multiep
    carried_job mpi/passed freed_on_both_sides
    use_ofi
    carried_job mpi/passed freed_on_both_sides
}

test_spawn() {
    [[ $HOST != mpich ]] || skip "MPICH 4.0 on UCX cannot spawn"
    carried_job I_MPI_SPAWN=on I_MPI_FABRICS=shm:ofi FI_TCP_IFACE=lo mpi/passed spawn
}

test_session_without_mpi_init() {
    needs_host mpich
    job mpi/session
    expect_out 'the session worked' 2
    expect_err 'multiep.*MPI_Init'
}
