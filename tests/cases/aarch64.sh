# shellcheck shell=bash
# lib/ for aarch64, under qemu-user. That checks the code for NEON, the clock and the ELF tables, but
# not the weaker order of memory, since the emulator has this machine's.

once_unit_tests() {
    local out=$BUILDDIR/tests/bin/aarch64 source name

    needs_command aarch64-linux-gnu-gcc
    needs_command qemu-aarch64
    for source in "$SRCDIR"/tests/unit/*.c; do
        name=$(basename "$source" .c)
        # libfabric and hwloc are installed for this machine only, and qemu lacks process_vm_readv.
        [[ $name != @(ports|pin_node|single_copy) ]] || continue
        build_unit_test "$out" "$name" CC=aarch64-linux-gnu-gcc CFLAGS="$TEST_CFLAGS -O2 -g0" \
            CPPFLAGS="$LIB_CPPFLAGS -idirafter /usr/include/$(cc -print-multiarch)"
        run -t 120 TRIALS=50 qemu-aarch64 -L /usr/aarch64-linux-gnu "$out/unit/$name"
        expect_out '^[a-z0-9_]+$'
    done
}
