# shellcheck shell=bash disable=SC2016,SC2034
# The report: wait states, traffic, advice, its forms, and that it is never lost.

use_report

needs_jansson() {
    grep -q 'define HAVE_JANSSON' "$BUILDDIR/config.h" || skip "this build has no Jansson"
}

expect_late_ranks() {
    expect_report "[.findings[] | select(.kind == \"late_rank\").rank] == $1"
}

# The example prints what its root measured: half a second, on a quiet machine.
expect_rank_1_to_be_late() {
    local measured

    measured=$(sed -n 's/.* took \(.*\) s on the root/\1/p' out)
    expect_report ".ranks[0] | (.mpi_s / $measured - 1 | fabs) < 0.05 and .wait_s > .transfer_s"
    expect_report '.ranks[1].caused_wait_s > 0.9 * .ranks[0].wait_s'
    expect_late_ranks '[1]'
    expect_report '.findings[0].text | test("rank 1 arrives .* ms late at MPI_Reduce in step\\(\\)")'
}

# expect_wait CALL FUNCTION: rank 0 waited there for rank 1, four times for 50 ms. Intel MPI buffers
# one of four large sends, which then does not wait.
expect_wait() {
    expect_report ".ranks[0].sites[] | select(.call == \"$1\" and .function == \"$2\") |
        .late_rank == 1 and .wait_s > 0.12 and .wait_s <= .mpi_s"
}

expect_waits_in_collectives() {
    expect_wait MPI_Reduce reduction
    expect_wait MPI_Bcast broadcast
    expect_wait MPI_Barrier barrier
    expect_wait MPI_Allreduce all_to_all
    expect_report '.ranks[0].sites[] | select(.call == "MPI_Wait") | .unsplit_s > 0.9 * .mpi_s'
    expect_report '.waits | [.early_reduce_s, .late_broadcast_s, .barrier_s, .all_to_all_s] | min > 0.12'
}

expect_every_kind_of_wait() {
    expect_carried
    expect_wait MPI_Recv named_sender
    expect_wait MPI_Waitany any_sender
    expect_wait MPI_Probe probed_sender
    expect_wait MPI_Send receiver
    expect_waits_in_collectives
    expect_report '.waits | .late_sender_s > 0.36 and .late_receiver_s > 0.12'
    expect_report '.ranks[0].calls[] | select(.call == "MPI_Iprobe") | .unsplit_s == .mpi_s'
    expect_report '([.ranks[].caused_wait_s] | add) - .wait_s | fabs < 1e-3'
}

test_late_rank_example() {
    needs_multiep
    job examples/late_rank
    expect_rank_1_to_be_late
    job MULTIEP_MAP=off examples/late_rank
    expect_rank_1_to_be_late
    job examples/late_rank balanced
    expect_balance 0.2
}

test_late_rank_across_hosts_whose_clocks_differ() {
    needs_multiep
    use_two_hosts
    unshare --map-root-user --time --fork true || skip "time namespaces are not allowed"
    job TWO_HOSTS_SKEW=3600 examples/late_rank
    expect_rank_1_to_be_late
    expect_report '.ranks[1] | .host == "host2" and (.clock_offset_s - 3600 | fabs) < 0.1'
}

long_every_kind_of_wait_across_hosts() {
    needs_multiep
    use_tcp_between_hosts
    job SKEWED_CLOCK=1 report/waits
    expect_every_kind_of_wait
    expect_report '.bytes | .ofi > 0 and .shm == 0'
}

test_every_kind_of_wait_under_offset_and_drift() {
    needs_multiep
    job SKEWED_CLOCK=1 report/waits
    expect_every_kind_of_wait
    expect_report '.ranks[1] | .clock_offset_s > 999 and (.clock_drift_ppm - 50000 | fabs) < 10000'
}

