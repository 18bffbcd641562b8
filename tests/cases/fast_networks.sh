# shellcheck shell=bash disable=SC2034,SC2153
# Who gets the traffic between nodes, and what a cluster with a fast NIC would meet on its first day.
# Each is a whole job, with a stand-in for the provider.

# nic_job KIND [-n RANKS] [VARIABLE=VALUE...] -- COMMAND...: it must succeed.
nic_job() {
    local kind=$1 options=()

    while shift && [[ $1 != -- ]]; do
        options+=("$1")
    done
    job --plain MULTIEP_VERBOSE=1 "${options[@]}" "$SRCDIR/tests/fake-nic" "$kind" ready "${@:2}"
}

use_cluster() {
    needs_multiep
    use_report
    use_two_hosts
    use_standin "$1"
    NETWORK=("$MULTIEP" "$(program mpi/network)")
}

once_without_threads_libfabric_is_not_loaded() {
    needs_host openmpi
    [[ $HOST == "$ABI" ]] || skip "$HOST loads it itself"
    use_report
    use_two_hosts
    job -n 4 CHECK_LEVEL=2 MULTIEP_STRICT=1 OMPI_MCA_btl=self,vader,tcp mpi/network show_process
    expect_out 'libfabric absent' 4
    expect_report '.provider == "none" and (.messages | .shm > 0 and .host > 0)'
    expect_no_err multiep
}

once_settings_put_all_traffic_on_endpoints() {
    local setting

    use_cluster efa
    for setting in MULTIEP_PROVIDER=efa MULTIEP_MAP=comm I_MPI_THREAD_SPLIT=1 MULTIEP_TRANSPORT=ofi MULTIEP_COLL=native; do
        nic_job efa CHECK_LEVEL=0 $setting -- "${NETWORK[@]}" exchange
        expect_provider efa
        expect_report '.messages.host == 0'
    done
}

once_one_rank_with_threads_decides_for_the_job() {
    use_report
    use_two_hosts
    # shellcheck disable=SC2016
    job --plain sh -c '[ "$(hostname)" = host1 ] || export CHECK_LEVEL=0; exec "$@"' - "$MULTIEP" "$(program mpi/network)" exchange
    expect_provider tcp
}

once_a_fast_nic_is_for_the_communicators_of_threads() {
    local threads=(CHECK_LEVEL=3 OMP_WAIT_POLICY=passive) advice="2 threads of a rank share the MPI library's path.*MULTIEP_PROVIDER=efa"

    needs_two_cores
    use_cluster efa
    nic_job efa "${threads[@]}" CHECK_DUPLICATE=1 -- "$MULTIEP" "$(program mpi/mixed)" threads_send_far
    expect_provider efa
    expect_no_err "$advice"
    nic_job efa "${threads[@]}" -- "$MULTIEP" "$(program mpi/mixed)" threads_send_far
    expect_passed_to_host
    expect_err "note: $advice" 1
    expect_report ".findings | any(.text | test(\"$advice\"))"
    nic_job efa -- taskset -c 0 "${NETWORK[@]}" many_endpoints
    expect_passed_to_host
    expect_err 'host MPI carries .* each rank one core' 1
    nic_job efa CHECK_LEVEL=1 MULTIEP_STRICT=1 -- "${NETWORK[@]}" many_endpoints
    expect_passed_to_host
    expect_err 'host MPI carries .* no rank has MPI_THREAD_MULTIPLE' 1
}

once_a_broken_nic_is_named_without_threads_too() {
    use_two_hosts
    job_with_nic infiniband hidden CHECK_LEVEL=0
    expect_status 0
    expect_err 'warning: this node has InfiniBand, .* slower network: /dev/infiniband is missing' 1
}

