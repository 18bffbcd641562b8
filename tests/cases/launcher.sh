# shellcheck shell=bash
# The launcher: its command line, and which library it chooses.

# chooses ABI COMMAND...: the launcher preloads that ABI's library, or with "none" no library.
chooses() {
    run MULTIEP_VERBOSE=2 "${@:2}"
    if [[ $1 == none ]]; then
        expect_no_err preloading
    else
        expect_err "preloading $BUILDDIR/libmultiep-$1.so" 1
    fi
}

refuses() {
    try "${@:3}"
    expect_status "$1"
    expect_err "^multiep: error: .*$2" 1
}

# A program that is linked to MPI and calls nothing.
write_idle_program() {
    echo 'int MPI_Finalize(void); int (*call)(void) = MPI_Finalize; int main(void) { return 0; }' >idle.c
}

once_help_names_every_setting() {
    local name flag

    run "$MULTIEP" --version
    expect_out '^multiep [0-9]+\.[0-9]+\.[0-9]+$' 1
    run "$MULTIEP" --help
    sed -n 's/^MEP_SETTING(\([A-Z_]*\),.*/\1/p' "$SRCDIR/lib/base/settings.def" | while read -r name; do
        flag=${name,,}
        expect_out "^  --${flag//_/-}[=[]" 1
        expect_out " MULTIEP_$name: " 1
    done
}

once_flags_set_variables() {
    run MULTIEP_MAP=comm "$MULTIEP" --map=tag --id-key lane --strict --verbose env
    expect_out '^MULTIEP_(MAP=tag|ID_KEY=lane|STRICT=1|VERBOSE=1)$' 4
    run MULTIEP_MAP=nonsense "$MULTIEP" --map off --strict 0 -- printf '<%s>' --map '' 'a b'
    expect_out '^<--map><><a b>$'
}

once_bad_command_lines() {
    touch data
    refuses 2 'no program' "$MULTIEP" --map=tag
    refuses 2 'did you mean --endpoints' "$MULTIEP" --endponts=2 true
    refuses 2 'MULTIEP_MAP.*tags.*comm, tag' "$MULTIEP" --map tags true
    refuses 2 '--map needs a value' "$MULTIEP" --map
    refuses 2 '--mpi accepts' "$MULTIEP" --mpi=lam true
    refuses 2 'mpirun -n 2 multiep' "$MULTIEP" -n 2 true
    refuses 2 'mpirun -n 2 multiep' "$MULTIEP" mpirun -n 2 true
    refuses 2 'mpiexec.hydra -n 2 multiep' "$MULTIEP" /opt/mpiexec.hydra true
    refuses 2 'srun -n 2 multiep' "$MULTIEP" srun true
    refuses 1 'MULTIEP_ENDPOINTS.*1 to' MULTIEP_ENDPOINTS=0 "$MULTIEP" true
    refuses 127 'no-such-program' "$MULTIEP" no-such-program
    refuses 126 'data: Permission' "$MULTIEP" ./data
}

test_an_error_on_any_rank_ends_the_job() {
    local p2p

    failing_job -n 3 ./absent
    expect_err 'error: cannot run' 1
    p2p=$(program mpi/p2p)
    failing_job -n 1 -t 20 "$p2p" : -n 1 "$MULTIEP" --map=tags "$p2p"
    expect_err 'error: --map' 1
}

once_program_without_mpi_just_runs() {
    echo 'exit 7' >bare-script
    chmod +x bare-script
    try "$MULTIEP" bare-script
    expect_status 7
    expect_no_err .
    chooses none "$MULTIEP" "$MULTIEP" true
    run MULTIEP_MPA=tag "$MULTIEP" true
    expect_err 'did you mean MULTIEP_MAP' 1
}

test_finds_mpi_through_dependencies_and_wrappers() {
    write_idle_program
    mkdir -p app/lib
    "$MPICC" -shared -fPIC -Dmain=solve idle.c -o app/lib/libsolver.so
    # shellcheck disable=SC2016
    cc -xc - -Lapp/lib -lsolver -Wl,-rpath,'$ORIGIN/lib',--allow-shlib-undefined -o app/app \
        <<<'int solve(void); int main(void) { return solve(); }'
    ln -s app/app link
    printf '#!/bin/sh\n# a job\ncd . && exec ./app/app "$@"\n' >script
    chmod +x script

    chooses "$ABI" "$MULTIEP" ./link
    chooses "$ABI" "PATH=$PWD/app:$PATH" "$MULTIEP" app
    chooses "$ABI" "$MULTIEP" env A=1 app/app
    chooses "$ABI" "$MULTIEP" ./script
    chooses "$ABI" "$MULTIEP" sh -c 'true; app/app'
    chooses "$ABI" "$MULTIEP" "--mpi=$ABI" true
}

test_takes_the_mpi_of_mpirun_and_keeps_other_preloads() {
    job -n 1 LD_PRELOAD=libm.so.6 printenv LD_PRELOAD
    expect_out "^libm.so.6:$BUILDDIR/libmultiep-$FAMILY.so$" 1
    job -n 1 "$MULTIEP" printenv LD_PRELOAD
    expect_out "^$BUILDDIR/libmultiep-$FAMILY.so$" 1
}

# mpirun does not tell which of its library's two ABIs a script will use.
test_scripts_under_mpirun_get_their_programs_library() {
    needs_multiep
    needs_command python3
    ln -s "$(program mpi/p2p)" app
    printf '#!/bin/sh\nexec ./app counted\n' >script
    chmod +x script
    carried_job "$PWD/script"

    write_mpi4py
    job -n 1 "PYTHONPATH=$PWD" python3 -c 'import os; print(os.environ["LD_PRELOAD"])'
    expect_out "/libmultiep-$ABI.so$" 1
}