test_waits_in_the_host() {
    needs_multiep
    job MULTIEP_MAP=off report/waits
    expect_waits_in_collectives
    expect_wait MPI_Recv named_sender
    expect_wait MPI_Probe probed_sender
    expect_wait MPI_Send receiver
    expect_report '.waits.late_sender_s > 0.36'
    expect_report '.ranks[0].passed[0].why | test("MULTIEP_MAP is off")'
}

test_unsteady_communication_time_is_a_late_rank() {
    needs_multiep
    job -n 4 report/waits unsteady
    expect_report ".ranks[0].wait_s / $(tail -n 1 out) | . > 0.75 and . < 1.01"
    expect_report 'any(.findings[]; .rank == 3 and (.kind | startswith("late")))'
}

test_report_disturbs_no_program() {
    carried_job report/waits running_ahead
    job -n 4 report/habits
    job MULTIEP_MAP=off report/habits
    job MULTIEP_MAP=thread report/habits
    # Here the members must agree on each new communicator for the report alone.
    job MULTIEP_MAP=off mpi/comms
}

test_handles_freed_during_a_call() {
    local map

    for map in comm off; do
        job MALLOC_PERTURB_=90 MULTIEP_MAP=$map report/frees during_a_send
        expect_report '[.ranks[0].peers[] | select(.messages > 0) | [.rank, .messages, .bytes]] ==
            [[1, 12, 24024]]'
        [[ $map == off ]] || expect_report '.ranks[0].bytes | .shm == 12024 and .host == 12000'
    done
}

# Each of the four checks has one reduction, to which the last rank comes 50 ms late.
test_freeing_a_communicator_waits_for_nobody() {
    local map

    for map in comm off; do
        # Intel MPI itself hangs in the check in which the root of a broadcast runs ahead.
        [[ $map != off || $HOST != impi ]] || continue
        job -n 6 -t 20 MULTIEP_MAP=$map report/frees
        expect_report '.ranks[0].sites[] | select(.call == "MPI_Reduce") |
            .late_rank == 5 and .late_calls >= 3 and .unsplit_s == 0'
        [[ $map == off ]] || expect_carried
    done
}

test_only_the_oldest_unanswered_collectives_stay_unsplit() {
    carried_job report/frees many_on_one_rank_only
    expect_report '.ranks[0].sites[] | select(.call == "MPI_Reduce") |
        .calls == 2 and .late_calls == 1 and .unsplit_s > 0.02 and .wait_s > 0.02'
}

test_collectives_of_all_threads_are_split() {
    local map

    for map in comm thread off; do
        job -n 4 MULTIEP_MAP=$map OMP_NUM_THREADS=4 report/habits collectives_in_threads
        expect_report '[.ranks[].calls[] | select(.call == "MPI_Allreduce")] |
            length == 16 and all(.unsplit_s == 0 and .calls >= 300)'
        [[ $map == off ]] || expect_carried
    done
}

# escaping_job MAP WAY CALLBACK...: the calls that follow each escape are still timed and split.
escaping_job() {
    local waited="$(($# - 2)) * 0.06"

    job -t 20 "MULTIEP_MAP=$1" report/escapes "${@:2}"
    expect_report ".ranks[0].waits.barrier_s > $waited"
    expect_report ".ranks[0].calls[] | select(.call == \"MPI_Recv\") | .mpi_s > $waited"
    [[ $1 == off ]] || expect_carried
}

test_callbacks_that_never_return() {
    needs_command "$MPICXX"
    [[ $HOST != impi ]] || skip "Intel MPI itself hangs"
    escaping_job comm throw error copy delete operation
    escaping_job comm longjmp error copy delete operation
    escaping_job off throw error copy delete operation
}

# Outside the callbacks, rank 0 makes 3 reductions and rank 1 makes 6.
test_calls_in_callbacks_count_as_the_outer_call() {
    carried_job report/habits collectives_in_callbacks
    expect_report '[.ranks[].calls[] | select(.call == "MPI_Allreduce").calls] == [3, 6]'
}

