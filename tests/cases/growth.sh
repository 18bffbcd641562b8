# shellcheck shell=bash disable=SC2016
# What a message costs as a job grows, in instructions, and what endpoints share. To see the counts:
# tests/run -v growth/

CALLGRIND=(valgrind -q --tool=callgrind --callgrind-out-file=counts --toggle-collect=counted
    --dump-after=counted)

build_on_lib() {
    needs_command valgrind
    # shellcheck disable=SC2086 # these hold several flags
    $LIB_CC -std=c11 -D_GNU_SOURCE -pthread "-I$SRCDIR" "-I$BUILDDIR" $TEST_CFLAGS -O2 -o "$1" \
        "$SRCDIR/tests/growth/$1.c" "$BUILDDIR/libmep.a" -ldl -lm
}

# Writes `costs`: a line for each name in `out`, with pairs of a number and a message's instructions.
tabulate() {
    local dump=0 name many messages

    while read -r name many messages; do
        ((++dump))
        echo "$name $many $(($(sed -n 's/^totals: //p' "counts.$dump") / messages))"
    done <out | awk '{ pairs[$1] = pairs[$1] " " $2 " " $3 }
        END { for (name in pairs) print name pairs[name] }' | sort >costs
    awk '{ printf "%-26s %d: %4d %5d: %4d %7d: %4d\n", $1, $2, $3, $4, $5, $6, $7 }' costs
}

# expect_flat NAME [INSTRUCTIONS_FOR_EACH_ONE_MORE]: within a tenth. The case of only one is left
# out, since it takes a shorter path.
expect_flat() {
    local few few_cost many many_cost

    read -r _ _ _ few few_cost many many_cost < <(grep "^$1 " costs)
    ((few_cost > 20 && many_cost <= few_cost * 11 / 10 + ${2:-0} * (many - few))) ||
        fail "$1: $few_cost instructions among $few, but $many_cost among $many"
}

once_cost_of_a_message() {
    local name

    build_on_lib cost
    run "${CALLGRIND[@]}" ./cost
    tabulate
    for name in endpoints peers_all_sending peers_one_sending peers_taking_turns_singly \
        posted_and_idle posted_in_reverse unexpected_in_reverse; do
        expect_flat "$name"
    done
    # These look at idle senders' rings now and then. The bound allows for an unoptimised build.
    expect_flat peers_one_sending_singly 2
    expect_flat peers_at_random_singly 2
}

once_busy_senders_shut_nobody_out() {
    build_on_lib fairness
    run ./fairness
}

once_cost_among_communicators_and_datatypes() {
    needs_command valgrind
    needs_multiep
    # MPICH starts much sooner under valgrind.
    [[ -z ${MPICC_OF[mpich]} ]] || use_host mpich
    carried_job -n 1 --preload "${CALLGRIND[@]}" "$(program growth/comms)"
    tabulate
    expect_flat communicators
    expect_flat datatypes
}

once_endpoints_share_no_written_line() {
    needs_command python3
    build_on_lib lines
    run "$SRCDIR/tests/growth/trace" ./lines
    expect_out '^written by each: [0-9]{3,} [0-9]{3,}$'
    expect_out '^written by both: 0$'
    expect_out '^written by one and read by the other: 0$'
    run "$SRCDIR/tests/growth/trace" ./lines on-one-endpoint
    expect_out '^written by both: [1-9]'
}

# observe_threads cost|lines tag|peer THREADS OBSERVER...: only rank 0 runs under the observer.
observe_threads() {
    local ranks=2

    needs_command valgrind
    needs_multiep
    needs_host mpich
    [[ $2 == tag ]] || ranks=$(($3 + 1))
    counted_job -n "$ranks" -t 200 --preload "OMP_NUM_THREADS=$3" OMP_WAIT_POLICY=passive \
        MULTIEP_PIN=off bash -c '((PMI_RANK == 0)) || shift $(($# - 4)); exec "$@"' - "${@:4}" \
        "$(program growth/threads)" "${@:1:3}"
}

# A turn in which the background thread has taken the bias away costs more, so the cheapest counts.
keep_cheapest() {
    local dump=0 name many messages

    while read -r name many messages; do
        ((++dump))
        echo "$name $many $(($(sed -n 's/^totals: //p' "counts.$dump") / messages))"
    done <out | sort -k1,1 -k3n | sort -usk1,1 >>cheapest
}

count_threads() {
    observe_threads cost "$1" "$2" "${CALLGRIND[@]}"
    keep_cheapest
}

# The calls that start a message are all that differs, so the bound holds for the whole of it too.
once_cost_of_a_near_message_on_a_mixed_communicator() {
    needs_command valgrind
    needs_multiep
    use_host mpich
    counted_job -n 3 --plain MOCK_NODE_RUN=2 env "LD_PRELOAD=$LIBMULTIEP:$(program mpi/mock_nodes.so)" \
        bash -c '((PMI_RANK == 0)) || shift $(($# - 1)); exec "$@"' - "${CALLGRIND[@]}" "$(program growth/near)"
    expect_lines summary '3 ranks on 2 nodes'
    keep_cheapest
    cat cheapest
    awk '{ cost[$1] = $3 } END { exit !(cost["one_node"] > 20 && cost["mixed"] <= cost["one_node"] * 1.15) }' cheapest ||
        fail "a near message costs more on a mixed communicator"
}

once_cost_among_threads_on_one_communicator() {
    local threads name

    use_host mpich
    for threads in 2 8 64; do
        count_threads tag "$threads"
    done
    count_threads peer 2
    cat cheapest
    for name in to_self_by_tag to_peer_by_tag; do
        awk -v name="$name" '$1 == name { cost[$2] = $3 }
            END { exit !(cost[2] > 20 && cost[8] <= cost[2] * 1.1 && cost[64] <= cost[2] * 1.1) }' \
            cheapest || fail "$name grows with the threads"
    done
}

# The first comparison is before the threads are spread, and the second after.
expect_no_shared_line() {
    needs_command python3
    observe_threads lines "$1" 2 "$SRCDIR/tests/growth/trace"
    expect_out '^written by each: [0-9][0-9]+ [0-9][0-9]+$' 2
    expect_out '^written by both: [1-9]' 1
    expect_out '^written by both: 0$' 1
    expect_out '^written by one and read by the other: 0$' 1
}

long_threads_with_own_tags_share_no_written_line() {
    [[ $HOST == mpich ]] || skip "one MPI is enough"
    grep -qx tsc /sys/devices/system/clocksource/*/current_clocksource ||
        skip "without a trusted clock, sends are numbered by a shared counter"
    expect_no_shared_line tag
}

long_threads_with_own_peers_share_no_written_line() {
    [[ $HOST == mpich ]] || skip "one MPI is enough"
    expect_no_shared_line peer
}
