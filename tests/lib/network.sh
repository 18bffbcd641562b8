# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Ways to send a case's jobs over libfabric. Each sets up the jobs that follow it.

needs_libfabric() {
    grep -q 'define HAVE_LIBFABRIC' "$BUILDDIR/config.h" || skip "this build has no libfabric"
}

# In one node, over tcp on loopback.
use_ofi() {
    needs_libfabric
    JOB_ENV+=(MULTIEP_TRANSPORT=ofi)
    CARRIER=ofi
}

# across_two_hosts RANKS: as on_loopback, with half of the ranks on each host.
across_two_hosts() {
    # Open MPI 4.1's treematch fails on these hosts, which share their CPUs.
    launch=(OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0 MULTIEP_PIN=off
        OMPI_MCA_topo=basic OMPI_MCA_pml=ob1
        "TWO_HOSTS_MPIRUN=$MPIRUN" "${settings[@]}" "$SRCDIR/tests/two-hosts" "$FAMILY" $(($1 / 2)))
}

# Over tcp, MPICH 4.0 hangs in MPI_Finalize by itself, and Intel MPI takes the hosts for one.
use_two_hosts() {
    needs_libfabric
    [[ $HOST != mpich && $HOST != impi ]] || skip "$HOST does not run across the test hosts"
    needs_namespaces
    needs_command ip
    unshare --map-root-user --net sh -c 'ip link add type bridge && ip link add type veth' ||
        skip "virtual networks are not allowed"
    JOB_LAUNCH=across_two_hosts
    CARRIER=ofi
}

# The same, with all traffic on multiep's endpoints even if there are no threads.
use_tcp_between_hosts() {
    use_two_hosts
    JOB_ENV+=(MULTIEP_PROVIDER=tcp)
}

# use_standin efa|verbs: makes libfabric offer it. tests/standin/standin.h has its settings.
use_standin() {
    local folder=$BUILDDIR/tests/bin/standin/$1

    needs_libfabric
    make -s -f "$SRCDIR/tests/standin/build.mk" SRCDIR="$SRCDIR" CC="$LIB_CC" NAME="$1" \
        FLAGS="$LIB_CPPFLAGS $TEST_CFLAGS" "$folder/lib$1-fi.so" || fail "cannot build the stand-in"
    # Intel's libfabric has no provider built in, and does not find tcp in a second folder.
    if [[ $HOST == impi ]]; then
        mkdir -p "$1"
        ln -sf "$folder/lib$1-fi.so" "$HOSTS_DIR"/impi/lib/libtcp-fi.so "$1"
        folder=$PWD/$1
    fi
    JOB_ENV+=("FI_PROVIDER_PATH=$folder" "STANDIN_LOG=$PWD/standin.log")

    # rxm's own pools are larger than the usual limit.
    [[ $1 != verbs ]] || JOB_ENV+=(STANDIN_MEMLOCK=off)
    [[ $JOB_LAUNCH != across_two_hosts ]] || JOB_ENV+=(STANDIN_IFACE=eth0)

    # A host with a libfabric of its own must keep to real providers.
    JOB_ENV+=(MPIR_CVAR_CH4_NETMOD=ucx 'OMPI_MCA_btl=^ofi,uct,openib' 'OMPI_MCA_mtl=^ofi')
    [[ $HOST != mpich ]] || JOB_ENV+=(MPIR_CVAR_CH4_NETMOD=)
}

# job_with_nic KIND STATE [VARIABLE=VALUE...]: one exchange, on nodes that seem to have that NIC.
job_with_nic() {
    needs_namespaces
    try_job --plain MULTIEP_PIN=off "${@:3}" "$SRCDIR/tests/fake-nic" "$1" "$2" "$MULTIEP" \
        "$(program mpi/network)" exchange
}

expect_provider() {
    expect_report ".provider == \"$1\" and .messages.ofi > 0"
}