# Other cases ask for a report, so their calls take the wrappers' other branch.
test_programs_run_without_a_report() {
    needs_multiep
    job MULTIEP_REPORT= mpi/completion
    expect_no_err 'nothing was carried'
    job MULTIEP_REPORT= MULTIEP_MAP=off mpi/completion
    job MULTIEP_REPORT= MULTIEP_TRANSPORT=host mpi/p2p counted
    expect_err 'nothing was carried' 1
}

test_report_keeps_out_of_file_access() {
    needs_multiep
    job -t 15 MULTIEP_MAP=off report/habits beside_file_access
    expect_report 'any(.ranks[0].calls[]; .call == "MPI_File_write_at_all")'
}

long_memory_does_not_grow() {
    carried_job report/habits steady_memory
}

test_traffic() {
    local large=$((300 * 1024 + 1))

    carried_job --passing intercommunicator report/habits traffic
    expect_report ".bytes == {shm: (3000 + $large), ofi: 0, host: 16} and .messages.host == 2"
    expect_report ".ranks[0].endpoints[0].bytes == 3000 + $large"
    expect_report ".ranks[0].peers[0] | .rank == 1 and .messages == 6 and .bytes == 3016 + $large"
    expect_report '[.ranks[0].sizes[] | [.up_to, .messages]] == [[8, 2], [1024, 3], [524288, 1]]'
    expect_report '.ranks[0].passed[] | select(.why | test("intercommunicator")) | .messages == 2'
    expect_report '.ranks[0].placement[0].cpus | test("^[0-9]")'
    job MULTIEP_MAP=off report/habits traffic
    expect_report ".bytes.host == 3016 + $large and .ranks[0].peers[0].messages == 6"
}

test_threads_are_counted() {
    carried_job report/habits own_tags
    expect_report '.ranks[0].threads | length == 4 and all(.calls >= 100)'
    expect_report '.ranks[0].endpoints[0] | .threads == 4 and .tags_differ and (.any_tag | not)'
    expect_report 'all(.findings[]; .kind != "shared_endpoint")'
    carried_job report/habits any_tags
    expect_report '.ranks[0].endpoints[0].any_tag'
}

test_advice_on_a_shared_core() {
    local cpu

    needs_multiep
    needs_command taskset
    cpu=$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    run MULTIEP_REPORT=report.json taskset -c "$cpu" "$MULTIEP" "$(program report/habits)" busy_threads
    expect_report 'any(.findings[]; .text | test("these threads share a core"))'
}

test_text_and_page_keep_names_as_text() {
    local name='./<img src>"&'

    needs_multiep
    needs_command "$MPICXX"
    cp "$(program report/named)" "$name"
    job MULTIEP_REPORT=- "$name"
    expect_err 'late at MPI_Barrier in solver<script>::meet\(\)' 1
    (($(wc -l <err) <= 24)) || fail "more than one screen"
    job MULTIEP_REPORT=page.html "$name"
    expect_lines page.html 'solver&#60;script&#62;::meet'
    expect_lines page.html '<script|<img|https?:' 0
}

test_bad_path_is_refused_at_start() {
    failing_job MULTIEP_REPORT=missing/report.html report/habits traffic
    expect_err 'cannot write the report .*/missing/report.html \(No such file' 1
    expect_out traffic 0
}

test_report_counts_callbacks_and_takes_the_job_id() {
    needs_multiep
    job PBS_JOBID=41.server MULTIEP_REPORT=run-%j.json report/habits late_traffic
    mv run-41.server.json report.json
    expect_report '.messages.shm == 2 and .bytes.shm == 8 and .partial == ""'
    [[ -z $(find . -name '.multiep*') ]] || fail "a draft was left behind"
}

test_partial_reports() {
    failing_job report/habits aborted
    expect_status 7
    expect_report '.partial == "MPI_Abort" and .bytes.shm == 8 and (.ranks | length) == 2'
    expect_report '.ranks[0].calls[] | select(.call == "MPI_Recv") | .unsplit_s > 0.03'
    failing_job -t 20 report/habits terminated
    expect_report '.partial == "SIGTERM" and .bytes.shm == 8'
    carried_job OWN_HANDLER=1 report/habits own_handler
    expect_report '.partial == ""'
    carried_job report/habits chained_handler
    expect_report '.partial == ""'
}

