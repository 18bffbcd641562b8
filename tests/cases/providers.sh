# shellcheck shell=bash disable=SC2034,SC2153
# The choice of provider, and what the user is told when it is not the one they hoped for.

# Runs the whole job without root's exemption from the memlock limit, under the limits $LIMITS.
with_limits() {
    on_loopback "$1"
    launch=(unshare --map-root-user prlimit "$LIMITS" env "${launch[@]}")
}

use_limits() {
    needs_namespaces
    prlimit "$1" true || skip "the hard limits are below $1"
    JOB_LAUNCH=with_limits LIMITS=$1
}

test_one_node_does_not_load_libfabric() {
    use_report
    needs_host openmpi mpich
    needs_libfabric
    [[ $HOST == "$ABI" ]] || skip "$HOST loads it itself"
    carried_job mpi/network show_process
    expect_out 'libfabric absent' 2
    expect_report '.provider == "none"'
    CARRIER=ofi carried_job MULTIEP_TRANSPORT=ofi mpi/network show_process
    # The report has a handler of its own.
    job MULTIEP_REPORT= MULTIEP_TRANSPORT=ofi mpi/network show_process
    expect_out 'libfabric loaded, handlers 0' 2
}

test_a_provider_without_hardware() {
    needs_libfabric
    failing_job I_MPI_THREAD_SPLIT=1 I_MPI_OFI_PROVIDER=PSM2 examples/thread_comms
    expect_err 'error: I_MPI_OFI_PROVIDER=PSM2, but .* psm2: .* no device .* Usable providers: .*tcp'
    expect_no_err addrinfo
}

test_a_provider_in_capitals() {
    use_report
    use_ofi
    job I_MPI_THREAD_SPLIT=1 I_MPI_OFI_PROVIDER=TCP examples/thread_comms
    expect_both_sums_carried
    expect_provider tcp
}

once_aliases_keep_their_syntax() {
    use_report
    use_ofi
    carried_job 'FI_PROVIDER=tcp;ofi_rxm' mpi/network many_endpoints
    expect_provider tcp
    carried_job FI_PROVIDER=^verbs,psm2 mpi/network exchange
    expect_provider tcp
    CARRIER=shm carried_job FI_PROVIDER=^tcp mpi/network exchange
    expect_err 'note: FI_PROVIDER=\^tcp leaves no provider' 1
}

once_any_other_provider_by_name() {
    use_report
    use_ofi
    carried_job MULTIEP_PROVIDER=sockets mpi/network exchange remapped_buffers
    expect_provider sockets
}

once_ranks_disagree_on_the_provider() {
    use_ofi
    # shellcheck disable=SC2016
    failing_job --plain sh -c '[ "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" = 0 ] ||
        export MULTIEP_PROVIDER=tcp; exec "$@"' - "$MULTIEP" "$(program mpi/network)" exchange
    expect_err 'error: rank 1 asks for the provider "tcp" and rank 0 for another' 1
}

once_a_provider_without_endpoints() {
    use_report
    use_two_hosts
    job I_MPI_OFI_PROVIDER=mlx mpi/network exchange
    expect_passed_to_host
    expect_err 'note: I_MPI_OFI_PROVIDER=mlx, .*MULTIEP_PROVIDER=verbs.* host MPI carries' 1
}

once_misconfigured_efa_is_never_silent() {
    needs_two_cores
    use_report
    use_two_hosts
    job_with_nic efa ready
    expect_status 0
    expect_passed_to_host
    expect_err 'multiep.*warning' 1
    expect_err 'warning: this node has EFA \(rdmap0s0\), but .* efa: libfabric .* host MPI carries'
    job_with_nic efa ready MULTIEP_STRICT=1
    expect_failure
    expect_err 'error: MULTIEP_STRICT=1 .* EFA' 1
    job_with_nic efa ready MULTIEP_PROVIDER=efa
    expect_failure
    expect_err 'error: MULTIEP_PROVIDER=efa, but .* Usable providers: .*tcp'
}

