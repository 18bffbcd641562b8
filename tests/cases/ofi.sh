# shellcheck shell=bash disable=SC2034
# Whatever passes in shared memory passes over libfabric: tcp, the stand-ins, and two hosts.

# The transport is the same under every host, so one of them runs the whole of it.
whole_suite() {
    point_to_point_suite
    expect_provider "$1"
    random_programs comm "$JOB_RANKS" "$2" "$3"
    random_programs thread "$JOB_RANKS" $(($2 + $3)) $(($3 / 2))
}

once_tcp() {
    use_ofi
    whole_suite tcp 1000 40
}

once_efa() {
    use_ofi
    use_standin efa
    whole_suite efa 2000 20
}

once_verbs() {
    use_ofi
    use_standin verbs
    whole_suite verbs 3000 20
}

once_two_hosts() {
    use_tcp_between_hosts
    JOB_RANKS=4
    whole_suite tcp 4000 20
    expect_report '.messages.shm > 0'
}

once_choices() {
    unit_test selector
}

once_ports() {
    needs_libfabric
    # libfabric 1.17 leaks a little for each connection.
    echo leak:libfabric.so >leaks
    threaded_unit_test LSAN_OPTIONS=suppressions=leaks ports
}

test_between_nodes() {
    use_ofi
    carried_job mpi/network
    carried_job mpi/progress computing
}

once_between_two_hosts() {
    use_tcp_between_hosts
    carried_job -n 4 mpi/network
}

once_a_billion_ints() {
    needs_free_gib 5
    use_ofi
    carried_job -t 120 mpi/limits four_gib
}

once_a_million_unexpected_messages() {
    use_ofi
    carried_job mpi/limits million_unexpected fork_and_system
}

# The hosts from conda-forge bring libfabric 2.x.
long_on_every_host() {
    use_ofi
    whole_suite tcp 5000 200
}

long_standins_on_every_host() {
    local provider

    use_report
    for provider in efa verbs; do
        # Intel's libfabric hides tcp from the stand-in once it has seen verbs.
        [[ $HOST/$provider != impi/verbs ]] || continue
        # In one node multiep does not set this, and the host may start libfabric beside UCX.
        JOB_ENV=(FI_MR_CACHE_MONITOR=userfaultfd)
        use_ofi
        use_standin $provider
        carried_job mpi/network
        carried_job mpi/p2p
        expect_provider $provider
    done
}

long_every_host_across_two_hosts() {
    use_tcp_between_hosts
    carried_job -n 4 mpi/network
    carried_job -n 4 mpi/p2p
}

long_a_billion_ints_on_the_standins() {
    local provider

    use_report
    needs_first_host
    for provider in efa verbs; do
        JOB_ENV=()
        use_ofi
        use_standin $provider
        carried_job -t 300 mpi/limits four_gib
        expect_provider $provider
    done
}
