#include "lib/sys/nics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sys/file.h"

typedef struct {
    mep_nics_t *nics;
    const char *root;
} search_t;

static const struct {
    const char *name, *provider, *device_file;
} kinds[MEP_NIC_KINDS] = {
    [MEP_NIC_EFA] = {"EFA", "efa", "/dev/infiniband"},
    [MEP_NIC_INFINIBAND] = {"InfiniBand", "verbs", "/dev/infiniband"},
    [MEP_NIC_ROCE] = {"RoCE", "verbs", "/dev/infiniband"},
    [MEP_NIC_OMNI_PATH] = {"Omni-Path", "opx", "/dev/infiniband"},
    [MEP_NIC_SLINGSHOT] = {"Slingshot", "cxi", "/dev/cxi0"},
};

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* NULL if there is no room. */
static mep_nic_t *add(const search_t *search, const char *name, const char *device,
                      mep_nic_kind_t kind, mep_nic_state_t state)
{
    if (search->nics->count == MEP_MAX_NICS)
        return NULL;
    if (state == MEP_NIC_READY && !mep_file_exists("%s%s", search->root, kinds[kind].device_file))
        state = MEP_NIC_HIDDEN;

    mep_nic_t *nic = &search->nics->of[search->nics->count++];
    *nic = (mep_nic_t){.kind = kind, .state = state, .port = 1};
    snprintf(nic->name, sizeof nic->name, "%.63s", name);
    snprintf(nic->pci, sizeof nic->pci, "%.31s", mep_file_target("%s", device).text);
    return nic;
}

/* 0 if none has a link. */
static int first_port_up(const char *folder)
{
    mep_line_t second = mep_file_line("%s/ports/2/state", folder);

    if (!strstr(mep_file_line("%s/ports/1/state", folder).text, "DOWN"))
        return 1;
    return *second.text && !strstr(second.text, "DOWN") ? 2 : 0;
}

static void visit_rdma(const char *name, void *context)
{
    const search_t *search = context;
    mep_words_t folder = mep_words("%s/sys/class/infiniband/%s", search->root, name);
    mep_words_t device = mep_words("%s/device", folder.text);
    mep_line_t driver = mep_file_target("%s/driver", device.text);
    mep_nic_kind_t kind = MEP_NIC_INFINIBAND;

    /* These emulate RDMA in the kernel, more slowly than tcp. */
    if (starts(name, "rxe") || starts(name, "siw"))
        return;
    if (starts(*driver.text ? driver.text : name, "efa") ||
        (!*driver.text && starts(name, "rdmap")))
        kind = MEP_NIC_EFA;
    else if (starts(*driver.text ? driver.text : name, "hfi1"))
        kind = MEP_NIC_OMNI_PATH;
    else if (starts(mep_file_line("%s/ports/1/link_layer", folder.text).text, "Ethernet"))
        kind = MEP_NIC_ROCE;

    int port = first_port_up(folder.text);
    mep_nic_t *nic = add(search, name, device.text, kind, port ? MEP_NIC_READY : MEP_NIC_DOWN);
    if (nic && port) {
        nic->port = port;
        nic->gigabits =
            (unsigned)strtoul(mep_file_line("%s/ports/%d/rate", folder.text, port).text, NULL, 10);
    }
}

static void visit_slingshot(const char *name, void *context)
{
    const search_t *search = context;

    add(search, name, mep_words("%s/sys/class/cxi/%s/device", search->root, name).text,
        MEP_NIC_SLINGSHOT, MEP_NIC_READY);
}

static void visit_pci(const char *name, void *context)
{
    const search_t *search = context;
    mep_words_t device = mep_words("%s/sys/bus/pci/devices/%s", search->root, name);
    mep_line_t vendor = mep_file_line("%s/vendor", device.text);

    if (starts(vendor.text, "0x1d0f") &&
        starts(mep_file_line("%s/device", device.text).text, "0xefa"))
        add(search, name, device.text, MEP_NIC_EFA, MEP_NIC_NO_DRIVER);
    else if (starts(vendor.text, "0x15b3") &&
             starts(mep_file_line("%s/class", device.text).text, "0x0207"))
        add(search, name, device.text, MEP_NIC_INFINIBAND, MEP_NIC_NO_DRIVER);
}

void mep_nics_read(mep_nics_t *nics, const char *root)
{
    search_t search = {nics, root};

    nics->count = 0;
    mep_file_each(mep_words("%s/sys/class/infiniband", root).text, visit_rdma, &search);
    mep_file_each(mep_words("%s/sys/class/cxi", root).text, visit_slingshot, &search);
    if (nics->count == 0)
        mep_file_each(mep_words("%s/sys/bus/pci/devices", root).text, visit_pci, &search);
}

const mep_nic_t *mep_nics_fast(const mep_nics_t *nics)
{
    const mep_nic_t *best = NULL;

    for (const mep_nic_t *nic = nics->of; nic < nics->of + nics->count; nic++)
        if (nic->state != MEP_NIC_DOWN &&
            (!best || nic->state < best->state ||
             (nic->state == best->state && nic->gigabits > best->gigabits)))
            best = nic;
    return best;
}

mep_words_t mep_nics_port_of(const mep_nics_t *nics, const char *name)
{
    for (const mep_nic_t *nic = nics->of; nic < nics->of + nics->count; nic++) {
        if (nic->state != MEP_NIC_READY)
            continue;
        if (strcmp(nic->name, name) == 0)
            return mep_words("%s:%d", nic->name, nic->port);
        if (mep_file_exists("/sys/class/infiniband/%s/device/net/%s", nic->name, name))
            return mep_words(
                "%s:%ld", nic->name,
                1 + strtol(mep_file_line("/sys/class/infiniband/%s/device/net/%s/dev_port",
                                         nic->name, name)
                               .text,
                           NULL, 10));
    }
    return (mep_words_t){""};
}

const char *mep_nic_kind_name(mep_nic_kind_t kind)
{
    return kinds[kind].name;
}

const char *mep_nic_provider(mep_nic_kind_t kind)
{
    return kinds[kind].provider;
}

mep_words_t mep_nic_fault(const mep_nic_t *nic)
{
    switch (nic->state) {
    case MEP_NIC_NO_DRIVER:
        return mep_words("%s has no kernel driver", nic->name);
    case MEP_NIC_HIDDEN:
        return mep_words("%s is missing, so %s cannot be opened", kinds[nic->kind].device_file,
                         nic->name);
    case MEP_NIC_DOWN:
        return mep_words("the link of %s is down", nic->name);
    default:
        return (mep_words_t){""};
    }
}

const char *mep_nic_cure(const mep_nic_t *nic)
{
    switch (nic->state) {
    case MEP_NIC_NO_DRIVER:
        return nic->kind == MEP_NIC_EFA ? "load the efa kernel module"
                                        : "load the mlx5_ib kernel module";
    case MEP_NIC_HIDDEN:
        return nic->kind == MEP_NIC_SLINGSHOT
                   ? "pass /dev/cxi* to the container"
                   : "in a container, pass it with --device /dev/infiniband; otherwise load the "
                     "ib_uverbs kernel module";
    case MEP_NIC_DOWN:
        return "check its cable and switch port";
    default:
        return "";
    }
}
