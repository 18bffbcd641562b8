/* Copies what placement needs from hwloc: the CPUs, GPUs and NICs. hwloc is opened privately at run
 * time, so that it cannot clash with the application's copy. */
#include <dlfcn.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"
#include "lib/base/memory.h"
#include "lib/pin/topology.h"

#define SONAME "libhwloc.so.15"

#define FUNCTIONS(X)                \
    X(bitmap_next)                  \
    X(get_obj_by_depth)             \
    X(get_type_depth)               \
    X(topology_destroy)             \
    X(topology_get_allowed_cpuset)  \
    X(topology_init)                \
    X(topology_is_thissystem)       \
    X(topology_load)                \
    X(topology_set_flags)           \
    X(topology_set_io_types_filter) \
    X(topology_set_synthetic)       \
    X(topology_set_xml)

typedef struct {
#define POINTER(name) __typeof__(hwloc_##name) *name;
    FUNCTIONS(POINTER)
#undef POINTER
    /* NULL before hwloc 2.1 and 2.4. */
    int (*topology_set_components)(hwloc_topology_t, unsigned long flags, const char *name);
    int (*cpukinds_get_by_cpuset)(hwloc_topology_t, hwloc_const_bitmap_t, unsigned long flags);
} library_t;

static bool open_library(library_t *hwloc, mep_setting_message_t *error)
{
    void *library = dlopen(MEP_HWLOC_LIBDIR SONAME, RTLD_LAZY | RTLD_LOCAL);

    if (!library && *MEP_HWLOC_LIBDIR)
        library = dlopen(SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        snprintf(error->text, sizeof error->text, "hwloc 2 is not installed (%.300s)", dlerror());
        return false;
    }

    bool complete = true;
#define FIND(name) (hwloc->name = (__typeof__(hwloc->name))dlsym(library, "hwloc_" #name))
#define REQUIRE(name) complete &= FIND(name) != NULL;
    FUNCTIONS(REQUIRE)
    FIND(topology_set_components);
    FIND(cpukinds_get_by_cpuset);
    snprintf(error->text, sizeof error->text, SONAME " lacks functions of hwloc 2");
    return complete;
}

static mep_cpus_t cpus_of(const library_t *hwloc, hwloc_const_bitmap_t bitmap)
{
    mep_cpus_t cpus = {{0}};

    for (int cpu = -1; (cpu = hwloc->bitmap_next(bitmap, cpu)) >= 0 && cpu < MEP_MAX_CPUS;)
        mep_cpus_add(&cpus, cpu);
    return cpus;
}

static mep_ancestry_t ancestry_of(hwloc_obj_t object)
{
    mep_ancestry_t ancestry = {.length = 0};
    int steps = 0;

    for (hwloc_obj_t ancestor = object; ancestor; ancestor = ancestor->parent)
        steps++;
    ancestry.length = MEP_MIN(steps, (int)MEP_COUNT_OF(ancestry.step));
    for (hwloc_obj_t ancestor = object; ancestor; ancestor = ancestor->parent)
        if (--steps < ancestry.length)
            ancestry.step[steps] = (uint32_t)ancestor->gp_index;
    return ancestry;
}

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