write_mpi4py() {
    write_idle_program
    mkdir mpi4py
    touch mpi4py/__init__.py
    "$MPICC" -shared -fPIC idle.c -o mpi4py/MPI.so
}

once_asks_python_for_mpi4py() {
    needs_command python3
    write_mpi4py
    printf '#!/usr/bin/env python3\n' >script
    chmod +x script
    chooses "$ABI" "PYTHONPATH=$PWD" "$MULTIEP" python3 -c pass
    chooses "$ABI" "PYTHONPATH=$PWD" "$MULTIEP" ./script
}

# A wheel's module names a library that only mpi4py can find.
once_asks_a_wheel_of_mpi4py_which_library_it_loads() {
    needs_command python3
    vendor_mpi libmpi_abi.so.1 PMPI_Abi_get_version
    mkdir mpi4py
    echo "import ctypes; ctypes.CDLL('$PWD/libmpi_abi.so.1')" >mpi4py/__init__.py
    cc -shared -fPIC -xc /dev/null -o mpi4py/MPI.so
    chooses abi "PYTHONPATH=$PWD" "$MULTIEP" python3 -c pass
}

# vendor_mpi NAME SYMBOLS [FLAG...]: a program linked to a library NAME that has MPI's symbols, and
# these as ints.
vendor_mpi() {
    write_idle_program
    cc -shared -fPIC -xc - -xnone "${@:3}" -o "$1" \
        <<<"void MPI_Finalize(void) {} void PMPI_Init(void) {} int $2;"
    cc idle.c "$PWD/$1" -o vendor
}

once_tells_the_abi_by_symbols_and_not_by_name() {
    vendor_mpi libmpich.so.12 ompi_mpi_comm_world
    [[ -z ${MPICC_OF[openmpi]} ]] || chooses openmpi "$MULTIEP" ./vendor
    vendor_mpi libmpi.so.40 MPIR_Dup_fn,PMPI_Abi_get_version
    [[ -z ${MPICC_OF[mpich]} ]] || chooses mpich "$MULTIEP" ./vendor
    vendor_mpi libmpi.so.12 PMPI_Abi_get_version
    chooses abi "$MULTIEP" ./vendor
    vendor_mpi libmpi.so.12 PMPI_Abi_get_version,PMPI_Comm_c2f
    chooses none "$MULTIEP" ./vendor
    expect_err 'warning: .*libmpi.so.12 has none of the ABIs' 1
}

once_tells_the_two_abis_of_open_mpi_6() {
    local uses='; extern int ompi_mpi_comm_world; int *world = &ompi_mpi_comm_world'

    cc -shared -fPIC -xc - -o libopen_mpi.so <<<'int ompi_mpi_comm_world;'
    vendor_mpi libmpi_abi.so "PMPI_Abi_get_version$uses" "$PWD/libopen_mpi.so"
    chooses abi "$MULTIEP" ./vendor
    vendor_mpi libmpi.so "PMPI_Abi_get_version,PMPI_Comm_c2f$uses" "$PWD/libopen_mpi.so"
    [[ -z ${MPICC_OF[openmpi]} ]] || chooses openmpi "$MULTIEP" ./vendor
}

# conda's libraries are executable files, as programs are.
test_an_argument_may_be_the_mpi_library() {
    install -m 755 "$(host_library)" libmpi.so
    chooses "$ABI" "$MULTIEP" env true ./libmpi.so
    expect_no_err warning
}

once_warns_of_static_mpi() {
    cc -xc - -o static <<<'void PMPI_Init(void) {} int main(void) { return 0; }'
    cc -s -xc - -o stripped <<<'const char names[] = "a\0MPIR_Err_create_code"; int main(void) { return 0; }'
    for binary in static stripped; do
        chooses none "$MULTIEP" "./$binary"
        expect_err "warning: .*$binary has MPI linked statically" 1
    done
    refuses 1 'linked statically' "$MULTIEP" --strict ./static
}

# AddressSanitizer ends a program in which another library comes before its own.
test_sanitized_programs_start_however_they_are_found() {
    cc -fsanitize=address -xc - -o sanitized <<<'int main(void) { return 0; }' ||
        skip "the compiler lacks -fsanitize=address"
    printf '#!/bin/sh\nexec ./sanitized\n' >script
    chmod +x script
    setarch -R true || skip "addresses cannot be fixed, which older sanitizers need"
    job -n 1 --plain ASAN_OPTIONS=detect_leaks=0 setarch -R "$MULTIEP" ./sanitized
    job -n 1 --plain ASAN_OPTIONS=detect_leaks=0 setarch -R "$MULTIEP" ./script
    chooses "$ABI" ASAN_OPTIONS=detect_leaks=0 setarch -R "$MULTIEP" "--mpi=$ABI" ./sanitized
}

once_survives_damaged_programs() {
    local bytes

    for bytes in 4 64 200 3000; do
        head -c "$bytes" "$MULTIEP" >damaged
        chmod +x damaged
        chooses none "$MULTIEP" true ./damaged
    done
}

once_finds_its_library_from_anywhere() {
    mkdir 'a b'
    cp "$MULTIEP" 'a b'
    ln -s 'a b/multiep' link
    refuses 1 "libmultiep-$ABI.so.*lacks.*--with-$ABI" ./link "--mpi=$ABI" true
    cp "$LIBMULTIEP" 'a b'
    run ./link "--mpi=$ABI" cat /proc/self/maps
    expect_out "/a b/libmultiep-$ABI.so"
}