once_a_container_hides_the_device() {
    needs_two_cores
    use_report
    use_two_hosts
    job_with_nic infiniband hidden
    expect_status 0
    expect_passed_to_host
    expect_err 'warning: .*/dev/infiniband is missing.*--device' 1
    job_with_nic infiniband hidden MULTIEP_PROVIDER=tcp
    expect_status 0
    expect_provider tcp
    expect_no_err multiep
}

once_a_fast_nic_without_a_provider_of_ours() {
    needs_two_cores
    use_report
    use_two_hosts
    job_with_nic slingshot ready
    expect_passed_to_host
    expect_err 'warning: the job has Slingshot.*MULTIEP_PROVIDER=cxi' 1
}

once_a_security_group_blocks_efa() {
    needs_two_cores
    use_two_hosts
    use_standin efa
    JOB_ENV+=(MULTIEP_CONNECT_TIMEOUT=1)
    local silence='on host[12] got no answer from rank . on host[12] over efa .*security group'

    use_report
    failing_job STANDIN_FAULT=silent MULTIEP_PROVIDER=efa mpi/network exchange
    expect_err "error: .*$silence" 1
    job_with_nic efa ready STANDIN_FAULT=silent
    expect_status 0
    expect_passed_to_host
    expect_err "warning: .*$silence" 1
    failing_job STANDIN_FAULT=silent-later mpi/network many_endpoints
    expect_err "error: .*$silence"
}

once_damaged_payloads_fail_the_check() {
    use_report
    use_ofi
    use_standin efa
    job STANDIN_FAULT=garble mpi/network exchange
    expect_report '.messages.ofi == 0'
    expect_err 'warning: .*arrived damaged over efa' 1
}

once_a_low_memlock_limit() {
    use_report
    use_ofi
    use_standin efa
    use_limits --memlock=65536:8388608
    carried_job mpi/network
    expect_provider efa
    expect_lines standin.log '^transfer 307201,'
    expect_lines standin.log '^transfer 25165824,' 0
    use_limits --memlock=65536:131072
    job mpi/network exchange
    expect_report '.messages.ofi == 0'
    expect_err 'warning: .*memlock limit is 64 KiB \(soft\) and 128 KiB \(hard\)' 1
}

once_endpoints_are_spread_and_budgeted() {
    use_report
    use_ofi
    use_standin efa
    JOB_ENV+=(STANDIN_MEMLOCK=off MULTIEP_PIN=off OMP_NUM_THREADS=8)
    carried_job STANDIN_QUEUE_PAIRS=8 mpi/network many_endpoints
    expect_report '.endpoints_used == 3'
    expect_err 'note' 1
    expect_err 'note: threads share 3 endpoints per rank.* 16 queue pairs'
    expect_lines standin.log 'endpoint rdmap0s0'
    expect_lines standin.log 'endpoint rdmap1s0'
}

once_open_files_are_budgeted() {
    use_ofi
    use_limits --nofile=128
    carried_job MULTIEP_ENDPOINTS=16 mpi/network many_endpoints
    expect_err 'note: threads share 6 endpoints per rank.*ulimit -n' 1
}

once_messages_keep_to_the_providers_limit() {
    use_report
    use_ofi
    use_standin efa
    carried_job STANDIN_MAX_MESSAGE=8192 mpi/network
    expect_provider efa
}

once_efa_is_made_safe_for_fork_on_old_kernels() {
    use_report
    use_ofi
    use_standin efa
    setarch --uname-2.6 true || skip "the kernel's version cannot be disguised"
    job --plain MULTIEP_PROVIDER=efa MULTIEP_VERBOSE=1 setarch --uname-2.6 "$MULTIEP" \
        "$(program mpi/network)" exchange
    expect_provider efa
    expect_err 'variables that multiep set.* FI_EFA_FORK_SAFE=1' 1
}

# fake_host NAME SYMBOL...: a libmpi that has only what tells one host from another.
fake_host() {
    mkdir -p "$1/lib/openmpi" "$1/etc"
    printf 'void %s(void) {}\n' PMPI_Init "${@:2}" | cc -shared -fPIC -xc - -o "$1/lib/libmpi.so"
}

build_steered() {
    needs_libfabric
    # shellcheck disable=SC2086 # CC may hold flags
    $LIB_CC $TEST_CFLAGS -D_GNU_SOURCE -pthread "-I$SRCDIR" "$SRCDIR/tests/standin/host/steered.c" \
        "$BUILDDIR/libmep.a" -ldl -lm -o steered
}

