# shellcheck shell=bash disable=SC2034
# Traffic advances whatever its thread is doing.

at_each_thread_level() {
    local level

    for level in "${@:2}"; do
        # shellcheck disable=SC2086
        carried_job CHECK_LEVEL="$level" mpi/progress $1
    done
}

test_while_blocked_in_either_library() {
    at_each_thread_level '' 0 1 2 3
}

test_while_computing() {
    needs_multiep
    at_each_thread_level computing 0 3
}

test_long_messages_take_one_copy_while_a_rank_computes() {
    needs_multiep
    carried_job MULTIEP_SINGLE_COPY=0 mpi/progress long_messages_while_computing
    expect_lines summary 'single copy' 0
    carried_job mpi/progress long_messages_while_computing
    ! grep -q 'does not reach' summary || skip "process_vm_readv is forbidden here"
    expect_lines summary 'bytes moved by a single copy: [0-9]{7}$'
}

test_ibarrier_is_carried_and_advances_by_itself() {
    [[ -z $PLAIN || $FAMILY != openmpi ]] || skip "Open MPI crashes if the communicator is freed first"
    both_ways carried_job -n 6 mpi/ibarrier
    needs_multiep
    carried_job -n 4 CHECK_LEVEL=0 mpi/ibarrier advances_in_a_receive advances_while_computing
    carried_job -n 4 MULTIEP_ENDPOINTS=1 mpi/ibarrier
    carried_job -n 4 MULTIEP_MAP=thread mpi/ibarrier holds_at_every_size advances_in_a_receive
}

test_ibarrier_can_be_left_to_the_mpi_library() {
    needs_multiep
    carried_job --passing Ibarrier MULTIEP_COLL=host mpi/ibarrier holds_at_every_size
    expect_lines summary 'passed to the host: 5 of MPI_Ibarrier$'
}

# spied_job PROGRAM ARGUMENT...
spied_job() {
    needs_multiep
    carried_job --plain env LD_PRELOAD="$(program mpi/mock_spy.so):$LIBMULTIEP" \
        "$(program "$1")" "${@:2}"
}

test_only_the_main_thread_calls_a_host_without_threads() {
    spied_job mpi/progress computing host_advances
}

test_the_mpi_library_is_called_as_much_as_it_needs() {
    spied_job mpi/cliffs
}

test_blocking_in_the_mpi_library_needs_no_doorbell() {
    needs_multiep
    carried_job mpi/cliffs blocking_in_host_needs_no_doorbell
}

test_blocking_in_the_mpi_library_needs_no_single_copy() {
    local bytes

    needs_multiep
    needs_two_cores
    MPIRUN_FLAGS=(--bind-to hwthread)
    carried_job mpi/cliffs large_sends_before_blocking_in_host
    bytes=$(sed -n 's/.*bytes moved by a single copy: //p' summary)
    ((${bytes:-0} < 200000000)) || fail "the receiver copied $bytes bytes alone"
}

test_waiters_keep_their_share_of_a_busy_core() {
    needs_multiep
    (($(nproc) > 1)) || skip "needs two CPUs"
    MPIRUN_FLAGS=(--bind-to hwthread)
    carried_job OMPI_MCA_mpi_yield_when_idle=0 mpi/cliffs busy_neighbour_gets_only_its_share
}

test_waiters_give_way_on_one_cpu() {
    local cpus

    needs_multiep
    cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
    counted_job MULTIEP_PIN=off taskset -c "${cpus%%[,-]*}" "$(program mpi/progress)" long_rally
}
