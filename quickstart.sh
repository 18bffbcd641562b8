#!/bin/bash
# Installs what is missing, builds multiep, and then shows it at work or runs its tests.
set -euo pipefail

usage() {
    cat <<END
usage: ./quickstart.sh [check] [CONFIGURE OPTIONS]

With no argument: builds, runs the first example, and compares message rates.
With check: builds, and runs the tests; \$TEST_FLAGS goes to tests/run.
The build goes into \$BUILD (default: build). Nothing is installed but missing Debian packages.
END
}

top=$(cd "$(dirname "$0")" && pwd)
build=$(realpath -m "${BUILD:-$top/build}")
required=() optional=()

say() {
    printf '\n== %s\n' "$*"
}

has() {
    command -v "$1" >/dev/null
}

has_header() {
    has "${CC:-cc}" && echo "#include <$1>" | "${CC:-cc}" -E - &>/dev/null
}

has_package() {
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

list_build_packages() {
    has "${CC:-cc}" || required+=(gcc)
    has_header stdio.h || required+=(libc6-dev)
    has make || required+=(make)
    [[ -x $top/configure ]] || has autoreconf || required+=(autoconf)
    [[ -x $top/configure ]] || has automake || required+=(automake)
    has mpicc || [[ $* =~ --with-(mpi|openmpi|mpich)= ]] ||
        required+=(libopenmpi-dev openmpi-bin libmpich-dev mpich)
    has_header hwloc.h || [[ $* == *-hwloc* ]] || optional+=(libhwloc-dev)
    has_header rdma/fabric.h || [[ $* == *-libfabric* ]] || optional+=(libfabric-dev)
    has_header jansson.h || [[ $* == *-jansson* ]] || optional+=(libjansson-dev)
    has_header elfutils/libdwfl.h || [[ $* == *-libdw* ]] || optional+=(libdw-dev)
}

gets_package() {
    has_package "$1" || [[ " ${required[*]} " == *" $1 "* ]]
}

# Cases that lack an optional package are skipped, and say so.
list_test_packages() {
    local pair

    has jq || required+=(jq)
    for pair in g++:g++ gfortran:gfortran clang:clang nm:binutils taskset:util-linux ip:iproute2 \
        pkg-config:pkg-config python3:python3 spin:spin valgrind:valgrind; do
        has "${pair%:*}" || optional+=("${pair#*:}")
    done
    has_package libomp-dev || ! has dpkg-query || optional+=(libomp-dev)
    # Each of these depends on one of Debian's MPIs, which must not come in uninvited.
    for pair in openmpi-bin:netpipe-openmpi openmpi-bin:python3-mpi4py mpich:netpipe-mpich2; do
        if gets_package "${pair%:*}" && ! has_package "${pair#*:}"; then
            optional+=("${pair#*:}")
        fi
    done
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0)

    has apt-get || return
    if ((EUID != 0)); then
        has sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; } || return
        apt=(sudo "${apt[@]}")
    fi
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

install_missing() {
    ((${#required[@]} + ${#optional[@]})) || return 0
    say "Installing with apt-get:" "${required[@]}" "${optional[@]}"
    apt_install "${required[@]}" "${optional[@]}" && return
    echo "Packages cannot be installed here: that takes apt-get, and root or sudo." >&2
    if ((${#required[@]})); then
        echo "Missing, by Debian's names: ${required[*]}. Install or load them, and run this again." >&2
        exit 1
    fi
    echo "Going on without these optional packages: ${optional[*]}" >&2
}

logged() {
    "$@" >"$build/step.log" 2>&1 && return
    cat "$build/step.log" >&2
    echo "quickstart.sh: this failed: $*" >&2
    exit 1
}

build_all() {
    say "Building in $build"
    mkdir -p "$build" && cd "$build"
    [[ -x $top/configure ]] || logged "$top/autogen.sh"
    logged "$top/configure" "$@"
    sed -n '/will be installed in/,$p' step.log
    logged make -j "$(nproc)"
}

configured() {
    sed -n "s/^$1 = *//p" Makefile
}

# The median of five runs of each command, taken in turns.
compare_rates() {
    local label=$1 ranks=$2 threads=$3 plain=() carried=() median_plain median_carried
    local run=(env "OMP_NUM_THREADS=$threads" "${mpirun[@]}" -n "$ranks")

    for _ in 1 2 3 4 5; do
        plain+=("$("${run[@]}" "${unbound[@]}" ./yardstick rate comm 8)")
        carried+=("$("${run[@]}" ./multiep ./yardstick rate comm 8)")
    done
    median_plain=$(printf '%s\n' "${plain[@]}" | sort -g | sed -n 3p)
    median_carried=$(printf '%s\n' "${carried[@]}" | sort -g | sed -n 3p)
    awk -v label="$label" -v plain="$median_plain" -v carried="$median_carried" \
        'BEGIN { printf "%-22s %10.1f %10.1f %8.1fx\n", label, plain, carried, carried / plain }'
}

demonstrate() {
    local abi=OPENMPI mpicc mpirun unbound=()

    # The MPI whose mpicc is on the PATH, if there are two.
    if [[ -z $(configured MPICC_OPENMPI) || $(configured MPICC_MPICH) -ef $(command -v mpicc) ]]; then
        abi=MPICH
    fi
    mpicc=$(configured "MPICC_$abi")
    mpirun=("$(configured "MPIRUN_$abi")")
    logged "$mpicc" -O2 -fopenmp "$top/examples/thread_comms.c" -o thread_comms
    logged "$mpicc" -O2 -fopenmp "$top/bench/yardstick.c" -o yardstick
    if [[ -z ${mpirun[0]} ]]; then
        say "No mpirun stands beside $mpicc. Try: srun -n 2 $build/multiep $build/thread_comms"
        return
    fi
    if [[ $abi == OPENMPI ]]; then
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
        mpirun+=(--oversubscribe)
    fi

    say "The first example: ${mpirun[0]##*/} -n 2 multiep ./thread_comms"
    "${mpirun[@]}" -n 2 ./multiep ./thread_comms

    say "Millions of 8-byte messages a second (medians of five runs)"
    printf '%-22s %10s %10s %9s\n' '' 'MPI alone' multiep ratio
    compare_rates '2 ranks of 1 thread' 2 1
    # Left to itself, Open MPI would put all threads of a rank on one core, and look worse.
    [[ $abi != OPENMPI ]] || unbound=(--bind-to none)
    compare_rates '1 rank of 2 threads' 1 2
    (($(nproc) < 4)) || compare_rates '2 ranks of 2 threads' 2 2

    say "For your own program: ${mpirun[0]##*/} -n 2 $build/multiep ./app"
    echo "To install: make -C $build install"
}

mode=demonstrate
case ${1-} in
check) mode=check && shift ;;
-h | --help) usage && exit ;;
'' | --* | *=*) ;;
*) usage >&2 && exit 2 ;;
esac

list_build_packages "$@"
[[ $mode != check ]] || list_test_packages
install_missing
build_all "$@"
if [[ $mode == demonstrate ]]; then
    demonstrate
    exit
fi

say "Testing"
# The runner, and not make, so that its count is the last line even when a case fails.
logged make -j "$(nproc)" check-programs
read -ra flags <<<"${TEST_FLAGS-}"
exec "$top/tests/run" "${flags[@]}"
