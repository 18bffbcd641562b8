# shellcheck shell=bash disable=SC2034
# Very large, very many, and hostile surroundings.

test_a_billion_ints() {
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
    run ls shm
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
