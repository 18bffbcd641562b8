# shellcheck shell=bash disable=SC2034
# For cases that run masks.c. Jobs get two CPUs on different cores, $A and $B, on any machine.

on_two_cores() {
    on_loopback "$1"
    launch=(taskset -c "${CPUS:-$A,$B}" env "${launch[@]}")
}

prepare() {
    needs_multiep
    needs_command taskset
    grep -q 'define HAVE_HWLOC' "$BUILDDIR/config.h" || skip "built without hwloc"
    read -r A B _ < <("$BUILDDIR/multiep-info" pin --json | jq -r '[.ranks[0].threads[][0]] | @tsv')
    [[ $B ]] || skip "needs two cores"
    BOTH=$(printf '%s\n' "$A" "$B" | sort -n | paste -sd,)
    JOB_LAUNCH=on_two_cores
    MASKS=$(program pin/masks)
}

# Runs a function with $MASKS built for GNU's OpenMP runtime, and then for LLVM's.
on_both_runtimes() {
    local llvm=$BUILDDIR/tests/bin/$ABI/pin/masks-llvm source=$SRCDIR/tests/pin/masks.c

    prepare
    "$1"
    [[ $llvm -nt $source ]] ||
        OMPI_CC=clang MPICH_CC=clang "$MPICC" -D_GNU_SOURCE -fopenmp=libomp "$source" -o "$llvm" ||
        skip "passed with libgomp, but clang or libomp is not installed"
    MASKS=$llvm "$1"
}

# Those of all threads, in the order of rank and thread.
printed_masks() {
    grep ' thread ' out | sort | sed 's/.*: //' | xargs
}

# expect_masks MASK...
expect_masks() {
    [[ $(printed_masks) == "$*" ]] || fail "the threads have CPUs \"$(printed_masks)\", not \"$*\""
}

# same_as_plain ARGUMENT...: multiep leaves the job's masks as they are without it.
same_as_plain() {
    local plain

    job --plain "$@" "$MASKS"
    plain=$(printed_masks)
    counted_job "$@" "$MASKS"
    expect_masks "$plain"
}
