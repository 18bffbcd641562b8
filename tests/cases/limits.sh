# shellcheck shell=bash disable=SC2034
# Very large, very many, and hostile surroundings.

long_a_billion_ints() {
    needs_free_gib 5
    carried_job -t 120 mpi/limits four_gib
}

test_one_strided_element_above_4_gib() {
    needs_multiep
    carried_job mpi/limits huge_element
}

test_a_million_messages_in_reverse() {
    use_report
    needs_multiep
    carried_job mpi/limits million_unexpected million_posted
    expect_report '.messages.shm >= 2000000'
}

test_many_live_communicators() {
    carried_job mpi/limits many_live_communicators
}

test_as_many_communicators_as_the_host() {
    local alone

    job -t 120 --plain mpi/limits most_communicators
    alone=$(sed -n 's/^made //p' out)
    carried_job -t 120 mpi/limits most_communicators
    (($(sed -n 's/^made //p' out) >= alone - 8)) || fail "the host alone makes $alone"
}

test_dup_and_free_in_every_step() {
    carried_job mpi/limits dup_and_free_in_every_step
}

long_endless_dup_and_free() {
    carried_job -t 300 CHECK_STEPS=200000 mpi/limits dup_and_free_in_every_step
}

test_fork_and_system() {
    carried_job mpi/limits fork_and_system
    expect_no_err multiep
}

# limited RUNNER RANKS PRLIMIT_OPTION CHECK: only the ranks are under the limit.
limited() {
    "$1" -n "$2" --plain MULTIEP_PIN=off prlimit "$3" "$MULTIEP" "$(program mpi/limits)" "$4"
}

expect_stepped_aside() {
    expect_err "note: the MPI library carries everything, since .*ulimit $1" 1
    expect_err 'multiep\[.*((note|error):|warning: [^o])' 1
}

test_limit_on_address_space() {
    needs_multiep
    [[ $HOST != impi ]] || skip "Intel MPI does not start by itself under these limits"
    limited carried_job 2 --as=$((2 << 30)) many_requests
    limited carried_job 12 --as=$((4 << 30)) most_addresses_are_the_programs
    JOB_ENV=(OMP_NUM_THREADS=8)
    limited carried_job 12 --as=$((4 << 30)) most_addresses_are_the_programs
    expect_err 'note: threads share 6 endpoints per rank, not 16, .*ulimit -v' 1
    JOB_ENV=()
    limited job 14 --as=$((768 << 20)) team_and_all_peers
    expect_stepped_aside -v
}

# Root is exempt from this limit, and a user without other processes makes the count exact.
once_limit_on_threads() {
    local user=$((2000000 + BASHPID)) limit=0 alone=0 copy

    needs_multiep
    [[ ${MPICC_OF[mpich]} ]] || skip "only MPICH runs as a single process"
    setpriv --reuid=$user true || skip "cannot run as another user"
    use_host mpich
    copy=$(mktemp -d) && chmod a+rx "$copy" && cp "$LIBMULTIEP" "$(program mpi/limits)" "$copy"
    # shellcheck disable=SC2064
    trap "rm -r $copy" EXIT
    with_threads() {
        "$1" UCX_NET_DEVICES=lo OMP_NUM_THREADS=4 prlimit --nproc="$2" setpriv --reuid=$((++user)) \
            env "${@:3}" "$copy/limits" team_and_all_peers
    }
    while with_threads try $((++alone)) && ((STATUS != 0)); do
        ((alone < 20))
    done
    for limit in 0 1 2; do
        with_threads run $((alone + limit)) LD_PRELOAD="$copy/${LIBMULTIEP##*/}"
        expect_stepped_aside -u
    done
    with_threads run $((alone + 3)) LD_PRELOAD="$copy/${LIBMULTIEP##*/}" MULTIEP_VERBOSE=1
    cp err summary
    expect_carried
}

once_limit_on_files() {
    local limit

    needs_multiep
    needs_libfabric
    needs_host openmpi
    on_mock() {
        job --plain env LD_PRELOAD="$LIBMULTIEP:$(program mpi/mock_few_files.so)" SPARE_FILES="$1" \
            MULTIEP_VERBOSE="$2" "$(program mpi/limits)" team_and_all_peers
    }
    for limit in 0 1 3; do
        on_mock $limit 0
        expect_stepped_aside -n
    done
    on_mock 4 1
    cp err summary
    expect_carried
    use_ofi
    for limit in 26 30 36 42; do
        limited job 4 --nofile=$limit team_and_all_peers
        expect_err 'warning: .*open files.*The host MPI carries' 1
    done
    limited carried_job 4 --nofile=48 team_and_all_peers
}

test_no_floating_point_flag_is_raised() {
    needs_multiep
    both_ways carried_job mpi/arithmetic
    use_ofi
    both_ways carried_job mpi/arithmetic
}

