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

# trace_lines [ARGUMENT]
trace_lines() {
    # A string instruction would be traced byte by byte.
    local by_vectors=glibc.cpu.x86_rep_movsb_threshold=1000000000
    by_vectors+=:glibc.cpu.x86_rep_stosb_threshold=1000000000

    run "GLIBC_TUNABLES=$by_vectors" bash -o pipefail -c '
        valgrind -q --tool=lackey --trace-mem=yes --log-fd=1 ./lines "${@:2}" |
        sed -n "/^alias/p; /^begin/,/^end/ { /^I/!p }" | python3 "$1"' - \
        "$SRCDIR/tests/growth/lines.py" "$@"
    expect_out '^written by each: [0-9]{3,} [0-9]{3,}$'
}

once_endpoints_share_no_written_line() {
    needs_command python3
    build_on_lib lines
    trace_lines
    expect_out '^written by both: 0$'
    expect_out '^written by one and read by the other: 0$'
    trace_lines on-one-endpoint
    expect_out '^written by both: [1-9]'
}
