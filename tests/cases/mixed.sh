# shellcheck shell=bash disable=SC2034,SC2153
# Communicators that are multiep's within each node, and the MPI library's between them.

test_wildcards_and_the_way_back() {
    use_mock_nodes
    both_ways carried_job mpi/mixed
    expect_report '.messages | .shm > 0 and .host > 0 and .ofi == 0'
    carried_job -n 6 CHECK_LEVEL=3 mpi/mixed order_holds_through_the_change shared_memory_comes_back
}

# On real nodes Open MPI 5 hangs in this by itself.
test_collectives_beside_a_pending_duplicate() {
    use_mock_nodes
    carried_job mpi/mixed collectives_beside_a_pending_duplicate
}

once_wildcards_across_two_hosts() {
    use_mixed_hosts
    carried_job -n 6 MULTIEP_TRANSPORT=auto mpi/mixed
}

# Here each pair of ranks shares a node.
test_point_to_point_with_near_pairs() {
    use_mock_nodes
    NODE_RUN=1 point_to_point_suite
}

test_collectives_match_the_host() {
    use_mock_nodes
    both_ways carried_job -n 6 coll/compare 50000 150
    NODE_RUN=2 carried_job -n 7 coll/compare 51000 150
    carried_job coll/situations
}

test_small_collectives_have_two_levels() {
    use_mock_nodes
    carried_job -n 6 MULTIEP_VERBOSE=1 mpi/mixed small_collectives
    expect_no_err 'calls passed'
    job -n 6 MULTIEP_VERBOSE=1 MULTIEP_COLL=host mpi/mixed small_collectives
    expect_err 'messages carried: 0 by shm'
}

test_random_programs() {
    use_mock_nodes
    random_programs single 4 30000 40
    expect_report '.messages | .shm > 0 and .host > 0'
    RANDOM_ONCE=1 NODE_RUN=2 random_programs auto 3 30100 40 MULTIEP_CHURN=8
}

# MPICH has room for about 2,000.
long_freed_sends_let_go_of_communicators() {
    use_mock_nodes
    carried_job -t 600 mpi/mixed small_collectives freed_sends_let_go_of_communicators
}

long_point_to_point_across_two_hosts() {
    [[ $HOST != mpich5 ]] || skip "MPICH 5 hangs in MPI_Dist_graph_create there by itself"
    use_mixed_hosts
    for JOB_RANKS in 4 6; do
        point_to_point_suite
        expect_report '.messages | .shm > 0 and .host > 0'
        both_ways carried_job coll/compare $((600000 + 1000 * JOB_RANKS)) 1000
        expect_report '.messages.shm > 0'
    done
}

# mixed_random_programs FIRST_SEED SEEDS_PER_JOB
mixed_random_programs() {
    local first count way ranks

    first=$(first_long_seed "$1") count=$(long_seeds "$2")
    for ranks in 4 6; do
        for way in single auto; do
            random_programs $way $ranks "$first" "$count"
            expect_report '.messages | .shm > 0 and .host > 0'
            RANDOM_ONCE=1 random_programs $way $ranks $((first + count)) "$count" \
                MULTIEP_CHURN=$((8 * ranks))
            ((first += 2 * count))
        done
    done
}

long_random_programs_across_two_hosts() {
    [[ $HOST != mpich5 ]] || skip "MPICH 5 hangs in these by itself, over UCX and libfabric alike"
    use_mixed_hosts
    mixed_random_programs 300000 2500
}

long_random_programs_on_mock_nodes() {
    use_mock_nodes
    mixed_random_programs 330000 250
}
