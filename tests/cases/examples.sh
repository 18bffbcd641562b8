# shellcheck shell=bash
# The programs in examples/.

use_report

test_thread_tags() {
    needs_multiep
    carried_job OMP_NUM_THREADS=2 examples/thread_tags
    expect_out '^thread [01]: 200000 hops$' 2
    expect_report '.ranks | all(.communicators[0].spread_by == "tag")'
}

test_thread_comms() {
    job examples/thread_comms
    expect_both_sums_carried
    expect_report '.map == "comm"'
}

test_thread_world() {
    needs_multiep
    job MULTIEP_MAP=thread examples/thread_world
    expect_both_sums_carried
    expect_report '.map == "thread"'
}