# try_steering LIBMPI [VARIABLE=VALUE...]: as the rank of a job that spans nodes.
try_steering() {
    try "HOME=$PWD" PMI_SIZE=2 MPI_LOCALNRANKS=1 "${JOB_ENV[@]}" "${@:2}" ./steered "$1"
}

# steers 'VARIABLE=VALUE...' LIBMPI [VARIABLE=VALUE...]: those are set for the host's provider.
steers() {
    local got

    try_steering "${@:2}"
    expect_status 0
    got=$(tr ' ' '\n' <out | grep -iE '^[a-z0-9_]*(provider|netmod|_pml|_mtl)' | xargs)
    [[ $got == "$1" ]] || fail "multiep set \"$got\", not \"$1\""
}

prepare_steering() {
    build_steered
    use_standin efa
    JOB_ENV=("FI_PROVIDER_PATH=$BUILDDIR/tests/bin/standin/efa" STANDIN_MEMLOCK=off)
    (($(ulimit -Hl | sed 's/unlimited/4096/') >= 4096)) || skip "the memlock limit is below 4 MiB"
}

once_steers_the_provider_of_open_mpi() {
    local libmpi=ompi/lib/libmpi.so

    prepare_steering
    fake_host ompi ompi_mpi_comm_world
    steers '' $libmpi MULTIEP_PROVIDER=efa
    touch ompi/lib/openmpi/mca_mtl_ofi.so
    steers 'OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include=efa' \
        $libmpi MULTIEP_PROVIDER=EFA
    steers '' $libmpi MULTIEP_PROVIDER=tcp
    steers '' $libmpi MULTIEP_PROVIDER=efa OMPI_MCA_btl=self,tcp
    echo '# mtl = psm2' >ompi/etc/openmpi-mca-params.conf
    steers 'OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include=efa' \
        $libmpi MULTIEP_PROVIDER=nonesuch,efa
    echo 'mtl = ^ofi' >ompi/etc/openmpi-mca-params.conf
    steers '' $libmpi MULTIEP_PROVIDER=efa
}

once_steers_the_provider_of_mpich_and_intel_mpi() {
    local ofi=ofi/lib/libmpi.so intel=intel/lib/libmpi.so

    prepare_steering
    fake_host ucx
    fake_host ofi fi_getinfo
    fake_host intel I_MPI_Check_image_status
    steers '' ucx/lib/libmpi.so MULTIEP_PROVIDER=efa
    steers 'MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=efa' $ofi MULTIEP_PROVIDER=efa
    steers FI_PROVIDER=tcp $ofi MULTIEP_PROVIDER=tcp MPIR_CVAR_CH4_NETMOD=ucx
    steers I_MPI_OFI_PROVIDER=efa $intel MULTIEP_PROVIDER=efa
    steers I_MPI_OFI_PROVIDER=tcp $intel I_MPI_OFI_PROVIDER=TCP

    # Not unasked, nor for an alias, nor against the site's choice, nor in one node.
    steers '' $ofi
    steers '' $ofi I_MPI_OFI_PROVIDER=efa
    steers '' $ofi MULTIEP_PROVIDER=tcp FI_PROVIDER=tcp,efa
    steers '' $intel MULTIEP_PROVIDER=efa I_MPI_OFI_PROVIDER=tcp
    steers '' $ofi MULTIEP_PROVIDER=efa PMI_SIZE=1

    # The host would abort in MPI_Init.
    try_steering $ofi MULTIEP_PROVIDER=nonesuch
    expect_status 1
    expect_err '^MULTIEP_PROVIDER=nonesuch, but .* Usable providers: .*efa' 1
    expect_out . 0
}

long_steers_the_real_hosts_with_libfabric() {
    needs_host mpich5 impi
    build_steered
    if [[ $HOST == impi ]]; then
        steers I_MPI_OFI_PROVIDER=tcp libmpi.so.12 MULTIEP_PROVIDER=tcp
    else
        steers 'MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp' libmpi.so.12 MULTIEP_PROVIDER=tcp
    fi
}
