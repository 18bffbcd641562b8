# shellcheck shell=bash
# The models in tests/model, searched exhaustively by spin. Each also has faulty variants: a model
# in which spin cannot find those proves nothing.

# search MODEL [MACRO...]
search() {
    local macros=("${@:2}")

    needs_command spin
    run spin "${macros[@]/#/-D}" -a "$SRCDIR/tests/model/$1.pml"
    run cc -w -DSAFETY -o pan pan.c
    run -t 300 ./pan -n -m100000 -w22
    expect_out 'max search depth too small' 0
}

holds() {
    search "$@"
    expect_out 'errors: 0$'
    expect_out 'Search not completed' 0
}

# breaks SYMPTOM MODEL MACRO...
breaks() {
    search "${@:2}"
    expect_out "^pan:1: $1"
}

once_ring() {
    holds ring
    breaks 'assertion violated' ring PLAIN_STAMP
    breaks 'assertion violated' ring NO_CLEARING
    breaks 'assertion violated' ring EARLY_TAIL
}

once_biased_lock() {
    holds lock
    holds lock THREADS=3 TURNS=2
    breaks 'assertion violated' lock NO_MEMBARRIER
    breaks 'assertion violated' lock NO_WAIT_FOR_OWNER
    breaks 'assertion violated' lock PLAIN_LEAVE
    breaks 'assertion violated' lock PLAIN_LOSER
}

once_sleep_and_wake() {
    holds sleep
    holds sleep WAITERS=2 SLOW_STORES TIME_LIMIT=true
    breaks 'invalid end state' sleep NO_LAST_POLL
    breaks 'invalid end state' sleep SLOW_STORES
    breaks 'invalid end state' sleep WAITERS=2
}

once_doorbell() {
    holds doorbell
    breaks 'invalid end state' doorbell LATE_CLEAR
    breaks 'invalid end state' doorbell RING_FIRST
}

once_change_of_rule() {
    local fault

    holds rule WIDENINGS=2
    for fault in NO_FENCES NO_NUMBERS NO_LOW_NUMBERS OLD_BEHIND_NEW NO_SENDER_CHECK \
        NO_RECEIVER_CHECK PROBE_WHILE_FROZEN NO_LOANS CANCEL_WHILE_MOVING; do
        breaks 'assertion violated' rule "$fault"
    done
}

once_host_rule_and_the_way_back() {
    local fault

    holds host_rule RETURNS=2
    for fault in NO_FENCES NO_LEFTOVERS NO_ADOPTION NO_HOLDS NO_TALLY NO_CLOSING NO_SECOND_FENCES; do
        breaks 'assertion violated' host_rule "$fault"
    done
}

# This takes 2 GB, so one MPI's turn is enough.
long_change_of_rule_with_more_messages() {
    needs_first_host
    holds rule MESSAGES=3
}
