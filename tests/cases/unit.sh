# shellcheck shell=bash
# The core of lib/, without MPI and under the sanitizers.

once_settings() {
    unit_test settings
}

once_base() {
    threaded_unit_test base
}

once_ring() {
    threaded_unit_test ring
}

once_layout() {
    unit_test layout
}

once_match() {
    unit_test match
}

once_protocols() {
    unit_test protocols
}

once_single_copy() {
    threaded_unit_test single_copy
}

once_progress() {
    threaded_unit_test progress
}

once_assertions() {
    unit_test assertions
}

once_operations() {
    threaded_unit_test operations
}
