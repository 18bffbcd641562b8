# shellcheck shell=bash
# MULTIEP_OFF: the program runs as without multiep.

# Settings that would otherwise pin, print, write, or end the job.
PROVOCATIONS=(OMP_NUM_THREADS=2 I_MPI_THREAD_SPLIT=0 MULTIEP_VERBOSE=2 MULTIEP_REPORT=report.json
    MULTIEP_COLL=ucc MULTIEP_MAP=bogus MULTIEP_MPA=tag)

# expect_as_plain ARGUMENT...: of a job that runs mpi/idle.
expect_as_plain() {
    job -n 1 "${PROVOCATIONS[@]}" "$@"
    diff plain out || fail "the program sees the differences above"
    expect_no_err multiep
    [[ ! -e report.json ]]
}

test_nothing_changes() {
    local idle

    needs_multiep
    idle=$(program mpi/idle)
    job -n 1 --plain "${PROVOCATIONS[@]}" "$idle"
    mv out plain
    expect_as_plain --plain "$MULTIEP" --off "$idle"
    expect_as_plain --preload MULTIEP_OFF=1 "$idle"
    run "$MPICC" -D_GNU_SOURCE "$SRCDIR/tests/mpi/idle.c" -o linked -Wl,--no-as-needed \
        "$LIBMULTIEP" "-Wl,-rpath,$BUILDDIR"
    expect_as_plain --plain MULTIEP_OFF=1 ./linked

    run env
    mv out plain
    run "$MULTIEP" --off "--mpi=$ABI" env
    grep -vx MULTIEP_OFF=1 out | diff plain -
}

test_every_call_is_passed() {
    needs_multiep
    job --preload MULTIEP_OFF=1 MULTIEP_VERBOSE=1 mpi/modes
    expect_no_err multiep
}

test_the_api_still_works() {
    needs_multiep
    job --plain MULTIEP_VERBOSE=1 "$MULTIEP" --off "$(program api/calls)" comm_per_thread \
        print_route intercommunicator_is_the_hosts bad_arguments
    expect_out '^route -1 host none$'
    expect_no_err 'messages carried'
}

test_symbols_of_libmpi_are_left_alone() {
    local owner

    needs_multiep
    needs_command python3
    owner="import ctypes
mpi = ctypes.CDLL('$(host_library)')
address = ctypes.cast(mpi.MPI_Send, ctypes.c_void_p).value
print(*[line for line in open('/proc/self/maps') if address in range(*[int(end, 16) for end in line.split()[0].split('-')])])"
    run "LD_PRELOAD=$LIBMULTIEP" python3 -c "$owner"
    expect_out libmultiep
    run "LD_PRELOAD=$LIBMULTIEP" MULTIEP_OFF=1 python3 -c "$owner"
    expect_out '/libmpi(ch|_abi)?\.so'
}
