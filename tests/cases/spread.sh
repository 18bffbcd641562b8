# shellcheck shell=bash
# Threads that share a communicator get endpoints by themselves, or are told why not.

once_choice_of_rule() {
    unit_test choose
}

once_change_of_rule() {
    threaded_unit_test change
}

once_what_the_summary_learns() {
    unit_test policy
}

spread_job() {
    needs_multiep
    carried_job OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive MULTIEP_VERBOSE=1 "$@"
}

test_threads_get_endpoints() {
    both_ways spread_job -n 1 mpi/spread
    both_ways spread_job -n 2 mpi/spread
    spread_job -n 4 mpi/spread by_peer
    # On few cores, a rule may part all threads before all have been seen to meet.
    expect_err 'communicator .*: [23] threads, spread by peer, '
    expect_err 'communicator .*: [2-4] threads, spread by peer and tag, '
}

test_threads_that_take_turns_on_one_core() {
    spread_job -n 1 MULTIEP_PIN="$(cut -f2 <(grep Cpus_allowed_list /proc/self/status) | grep -o '^[0-9]*')" \
        mpi/spread by_tag
}

test_a_promise_does_not_collapse_on_high_bits() {
    spread_job MULTIEP_MAP=tag mpi/spread high_tags
    expect_err 'changes of rule: '
}

test_the_rule_does_not_flap() {
    spread_job -n 1 mpi/spread tries_to_flap
    expect_err 'changes of rule: [12]?[0-9]$' 1
}

test_nothing_changes_for_threads_that_never_meet() {
    spread_job -n 1 mpi/spread own_communicators
    expect_no_err 'changes of rule|threads, |note:'
    spread_job -n 2 CHECK_THREADS=1 mpi/spread own_tags
    expect_no_err 'changes of rule|threads, |note:'
}

test_a_stopped_rank_holds_nobody_up() {
    spread_job -t 20 mpi/spread bystander_is_stopped
}

# advises OBSTACLE PATTERN ARGUMENT...: the note and the report's finding are one sentence.
advises() {
    local advice

    spread_job -n 1 "${@:3}"
    expect_report ".ranks[0].communicators | map(.obstacle) == $1"
    expect_err "note: threads share an endpoint.*$2" 1
    advice=$(sed -n 's/.*note: \(threads share.*\)/\1/p' err)
    expect_report ".findings | any(.kind == \"shared_endpoint\" and .text == \"$advice\")"
}

test_advice_is_the_same_in_summary_and_report() {
    (($(nproc) > 1)) || skip "threads must run at once"
    use_report
    advises '["alike"]' 'on MPI_COMM_WORLD, since they use the same peers' mpi/spread one_tag
    advises '["any_tag"]' 'MPI_ANY_TAG: name the tag' mpi/spread any_tags
    advises '["fixed"]' 'unset MULTIEP_MAP' MULTIEP_MAP=comm mpi/spread own_tags
    advises '["few_endpoints"]' MULTIEP_ENDPOINTS MULTIEP_ENDPOINTS=1 mpi/spread own_tags
    advises '[]' MULTIEP_ENDPOINTS MULTIEP_ENDPOINTS=1 mpi/spread own_communicators
}

test_no_advice_once_spread() {
    use_report
    spread_job mpi/spread wildcards_now_and_then
    expect_err 'MPI_COMM_WORLD: 2 threads, spread by tag, [0-9]+ changes$' 2
    expect_no_err 'note: threads share'
    expect_report '.findings | all(.kind != "shared_endpoint")'
    expect_report '.ranks[1].communicators[0] | .spread_by == "tag" and .obstacle == "none"'
}

test_a_receiver_that_declines_is_named() {
    spread_job mpi/spread receiver_takes_any_tag
    expect_err '\[0\]: MPI_COMM_WORLD: 2 threads, .*since a rank that they send to uses wildcards' 1
}

test_peers_on_other_nodes_need_a_promise() {
    use_two_hosts
    spread_job mpi/spread own_tags
    expect_err 'MPI_COMM_WORLD: 2 threads, not spread, since the communicator spans nodes' 2
    spread_job MULTIEP_MAP=tag mpi/spread listener_stays_posted
    spread_job -n 4 mpi/comms withdrawn_under_traffic withdrawn_at_rest
}
