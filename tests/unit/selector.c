/* The choices that are made before any traffic: provider, network and budget. */
#include "lib/transport/ofi/select/selector.h"
#include "lib/sys/interfaces.h"
#include "lib/transport/ofi/select/budget.h"
#include "lib/transport/ofi/select/subnet.h"
#include "tests/unit/unit.h"

enum { EFA = 1 << MEP_NIC_EFA, IB = 1 << MEP_NIC_INFINIBAND, OPA = 1 << MEP_NIC_OMNI_PATH };

static void filters(void)
{
    static const char *const cases[][2] = {
        {"auto", "efa,verbs,tcp"},
        {"AUTO", "efa,verbs,tcp"},
        {"TCP", "tcp"},
        {"net", "tcp"},
        {"verbs;ofi_rxm", "verbs"},
        {"ofi_rxm;tcp", "tcp"},
        {"ofi_rxm", "efa,verbs,tcp"},
        {"^tcp,psm2", "efa,verbs"},
        {"tcp, cxi,EFA,tcp", "efa,cxi,tcp"},
        {"a,b,c,d,e,f,g,h,i,j", "a,b,c,d,e,f,g,h"},
    };

    for (size_t i = 0; i < MEP_COUNT_OF(cases); i++) {
        mep_provider_filter_t filter = mep_provider_filter_parse(cases[i][0], "FI_PROVIDER");
        mep_words_t names = {""};

        for (int n = 0; n < filter.count; n++)
            mep_words_add(&names, ",", "%s", filter.names[n]);
        CHECK_TEXT(names.text, cases[i][1]);
        CHECK(!filter.required);
    }
    CHECK(mep_provider_filter_parse("efa", "MULTIEP_PROVIDER").required);
    CHECK(!mep_provider_filter_parse("auto", "MULTIEP_PROVIDER").required);
}

static uint8_t set_of(const mep_provider_filter_t *filter, const char *names)
{
    unsigned set = 0;

    for (int i = 0; i < filter->count; i++)
        set |= (unsigned)mep_words_contain(names, filter->names[i]) << i;
    return (uint8_t)set;
}

static void outcomes(void)
{
    enum { INSISTED = 1 };
    static const struct {
        const char *filter, *usable, *present, *name;
        uint8_t nics, flags;
        mep_selection_outcome_t outcome;
    } cases[] = {
        {"auto", "tcp", "", "tcp", 0, 0, MEP_OUTCOME_CARRY},
        {"auto", "efa,verbs,tcp", "", "efa", EFA, 0, MEP_OUTCOME_CARRY},
        {"auto", "verbs,tcp", "", "verbs", IB, 0, MEP_OUTCOME_CARRY},
        {"auto", "tcp", "", "efa", EFA, 0, MEP_OUTCOME_WARNING},
        {"auto", "tcp", "", "verbs", IB, 0, MEP_OUTCOME_WARNING},
        {"auto", "verbs,tcp", "", "", OPA, 0, MEP_OUTCOME_WARNING},
        {"auto", "", "", "tcp", 0, 0, MEP_OUTCOME_WARNING},
        {"efa", "efa", "", "efa", EFA, 0, MEP_OUTCOME_CARRY},
        {"efa", "efa", "", "efa", EFA, INSISTED, MEP_OUTCOME_CARRY},
        {"efa", "", "efa", "efa", EFA, INSISTED, MEP_OUTCOME_ERROR},
        {"efa,tcp", "tcp", "tcp", "efa", EFA, 0, MEP_OUTCOME_WARNING},
        {"tcp", "tcp", "", "tcp", EFA, 0, MEP_OUTCOME_CARRY},
        {"psm2", "", "", "psm2", 0, 0, MEP_OUTCOME_ERROR},
        {"psm2", "", "psm2", "psm2", OPA, 0, MEP_OUTCOME_NOTE},
        {"mlx", "mlx", "mlx", "mlx", IB, 0, MEP_OUTCOME_NOTE},
        {"^tcp", "", "", "", 0, 0, MEP_OUTCOME_NOTE},
    };

    for (size_t i = 0; i < MEP_COUNT_OF(cases); i++) {
        mep_provider_filter_t filter = mep_provider_filter_parse(cases[i].filter, NULL);
        mep_availability_t job = {set_of(&filter, cases[i].usable),
                                  set_of(&filter, cases[i].present), cases[i].nics,
                                  cases[i].flags & INSISTED};
        mep_selection_t selection = mep_select(&filter, &job);

        CHECK_EQ(100 * i + selection.outcome, 100 * i + cases[i].outcome);
        CHECK_TEXT(selection.name < 0 ? "" : filter.names[selection.name], cases[i].name);
    }
}

