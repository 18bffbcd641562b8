# shellcheck shell=bash disable=SC2034,SC2153
# The host MPIs. configure finds one of each ABI; conda-forge's run the same binaries, unrebuilt.

HOSTS_DIR=${TEST_HOSTS_DIR:-$BUILDDIR/tests/hosts}

declare -A HOST_ABI=([openmpi]=openmpi [mpich]=mpich [ompi5]=openmpi [mpich5]=mpich [impi]=mpich)
declare -A HOST_PACKAGE=([ompi5]='openmpi=5' [mpich5]='mpich=5' [impi]=impi_rt)

default_hosts() {
    local host

    for host in openmpi mpich ${LONG:+ompi5 mpich5 impi}; do
        [[ -z ${MPICC_OF[${HOST_ABI[$host]}]} ]] || printf '%s ' "$host"
    done
}

install_host() {
    local prefix=$HOSTS_DIR/$1

    [[ ! -x $prefix/bin/mpiexec ]] || return 0
    echo "installing ${HOST_PACKAGE[$1]} from conda-forge in $prefix"
    micromamba create -qy -p "$prefix" -c conda-forge "${HOST_PACKAGE[$1]}" && return
    echo "tests/run: $1 needs micromamba, or a TEST_HOSTS_DIR that holds $1/bin/mpiexec" >&2
    return 1
}

# Debian gives MPICH's libraries names of its own, which other MPICH-ABI hosts lack.
link_debian_names() {
    local links=$BUILDDIR/tests/sonames/$1 part

    mkdir -p "$links"
    for part in '' fort cxx; do
        ln -sf "$HOSTS_DIR/$1/lib/libmpi$part.so.12" "$links/libmpich$part.so.12"
    done
}

prepare_hosts() {
    local host

    for host; do
        if [[ -z ${HOST_ABI[$host]-} || -z ${MPICC_OF[${HOST_ABI[$host]}]} ]]; then
            echo "tests/run: this build has no host \"$host\"; it has: $(LONG=1 default_hosts)" >&2
            return 1
        fi
        [[ ${HOST_PACKAGE[$host]-} ]] || continue
        install_host "$host" || return
        [[ ${HOST_ABI[$host]} != mpich ]] || link_debian_names "$host"
    done
}

# Sets what a case knows about the host that it runs on.
use_host() {
    HOST=$1
    ABI=${HOST_ABI[$1]}
    MPICC=${MPICC_OF[$ABI]}
    MPICXX=${MPICXX_OF[$ABI]}
    MPIFC=${MPIFC_OF[$ABI]}
    MPIRUN=${MPIRUN_OF[$ABI]}
    LIBMULTIEP=$BUILDDIR/libmultiep-$ABI.so
    HOST_ENV=(OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    [[ ${HOST_PACKAGE[$1]-} ]] || return 0

    local prefix=$HOSTS_DIR/$1
    MPIRUN=$prefix/bin/mpiexec
    HOST_ENV+=("PATH=$prefix/bin:$PATH" "LD_LIBRARY_PATH=$BUILDDIR/tests/sonames/$1:$prefix/lib")
    # Further on come datatypes that these two hosts' own MPI_Pack gets wrong.
    [[ $1 == mpich5 ]] || HOST_ENV+=(CHECK_SEEDS=40)
    [[ $1 != impi ]] || HOST_ENV+=("I_MPI_ROOT=$prefix" "FI_PROVIDER_PATH=$prefix/lib")
}

# Prints the path of the libmpi that the host runs programs with.
host_library() {
    env "${HOST_ENV[@]}" ldd "$(program mpi/p2p)" | awk '$1 ~ /^libmpi(ch)?\.so/ { print $3 }'
}

host_checks_arguments() {
    [[ $HOST != mpich5 ]]
}

# on_loopback RANKS: sets `launch` to the words that start a job on this machine alone.
on_loopback() {
    case $ABI in
    openmpi)
        launch=(OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
            OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
            OMPI_MCA_odls_base_sigkill_timeout=0 "${settings[@]}" "$MPIRUN" --oversubscribe)
        ;;
    mpich)
        launch=(UCX_NET_DEVICES=lo I_MPI_FABRICS=shm "${settings[@]}" "$MPIRUN" -hosts 127.0.0.1)
        ;;
    esac
    launch+=("${MPIRUN_FLAGS[@]}" -n "$1")
}
