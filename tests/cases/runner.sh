# shellcheck shell=bash
# The runner's own assertions must be able to fail.

refuses() {
    if ("$@"); then
        fail "\"$*\" passed"
    fi
}

once_assertions_can_fail() {
    needs_multiep
    run sh -c 'echo one; echo two >&2; echo "{\"messages\": {\"shm\": 0}}" >report.json'
    expect_out '^one$' 1
    refuses expect_out two
    refuses expect_out one 2
    refuses expect_no_err two
    refuses expect_failure
    refuses expect_carried
    refuses expect_report empty
    refuses expect_report 'false, true'
    refuses run false
    refuses try -t 1 sleep 100
}

once_one_unexpected_call_fails_a_carried_job() {
    needs_multiep
    refuses carried_job MULTIEP_COLL=host mpi/p2p counted silent
    refuses carried_job --passing Ibarrier MULTIEP_COLL=host mpi/p2p counted silent
    carried_job --passing Barrier MULTIEP_COLL=host mpi/p2p counted silent
}

once_parts_hold_every_case_once() {
    local list=("$SRCDIR/tests/run" -C "$BUILDDIR" --long --list) part

    for part in 1 2 3; do
        run "${list[@]}" --part "$part/3"
        expect_out /
        cat out >>parts
    done
    "${list[@]}" | sort | diff - <(sort parts)
    try "${list[@]}" --part 4/3
    expect_status 2
}
