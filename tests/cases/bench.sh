# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# multiep-bench. These check what it does and writes, and never a speed.

# try_bench [VARIABLE=VALUE...] OPTION...: the shortest of runs, under the host's launcher.
try_bench() {
    local settings=(OMP_WAIT_POLICY=passive) launch variables=()

    needs_multiep
    needs_bench_worker
    while [[ $1 == [A-Z]*=* ]]; do
        settings+=("$1")
        shift
    done
    on_loopback '{ranks}'
    while [[ ${launch[0]} == *=* ]]; do
        variables+=("${launch[0]}")
        launch=("${launch[@]:1}")
    done
    try "${variables[@]}" "$BUILDDIR/multiep-bench" --runs=1 --seconds=0.001 --json=bench.json \
        "$@" "${launch[@]}"
}

expect_figures() {
    jq -e "$1" bench.json >/dev/null || fail "the figures deny $1: $(<bench.json)"
}

test_four_ways_in_three_forms() {
    try_bench 'UCX_NOTE=a "b" \c <d>' --layouts=2x1 --sizes=1K,0,8 --runs=2 --plot=bench.svg \
        --tests=rate,latency,bandwidth,allreduce,alltoall,bcast
    expect_status 0
    [[ $(grep -oE ' 2x1 [a-z]+' err | xargs) == \
        '2x1 multiep 2x1 host 2x1 processes 2x1 host 2x1 processes 2x1 multiep' ]] ||
        fail "the jobs are not interleaved"
    expect_out '^style comm, 2x1 on 1 node, transport shm$'
    expect_out '^[a-z]+ +(0 B|8 B|1 KiB) .*%.*x .*x .*x +[0-9]+%$' 17
    expect_figures '.format == 1 and .complete and (.results | length) == 17'
    expect_figures '.environment | any(. == "UCX_NOTE=a \"b\" \\c <d>")'
    expect_figures 'all(.results[] | .multiep, .host, .processes, .turns;
        (.samples | length) == 2 and (.median / (.samples | add / 2) - 1 | fabs) < 1e-4)'
    expect_figures 'all(.results[]; (.host.speedup * .multiep.median / .host.median) as $time |
        (.host.speedup / .multiep.median * .host.median) as $rate |
        ((if .unit == "us" then $time else $rate end) - 1 | fabs) < 1e-4)'
    expect_figures 'all(.results[] | select(.unit == "us"); (.turns.speedup * 2 /
        ([.turns.samples, .multiep.samples] | transpose | map(.[0] / .[1]) | add) - 1 | fabs) < 1e-4)'
    expect_lines bench.svg '<circle' $((17 * 4))
    expect_lines bench.svg '\b(nan|inf)\b|href|<script' 0
}

test_every_style_with_threads() {
    try_bench --styles=all --layouts=2x2 --tests=rate,alltoall --sizes=40003 --baselines=processes
    expect_status 0
    expect_figures '[.results[] | select(.test == "rate") | .style] ==
        ["comm", "tag", "shared", "wild", "cold", "one_tag", "wildcards"]'
    expect_figures 'all(.results[]; .transport == "shm" and .processes.median > 0 and .host == null)'
}

# Wide windows, so that the threads' messages mingle.
test_threads_that_take_each_others_messages() {
    try_bench --styles=one_tag,wildcards --layouts=2x3 --tests=rate --sizes=8,64,512 --timeout=20 \
        --baselines=turns
    expect_status 0
    expect_figures '[.results[] | select(.transport == "shm")] | length == 6'
}

test_steps_of_real_programs() {
    try_bench --styles=comm,cold --layouts=2x1 --baselines=turns
    expect_status 0
    # Open MPI 4 has no partitioned calls.
    expect_figures '[.results[] | select(.multiep.median > 0 and .turns.speedup > 0) | .test] +
        ["partitioned"] | unique | length == 18'
    [[ $FAMILY == openmpi ]] || expect_out '^partitioned .*%$' 1
}