test_saved_reports_are_shown_and_compared() {
    needs_multiep
    needs_jansson
    needs_host openmpi
    job MULTIEP_REPORT=late.json report/waits barrier
    job MULTIEP_REPORT=calm.json report/habits traffic
    run "$BUILDDIR/multiep-info" report late.json
    expect_out '^\* rank 1 takes .* ms before MPI_Barrier in ' 1
    run "$BUILDDIR/multiep-info" report late.json calm.json
    expect_out ' 0\.00x  MPI_Barrier in barrier$' 1
    run "$BUILDDIR/multiep-info" report late.json --output copy.json
    [[ $(jq -c '.ranks | del(.[].places[].source)' late.json copy.json | uniq | wc -l) == 1 ]] ||
        fail "the copy differs by more than source lines"

    refuses() {
        try "$BUILDDIR/multiep-info" report bad.json
        expect_status 1
        expect_err "^multiep: error: .*bad.json.*$1" 1
    }
    refuses 'No such file'
    head -c 500 late.json >bad.json && refuses 'line [0-9]+'
    jq '.format = 2' late.json >bad.json && refuses 'has format 2'
    jq '.ranks[0].wait_s = "1"' late.json >bad.json && refuses '"wait_s" is not a number'
    jq '.ranks[0].peers[0].rank = 9' late.json >bad.json && refuses '"size" 2'
    jq '.ranks[0].places |= [.[range(257) * 0]]' late.json >bad.json && refuses '256 "places"'
    jq '.later = [range(1000000) | {}]' late.json >big.json
    try prlimit --as=$((64 << 20)) "$BUILDDIR/multiep-info" report big.json
    expect_status 1
    expect_err '^multiep: error: out of memory while reading big.json; raise' 1
    { printf '\xef\xbb\xbf' && jq '.later = 1' late.json; } >marked.json
    run "$BUILDDIR/multiep-info" report marked.json
}

once_arithmetic_advice_and_forms() {
    unit_test report
    (($(wc -l <large.txt) <= 24)) || fail "more than one screen"
    jq -e '.program == "<script>document.write(\u0027\\\"\u0027)</script>&"' large.json >/dev/null
    expect_lines large.html '<script|<b>' 0
    grep -oE '"[a-z_]+":' large.json | sort -u | tr -d '":' >keys
    while read -r key; do
        expect_lines "$SRCDIR/docs/report-format.md" "\`$key\`"
    done <keys
}

long_page_in_a_browser() {
    local browser=(chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update "--user-data-dir=$PWD/profile")

    needs_first_host
    needs_command chromium
    ((EUID != 0)) || browser+=(--no-sandbox)
    unit_test report a_large_job_fits_a_page
    run "${browser[@]}" --dump-dom "file://$PWD/large.html"
    expect_out '<h1>&lt;script&gt;document.write' 1
    expect_out '<p class="finding">rank 2718 arrives' 1
    expect_out '<svg class="map' 2
    expect_out '<svg class="strip' 16
    expect_out '^<h2>Placement' 1
    run "${browser[@]}" --screenshot=large.png --window-size=1100,1500 "file://$PWD/large.html"
    (($(wc -c <large.png) > 30000)) || fail "the screenshot is nearly blank"
}

long_lammps_on_an_uneven_domain() {
    needs_multiep
    needs_command lmp
    [[ $HOST == openmpi ]] || skip "Debian's LAMMPS uses Debian's Open MPI"
    carried_job OMP_NUM_THREADS=1 lmp -log none -in "$SRCDIR/tests/report/uneven.lammps"
    expect_late_ranks '[1]'
    expect_report '.findings[0].text | test("in LAMMPS_NS::")'
}
