# shellcheck shell=bash
# The programs in examples/.

use_report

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