# A call that multiep saw on a communicator of the MPI library's own would count as passed.
test_turns_go_past_multiep() {
    use_report
    try_bench "MULTIEP_REPORT=$JOB_REPORT" --layouts=2x1 --tests=rate --sizes=8 --baselines=turns
    expect_status 0
    expect_figures '.results[0].turns.median > 0'
    expect_report '.messages | .shm > 0 and .host == 0'
}

once_across_two_hosts() {
    needs_multiep
    needs_bench_worker
    use_two_hosts
    try OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 MULTIEP_PIN=off OMP_WAIT_POLICY=passive \
        "TWO_HOSTS_MPIRUN=$MPIRUN" "$BUILDDIR/multiep-bench" "--mpi=$ABI" --runs=1 --seconds=0.001 \
        --layouts=2x1 --tests=latency --sizes=8 --baselines=host \
        sh -c 'exec "$0" '"$ABI"' $(({ranks} / 2)) "$@"' "$SRCDIR/tests/two-hosts"
    expect_status 0
    expect_out '^style comm, 2x1 on 2 nodes, transport ofi$'
}

once_says_when_nothing_is_carried() {
    try_bench MULTIEP_TRANSPORT=host --styles=single --layouts=1x1 --tests=rate --sizes=8
    expect_status 0
    expect_out 'multiep left the messages to the host'
}

once_wrong_payload_fails_and_the_rest_is_kept() {
    try_bench "LD_PRELOAD=$(program api/corrupt.so)" --layouts=2x1 --tests=latency --sizes=8,4K \
        --baselines=host
    expect_status 1
    expect_err 'got a wrong payload of 4096 bytes'
    expect_err 'the job "comm 2x1 multiep" failed at latency 4 KiB'
    expect_figures '(.complete | not) and [.results[].multiep != null] == [true, false]'
}

once_silent_job_is_ended() {
    echo old >kept.json
    try -t 20 "$BUILDDIR/multiep-bench" "--mpi=$ABI" --timeout=1 --json=kept.json \
        sh -c 'sleep 600' '{ranks}'
    expect_status 1
    expect_err 'silent for too long' 1
    expect_lines kept.json '^old$'
}

# The launcher stands in for a job that gives one figure before the user ends the run.
once_interrupted_run_is_saved() {
    cat >launcher <<'EOF'
#!/bin/sh
printf '[0] [multiep-bench] %s\n' 'job 1 An <MPI> & "Co"' 'result 2.5 shm'
kill "$PPID"
exec sleep 600
EOF
    chmod +x launcher
    try -t 20 $'UCX_NOTE=\xc3\xa9\xff' "$BUILDDIR/multiep-bench" "--mpi=$ABI" --json=bench.json \
        --plot=bench.svg ./launcher
    expect_status 1
    # JSON is UTF-8, whatever bytes the environment has.
    expect_lines bench.json $'"UCX_NOTE=\xc3\xa9\\\\ufffd"' 1
    expect_out '^rate +8 B Mmsg/s +2.50 '
    expect_figures '(.complete | not) and .results[0].multiep.samples == [2.5]'
    expect_figures '.mpi == "An <MPI> & \"Co\""'
    expect_lines bench.svg 'An &#60;MPI&#62; &#38; "Co"'
}

# expect_refusal MESSAGE ARGUMENT...
expect_refusal() {
    try "$BUILDDIR/multiep-bench" "${@:2}"
    expect_status 2
    expect_err "$1"
}

once_bad_command_lines() {
    expect_refusal '"speed" is not one of rate, ' --tests=rate,speed
    expect_refusal '"2G" is neither a size up to 1G' --sizes=2G
    expect_refusal '"8-4" is neither' --sizes=8-4
    expect_refusal '"4" is not RANKSxTHREADS' --layouts=4
    expect_refusal 'from 1 to 100' --runs=0
    expect_refusal 'from 0.001 to 600' --seconds=nan
    expect_refusal 'nothing is left to measure' --tests=latency --layouts=1x2
    expect_refusal 'cannot be written: No such file' --json=nowhere/bench.json
    expect_refusal 'ends in .svg' --plot=bench.png
    expect_refusal 'cannot find the launcher' no-such-launcher
    try_job -n 1 --plain "$BUILDDIR/multiep-bench"
    expect_failure
    expect_err 'the launcher goes after it'
}
