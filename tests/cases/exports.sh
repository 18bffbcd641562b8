# shellcheck shell=bash
# No call of the host that multiep must see is forgotten.

# The calls that handle only requests which the host made itself, or that make none of ours.
HOSTS_OWN='^MPI_(File_|Grequest_|R(get|put|accumulate)|P(ready|arrived|send_init|recv_init))'
HOSTS_OWN+='|^MPI_T_|^MPI_Comm_get_parent$|Session_iflush'

exported_by() {
    nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u
}

# Intel's run-time package has no header, so MPICH 5's stands in.
header_flags() {
    case $HOST in
    ompi5 | mpich5) echo "-I$HOSTS_DIR/$HOST/include" ;;
    impi) echo "-I$HOSTS_DIR/mpich5/include" ;;
    esac
}

# The calls that take or give a request or a message, give a communicator, or have a destination.
calls_that_matter() {
    echo '#include <mpi.h>' >header.c
    # shellcheck disable=SC2046
    "$MPICC" $(header_flags) -E -P header.c | tr -d '\n' | tr ';' '\n' |
        grep -E 'MPI_(Request|Message)\b|MPI_Comm *\*|int (dest|source),.*tag,' | grep -v typedef |
        grep -oE '\bMPI_[A-Z][a-z0-9_]+ *\(' | tr -d ' (' | sort -u
}

test_every_call_is_wrapped() {
    # MPICH's handles are integers already.
    [[ $ABI != mpich ]] || HOSTS_OWN+='|_(c2f|f2c|toint|fromint)$'
    exported_by "$(host_library)" >hosts
    exported_by "$LIBMULTIEP" >ours
    calls_that_matter | comm -12 - hosts | grep -vE "$HOSTS_OWN" >needed
    expect_lines needed '^MPI_(Waitall|Mrecv|Comm_split|Probe)$' 4

    sed 's/^/P/' needed | comm -12 - hosts | sort - needed | comm -23 - ours >missing
    [[ ! -s missing ]] || fail "not wrapped: $(xargs <missing)"

    sed 's/$/_c/' ours | sort | comm -12 - hosts | grep -E '^P?MPI_' | comm -23 - ours >missing
    [[ ! -s missing ]] || fail "wrapped without the _c form: $(xargs <missing)"
}

test_library_exports_only_mpi_and_needs_only_libc() {
    exported_by "$LIBMULTIEP" >ours
    grep -viE '^(P?MPIX?_|multiep_)' ours |
        grep -vxE '(pthread|thrd)_create|posix_spawnp?|system|popen|execv[pe]?|__gmon_start__' >stray || true
    [[ ! -s stray ]] || fail "also exported: $(xargs <stray)"
    readelf -d "$LIBMULTIEP" | grep NEEDED | grep -vE '\[(lib(c|m|dl|pthread|rt)\.so|ld-)' >stray ||
        true
    [[ ! -s stray ]] || fail "also linked: $(xargs <stray)"
}

# The compiler compares the prototypes that we declare for newer hosts with those hosts' own.
long_prototypes_match_the_newer_header() {
    local compiler=cc

    needs_host ompi5 mpich5
    [[ $ABI != abi ]] || compiler=$MPICC
    run "$compiler" -std=c11 -D_GNU_SOURCE -fsyntax-only "$(header_flags)" -I"$SRCDIR" \
        -I"$SRCDIR/include" -I"$BUILDDIR" "$SRCDIR"/interpose/{abi,calls}/*.c
}

test_our_declarations_of_the_standard_abi_match_the_hosts() {
    local ours=$SRCDIR/interpose/abi/standard

    needs_host abi
    {
        printf '#include <mpi.h>\n#include <stdio.h>\nint main(void) {\n'
        {
            sed -nE 's/^(#define|   ) (MPI_[A-Z_0-9]+) .*/\2/p' "$ours/mpi.h"
            printf 'sizeof(MPI_%s)\n' Aint Count Offset Status
        } | sed 's/.*/printf("& %ld\\n", (long)(&));/'
        echo '}'
    } >values.c
    cc -I"$ours" values.c -o ours
    "$MPICC" values.c -o hosts
    run ./hosts
    expect_out '^MPI_(ANY_TAG -2|COMM_WORLD 257)$' 2
    ./ours | diff - out
}
