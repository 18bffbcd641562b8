# shellcheck shell=bash disable=SC2154
# Assertions on the last run, and reasons to skip. Patterns are extended regular expressions.

CARRIER=shm # the transport that expect_carried looks for, or mixed: shm beside the host

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "$*" >skipped
    exit 77
}

needs_command() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# needs_host NAME...: a NAME is a host, a family or an ABI.
needs_host() {
    [[ " $* " =~ \ ($HOST|$FAMILY|$ABI)\  ]] || skip "only for $*"
}

needs_multiep() {
    [[ -z $PLAIN ]] || skip "means nothing on the plain host"
}

# For a long case that is the same under every host, or that tries them all itself.
needs_first_host() {
    needs_multiep
    [[ $HOST == "${hosts[0]}" ]] || skip "runs once, for all hosts"
}

needs_bench_worker() {
    [[ -x $BUILDDIR/bench-worker-$ABI ]] || skip "multiep-bench has no program for this mpicc"
}

needs_namespaces() {
    unshare --map-root-user --mount --pid --net --fork true || skip "namespaces are not allowed"
}

needs_two_cores() {
    (($(lscpu -p=core | grep -v '^#' | sort -u | wc -l) > 1 && $(nproc) > 1)) || skip "needs two cores"
}

needs_free_gib() {
    (($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) >> 20 >= $1)) ||
        skip "needs $1 GiB of free memory"
}

expect_status() {
    ((STATUS == $1)) || fail "exit status $STATUS, not $1"
}

expect_failure() {
    ((STATUS != 0)) || fail "exit status 0 from a run that should fail"
}

# expect_lines FILE PATTERN [COUNT]: so many lines match; with no COUNT, at least one.
expect_lines() {
    local count

    count=$(grep -acE -- "$2" "$1") || true
    ((${3:+count == }${3:-count > 0})) || fail "$count lines of $1 match \"$2\", not ${3:-some}"
}

expect_out() {
    expect_lines out "$@"
}

expect_err() {
    needs_multiep
    expect_lines err "$@"
}

expect_no_err() {
    expect_lines err "$1" 0
}

# expect_report CONDITION: a jq expression, such as '.messages.shm > 0'. It must give some
# result, and each must be true.
expect_report() {
    [[ -z $PLAIN ]] || return 0
    [[ -s report.json ]] || fail "there is no report"
    jq -e "[$1] | length > 0 and all" report.json >/dev/null ||
        fail "the report denies $1: $(jq -c 'with_entries(select(.key != "ranks"))' report.json)"
}

# The report makes no finding of a shorter delay.
LEAST_BLAMED_S=0.05

# time_lost PLANNED: the seconds by which the last job ran longer than its sleeps add up to. A busy
# machine stops a rank now and then, and the report is right to call that rank late.
time_lost() {
    jq ".elapsed_s - $1" report.json
}

# expect_balance PLANNED: no rank is blamed for more than the time that was lost.
expect_balance() {
    local lost

    lost=$(time_lost "$1")
    expect_report "all(.ranks[]; .caused_wait_s <= $lost)"
    expect_report "$lost >= $LEAST_BLAMED_S or all(.findings[]; .kind | startswith(\"late\") | not)"
}

# expect_carried [PATTERN]: multiep carried messages, and passed on only the calls, or for the
# reasons, that PATTERN names. Without a counted_job's summary, it asks the report.
expect_carried() {
    [[ -z $PLAIN ]] || return 0
    if [[ $CARRIER == mixed ]]; then
        CARRIER=shm expect_carried "${1:+$1|}within each|does not reach"
        return
    fi
    if [[ ! -e summary ]]; then
        expect_report ".messages.$CARRIER > 0"
        [[ ${1-} ]] || expect_report '.messages.host == 0'
        return
    fi
    expect_lines summary "messages carried:.* [1-9][0-9]* by $CARRIER"
    ! grep -a 'calls passed to the host' summary | grep -vE "(MPI_|since .*)(${1:-^})(_c)?\$" ||
        fail "the case does not expect the calls above to be passed"
}

expect_passed_to_host() {
    expect_report '.messages | .shm == 0 and .ofi == 0 and .host > 0'
}

# For examples/thread_comms and thread_world on two ranks: each thread had an endpoint of its own.
expect_both_sums_carried() {
    expect_out '^Thread 0: allreduce returned 0$' 2
    expect_out '^Thread 1: allreduce returned 2$' 2
    expect_carried ''
    expect_report '.endpoints_used == 2'
}

needs_mpi4py() {
    PYTHON=/usr/bin/python3
    needs_host openmpi
    $PYTHON -c 'import mpi4py' || skip "Debian's python3-mpi4py is not installed"
    [[ $MPICC == /usr/bin/* ]] || skip "Debian's mpi4py needs Debian's MPI"
}