# MPICH's own start-up and shutdown do not survive these traps.
test_floating_point_traps() {
    needs_host openmpi
    both_ways carried_job mpi/arithmetic moving_data_raises_nothing trapped_to_the_end
    both_ways carried_job --preload CHECK_TRAPS=1 mpi/arithmetic
}

# Starts the whole job with a /dev/shm of its own, prepared by $SHM_SETUP.
with_private_shm() {
    on_loopback "$1"
    launch=(unshare --map-root-user --mount sh -ec "$SHM_SETUP; exec env \"\$@\"" - "${launch[@]}")
}

# The hosts' own shared memory is switched off where it is the hosts that would fail.
HOST_WITHOUT_SHM=("OMPI_MCA_btl=self,tcp" "UCX_TLS=self,sysv" MPIR_CVAR_NOLOCAL=1 I_MPI_FABRICS=ofi
    FI_PROVIDER=tcp FI_TCP_IFACE=lo)

test_small_dev_shm() {
    needs_namespaces
    [[ $HOST != impi ]] || skip "Intel MPI itself needs more"
    JOB_LAUNCH=with_private_shm SHM_SETUP='mount -t tmpfs -o size=64m shm /dev/shm'
    carried_job mpi/p2p sizes order_through_full_rings
}

needs_host_without_dev_shm() {
    needs_namespaces
    [[ $HOST != mpich5 && $HOST != impi ]] || skip "the host itself cannot do without /dev/shm"
}

test_full_dev_shm() {
    needs_host_without_dev_shm
    JOB_LAUNCH=with_private_shm
    SHM_SETUP='mount -t tmpfs -o size=4k shm /dev/shm; head -c 4096 /dev/zero >/dev/shm/full'
    carried_job "${HOST_WITHOUT_SHM[@]}" mpi/p2p sizes order_through_full_rings
}

test_kill_9_leaves_no_segment() {
    needs_namespaces
    JOB_LAUNCH=with_private_shm SHM_SETUP='mkdir shm; mount --bind shm /dev/shm'
    failing_job "${HOST_WITHOUT_SHM[@]}" MULTIEP_VERBOSE=1 mpi/limits killed
    expect_err 'multiep.*shared memory|multiep.*shm'
    run ls --ignore='mpich_shm_*' --ignore='Intel_MPI_*' --ignore='__KMP_*' shm
    expect_out . 0
}

test_memory_has_no_name_and_no_descriptor() {
    carried_job mpi/limits memory_is_private
}

# The hosts need to be told about what a container forbids.
HOST_WITHOUT_CMA=(OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma UCX_TLS=^cma
    I_MPI_SHM_CMA=0 MPIR_CVAR_CH4_CMA_ENABLE=0)

forbidding() {
    "$1" "${HOST_WITHOUT_CMA[@]}" "$(program mpi/forbid)" "$2" "$(program "$3")" "${@:4}"
}

test_process_vm_readv_forbidden() {
    forbidding carried_job process_vm_readv,process_vm_writev,pidfd_getfd mpi/p2p
    needs_multiep
    forbidding carried_job process_vm_readv mpi/progress long_messages_while_computing
    expect_lines summary 'process_vm_readv does not reach the other ranks$'
    forbidding carried_job process_vm_writev mpi/progress long_messages_while_computing
}

test_membarrier_forbidden() {
    forbidding carried_job membarrier mpi/threads
}

test_no_shared_memory_is_one_warning() {
    forbidding job memfd_create mpi/p2p sizes any_source_keeps_each_order
    expect_err 'multiep.*warning: ' 1
    JOB_ENV=(MULTIEP_STRICT=1)
    forbidding failing_job memfd_create mpi/p2p sizes
    expect_err 'multiep.*error: '
}

# The launcher's socket is inherited under Hydra; Open MPI's is reached over loopback.
in_own_namespaces() {
    needs_namespaces
    ((EUID == 0)) || skip "the hosts refuse ranks that are in user namespaces of their own"
    job "${HOST_WITHOUT_SHM[@]}" "${HOST_WITHOUT_CMA[@]}" unshare "${@:2}" \
        sh -ec "$1; exec \"\$@\"" - "$(program mpi/p2p)" sizes any_source_keeps_each_order
}

test_ranks_with_their_own_pids_and_dev_shm() {
    use_report
    needs_host_without_dev_shm
    in_own_namespaces 'mount -t tmpfs shm /dev/shm' --pid --kill-child --mount-proc
    expect_carried
}

test_ranks_with_their_own_network() {
    use_report
    [[ $HOST == mpich ]] || skip "the host itself needs a common network"
    in_own_namespaces 'ip link set lo up' --net
    expect_err 'warning: .*cannot share memory with the others' 1
    expect_report '.messages.host > 0'
}