once_the_memory_hooks_of_ucx_are_spared() {
    needs_two_cores
    use_cluster verbs
    local beside_ucx=(env "LD_PRELOAD=$LIBMULTIEP:$(program mpi/mock_ucx.so)" "${NETWORK[1]}" many_endpoints)

    nic_job infiniband -- "${beside_ucx[@]}"
    expect_provider verbs
    nic_job infiniband MOCK_UCX_EARLY=1 -- "${beside_ucx[@]}"
    expect_passed_to_host
    expect_err "warning: .*UCX's memory hooks.*FI_MR_CACHE_MONITOR=userfaultfd.* host MPI carries" 1

    # The same in a container whose /sys shows no NIC.
    job --plain MULTIEP_VERBOSE=1 MOCK_UCX_EARLY=1 "${beside_ucx[@]}"
    expect_passed_to_host
    expect_err "warning: .*UCX's memory hooks.* host MPI carries" 1
    failing_job --plain MOCK_UCX_EARLY=1 MULTIEP_PROVIDER=verbs "${beside_ucx[@]}"
    expect_err "error: .*UCX's memory hooks.* Usable providers: .*tcp"
    expect_no_err 'Usable providers: .*verbs'

    # efa then goes without its cache.
    use_standin efa
    nic_job efa -- "${beside_ucx[@]}"
    expect_provider efa
}

once_an_interface_does_not_move_ucx_to_tcp() {
    use_two_hosts
    JOB_ENV+=(CHECK_LEVEL=0 MULTIEP_IFACE=eth0)
    nic_job infiniband FAKE_NIC_INTERFACE=eth0 -- "$MULTIEP" "$(program mpi/network)" exchange
    expect_err 'variables that multiep set.* UCX_NET_DEVICES=mlx5_0:1 ' 1
    nic_job infiniband -- "$MULTIEP" "$(program mpi/network)" exchange
    expect_err 'variables that multiep set.*=eth0' 1
    expect_no_err UCX_NET_DEVICES
}

once_efa_registers_and_paces_long_messages_itself() {
    use_cluster efa
    nic_job efa MULTIEP_PROVIDER=efa -- "${NETWORK[@]}" remapped_buffers
    expect_provider efa
    expect_lines standin.log '^transfer 307201, round trips 1$' 6
    expect_lines standin.log '^transfer 307201, round trips 2$' 0
    expect_lines standin.log '^registration' 0
    expect_lines standin.log '^endpoint .*, pinned 1[0-9]{6}$' 4
}

once_too_few_queue_pairs_leave_the_network_to_the_host() {
    needs_two_cores
    use_cluster efa
    nic_job efa STANDIN_QUEUE_PAIRS=1 -- "${NETWORK[@]}" many_endpoints
    expect_passed_to_host
    expect_err 'note: .* 2 queue pairs, .* fewer ranks .* host MPI carries' 1
    expect_no_err 'warning: [^o]'
}

once_verbs_asks_the_nic_for_its_queue_pairs() {
    use_cluster verbs
    nic_job infiniband STANDIN_QUEUE_PAIRS=4 MULTIEP_PROVIDER=verbs OMP_NUM_THREADS=8 -- "${NETWORK[@]}" many_endpoints
    expect_provider verbs
    expect_err 'note: threads share 3 endpoints per rank.* 8 queue pairs' 1
}

# The stand-in has the first two ports.
once_verbs_takes_no_slow_port() {
    needs_two_cores
    use_cluster verbs
    nic_job infiniband 'FAKE_NIC_RATES=25 200' -- "${NETWORK[@]}" many_endpoints
    expect_provider verbs
    expect_lines standin.log '^endpoint mlx5_0' 0
    nic_job infiniband 'FAKE_NIC_RATES=25 25 200' -- "${NETWORK[@]}" many_endpoints
    expect_passed_to_host
    expect_err 'warning: .*only mlx5_0, with 25 Gb/s, since mlx5_2 with 200 Gb/s has no IP address' 1
    nic_job infiniband 'FAKE_NIC_RATES=25 25 200' MULTIEP_IFACE=mlx5_1 -- "${NETWORK[@]}" many_endpoints
    expect_provider verbs
}

once_the_stall_watch_names_a_silent_rank() {
    use_two_hosts
    counted_job MULTIEP_STALL=3 CHECK_SECONDS=5 mpi/network peer_is_stopped
    expect_err 'multiep: +rank 0 on host1 has lost rank 1 on host2: no answer .* is stopped'
}

# For longer than the default of MULTIEP_CONNECT_TIMEOUT, and before its endpoint is connected.
long_silence_alone_ends_nothing() {
    use_two_hosts
    counted_job -t 90 CHECK_SECONDS=35 mpi/network peer_is_stopped
    expect_err 'warning: .*got no answer .* The wait goes on' 1
}
