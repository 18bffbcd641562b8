# shellcheck shell=bash
# Ways into MPI that go around a preloaded library: RTLD_DEEPBIND, and dlsym on libmpi's handle.

# build_detours FLAG...: the program, and the copies of its library, of which the first has RELRO.
build_detours() {
    needs_multiep
    LIBMPI=$(host_library)
    run "$MPICC" -D_GNU_SOURCE -I"$SRCDIR" -o detours "$SRCDIR/tests/mpi/detours.c" "$@" -ldl
    run "$MPICC" -D_GNU_SOURCE -I"$SRCDIR" -o 0.so "$SRCDIR/tests/mpi/detours_library.c" \
        -shared -fPIC -Wl,-z,relro,-z,now
    tee 1.so 2.so 3.so >4.so <"$(program mpi/detours_library.so)"
}

# expect_all_mixes_carried WAYS
expect_all_mixes_carried() {
    expect_lines summary "messages carried: $((2 * $1 * $1)) by shm"
    expect_no_err multiep
}

test_program_that_links_libmpi() {
    build_detours -Wl,--no-as-needed
    carried_job ./detours "$LIBMPI" now lazy handle usual init now lazy handle
    expect_all_mixes_carried 7
}

test_program_that_opens_libmpi() {
    build_detours -Wl,--as-needed
    run readelf -d detours
    expect_out libmpi 0
    carried_job ./detours "$LIBMPI" peek handle init usual now lazy
    expect_all_mixes_carried 4
    # Here a library is bound to libmpi before multiep hears of either.
    carried_job --preload ./detours "$LIBMPI" now init lazy usual handle
    expect_all_mixes_carried 4
}

test_program_built_for_gprof() {
    build_detours -pg -Wl,--no-as-needed
    carried_job ./detours "$LIBMPI" now handle init usual
    expect_all_mixes_carried 3
    build_detours -pg -Wl,--as-needed,--export-dynamic
    job ./detours "$LIBMPI" now handle usual init
    expect_err 'note: the MPI library carries everything, since .*-pg' 1
    expect_err multiep 1
}

test_one_rank_may_not_redirect() {
    local sealed command

    build_detours -Wl,--no-as-needed
    sealed=(env LD_PRELOAD="$(program mpi/mock_sealed.so)")
    command=("$MULTIEP" ./detours "$LIBMPI" now handle usual init)
    use_report
    job -n 1 --plain MULTIEP_MAP=thread "${command[@]}" : -n 1 "${sealed[@]}" "${command[@]}"
    expect_err '^multiep\[1\]: note: .* carries everything and there is no report, .*mprotect' 1
    expect_err multiep 1
    failing_job --plain MULTIEP_STRICT=1 "${sealed[@]}" "${command[@]}"
    expect_err 'error: .*mprotect' 1
    job --plain "${sealed[@]}" "$MULTIEP" ./detours "$LIBMPI" handle init usual
    expect_err 'multiep' 1
}

test_other_mpis_libmpi_is_left_alone() {
    local -A other=([openmpi]=mpich [mpich]=openmpi [abi]=mpich)

    [[ ${MPICC_OF[${other[$ABI]}]} ]] || skip "only one library was built"
    needs_multiep
    needs_command python3
    job --plain "$MULTIEP" "--mpi=${other[$ABI]}" python3 -c "import ctypes
mpi = ctypes.CDLL('$(host_library)')
assert mpi.MPI_Init(None, None) == 0 and mpi.MPI_Finalize() == 0"
    expect_err 'warning: MPI ran, but multiep saw none .* lacks the ABI' 1
}