/* Whatever the nodes have, tcp is never used beside a fast NIC unless it alone was asked for. */
static void never_tcp_beside_a_fast_nic(void)
{
    static const char *const texts[] = {"auto", "^verbs", "efa,tcp", "tcp,cxi,verbs"};

    for (size_t i = 0; i < MEP_COUNT_OF(texts); i++)
        for (unsigned bits = 0; bits < 1U << (MEP_NIC_KINDS + 4); bits++) {
            mep_provider_filter_t filter = mep_provider_filter_parse(texts[i], NULL);
            mep_availability_t job = {bits & 7, bits & 7, (uint8_t)(bits >> 4), bits & 8};
            mep_selection_t selection = mep_select(&filter, &job);

            if (job.nics && selection.outcome == MEP_OUTCOME_CARRY)
                CHECK(strcmp(filter.names[selection.name], "tcp") != 0);
        }
}

static void give(mep_candidates_t *rank, const char *address, mep_trust_t trust, uint32_t megabits)
{
    mep_candidates_add(rank,
                       (mep_candidate_t){mep_address_parse(address), (uint8_t)trust, megabits});
}

static void shared_subnets(void)
{
    enum { RANKS = 10000, PER_NODE = 8 };
    mep_candidates_t *all = mep_calloc(RANKS, sizeof *all);
    mep_subnet_route_t routes[MEP_MAX_ROUTES];

    for (int rank = 0; rank < RANKS; rank++) {
        int node = rank / PER_NODE;
        mep_words_t end = mep_words("%d.%d/16", node / 250, node % 250 + 1);

        all[rank].node = (uint64_t)node;
        give(&all[rank], "172.17.0.1/16", MEP_TRUST_PLAIN, 400000);
        give(&all[rank], mep_words("10.1.%s", end.text).text, MEP_TRUST_LAUNCHER_ROUTE, 1000);
        give(&all[rank], mep_words("10.2.%s", end.text).text, MEP_TRUST_PLAIN, 100000);
        give(&all[rank], mep_words("10.3.%s", end.text).text, MEP_TRUST_PLAIN, 100000);
        if (node != 77)
            give(&all[rank], mep_words("10.4.%s", end.text).text, MEP_TRUST_PLAIN, 200000);
    }
    CHECK_EQ(mep_subnet_plan_routes(all, RANKS, routes), 3);
    CHECK_TEXT(mep_address_words(&routes[0].subnet).text, "10.2.0.0/16");
    CHECK(mep_subnet_route_is_rail(&routes[0], &routes[1]) &&
          !mep_subnet_route_is_rail(&routes[0], &routes[2]));
    CHECK_TEXT(mep_address_words(&routes[2].subnet).text, "10.1.0.0/16");
    free(all);
}

static void routed_and_hopeless_hosts(void)
{
    mep_candidates_t all[2] = {{.node = 1}, {.node = 2}};
    mep_address_t outward = mep_address_parse("10.0.1.5");
    mep_subnet_route_t routes[MEP_MAX_ROUTES];

    give(&all[0], "172.17.0.1/16", MEP_TRUST_PLAIN, 0);
    give(&all[1], "172.17.0.1/16", MEP_TRUST_PLAIN, 0);
    CHECK_EQ(mep_subnet_plan_routes(all, 2, routes), 0);
    give(&all[0], "10.0.1.5/32", MEP_TRUST_DEFAULT_ROUTE, 0);
    give(&all[1], "10.0.2.5/32", MEP_TRUST_DEFAULT_ROUTE, 0);
    give(&all[0], "192.168.122.1/24", MEP_TRUST_UNLIKELY, 10000);
    give(&all[1], "192.168.122.2/24", MEP_TRUST_UNLIKELY, 10000);
    CHECK_EQ(mep_subnet_plan_routes(all, 2, routes), 2);
    CHECK(!routes[0].subnet.family && mep_subnet_route_uses(&routes[0], &all[0], &outward));
}