static mep_device_t describe_device(const library_t *hwloc, const mep_topology_t *topology,
                                    hwloc_obj_t pci)
{
    const struct hwloc_pcidev_attr_s *address = &pci->attr->pcidev;
    mep_device_t device = {.number = -1, .ancestry = ancestry_of(pci)};
    hwloc_obj_t ancestor = pci;

    while (!ancestor->cpuset)
        ancestor = ancestor->parent;
    device.near = cpus_of(hwloc, ancestor->cpuset);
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

static void list_devices(const library_t *hwloc, hwloc_topology_t loaded, mep_topology_t *topology)
{
    nic_grade_t best = NIC_ETHERNET;

    for (hwloc_obj_t pci = hwloc->get_obj_by_depth(loaded, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0); pci;
         pci = pci->next_cousin) {
        mep_device_t device = describe_device(hwloc, topology, pci);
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

/* These have the same values in every hwloc 2, but not the same names. */
enum { INCLUDE_DISALLOWED = 1, BLACKLIST = 1 };

/* The x86 component binds its caller to each CPU in turn; the others start GPU runtimes. */
static void skip_slow_components(const library_t *hwloc, hwloc_topology_t loaded)
{
    static const char *const slow[] = {"x86",  "pci",  "gl",   "opencl",
                                       "cuda", "nvml", "rsmi", "levelzero"};

    for (size_t i = 0; hwloc->topology_set_components && i < MEP_COUNT_OF(slow); i++)
        hwloc->topology_set_components(loaded, BLACKLIST, slow[i]);
}

/* Checked first, because hwloc would spend minutes on building the tree. */
static bool synthetic_is_too_large(const char *text)
{
    double cpus = 1;
    int brackets = 0;

    for (const char *at = text; *at; at++) {
        brackets += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (brackets == 0 && *at != ' ' && (at == text || at[-1] == ':' || at[-1] == ' '))
            cpus *= MEP_MAX(1.0, (double)strtoull(at, NULL, 0));
    }
    return cpus > MEP_MAX_CPUS;
}

static bool is_xml(const char *source)
{
    struct stat status;

    return stat(source, &status) == 0 || strchr(source, '/') || strstr(source, ".xml");
}

/* NULL, or what is wrong. */
static const char *load_from(const library_t *hwloc, hwloc_topology_t loaded, const char *source)
{
    struct stat status;

    if (!source) {
        skip_slow_components(hwloc, loaded);
        return hwloc->topology_load(loaded) ? "could not be discovered by hwloc" : NULL;
    }
    if (is_xml(source)) {
        if (stat(source, &status) != 0 || S_ISDIR(status.st_mode))
            return "is no file; lstopo node.xml writes one";
        if (hwloc->topology_set_xml(loaded, source) || hwloc->topology_load(loaded))
            return "is not hwloc's XML, or is damaged; lstopo node.xml writes a good one";
        return NULL;
    }
    if (synthetic_is_too_large(source))
        return "has more than 8192 CPUs";
    if (hwloc->topology_set_synthetic(loaded, source) || hwloc->topology_load(loaded))
        return "is neither a file nor a description such as \"package:2 numa:2 core:8 pu:2\"";
    return NULL;
}

static mep_cpu_t describe_cpu(const library_t *hwloc, hwloc_topology_t loaded, hwloc_obj_t unit)
{
    mep_cpu_t cpu = {.number = (int)unit->os_index, .ancestry = ancestry_of(unit)};
    hwloc_obj_t core = unit;

    while (core && core->type != HWLOC_OBJ_CORE)
        core = core->parent;
    cpu.core = (int)(core ? core : unit)->gp_index;
    cpu.numa = MEP_MAX(hwloc->bitmap_next(unit->nodeset, -1), 0);
    /* hwloc orders the kinds from the most efficient to the fastest. */
    if (hwloc->cpukinds_get_by_cpuset)
        cpu.speed = hwloc->cpukinds_get_by_cpuset(loaded, unit->cpuset, 0);
    return cpu;
}

static const char *list_cpus(const library_t *hwloc, hwloc_topology_t loaded,
                             mep_topology_t *topology)
{
    hwloc_obj_t first =
        hwloc->get_obj_by_depth(loaded, hwloc->get_type_depth(loaded, HWLOC_OBJ_PU), 0);
    size_t count = 0;

    for (hwloc_obj_t unit = first; unit; unit = unit->next_cousin, count++) {
        if (unit->os_index >= MEP_MAX_CPUS || mep_cpus_has(&topology->all, (int)unit->os_index))
            return "has a CPU number that is doubled, or above 8191";
        mep_cpus_add(&topology->all, (int)unit->os_index);
    }
    topology->cpus = mep_calloc(count + 1, sizeof *topology->cpus);
    for (hwloc_obj_t unit = first; unit; unit = unit->next_cousin)
        topology->cpus[topology->cpu_count++] = describe_cpu(hwloc, loaded, unit);
    topology->allowed = cpus_of(hwloc, hwloc->topology_get_allowed_cpuset(loaded));
    mep_cpus_intersect(&topology->allowed, &topology->all);
    return mep_cpus_count(&topology->allowed) ? NULL : "has no CPU that may be used";
}

/* None of hwloc's plugins is needed, and opening them takes longer than all else together. */
static bool init_without_plugins(const library_t *hwloc, hwloc_topology_t *loaded)
{
    bool ours = !getenv("HWLOC_PLUGINS_PATH") && setenv("HWLOC_PLUGINS_PATH", "", 0) == 0;
    bool started = hwloc->topology_init(loaded) == 0;

    if (ours)
        unsetenv("HWLOC_PLUGINS_PATH");
    return started;
}

bool mep_topology_load(mep_topology_t *topology, const char *source, bool with_devices,
                       mep_setting_message_t *error)
{
    library_t hwloc;
    hwloc_topology_t loaded;

    *topology = (mep_topology_t){NULL};
    if (!open_library(&hwloc, error))
        return false;
    if (!init_without_plugins(&hwloc, &loaded)) {
        snprintf(error->text, sizeof error->text, "hwloc could not start");
        return false;
    }
    hwloc.topology_set_flags(loaded, INCLUDE_DISALLOWED);
    if (with_devices)
        hwloc.topology_set_io_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_ALL);

    const char *fault = load_from(&hwloc, loaded, source);
    if (!fault)
        fault = list_cpus(&hwloc, loaded, topology);
    if (fault) {
        snprintf(error->text, sizeof error->text, "the topology \"%.300s\" %s",
                 source ? source : "of this node", fault);
        mep_topology_free(topology);
    } else {
        list_devices(&hwloc, loaded, topology);
        topology->is_this_node = hwloc.topology_is_thissystem(loaded);
    }
    hwloc.topology_destroy(loaded);
    return !fault;
}
