# shellcheck shell=bash disable=SC2016,SC2034
# Hosts that multiep must step back from.

# on_mock RUNNER MOCK [VARIABLE=VALUE...]
on_mock() {
    needs_multiep
    "$1" --plain "${@:3}" env LD_PRELOAD="$LIBMULTIEP:$(program "mpi/$2.so")" \
        "$(program mpi/p2p)" counted
}

# Starts the whole job with a /dev of its own, in which an empty file stands for a GPU.
with_mock_gpu() {
    on_loopback "$1"
    launch=(unshare --map-root-user --mount sh -ec '
        mkdir -p dev && mount -t tmpfs dev dev && cd dev
        mkdir shm && touch null zero urandom random "${MOCK_DEVICE:-nvidiactl}" && ln -s /proc/self/fd fd
        for name in null zero urandom random; do mount --bind "/dev/$name" "$name"; done
        cd .. && mount --rbind dev /dev && exec env "$@"' - "${launch[@]}")
}

test_gpu_aware_host_with_a_gpu_keeps_the_traffic() {
    use_report
    needs_namespaces
    JOB_LAUNCH=with_mock_gpu
    on_mock job mock_gpu MULTIEP_VERBOSE=1
    expect_passed_to_host
    expect_err '^multiep\[0\]: all communicators .*GPU.*MULTIEP_BUFFERS=host' 1
    on_mock carried_job mock_gpu MULTIEP_BUFFERS=host
}

# beside LIBRARY...: a job that has empty libraries of these names loaded.
beside() {
    local name preload=$LIBMULTIEP

    for name; do
        cc -shared -xc /dev/null -o "$name.so.0"
        preload+=:$PWD/$name.so.0
    done
    job --plain env "LD_PRELOAD=$preload" "$(program mpi/p2p)" counted
}

once_gpu_support_that_the_host_does_not_declare() {
    needs_multiep
    needs_namespaces
    use_report
    JOB_LAUNCH=with_mock_gpu
    beside libuct_cuda
    expect_passed_to_host
    MOCK_DEVICE=kfd beside libucp libamdhip64
    expect_passed_to_host
    MOCK_DEVICE=dri beside libze_loader
    expect_passed_to_host
    MOCK_DEVICE=dri beside libuct_cuda
    expect_carried
}

test_an_assertion_of_memory_kinds_is_honoured() {
    needs_multiep
    needs_namespaces
    JOB_LAUNCH=with_mock_gpu
    local gpu_aware=(--plain env "LD_PRELOAD=$LIBMULTIEP:$(program mpi/mock_gpu.so)" "$(program mpi/memory_kinds)")

    carried_job --passing 'MULTIEP_BUFFERS=host' "${gpu_aware[@]}"
    failing_job "${gpu_aware[@]}" widened_later
    expect_err 'error: .*mpi_assert_memory_alloc_kinds, which cannot be widened'
}

test_either_half_alone_is_carried() {
    needs_namespaces
    [[ ! -e /dev/nvidiactl && ! -e /dev/kfd ]] || skip "this machine has a GPU"
    on_mock carried_job mock_gpu
    JOB_LAUNCH=with_mock_gpu
    carried_job --preload mpi/p2p counted
}

test_host_that_fails_the_self_check() {
    use_report
    on_mock job mock_status
    expect_report '.map == "off"'
    expect_passed_to_host
    expect_err 'multiep.*warning: .*self-check' 1
    on_mock failing_job mock_status MULTIEP_STRICT=1
    expect_err 'error: .*self-check' 1
}