static void interfaces(void)
{
    mep_interface_t list[] = {{.name = "br0", .kind = MEP_INTERFACE_ISOLATED},
                              {.name = "tun0", .kind = MEP_INTERFACE_VIRTUAL},
                              {.name = "eth0", .kind = MEP_INTERFACE_HARDWARE}};
    mep_address_t address = mep_address_parse("fd00::7/64");

    CHECK(!mep_interface_objection(&(mep_interfaces_t){list, 1}, &list[0]));
    CHECK(mep_interface_objection(&(mep_interfaces_t){list, 3}, &list[0]));
    CHECK(!mep_interface_objection(&(mep_interfaces_t){list, 3}, &list[1]));
    list[0].to_launcher = true;
    CHECK(!mep_interface_objection(&(mep_interfaces_t){list, 3}, &list[0]));
    CHECK(mep_interface_objection(&(mep_interfaces_t){list, 3}, &list[1]));
    CHECK(!mep_interface_objection(&(mep_interfaces_t){list, 3}, &list[2]));

    CHECK(mep_interface_is_named("ib0, ETH0", "eth0", &address));
    CHECK(mep_interface_is_named("fd00::/8", "eth0", &address));
    CHECK(!mep_interface_is_named("eth,0.0.0.0/0,fd00::/129,fd00::/", "eth0", &address));
}

static void budgets(void)
{
    const mep_resources_t plenty = {.local_ranks = 8,
                                    .queue_pairs = UINT64_MAX,
                                    .pinnable = UINT64_MAX,
                                    .node_memory = UINT64_C(512) << 30,
                                    .files = 1 << 20,
                                    .queue_pairs_each = 1000,
                                    .pinned_each = 64 << 20,
                                    .files_each = 8};
    mep_resources_t tight = plenty;

    CHECK_EQ(mep_budget(&plenty, 17).endpoints, 17);
    CHECK_TEXT(mep_budget(&plenty, 17).limit.text, "");
    CHECK_EQ(mep_budget(&plenty, 1024).endpoints, 127);
    tight.queue_pairs = 131072;
    CHECK_EQ(mep_budget(&tight, 17).endpoints, 7);
    CHECK_CONTAINS(mep_budget(&tight, 17).limit.text, "131072 queue pairs");
    tight.pinnable = 512 << 20;
    CHECK_EQ(mep_budget(&tight, 17).endpoints, 3);
    CHECK(3 * mep_budget(&tight, 17).max_registered <= tight.pinnable / 4);
    tight.files = 1;
    CHECK_EQ(mep_budget(&tight, 17).endpoints, 1);
    CHECK_CONTAINS(mep_budget(&tight, 17).limit.text, "ulimit -n");
}

static void nics_in_sysfs(void)
{
    static mep_nics_t nics;

    unit_write_file("root/sys/bus/pci/devices/0000:00:1f.0/vendor", "0x1d0f\n");
    unit_write_file("root/sys/bus/pci/devices/0000:00:1f.0/device", "0xefa1\n");
    unit_write_file("root/sys/class/infiniband/rxe0/ports/1/state", "4: ACTIVE\n");
    mep_nics_read(&nics, "root");
    CHECK(nics.count == 1 && nics.of->kind == MEP_NIC_EFA && nics.of->state == MEP_NIC_NO_DRIVER);

    unit_write_file("root/sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
    mep_nics_read(&nics, "root");
    CHECK(nics.count == 1 && !mep_nics_fast(&nics));

    unit_write_file("root/sys/class/infiniband/mlx5_1/ports/1/link_layer", "Ethernet\n");
    mep_nics_read(&nics, "root");
    CHECK_EQ(mep_nics_fast(&nics)->kind, MEP_NIC_ROCE);
    CHECK_CONTAINS(mep_nic_fault(mep_nics_fast(&nics)).text, "/dev/infiniband is missing");
}

UNIT_MAIN(NAMED(filters), NAMED(outcomes), NAMED(never_tcp_beside_a_fast_nic),
          NAMED(shared_subnets), NAMED(routed_and_hopeless_hosts), NAMED(interfaces),
          NAMED(budgets), NAMED(nics_in_sysfs))
