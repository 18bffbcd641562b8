# shellcheck shell=bash disable=SC2034
# UCC, HCOLL and SHARP: what multiep sets, and what it says when they are missing.

needs_no_infiniband() {
    ! compgen -G '/sys/class/infiniband/*' >/dev/null || skip "this machine has InfiniBand"
}

with_infiniband() {
    on_loopback "$1"
    launch=("$SRCDIR/tests/fake-nic" infiniband ready env "${launch[@]}")
}

test_sharp_requested_but_absent() {
    use_report
    needs_no_infiniband
    job MULTIEP_COLL=sharp MULTIEP_VERBOSE=1 coll/situations sums
    expect_err 'SHARP: requested: yes \(MULTIEP_COLL=sharp\); available: no, since .*InfiniBand' 1
    expect_err 'warning: .*requested' 1
    expect_report '.messages.shm == 0'
    failing_job MULTIEP_COLL=sharp MULTIEP_STRICT=1 coll/situations sums
    expect_err 'error: .*SHARP is requested.*not available' 1
}

test_sharp_configured_by_the_user_yet_unused() {
    use_report
    needs_no_infiniband
    job OMPI_UCC_CL_BASIC_TLS=ucp,sharp MULTIEP_VERBOSE=1 coll/situations sums
    expect_err 'SHARP: requested: yes \(OMPI_UCC_CL_BASIC_TLS=ucp,sharp\); available: no, since' 1
    expect_err "collectives: the host's, since SHARP is requested" 1
    expect_err 'warning: SHARP is requested' 1
    expect_report '.messages.shm == 0'
}

test_one_rank_that_asks_decides_for_all() {
    use_report
    # shellcheck disable=SC2016 # the rank's shell expands it
    job sh -c '[ "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" = 0 ] || export HCOLL_ENABLE_SHARP=3
               LD_PRELOAD=$0 exec "$@"' "$LIBMULTIEP" "$(program coll/situations)" sums
    expect_report '.messages.shm == 0'
}

test_switches_that_are_off_ask_for_nothing() {
    carried_job OMPI_MCA_coll_ucc_enable=0 HCOLL_ENABLE_SHARP=0 'UCC_CL_BASIC_TLS=^sharp' \
        coll/situations sums
}

test_native_overrides_a_request() {
    carried_job MULTIEP_COLL=native HCOLL_ENABLE_SHARP=3 coll/situations sums
}

test_ucc_missing_from_the_host() {
    [[ $HOST != ompi5 ]] || skip "this host has UCC"
    job MULTIEP_COLL=ucc coll/situations sums
    expect_err 'warning: UCC is requested \(MULTIEP_COLL=ucc\) but not available' 1
}

test_sharp_settings_leave_the_users_alone() {
    needs_host openmpi
    needs_namespaces
    JOB_LAUNCH=with_infiniband
    JOB_ENV=(MULTIEP_COLL=sharp MULTIEP_VERBOSE=1 'OMPI_MCA_btl=^ofi,uct,openib' 'OMPI_MCA_mtl=^ofi')
    job -n 1 coll/situations sums
    expect_err 'set.* OMPI_MCA_coll_ucc_enable=1 OMPI_MCA_coll_ucc_priority=100 ' 1
    expect_err 'set.* OMPI_UCC_CL_BASIC_TLS=ucp,sharp UCC_TL_SHARP_DEVICES=[a-z0-9_]+:1' 1
    expect_no_err 'no InfiniBand'
    job -n 1 OMPI_MCA_coll_ucc_priority=90 UCC_CL_BASIC_TLS=sharp UCC_TL_SHARP_DEVICES=mine:2 \
        coll/situations sums
    expect_err 'set.* OMPI_MCA_coll_ucc_enable=1$' 1
}

once_preflight_shows_requested_and_available_apart() {
    needs_no_infiniband
    sharp() {
        jq -e ".offloads[] | select(.name == \"SHARP\") | $1" out >/dev/null || fail "not $1"
    }
    try "$BUILDDIR/multiep-info" check --json
    sharp '.requested == "not requested" and .available == "not available"'
    try MULTIEP_COLL=sharp "$BUILDDIR/multiep-info" check --json
    sharp '.requested == "requested" and .available == "not available"'
    sharp '.by == "MULTIEP_COLL=sharp" and (.reason | test("no InfiniBand"))'
    try MULTIEP_COLL=sharp MULTIEP_STRICT=1 "$BUILDDIR/multiep-info" check
    expect_failure
    expect_out 'SHARP is requested.*not available' 1
}

# UCC's own trace is the proof that it ran.
long_ucc_really_runs() {
    needs_host ompi5
    JOB_ENV=(UCC_COLL_TRACE=info UCX_NET_DEVICES=lo MULTIEP_VERBOSE=1)
    job MULTIEP_COLL=ucc MULTIEP_STRICT=1 coll/situations sums
    expect_err 'UCC: requested: yes \(MULTIEP_COLL=ucc\); available: yes' 1
    expect_out 'Allreduce.* 307201,'
    job OMPI_MCA_coll_ucc_enable=1 OMPI_MCA_coll_ucc_priority=100 coll/situations sums
    expect_out 'Allreduce.* 307201,'
    carried_job coll/situations sums
    expect_out Allreduce 0
    job OMPI_MCA_coll_ucc_enable=1 coll/situations sums
    expect_err "warning: UCC is requested .* own collectives outrank UCC" 1
    expect_out 'Allreduce.* 307201,' 0
    job MULTIEP_COLL=ucc OMPI_MCA_coll_ucc_enable=0 coll/situations sums
    expect_err 'warning: UCC is requested .* did not start UCC' 1
}

long_ucc_from_a_parameter_file() {
    use_report
    needs_host ompi5
    printf 'coll_ucc_enable = 1\ncoll_ucc_priority = 100\n' >params.conf
    job "OMPI_MCA_mca_base_param_files=$PWD/params.conf" UCX_NET_DEVICES=lo MULTIEP_VERBOSE=1 \
        coll/situations sums
    expect_err "UCC: requested: yes \(Open MPI's parameters\); available: yes" 1
    expect_report '.messages.shm == 0'
}
