# shellcheck shell=bash
# A job that stands still is explained.

# stuck_job [ARGUMENT...]: as `job`, for one that only MULTIEP_STALL_ABORT ends.
stuck_job() {
    failing_job -t 30 MULTIEP_STALL=1 MULTIEP_STALL_ABORT=1 "$@"
    expect_err 'ending the stalled job'
}

test_deadlock() {
    stuck_job MULTIEP_REPORT= report/stalls deadlock
    expect_err 'warning: stall on ' 1
    expect_err 'rank 0 waits in MPI_Recv for a message from rank 1 with tag 7 on MPI_COMM_WORLD, endpoint 0$' 1
    expect_err 'rank 1 waits in MPI_Recv for a message from rank 0 with tag 7' 1
    expect_err 'unmatched, with another tag: 4 bytes from rank [01] with tag 8 on MPI_COMM_WORLD' 2
}

test_each_rank_is_described() {
    use_report
    stuck_job -n 4 report/stalls assorted
    expect_err 'rank 0 waits in MPI_Waitall for a message from rank 2 with tag 5 on "solver", endpoint [0-9]+; for a receive by rank 3 with tag 6' 1
    expect_err 'unmatched, with another communicator: 4 bytes from rank 2 with tag 5 on MPI_COMM_WORLD' 1
    expect_err 'rank 1 waits in MPI_Barrier.* on "solver"' 1
    expect_err 'rank 2 waits in MPI_Probe from any rank with tag 9 on MPI_COMM_WORLD' 1
    expect_err 'outside MPI: rank 3$' 1
    expect_report '.partial == "a stall" and .messages.shm >= 2'
}

test_calls_blocked_in_the_host() {
    stuck_job -n 4 MULTIEP_MAP=off MULTIEP_REPORT= report/stalls assorted
    expect_err "rank 0 waits in MPI_Waitall for the host's MPI_Irecv from rank 2 with tag 5 on \"solver\"" 1
    expect_err 'rank 1 waits in MPI_Barrier on "solver", inside the host' 1
    expect_err 'rank 2 waits in MPI_Probe from any rank with tag 9 on MPI_COMM_WORLD, inside the host' 1
    expect_err 'outside MPI: rank 3$' 1
}

test_broken_mapping_promise() {
    stuck_job MULTIEP_MAP=thread report/stalls broken_promise
    expect_err 'promise of MULTIEP_MAP=thread is broken: thread 1 sent that, but thread 0 waits' 1
    expect_err 'rank 0 waits in MPI_Finalize$' 1
}

test_composite_request_is_named() {
    stuck_job mpi/ibarrier stuck
    expect_err 'rank 0 waits in MPI_Wait for MPI_Ibarrier on MPI_COMM_WORLD$' 1
    stuck_job coll/overlap stuck
    expect_err 'rank 0 waits in MPI_Wait for MPI_Iallreduce on MPI_COMM_WORLD$' 1
}

test_watchdog_survives_what_only_looks_like_a_request() {
    stuck_job MULTIEP_REPORT= report/stalls reused_array
    expect_err 'rank [01] waits in MPI_Wait$' 2
}

test_job_ends_whatever_the_stalled_rank_holds() {
    stuck_job report/stalls has_a_child
    expect_err 'rank 0 waits in MPI_Recv for a message from rank 1' 1
    stuck_job report/stalls holds_stdout
    expect_err 'rank 0 waits in MPI_Recv for a message from rank 1' 1
}

test_job_goes_on_and_is_told_once() {
    use_report
    needs_multiep
    job MULTIEP_STALL=1 report/stalls slow_peer
    expect_carried
    expect_err 'warning: stall on ' 1
    expect_err 'outside MPI: rank 0$' 1
}

test_progress_is_no_stall() {
    carried_job MULTIEP_STALL=1 MULTIEP_STALL_ABORT=1 report/stalls slow_progress
}

long_progress_in_the_host_is_no_stall() {
    use_report
    job MULTIEP_STALL=1 MULTIEP_STALL_ABORT=1 MULTIEP_MAP=off report/stalls slow_progress
    expect_passed_to_host
}

long_each_node_speaks_for_itself() {
    use_report
    use_two_hosts
    stuck_job -n 4 report/stalls deadlock
    expect_err 'warning: stall on host1' 1
    expect_err 'warning: stall on host2' 1
    expect_err 'unmatched, with another tag' 4
    expect_report '[.ranks[].rank] == [0, 1]'
    mv report.rank2.json report.json
    expect_report '[.ranks[].rank] == [2, 3]'
}

long_broken_mapping_promise_across_hosts() {
    use_two_hosts
    stuck_job MULTIEP_MAP=thread report/stalls broken_promise
    expect_err 'promise of MULTIEP_MAP=thread is broken' 1
}
