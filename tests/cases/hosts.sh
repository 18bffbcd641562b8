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
        mkdir shm && touch null zero urandom random nvidiactl && ln -s /proc/self/fd fd
        for name in null zero urandom random; do mount --bind "/dev/$name" "$name"; done
        cd .. && mount --rbind dev /dev && exec env "$@"' - "${launch[@]}")
}

test_gpu_aware_host_with_a_gpu_keeps_the_traffic() {
    use_report
    needs_namespaces
    JOB_LAUNCH=with_mock_gpu
    on_mock job mock_gpu MULTIEP_VERBOSE=1
    expect_passed_to_host
    expect_err '^multiep\[0\]: [^n].*GPU.*MULTIEP_BUFFERS=host' 1
    on_mock carried_job mock_gpu MULTIEP_BUFFERS=host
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

# libfabric's default way of watching memory would overwrite UCX's, and leave its cache stale.
once_verbs_spares_the_memory_hooks_of_ucx() {
    needs_libfabric
    cc -I"$SRCDIR" -D_GNU_SOURCE -xc - -xnone "$BUILDDIR/libmep.a" -ldl -lm -o tune <<END
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include "lib/transport/ofi/select/provider.h"
static void tune(const char *step, const char *provider)
{
    mep_provider_tune(provider, 2);
    printf("%s: %s\n", step, getenv("FI_MR_CACHE_MONITOR") ?: "unset");
}
int main(void)
{
    tune("alone", "verbs");
    if (!dlopen("libucm.so.0", RTLD_LAZY))
        return 0;
    tune("tcp", "tcp");
    tune("verbs", "verbs");
}
END
    run ./tune
    expect_out '^alone: unset$'
    grep -q '^tcp' out || skip "UCX is not installed"
    expect_out '^tcp: unset$'
    expect_out '^verbs: userfaultfd$'
}
