# shellcheck shell=bash disable=SC2034,SC2153
# multiep-info check.

INFO=$BUILDDIR/multiep-info

expect_json() {
    jq -e "def row(list; name): list[] | select(.name == name); $1" out >/dev/null ||
        fail "the output denies $1"
}

once_shows_the_node() {
    needs_libfabric
    run I_MPI_OFI_PROVIDER=TCP "$INFO" --json
    expect_json '.ok and any(.mpis[]; .library != "")'
    expect_json 'row(.settings; "MULTIEP_PROVIDER").source == "I_MPI_OFI_PROVIDER"'
    expect_json 'row(.providers; "tcp").status == "chosen" and all(.providers[]; .reason != "")'
    expect_json '[.node[].name] | contains(["memlock", "/dev/shm", "process_vm_readv", "NCCL"])'
    run "$INFO"
    expect_out '^  MULTIEP_MAP +auto; default$' 1
}

once_fails_when_a_wish_cannot_work() {
    local wish

    needs_libfabric
    for wish in MULTIEP_PROVIDER=psm2 FI_PROVIDER=nonesuch MULTIEP_IFACE=nonesuch0 \
        $'MULTIEP_MAP="\\\n\xff'; do
        try "$wish" "$INFO" --json
        expect_status 1
        expect_json '(.ok | not) and any(.problems[]; .name == "error" and .cure != "")'
    done
    try "$INFO" --nonesuch
    expect_status 2
}

once_explains_a_hidden_nic_and_nccl() {
    needs_libfabric
    needs_namespaces
    run "$SRCDIR/tests/fake-nic" efa hidden "$INFO" --json
    expect_json 'row(.network; "carrier").value == "host" and .nics[0].kind == "EFA"'
    expect_json 'any(.problems[]; .cure | test("--device /dev/infiniband"))'
    expect_json 'any(.problems[]; .cure | test("LD_LIBRARY_PATH"))'
    echo 'int fi_getinfo(void) { return 0; }' | $LIB_CC -shared -fPIC -xc - -o libnccl-net-ofi.so
    run "LD_LIBRARY_PATH=$PWD" NCCL_NET_PLUGIN=ofi "$INFO" --json
    expect_json 'row(.node; "NCCL libfabric plug-in").status == "found"'
}

test_measures_a_link_in_one_node() {
    use_ofi
    job --plain "$INFO" --json
    expect_json '.ok and (.links | length == 1 and .[0].latency_us > 0) and .differences == []'
}

once_compares_two_hosts() {
    use_two_hosts
    # shellcheck disable=SC2016
    job -n 4 --plain sh -c '[ "$(hostname)" = host1 ] || export MULTIEP_ENDPOINTS=3; exec "$@"' - \
        "$INFO" --json
    expect_json '.links | length == 1 and .[0].name == "host1 - host2" and .[0].bandwidth_gb_s > 0'
    expect_json '.links[0] | .host_latency_us > 0 and .host_bandwidth_gb_s > 0'
    # shellcheck disable=SC2016
    expect_json '(.links[0] | .host_latency_us / .latency_us) as $ratio |
        (row(.advice; "speed-up").small / $ratio - 1 | fabs) < 0.05'
    expect_json 'row(.advice; "several threads communicate").setting | test("^MULTIEP_(PROVIDER=tcp|TRANSPORT=shm)$")'
    expect_json '[.differences[] | select(.name == "settings").hosts] == ["host1", "host2"]'
}

once_fails_on_a_blocked_link() {
    use_two_hosts
    use_standin efa
    failing_job --plain STANDIN_FAULT=silent MULTIEP_CONNECT_TIMEOUT=2 "$INFO"
    expect_out 'error: the links were not measured: .*host1 .* host2 .*security group' 1
}
