# shellcheck shell=bash
# Random programs, with and without multiep. tests/random/programs.h says what they are.

# random_programs WAY RANKS FIRST_SEED COUNT [VARIABLE=VALUE...]
# WAY is a mapping, or "single" for MPI_THREAD_SINGLE with default settings. RANDOM_ONCE=1
# leaves out the run with a report.
random_programs() {
    local way=$1 ranks=$2 seeds=("$3" "$4") promise=() flags=() map=$1 ways=(both_ways)
    local common=(-n "$ranks" -t $((60 + $4 / 10)) OMP_WAIT_POLICY=passive MULTIEP_PIN=off)

    # A race may never come again, so a crash or a hang leaves a core file.
    ulimit -Sc hard
    [[ -z ${RANDOM_ONCE-} ]] || ways=()
    case $way in
    single) map=auto flags=(-1) ;;
    tag) promise=(-p tag) ;;
    thread) promise=(-p thread) flags=(-s) ;;
    esac
    [[ -z $PLAIN || $way != thread ]] || flags=()
    [[ -z $PLAIN ]] || flags+=(-r)

    # Digests do not depend on threads, so the reference avoids the hosts' own races.
    JOB_LAUNCH=on_loopback job "${common[@]}" --plain random/programs -r -1 "${promise[@]}" "${seeds[@]}"
    expect_out '^seed ' "$4"
    grep '^seed ' out >reference

    "${ways[@]}" expect_reference_digests "${common[@]}" "MULTIEP_MAP=$map" "${@:5}" \
        random/programs "${flags[@]}" "${promise[@]}" "${seeds[@]}"
}

# first_long_seed OFFSET: each host has a million seeds of its own.
first_long_seed() {
    local -A million=([openmpi]=0 [mpich]=1 [ompi5]=2 [mpich5]=3 [impi]=4)

    [[ $ABI != abi ]] || ((million[$HOST] += 2))
    echo $((${RANDOM_FIRST_SEED:-1000} + 1000000 * million[$HOST] + $1))
}

# long_seeds COUNT: the hosts from conda-forge play a tenth, since most of what seeds vary is the
# same code under every host.
long_seeds() {
    if [[ ${HOST_PACKAGE[$HOST]-} ]]; then echo $(($1 / 10)); else echo "$1"; fi
}

expect_reference_digests() {
    counted_job "$@"
    grep '^seed ' out | diff reference - || fail "the digests of these seeds differ"
    [[ $* != *MULTIEP_CHURN=* || -n $PLAIN ]] ||
        grep -Eq 'changes of rule: [0-9]{2,}$' summary || fail "too few changes of rule"
}
