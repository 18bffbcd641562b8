# shellcheck shell=bash disable=SC2016,SC2034
# The report's two answers: what there is to gain, and which code makes a rank late.

use_report

# What the sleeps of a late rank add up to: ten steps, with or without an even phase.
ONE_PHASE_S=0.5 TWO_PHASES_S=0.55

# expect_blame PLANNED RANK CALL FUNCTION: that code is blamed for its 50 ms a step, and other code
# only if time was lost.
expect_blame() {
    local lost text="^rank $2 takes (?<ms>[0-9.]+) ms before $3 in $4"'( \\(.*\\))?; the others '

    lost=$(time_lost "$1")
    expect_report ".findings[] | select(.kind == \"late_code\").text | capture(\"$text\").ms |
        tonumber | . > 49.5 and . < 50.5 + 100 * $lost"
    expect_report "$lost >= $LEAST_BLAMED_S or
        ([.findings[] | select(.kind == \"late_code\")] | length == 1)"
}

# planted_job PLANNED CALL FUNCTION JOB...: and its balanced twin.
planted_job() {
    carried_job BALANCED=1 "${@:4}"
    expect_balance "$1"
    carried_job "${@:4}"
    expect_blame "$1" 1 "$2" "$3"
}

late_line_of() {
    echo "$1:$(grep -n 'the late line' "$SRCDIR/tests/report/$1" | cut -d: -f1)"
}

test_planted_in_c() {
    needs_multiep
    planted_job $TWO_PHASES_S MPI_Allreduce uneven_phase report/planted behind_a_wrapper
    expect_report '.ranks[1].places[0] | .through == "total" and .calls == 10 and
        .after == "MPI_Allreduce in even_phase" and (.callers | startswith("behind_a_wrapper"))'
    # One rank of the two idles, for 49 ms a step, and next to no data moves.
    expect_report '.ranks[0].wait_s > 0.3 and (.balance_bound - .wait_s / 2 / .elapsed_s | fabs) < 0.01'
    expect_report ".transport_bound * .elapsed_s < 0.05 + $(time_lost $TWO_PHASES_S)"
    planted_job $ONE_PHASE_S MPI_Waitall uneven_sweep report/planted in_an_exchange
}

test_planted_in_cxx() {
    needs_multiep
    needs_command "$MPICXX"
    planted_job $TWO_PHASES_S MPI_Allreduce solver::uneven_phase report/planted_classes
}

test_planted_in_fortran() {
    needs_multiep
    needs_command "$MPIFC"
    planted_job $TWO_PHASES_S MPI_Allreduce __phases_MOD_uneven_phase report/planted_fortran
    expect_report '[.ranks[].sites[].function] | unique == ["__phases_MOD_mp_max"]'
}

test_planted_in_python() {
    needs_multiep
    needs_mpi4py
    planted_job $TWO_PHASES_S MPI_Allreduce uneven_phase "$PYTHON" "$SRCDIR/tests/report/planted.py"
    expect_report "any(.ranks[1].places[]; .source == \"$(late_line_of planted.py)\" and .calls == 10)"
}

test_delay_is_followed_to_its_start() {
    needs_multiep
    carried_job -n 4 report/planted passed_along
    expect_blame $ONE_PHASE_S 3 MPI_Send first_stage
}

test_ranks_that_are_late_by_turns() {
    needs_multiep
    carried_job report/planted by_turns
    expect_report '[.findings[] | select(.kind == "late_code") |
        [.rank, (.text | capture(" in (?<name>[a-z_]+)").name)]] | sort ==
        [[0, "other_phase"], [1, "uneven_phase"]]'
}

test_waits_for_the_host_are_charged() {
    needs_multiep
    job MULTIEP_MAP=off report/planted in_an_exchange
    expect_blame $ONE_PHASE_S 1 MPI_Waitall uneven_sweep
    expect_report '.ranks[1].caused_wait_s > 0.3 and .passed_s > 0.95 * .mpi_s'
    job -n 4 MULTIEP_MAP=off report/planted long_wait_among_others
    expect_report '.ranks[1].caused_wait_s > 0.3 and .ranks[2].caused_wait_s < 0.1'
    job MULTIEP_MAP=off report/planted brief_synchronous_sends
    expect_report ".ranks[0].calls[] | select(.call == \"MPI_Ssend\") |
        .wait_s > 0.8 * (.mpi_s - $(tail -n 1 out))"
    job MULTIEP_MAP=off report/planted lopsided_exchange
    expect_report '.ranks[0].calls[] | select(.call == "MPI_Sendrecv") | .unsplit_s > .wait_s'
}

test_far_messages_are_charged_and_listed() {
    needs_multiep
    use_mock_nodes
    carried_job -n 4 report/planted passed_along
    expect_blame $ONE_PHASE_S 3 MPI_Send first_stage
    expect_report '.ranks[1] | (.peers[] | select(.rank == 2).wait_s > 0.3) and
        (.calls[] | select(.call == "MPI_Recv") | .passed_calls == 10 and .passed_s > 0.3) and
        (.passed[] | select(.why | test("spans nodes")) | .time_s > 0.3 and .mostly == "MPI_Recv")'
}

test_brief_waits_are_no_transfer() {
    needs_multiep
    carried_job report/planted brief_waits
    expect_report ".ranks[0] | .wait_s > 2 * (.transfer_s - $(tail -n 1 out))"
}

test_transfer_share_is_the_true_one() {
    needs_multiep
    carried_job -n 1 report/planted copying
    expect_report "(.transfer_share - $(tail -n 1 out) | fabs) < 0.05 and .balance_bound == 0"
}

test_timeline_sets_start_up_apart() {
    needs_multiep
    carried_job report/planted only_at_first
    expect_report '.ranks[0] | (.timeline | map(.wait_s)) as $waits | ($waits | length == 64) and
        (($waits | add) - .wait_s | fabs) < 0.005 and ($waits[:24] | add) > 0.12 and
        ($waits[48:] | add) == 0'
}

test_more_stacks_than_are_kept() {
    needs_multiep
    carried_job report/planted recursion
    expect_report '.ranks[0].calls[] | select(.call == "MPI_Barrier") | .calls >= 3000'
}

test_one_sided_calls_are_listed() {
    needs_multiep
    carried_job report/planted one_sided
    expect_report ".ranks[0].calls[] | select(.call == \"MPI_Put\") |
        .calls == $(tail -n 1 out) and .passed_calls == .calls and .passed_s > 0"
    expect_report 'any(.findings[]; .kind == "passed" and (.text | test("MPI_Win_allocate")))'
    carried_job MULTIEP_REPORT= report/planted one_sided
}

test_independent_file_access_is_listed() {
    needs_multiep
    carried_job --passing session report/planted independent_writes
    expect_report '.ranks[0].passed[] | select(.kind == "io") | .mostly == "MPI_File_write_at"'
    expect_report 'any(.findings[]; .kind == "passed" and (.text | test("write_at_all")))'
}

test_lines_come_from_debug_files() {
    needs_multiep
    needs_host openmpi
    needs_command objcopy
    [[ $(grep -cE 'define HAVE_(JANSSON|LIBDW)' "$BUILDDIR/config.h") == 2 ]] ||
        skip "this build lacks Jansson or libdw"
    objcopy --only-keep-debug "$(program report/planted)" app.debug
    objcopy --strip-debug --add-gnu-debuglink=app.debug "$(program report/planted)" app
    carried_job ./app behind_a_wrapper
    mv report.json saved.json
    run "$BUILDDIR/multiep-info" report saved.json
    expect_out "before MPI_Allreduce in uneven_phase \\($(late_line_of planted.c)\\)" 1
    # The lines of another build would mislead.
    cp "$(program report/waits)" app
    run "$BUILDDIR/multiep-info" report saved.json
    expect_out "before MPI_Allreduce in uneven_phase;" 1
}
