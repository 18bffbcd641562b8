# shellcheck shell=bash disable=SC2034
# Flow control. It lies below the host, so one host runs most of it.

# in_each_shape CHECK...: small and large messages, on one communicator and on eight.
in_each_shape() {
    local check comms

    needs_multiep
    for check; do
        for comms in 1 8; do
            carried_job CHECK_COMMS=$comms mpi/floods "$check"
            carried_job CHECK_COMMS=$comms CHECK_BYTES=32768 CHECK_MESSAGES=20000 \
                mpi/floods "$check"
        done
    done
}

once_slow_consumer() {
    in_each_shape slow_consumer
    carried_job CHECK_LEVEL=0 CHECK_COMMS=8 mpi/floods slow_consumer
    carried_job mpi/floods consumer_that_probes
}

once_slow_consumer_of_threads() {
    in_each_shape producer_threads
    carried_job -n 1 CHECK_COMMS=2 OMP_NUM_THREADS=2 mpi/floods producer_in_the_same_rank
}

once_slow_consumer_over_the_network() {
    use_ofi
    in_each_shape slow_consumer
}

test_rooted_collectives() {
    needs_multiep
    carried_job mpi/floods rooted_collectives
    carried_job -n 4 mpi/floods rooted_collectives
}

test_waiting_ranks_take_messages_in() {
    needs_multiep
    carried_job mpi/floods waiting_ranks_take_messages_in sends_to_itself_before_receiving
}

once_waiting_ranks_take_messages_in_over_the_network() {
    needs_multiep
    use_ofi
    carried_job CHECK_MESSAGES=200000 mpi/floods waiting_ranks_take_messages_in
    carried_job mpi/floods isends_received_in_reverse
}

once_held_senders_are_let_through() {
    local check

    needs_multiep
    for check in receiver_waits_outside_mpi sleeping_receiver_stops_at_the_limit \
        isends_received_in_reverse large_send_behind_a_flood standing_queue_to_itself; do
        carried_job mpi/floods $check
    done
}

long_growth_does_not_follow_the_number_of_messages() {
    local messages bytes comms

    needs_first_host
    for messages in 3000000 30000000; do
        for bytes in 8 32768; do
            for comms in 1 8; do
                carried_job -t 900 CHECK_MESSAGES=$messages CHECK_BYTES=$bytes CHECK_COMMS=$comms \
                    mpi/floods slow_consumer
            done
        done
    done
}
