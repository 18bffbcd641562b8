# shellcheck shell=bash disable=SC2034,SC2153
# The host MPIs. configure finds one of each vendor's ABI; conda-forge's run the same binaries,
# unrebuilt. A name that ends in -abi is that host's library of the standard ABI.

HOSTS_DIR=${TEST_HOSTS_DIR:-$BUILDDIR/tests/hosts}

declare -A HOST_FAMILY=([openmpi]=openmpi [mpich]=mpich [ompi5]=openmpi [mpich5]=mpich [impi]=mpich)
declare -A HOST_PACKAGE=([ompi5]='openmpi=5' [mpich5]='mpich=5' [impi]=impi_rt)
MPICC_OF['abi']=$HOSTS_DIR/mpich5/bin/mpicc_abi MPICXX_OF['abi']=$HOSTS_DIR/mpich5/bin/mpicxx_abi
MPIFC_OF['abi']='' MPIRUN_OF['abi']=''

default_hosts() {
    local host

    for host in openmpi mpich ${LONG:+ompi5 mpich5 impi}; do
        [[ -z ${MPICC_OF[${HOST_FAMILY[$host]}]} ]] || printf '%s ' "$host"
    done
    echo ${LONG:+mpich5-abi}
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
    local host known

    known="$(LONG=1 default_hosts) impi-abi"
    for host; do
        if [[ " $known " != *" $host "* ]]; then
            echo "tests/run: this build has no host \"$host\"; it has: $known" >&2
            return 1
        fi
        [[ $host != *-abi ]] || install_host mpich5 || return
        host=${host%-abi}
        [[ ${HOST_PACKAGE[$host]-} ]] || continue
        install_host "$host" || return
        [[ ${HOST_FAMILY[$host]} != mpich ]] || link_debian_names "$host"
    done
}

# Sets what a case knows about the host that it runs on. FAMILY is openmpi or mpich, and so is ABI
# unless it is the standard one, "abi".
use_host() {
    HOST=${1%-abi}
    FAMILY=${HOST_FAMILY[$HOST]}
    ABI=$FAMILY
    # conda-forge's wrappers would call conda-forge's compilers.
    [[ $1 != *-abi ]] || { ABI=abi && export MPICH_CC=cc MPICH_CXX=c++; }
    MPICC=${MPICC_OF[$ABI]}
    MPICXX=${MPICXX_OF[$ABI]}
    MPIFC=${MPIFC_OF[$ABI]}
    MPIRUN=${MPIRUN_OF[$ABI]}
    LIBMULTIEP=$BUILDDIR/libmultiep-$ABI.so
    HOST_ENV=(OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    [[ ${HOST_PACKAGE[$HOST]-} ]] || return 0

    local prefix=$HOSTS_DIR/$HOST
    MPIRUN=$prefix/bin/mpiexec
    HOST_ENV+=("PATH=$prefix/bin:$PATH" "LD_LIBRARY_PATH=$BUILDDIR/tests/sonames/$HOST:$prefix/lib")
    # Further on come datatypes that these two hosts' own MPI_Pack gets wrong.
    [[ $HOST == mpich5 ]] || HOST_ENV+=(CHECK_SEEDS=40)
    # It can crash if MPI_Comm_idup runs beside another thread's constructor (docs/mappings.md).
    [[ $HOST != mpich5 ]] || HOST_ENV+=(CHECK_IDUP_ALONE=1)
    # It skips a delete callback whose message has come before MPI_Comm_free (docs/carried.md).
    [[ $HOST != impi ]] || HOST_ENV+=(CHECK_FREE_TOGETHER=1)
    # Debian's leaves this transport out too. Here it would add a second to every job.
    [[ $HOST != ompi5 ]] || HOST_ENV+=('OMPI_MCA_btl=^ofi')
    [[ $HOST != impi ]] || HOST_ENV+=("I_MPI_ROOT=$prefix" "FI_PROVIDER_PATH=$prefix/lib")
}

# Prints the path of the libmpi that the host runs programs with.
host_library() {
    env "${HOST_ENV[@]}" ldd "$(program mpi/p2p)" | awk '$1 ~ /^libmpi(ch|_abi)?\.so/ { print $3 }'
}

host_checks_arguments() {
    [[ $HOST != mpich5 ]]
}

# on_loopback RANKS: sets `launch` to the words that start a job on this machine alone.
on_loopback() {
    case $FAMILY in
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
