# shellcheck shell=bash disable=SC2034
# Building programs and running jobs. Each run leaves `out`, `err` and $STATUS.

# A case may change these to run the same programs another way.
JOB_ENV=()              # VARIABLE=VALUE for every job
JOB_RANKS=2             # unless a job says -n
JOB_LAUNCH=on_loopback  # the function that starts ranks
MPIRUN_FLAGS=()
JOB_REPORT=''           # where the report goes, if there is to be one

# Makes the jobs that follow leave `report.json`. That sends every call through other wrappers than
# the usual ones, so only a case that reads the report should ask for it.
use_report() {
    JOB_REPORT=$PWD/report.json
}

# both_ways COMMAND...: runs its jobs without a report, and then with one.
both_ways() {
    JOB_REPORT='' "$@"
    JOB_REPORT=$PWD/report.json "$@"
}

# program FOLDER/NAME: builds that source file for this host's ABI, and prints the binary's path.
# FOLDER is under tests/ or the top; NAME.so gives a shared library.
program() {
    local target=$BUILDDIR/tests/bin/$ABI/$1

    make -s -f "$SRCDIR/tests/programs.mk" SRCDIR="$SRCDIR" OUT="$BUILDDIR/tests/bin/$ABI" \
        BUILDDIR="$BUILDDIR" CFLAGS="$TEST_CFLAGS" MPICC="$MPICC" MPICXX="$MPICXX" \
        MPIFC="$MPIFC" "$target" >&2 || fail "cannot build $1"
    echo "$target"
}

# try [-t SECONDS] [VARIABLE=VALUE...] COMMAND...: only running out of time fails the case.
try() {
    local seconds=60 under

    [[ $1 != -t ]] || { seconds=$2 && shift 2; }
    ((seconds *= ${TEST_SLOWDOWN:-1}))
    read -ra under <<<"${TEST_JOB_UNDER-}"
    echo "\$ $*"
    rm -f report.json summary
    STATUS=0
    "${under[@]}" timeout -v -k 5 "$seconds" env "${HOST_ENV[@]}" "$@" >out 2>err || STATUS=$?
    sed 's/^/out: /' out
    sed 's/^/err: /' err
    ! grep -aq 'timeout: sending signal' err || fail "no end after $seconds s"
}

run() {
    try "$@"
    expect_status 0
}

# try_job [-n RANKS] [-t SECONDS] [--preload|--plain] [VARIABLE=VALUE...] PROGRAM [ARGUMENT...]
# Starts PROGRAM, a command or a FOLDER/NAME to build, through the multiep launcher by default.
try_job() {
    local ranks=$JOB_RANKS seconds=60 way=("$MULTIEP") launch binary
    local settings=(${JOB_REPORT:+"MULTIEP_REPORT=$JOB_REPORT"} "${JOB_ENV[@]}")

    while :; do
        case $1 in
        -n) ranks=$2 && shift ;;
        -t) seconds=$2 && shift ;;
        --preload) way=(env "LD_PRELOAD=$LIBMULTIEP") ;;
        --plain) way=() ;;
        *=*) settings+=("$1") ;;
        *) break ;;
        esac
        shift
    done
    [[ -z $PLAIN ]] || way=()
    binary=$1
    [[ $binary != [a-z]*/* ]] || binary=$(program "$1")
    "$JOB_LAUNCH" "$ranks"
    try -t "$seconds" "${launch[@]}" "${way[@]}" "$binary" "${@:2}"
}

job() {
    try_job "$@"
    expect_status 0
}

failing_job() {
    needs_multiep
    try_job "$@"
    expect_failure
}

# counted_job [--passing PATTERN] ...: a job that must succeed, and whose summary must show that it
# left nothing to the host but what PATTERN or PASSED_BY names. The summary is moved out of `err`,
# unless the case has asked for one.
counted_job() {
    local passing='' name

    [[ $1 != --passing ]] || { passing=$2 && shift 2; }
    for name in "${!PASSED_BY[@]}"; do
        [[ " $* " != *[\ /]"$name "* ]] || passing+=${passing:+|}${PASSED_BY[$name]}
    done
    if [[ "$* ${JOB_ENV[*]}" =~ MULTIEP_VERBOSE|I_MPI_DEBUG ]]; then
        job "$@"
        cp err summary
    else
        job MULTIEP_VERBOSE=1 "$@"
        cp err summary
        sed -Ei '/^multiep[^:]*: (note|warning|error): /b; /^multiep(\[[^]]*\]: |: [^ ])/d' err
    fi
    expect_carried "$passing"
}

# The same, with nothing to warn about.
carried_job() {
    counted_job "$@"
    # Whether a job is oversubscribed depends on the machine that runs the tests.
    sed -i '/warning: oversubscribed:/d' err
    expect_no_err 'multiep.*(warning|error):'
}
