# shellcheck shell=bash disable=SC2034
# Native collectives. coll/compare runs each trial on a communicator of a random size.

once_kernels() {
    unit_test kernels
}

once_algorithms_on_any_layout_of_nodes() {
    unit_test collectives
}

test_match_the_host_on_one_to_seven_ranks() {
    both_ways carried_job -n 7 coll/compare 1 600
}

test_match_the_host_with_the_algorithms_for_many_ranks() {
    needs_host openmpi
    both_ways carried_job -n 11 coll/compare 10000 200
}

test_match_the_host_across_two_hosts() {
    use_tcp_between_hosts
    both_ways carried_job -n 8 coll/compare 20000 300
}

test_match_the_host_in_threads() {
    use_report
    both_ways carried_job -n 3 MULTIEP_PIN=off coll/compare 30000 200 2
    expect_report '.endpoints_used >= 4'
    carried_job -n 3 MULTIEP_PIN=off MULTIEP_ENDPOINTS=1 coll/compare 31000 200 3
    carried_job -n 2 MULTIEP_PIN=off MULTIEP_MAP=tag coll/compare 32000 100 2
    needs_multiep
    carried_job -n 3 MULTIEP_PIN=off MULTIEP_MAP=thread MULTIEP_ENDPOINTS=2 \
        coll/compare 33000 200 2 shared
    expect_report '.endpoints_used == 2'
}

test_same_bits_in_every_run_and_the_hosts_on_request() {
    use_report
    digest() {
        job -n 5 "$@" coll/compare 40000 100
        grep '^digest ' out >>digests
    }
    needs_multiep
    digest
    digest MULTIEP_PIN=off MULTIEP_MAP=tag
    digest --plain
    digest MULTIEP_COLL=host
    expect_report '.messages.shm == 0'
    [[ $(uniq -c digests | awk '{ printf "%d", $1 }') == 22 ]] || fail "digests: $(cat digests)"
}

test_beside_the_rest_of_mpi() {
    both_ways carried_job -n 4 MULTIEP_PIN=off coll/situations
}

test_beside_the_rest_of_mpi_across_two_hosts() {
    use_tcp_between_hosts
    both_ways carried_job -n 4 coll/situations
}

test_requests_overlap_and_advance() {
    both_ways carried_job -n 4 MULTIEP_PIN=off coll/overlap
}

test_requests_overlap_and_advance_across_two_hosts() {
    use_tcp_between_hosts
    carried_job -n 4 MULTIEP_PIN=off coll/overlap
}

test_requests_advance_while_their_rank_computes() {
    needs_multiep
    carried_job -n 4 coll/overlap while_computing in_the_callers_rounding
    carried_job -n 2 coll/overlap while_computing in_the_callers_rounding
}

test_nan_on_any_rank_wins() {
    needs_multiep
    carried_job -n 6 mpi/arithmetic nan_on_any_rank_wins
}

test_thread_id_still_rebinds() {
    use_report
    carried_job MULTIEP_ENDPOINTS=8 coll/situations rebinding
    expect_report '.endpoints_used == 3'
}

# Both of Debian's hosts hang on this by themselves.
test_empty_collectives_send_nothing() {
    needs_multiep
    carried_job -n 4 coll/situations empty_in_two_ways
}

test_bad_arguments() {
    needs_multiep
    carried_job -n 4 coll/situations bad_arguments
}

test_mistakes_are_refused_as_the_host_refuses_them() {
    needs_multiep
    carried_job -n 4 -t 20 coll/mistakes
}

test_endless_communicators_do_not_grow() {
    carried_job coll/situations endless_communicators
}

test_collectives_alone_count_as_carried() {
    carried_job MULTIEP_VERBOSE=1 coll/situations sums
    expect_err 'collectives: native$' 1
    expect_no_err 'nothing was carried'
    job MULTIEP_VERBOSE=1 MULTIEP_COLL=host coll/situations sums
    expect_err "collectives: the host's, since MULTIEP_COLL is host" 1
    expect_no_err 'nothing was carried'
}

test_fast_nic_leaves_those_across_nodes_to_the_host() {
    use_report
    use_two_hosts
    use_standin efa
    JOB_ENV+=(MULTIEP_PROVIDER=efa MULTIEP_VERBOSE=1)
    job -n 2 coll/situations sums
    expect_err "collectives: native in a node, and the host's across the fast NIC" 1
    expect_report '.messages.ofi == 0'
    carried_job -n 2 MULTIEP_COLL=native coll/situations sums
}

long_more_seeds() {
    carried_job -t 600 -n 7 coll/compare 100000 10000
    carried_job -t 600 -n 2 coll/compare 200000 10000
    carried_job -t 600 -n 19 coll/compare 300000 300
}

long_more_seeds_across_two_hosts() {
    use_tcp_between_hosts
    carried_job -t 600 -n 8 coll/compare 400000 3000
    carried_job -t 600 -n 12 coll/compare 500000 500
}

long_past_two_gib() {
    carried_job -t 300 coll/situations past_two_gib
}
