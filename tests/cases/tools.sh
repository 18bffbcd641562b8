# shellcheck shell=bash disable=SC2153
# PMPI tools see the program's calls, and multiep carries them below the tool.

# build_tool [FLAG...]: sets LINK_TOOL to the flags that link it.
build_tool() {
    needs_multiep
    run "$MPICC" -D_GNU_SOURCE -shared -fPIC "$@" -o libtool.so "$SRCDIR/tests/mpi/tool.c" -ldl
    LINK_TOOL=("-Wl,--no-as-needed" "$PWD/libtool.so")
}

build_with_tool() {
    run "$MPICC" -D_GNU_SOURCE -w -I"$SRCDIR" -o linked "$SRCDIR/tests/mpi/p2p.c" \
        "${LINK_TOOL[@]}" "$@"
}

expect_tool_above_multiep() {
    expect_out '^the tool saw 1 start and 110 calls$' 2
    expect_lines summary 'messages carried: 220 by shm'
    expect_no_err multiep
}

test_preloaded_tool() {
    build_tool
    use_report
    carried_job --plain env LD_PRELOAD="$PWD/libtool.so:$LIBMULTIEP" \
        "$(program mpi/p2p)" counted
    expect_tool_above_multiep
    expect_report '.messages.shm == 220'
}

test_linked_tool() {
    build_tool
    build_with_tool -Wl,-z,relro,-z,now
    carried_job ./linked counted
    expect_tool_above_multiep
    job MULTIEP_MAP=off ./linked counted
    expect_out '^the tool saw 1 start and 110 calls$' 2
    job --preload MULTIEP_OFF=1 ./linked counted
    expect_out '^the tool saw 1 start and 110 calls$' 2
    use_report
    carried_job --preload ./linked counted
    expect_tool_above_multiep
    expect_report '.messages.shm == 220'
}

test_linked_tool_that_uses_dlsym() {
    build_tool -DBY_DLSYM -Wl,--hash-style=sysv
    build_with_tool
    carried_job ./linked counted
    expect_tool_above_multiep
}

# As with a module of Python's, neither the tool nor libmpi is in the global scope.
test_tool_linked_to_a_module() {
    build_tool
    build_with_tool -shared -fPIC
    cc -xc - -ldl -o interpreter <<END
#include <dlfcn.h>
int main(int argc, char **argv)
{
    int (*run)(int, char **) = dlsym(dlopen("./linked", RTLD_NOW), "main");
    return run(argc, argv);
}
END
    # Nothing shows the launcher that this module will want the standard ABI.
    if [[ $ABI == abi ]]; then
        failing_job ./interpreter counted
        expect_err 'error: .*give the multiep launcher --mpi=abi'
    fi
    carried_job --plain "$MULTIEP" "--mpi=$ABI" ./interpreter counted
    expect_tool_above_multiep
}

# Open MPI's Fortran bindings call only the PMPI_ names, and MPICH's only the others.
test_linked_tool_under_fortran() {
    local -A kind=([openmpi]=-DBY_DLSYM [mpich]=-UBY_DLSYM)

    [[ $MPIFC ]] || skip "this MPI has no Fortran compiler"
    [[ $HOST != ompi5 ]] || skip "this program, built for Open MPI 4, crashes $HOST without multiep"
    needs_command gfortran
    build_tool "${kind[$ABI]}"
    run "$MPIFC" -I"$SRCDIR/tests/mpi" -o linked "$SRCDIR/tests/mpi/fortran_mpi.F90" "${LINK_TOOL[@]}"
    job --plain ./linked
    grep 'the tool saw' out >without
    carried_job ./linked
    grep 'the tool saw' out >with
    run diff without with
}
