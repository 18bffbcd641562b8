# shellcheck shell=bash
# Preloading and linking, right and wrong.

test_preload() {
    carried_job --preload mpi/p2p counted
    expect_no_err multiep
}

test_preload_into_programs_without_mpi() {
    run LD_PRELOAD="$LIBMULTIEP" LD_BIND_NOW=1 MULTIEP_VERBOSE=2 MULTIEP_MAP=bogus \
        MULTIEP_REPORT=report.json sh -c 'ls /proc/self/task | wc -l'
    expect_out '^1$'
    expect_no_err .
    [[ ! -e report.json ]]
}

# A build with -Bsymbolic-functions, as Ubuntu's are, calls its own wrappers wherever libc stands.
test_wrappers_work_behind_libc() {
    cc -xc - -xnone -Wl,--no-as-needed -lc -ldl "$LIBMULTIEP" -Wl,-rpath,"$BUILDDIR" -o behind <<END
#include <dlfcn.h>
int main(void)
{
    int (*wrapper)(const char *) = dlsym(dlopen("$LIBMULTIEP", RTLD_LAZY), "system");
    return wrapper("echo started");
}
END
    run ./behind
    expect_out '^started$'
}

test_other_mpis_library_is_refused() {
    local -A other=([openmpi]=mpich [mpich]=openmpi [abi]=mpich)

    [[ ${MPICC_OF[${other[$ABI]}]} ]] || skip "only one library was built"
    LIBMULTIEP=$BUILDDIR/libmultiep-${other[$ABI]}.so
    failing_job --preload mpi/p2p counted
    expect_err "error: .*libmultiep-$ABI.so"
}

# link_with LIBRARY...: the compiler wrapper names libmpi after these.
link_with() {
    run "$MPICC" -D_GNU_SOURCE -w -I"$SRCDIR" -o linked "$SRCDIR/tests/mpi/p2p.c" \
        -L"$BUILDDIR" -Wl,-rpath,"$BUILDDIR",--no-as-needed "$@"
}

test_linked() {
    use_report
    needs_multiep
    link_with "-lmultiep-$ABI"
    carried_job --plain ./linked counted
    expect_no_err multiep
    carried_job ./linked counted
    expect_report '.messages.shm == 220'
}

test_linked_after_libmpi() {
    needs_multiep
    link_with "$(host_library)" "-lmultiep-$ABI" -Wl,-z,relro,-z,now
    carried_job --plain ./linked counted
    expect_no_err multiep
}

# As when mpirun forwards LD_PRELOAD to the local ranks only.
some_ranks_lack_multiep() {
    local binary

    binary=$(program mpi/p2p)
    failing_job -n 1 -t 30 --plain MULTIEP_CONNECT_TIMEOUT=1 env LD_PRELOAD="$1" "$binary" "$3" : \
        -n 1 env LD_PRELOAD="$2" "$binary" "$3"
    expect_err 'error: .*lack.* -x'
}

test_some_ranks_lack_multiep() {
    some_ranks_lack_multiep "$LIBMULTIEP" '' counted
    some_ranks_lack_multiep '' "$LIBMULTIEP" wildcards_miss_collectives
}
