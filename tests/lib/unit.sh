# shellcheck shell=bash
# Unit tests of lib/, which need no MPI. tests/unit/unit.h says how to write one.

# build_unit_test FOLDER NAME [VARIABLE=VALUE...]: builds tests/unit/NAME.c and lib/ in that folder.
build_unit_test() {
    make -s -j 2 -f "$SRCDIR/tests/unit/sanitized.mk" SRCDIR="$SRCDIR" BUILDDIR="$BUILDDIR" \
        OUT="$1" CC="$LIB_CC" CPPFLAGS="$LIB_CPPFLAGS" CFLAGS="$TEST_CFLAGS" \
        SOURCES="$LIB_SOURCES" "${@:3}" "$1/unit/$2" || fail "cannot build $2"
}

# sanitized_test thread|address [VARIABLE=VALUE...] NAME [CHECK...]
sanitized_test() {
    local sanitizer=$1 settings=() fixed_addresses=(setarch -R)

    while shift && [[ $1 == *=* ]]; do
        settings+=("$1")
    done
    local out=$BUILDDIR/tests/bin/$sanitizer
    # shellcheck disable=SC2086 # CC may hold flags
    [[ -d $out ]] || $LIB_CC "-fsanitize=$sanitizer" -xc -o probe - <<<'int main(void) { return 0; }' ||
        skip "the compiler lacks -fsanitize=$sanitizer"
    build_unit_test "$out" "$1" SANITIZER="$sanitizer"

    # Older sanitizers crash at random on kernels that randomise addresses widely.
    "${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
    run -t 120 TSAN_OPTIONS=halt_on_error=1 UBSAN_OPTIONS=print_stacktrace=1 "${settings[@]}" \
        "${fixed_addresses[@]}" "$out/unit/$1" "${@:2}"
}

# unit_test [VARIABLE=VALUE...] NAME [CHECK...]: under AddressSanitizer and UBSan.
unit_test() {
    sanitized_test address "$@"
}

# The same, and again under ThreadSanitizer.
threaded_unit_test() {
    sanitized_test address "$@"
    sanitized_test thread "$@"
}
