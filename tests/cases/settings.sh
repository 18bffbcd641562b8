# shellcheck shell=bash
# Settings as the library reads them, without the launcher.

refused() {
    failing_job --preload "$1" mpi/p2p counted
    expect_err "error: ${1%%=*}=.*$2"
    expect_out counted 0
}

test_bad_values_end_the_job() {
    refused MULTIEP_MAP=threads 'auto, comm, tag, thread or off'
    refused MULTIEP_ENDPOINTS=100000 'from 1 to [0-9]+'
    refused MULTIEP_REPORT=report.xml '\.json'
}

long_every_kind_of_bad_value() {
    refused MULTIEP_ENDPOINTS=0 'from 1 to'
    refused MULTIEP_ENDPOINTS=2x 'whole number'
    refused MULTIEP_TRANSPORT=pigeon host
    refused MULTIEP_STRICT=maybe '0 or 1'
    refused MULTIEP_CONNECT_TIMEOUT=-1 'whole number'
    refused "MULTIEP_ID_KEY=$(printf '%0300d' 0)" 'info key'
}

test_case_and_spaces_are_ignored() {
    use_report
    carried_job --preload 'MULTIEP_MAP= TaG ' 'MULTIEP_ENDPOINTS= 3' MULTIEP_TRANSPORT= \
        mpi/threads own_tags
    expect_report '.map == "tag" and .endpoints_used == 3'
}

test_misspelt_name_gets_one_hint() {
    use_report
    job --preload MULTIEP_ENDPONTS=2 mpi/p2p counted
    expect_err 'MULTIEP_ENDPONTS.*did you mean MULTIEP_ENDPOINTS' 1
    expect_carried
}

test_intel_aliases() {
    use_report
    carried_job --preload I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_MAX=2 I_MPI_DEBUG=5 mpi/threads own_comms
    expect_report '.map == "comm" and .endpoints_used == 2'
    expect_err '^multiep.*endpoints'
}

test_our_names_win_over_aliases() {
    use_report
    job --preload I_MPI_THREAD_SPLIT=1 MULTIEP_MAP=tag I_MPI_THREAD_MAX=2 \
        MULTIEP_ENDPOINTS=3 I_MPI_DEBUG=5 MULTIEP_VERBOSE=0 mpi/threads own_tags
    expect_carried
    expect_report '.map == "tag" and .endpoints_used == 3'
    expect_no_err '^multiep[^:]*: [^n]'
}

# two_ranks RUNNER FIRST SECOND PROGRAM...: each rank gets one assignment of its own.
two_ranks() {
    local rest=("LD_PRELOAD=$LIBMULTIEP" "$(program "$4")" "${@:5}")

    needs_multiep
    "$1" -n 1 --plain env "$2" "${rest[@]}" : -n 1 env "$3" "${rest[@]}"
}

test_disagreement_is_an_error() {
    two_ranks failing_job MULTIEP_MAP=tag MULTIEP_MAP=off mpi/p2p counted
    expect_err 'error: .*MULTIEP_MAP'
    two_ranks failing_job MULTIEP_TRANSPORT=auto MULTIEP_TRANSPORT=host mpi/p2p counted
    expect_err 'error: .*MULTIEP_TRANSPORT'
}

test_bad_value_on_one_rank_ends_all() {
    two_ranks failing_job MULTIEP_MAP=auto MULTIEP_MAP=bogus mpi/p2p counted
    expect_err 'error: MULTIEP_MAP="bogus"'
}

test_levels_and_counts_may_differ() {
    use_report
    two_ranks carried_job CHECK_LEVEL=0 CHECK_LEVEL=3 mpi/comms
    two_ranks carried_job MULTIEP_ENDPOINTS=1 MULTIEP_ENDPOINTS=3 mpi/threads own_comms
    expect_report '.endpoints_used == 3'
}

test_report_asked_for_by_one_rank() {
    use_report
    two_ranks job MULTIEP_VERBOSE=0 MULTIEP_REPORT= mpi/p2p counted
    expect_report '.messages.shm == 220'
}
