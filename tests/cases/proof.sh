# shellcheck shell=bash
# A user can tell whether multiep is in use, and what it carried.

test_report_counts_every_message() {
    use_report
    job mpi/p2p counted
    expect_report '.format == 1 and .endpoints_used == 1 and has("map") and has("provider")'
    expect_report '.messages | .shm == 220 and .ofi == 0 and .host == 0'
    job MULTIEP_TRANSPORT=host mpi/p2p counted
    expect_report '.messages | .shm == 0 and .ofi == 0 and .host == 220'
}

test_summary_counts_without_a_report() {
    job MULTIEP_VERBOSE=1 mpi/p2p counted
    expect_err '^multiep\[0\]: messages carried: 220 by shm, 0 by ofi$' 1
    expect_no_err 'calls passed'
    job MULTIEP_VERBOSE=1 mpi/passed intercommunicators
    expect_err 'calls passed to the host: 18, since the communicator is an intercommunicator$' 1
    job MULTIEP_VERBOSE=1 MULTIEP_COLL=host mpi/p2p counted silent
    expect_err 'calls passed to the host: [1-9][0-9]* of MPI_Barrier$' 1
}

test_summary_and_report_show_the_endpoints() {
    use_report
    carried_job MULTIEP_VERBOSE=1 MULTIEP_ENDPOINTS=4 mpi/threads own_comms
    expect_err '^multiep.*4 endpoints'
    expect_report '.endpoints_used == 4'
}

test_each_communicator_tells_its_path() {
    local carried=': carried by shm, on'

    job MULTIEP_VERBOSE=1 mpi/threads own_comms
    expect_no_err 'carried by'
    job MULTIEP_VERBOSE=2 MULTIEP_ENDPOINTS=4 mpi/threads own_comms
    expect_err "MPI_COMM_WORLD$carried endpoint 0, since it is predefined$" 1
    expect_err "communicator 0x[0-9a-f]+$carried endpoint 3, since that had the fewest"
    job MULTIEP_VERBOSE=2 MULTIEP_ENDPOINTS=4 mpi/comms
    expect_err "$carried endpoint [0-3], since its members name a thread$"
    job MULTIEP_VERBOSE=2 MULTIEP_MAP=tag mpi/p2p counted
    expect_err "MPI_COMM_WORLD$carried an endpoint for each tag, since MULTIEP_MAP=tag$" 1
    job MULTIEP_VERBOSE=2 mpi/passed intercommunicators
    expect_err ': passed to the MPI library, since the communicator is an intercommunicator$'
    job MULTIEP_VERBOSE=2 MULTIEP_MAP=off mpi/p2p counted
    expect_err 'MPI_COMM_WORLD: passed to the MPI library, since .*off' 1
}

test_silent_when_all_is_well() {
    carried_job MULTIEP_PIN=off mpi/threads own_comms
    job MULTIEP_PIN=off mpi/threads own_comms
    expect_no_err multiep
}

test_note_when_nothing_was_carried() {
    job MULTIEP_TRANSPORT=host mpi/p2p counted
    expect_err '^multiep\[0\]: note: nothing was carried' 1
}

test_a_program_that_sends_nothing_hears_nothing() {
    local wish

    needs_multiep
    for wish in MULTIEP_MAP=auto MULTIEP_TRANSPORT=host; do
        job "$wish" mpi/idle
        expect_no_err multiep
    done
}

test_unwritable_report_is_named() {
    use_report
    try_job MULTIEP_REPORT=missing/report.json mpi/p2p counted
    expect_err 'missing/report.json.*No such file' 1
}
