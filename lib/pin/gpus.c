#include "lib/pin/gpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/file.h"

#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"
#define AMD_NODES "/sys/class/kfd/kfd/topology/nodes"

enum { MAX_AMD_NODES = 256 };

static long number_field(const char *text, const char *key)
{
    return strtol(mep_file_field(text, key), NULL, 10);
}

static bool can_access(const char *root, const char *prefix, long number)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s%ld", root, prefix, number);
    return access(path, R_OK | W_OK) == 0;
}

/* The runtimes skip the GPUs that a container or Slurm's cgroup denies, and number the rest. */
static mep_devices_t ask_nvidia_driver(const mep_devices_t *present, const char *root)
{
    mep_devices_t usable = {NULL};
    char text[4096];

    for (int i = 0; i < present->count; i++) {
        mep_device_t gpu = present->of[i];

        if (!mep_file_read(text, sizeof text, "%s" NVIDIA_GPUS "/%s/information", root, gpu.pci) ||
            !can_access(root, "/dev/nvidia", number_field(text, "Device Minor")))
            continue;
        sscanf(mep_file_field(text, "GPU UUID"), "%47s", gpu.uuid);
        gpu.number = -1;
        mep_devices_add(&usable, &gpu);
    }
    return usable;
}

/* ROCm numbers GPUs in the order of its driver's nodes, which is not that of the PCI bus. */
static mep_devices_t ask_amd_driver(const mep_devices_t *present, const char *root)
{
    mep_devices_t usable = {NULL};
    char text[4096], slot[32];

    for (int node = 0; node < MAX_AMD_NODES; node++) {
        mep_file_read(text, sizeof text, "%s" AMD_NODES "/%d/properties", root, node);
        if (!number_field(text, "simd_count") ||
            !can_access(root, "/dev/dri/renderD", number_field(text, "drm_render_minor")))
            continue;

        /* The partitions of one GPU differ in the function's bits alone. */
        long location = number_field(text, "location_id");
        int length = snprintf(slot, sizeof slot, "%04lx:%02lx:%02lx.", number_field(text, "domain"),
                              location >> 8 & 0xff, location >> 3 & 0x1f);
        mep_device_t gpu = {.kind = MEP_DEVICE_AMD};
        for (int i = 0; i < present->count; i++)
            if (strncmp(present->of[i].pci, slot, (size_t)length) == 0)
                gpu = present->of[i];
        gpu.number = usable.count;
        snprintf(gpu.uuid, sizeof gpu.uuid, "GPU-%016llx",
                 strtoull(mep_file_field(text, "unique_id"), NULL, 10));
        mep_devices_add(&usable, &gpu);
    }
    return usable;
}

static void replace(mep_devices_t *devices, mep_devices_t others)
{
    free(devices->of);
    *devices = others;
}

static mep_devices_t usable_gpus(const mep_topology_t *topology, mep_device_kind_t kind,
                                 const char *root)
{
    mep_devices_t gpus = {NULL};

    for (int i = 0; i < topology->gpus.count; i++)
        if (topology->gpus.of[i].kind == kind)
            mep_devices_add(&gpus, &topology->gpus.of[i]);
    if (kind == MEP_DEVICE_NVIDIA && root && mep_file_exists("%s" NVIDIA_GPUS, root))
        replace(&gpus, ask_nvidia_driver(&gpus, root));
    if (kind == MEP_DEVICE_AMD && root && mep_file_exists("%s" AMD_NODES, root))
        replace(&gpus, ask_amd_driver(&gpus, root));
    return gpus;
}

static int by_number(const void *a, const void *b)
{
    return ((const mep_device_t *)a)->number - ((const mep_device_t *)b)->number;
}

/* False if the order stays that of the PCI bus, for want of the runtime's numbers. */
static bool sort_as_runtime(mep_devices_t *gpus)
{
    const char *order = getenv("CUDA_DEVICE_ORDER");

    for (int i = 0; i < gpus->count; i++)
        if (gpus->of[i].number < 0)
            return false;
    if (gpus->of[0].kind == MEP_DEVICE_NVIDIA && order && strcmp(order, "PCI_BUS_ID") == 0)
        return false;
    qsort(gpus->of, (size_t)gpus->count, sizeof *gpus->of, by_number);
    return true;
}

static void name_by_position(mep_devices_t *gpus)
{
    for (int i = 0; i < gpus->count; i++)
        snprintf(gpus->of[i].name, sizeof gpus->of[i].name, "%d", i);
}

/* An entry is a position, the start of a UUID, or a MIG instance, whose GPU we cannot tell. */
static bool find_entry(const mep_devices_t *gpus, const char *entry, mep_device_t *gpu)
{
    long position = isdigit((unsigned char)*entry) ? strtol(entry, NULL, 10) : -1;
    bool is_uuid = strncmp(entry, "GPU-", 4) == 0 || strncmp(entry, "MIG-", 4) == 0;

    *gpu = (mep_device_t){.kind = gpus->of[0].kind};
    for (int i = 0; i < gpus->count; i++)
        if (i == position || (is_uuid && strncmp(gpus->of[i].uuid, entry, strlen(entry)) == 0))
            *gpu = gpus->of[i];
    snprintf(gpu->name, sizeof gpu->name, "%s", entry);
    return is_uuid || (position >= 0 && position < gpus->count);
}

/* As in the runtimes, the list ends at its first entry that is no GPU. */
static void narrow(mep_gpus_t *gpus, const char *variable)
{
    const char *list = getenv(variable);
    mep_devices_t listed = {NULL};
    mep_device_t gpu;
    char entry[sizeof gpu.name];
    int length;

    if (!list || !gpus->visible.count)
        return;
    while (sscanf(list, " %95[^, ] %n", entry, &length) == 1 &&
           find_entry(&gpus->visible, entry, &gpu)) {
        mep_devices_add(&listed, &gpu);
        list += length + (list[length] == ',');
    }
    replace(&gpus->visible, listed);
    gpus->variable = variable;
    gpus->needs_pci_order = false; /* another order would change what the user's list means */
}

mep_gpus_t mep_gpus_find(const mep_topology_t *topology, const char *root)
{
    mep_gpus_t gpus = {usable_gpus(topology, MEP_DEVICE_NVIDIA, root), "CUDA_VISIBLE_DEVICES",
                       false};
    bool nvidia = gpus.visible.count > 0;

    if (!nvidia)
        gpus = (mep_gpus_t){usable_gpus(topology, MEP_DEVICE_AMD, root), "ROCR_VISIBLE_DEVICES",
                            false};
    if (!gpus.visible.count)
        return gpus;
    gpus.needs_pci_order = !sort_as_runtime(&gpus.visible) && nvidia;
    name_by_position(&gpus.visible);
    narrow(&gpus, gpus.variable);
    /* HIP's list counts within ROCr's, and CUDA's stands in for it. */
    if (!nvidia)
        narrow(&gpus,
               getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
    /* A GPU whose position is unknown counts as near to every CPU. */
    for (int i = 0; i < gpus.visible.count; i++)
        if (!gpus.visible.of[i].ancestry.length)
            gpus.visible.of[i].near = gpus.visible.of[i].local = topology->all;
    return gpus;
}
