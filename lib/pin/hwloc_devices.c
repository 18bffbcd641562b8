/* Picks the GPUs and NICs from among hwloc's PCI devices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/pin/hwloc_library.h"

enum { VENDOR_NVIDIA = 0x10de, VENDOR_AMD = 0x1002, VENDOR_CRAY = 0x17db };
enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12 };

typedef enum { NIC_NONE, NIC_DOWN, NIC_ETHERNET, NIC_FABRIC } nic_grade_t;

static const char *info_of(hwloc_obj_t object, const char *key)
{
    for (unsigned i = 0; i < object->infos_count; i++)
        if (strcmp(object->infos[i].name, key) == 0)
            return object->infos[i].value;
    return NULL;
}

/* The child that the operating system or a runtime calls PREFIX0, PREFIX1, and so on. */
static hwloc_obj_t child_named(hwloc_obj_t pci, const char *prefix)
{
    hwloc_obj_t child = pci->io_first_child;

    while (child && !(child->name && strncmp(child->name, prefix, strlen(prefix)) == 0))
        child = child->next_sibling;
    return child;
}

static mep_cpus_t widen_to_numa(const mep_topology_t *topology, const mep_cpus_t *cpus)
{
    const mep_cpu_t *end = topology->cpus + topology->cpu_count;
    mep_cpus_t wide = {{0}};

    for (const mep_cpu_t *cpu = topology->cpus; cpu < end; cpu++) {
        if (!mep_cpus_has(cpus, cpu->number) || mep_cpus_has(&wide, cpu->number))
            continue;
        for (const mep_cpu_t *other = topology->cpus; other < end; other++)
            if (other->numa == cpu->numa)
                mep_cpus_add(&wide, other->number);
    }
    return wide;
}

static mep_device_t describe(const mep_hwloc_t *hwloc, const mep_topology_t *topology,
                             hwloc_obj_t pci)
{
    const struct hwloc_pcidev_attr_s *address = &pci->attr->pcidev;
    mep_device_t device = {.number = -1, .ancestry = mep_hwloc_ancestry(pci)};
    hwloc_obj_t holder = pci;

    while (!holder->cpuset)
        holder = holder->parent;
    device.near = mep_hwloc_cpus(hwloc, holder->cpuset);
    device.local = widen_to_numa(topology, &device.near);
    snprintf(device.pci, sizeof device.pci, "%04x:%02x:%02x.%x", address->domain & 0xfffffU,
             address->bus, address->dev, address->func & 7U);
    return device;
}

static bool identify_gpu(hwloc_obj_t pci, mep_device_t *gpu)
{
    unsigned vendor = pci->attr->pcidev.vendor_id, class = pci->attr->pcidev.class_id >> 8;
    bool is_gpu = class == CLASS_DISPLAY || class == CLASS_ACCELERATOR;
    hwloc_obj_t cuda = child_named(pci, "cuda"), nvml = child_named(pci, "nvml");
    hwloc_obj_t rsmi = child_named(pci, "rsmi");

    if (cuda || nvml || (is_gpu && vendor == VENDOR_NVIDIA))
        gpu->kind = MEP_DEVICE_NVIDIA;
    else if (rsmi || (is_gpu && vendor == VENDOR_AMD))
        gpu->kind = MEP_DEVICE_AMD;
    else
        return false;
    if (cuda || rsmi)
        gpu->number = (int)strtol((cuda ? cuda : rsmi)->name + strlen("cuda"), NULL, 10);
    if (nvml && info_of(nvml, "NVIDIAUUID"))
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s", info_of(nvml, "NVIDIAUUID"));
    if (rsmi && info_of(rsmi, "AMDUUID"))
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%s", info_of(rsmi, "AMDUUID"));
    return true;
}

static nic_grade_t grade_of(hwloc_obj_t pci, hwloc_obj_t port)
{
    if (port->type != HWLOC_OBJ_OS_DEVICE || !port->name)
        return NIC_NONE;
    if (port->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
        const char *first = info_of(port, "Port1State"), *second = info_of(port, "Port2State");

        /* InfiniBand's state 4 is "active". */
        return !first || *first == '4' || (second && *second == '4') ? NIC_FABRIC : NIC_DOWN;
    }
    if (port->attr->osdev.type != HWLOC_OBJ_OSDEV_NETWORK)
        return NIC_NONE;
    return pci->attr->pcidev.vendor_id == VENDOR_CRAY ? NIC_FABRIC : NIC_ETHERNET;
}

static nic_grade_t identify_nic(hwloc_obj_t pci, mep_device_t *nic)
{
    nic_grade_t best = NIC_NONE;

    for (hwloc_obj_t port = pci->io_first_child; port; port = port->next_sibling) {
        if (grade_of(pci, port) > best) {
            best = grade_of(pci, port);
            snprintf(nic->name, sizeof nic->name, "%s", port->name);
        }
    }
    return best;
}

static int by_pci_address(const void *a, const void *b)
{
    return strcmp(((const mep_device_t *)a)->pci, ((const mep_device_t *)b)->pci);
}

void mep_hwloc_list_devices(const mep_hwloc_t *hwloc, hwloc_topology_t loaded,
                            mep_topology_t *topology)
{
    nic_grade_t best = NIC_ETHERNET;

    for (hwloc_obj_t pci = hwloc->get_obj_by_depth(loaded, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0); pci;
         pci = pci->next_cousin) {
        mep_device_t device = describe(hwloc, topology, pci);
        nic_grade_t grade = identify_nic(pci, &device);

        if (grade > best) {
            best = grade;
            topology->nics.count = 0;
        }
        if (grade == best)
            mep_devices_add(&topology->nics, &device);
        else if (identify_gpu(pci, &device))
            mep_devices_add(&topology->gpus, &device);
    }
    if (topology->gpus.count)
        qsort(topology->gpus.of, (size_t)topology->gpus.count, sizeof(mep_device_t),
              by_pci_address);
}
