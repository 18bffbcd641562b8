/* Has hwloc discover or read a topology, and copies what placement needs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/memory.h"
#include "lib/pin/hwloc_library.h"

/* These have the same values in every hwloc 2, but not the same names. */
enum { INCLUDE_DISALLOWED = 1, BLACKLIST = 1 };

/* The x86 component binds its caller to each CPU in turn; the others start GPU runtimes. */
static void skip_slow_components(const mep_hwloc_t *hwloc, hwloc_topology_t loaded)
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
static const char *load_from(const mep_hwloc_t *hwloc, hwloc_topology_t loaded, const char *source)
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

static mep_cpu_t describe_cpu(const mep_hwloc_t *hwloc, hwloc_topology_t loaded, hwloc_obj_t unit)
{
    mep_cpu_t cpu = {.number = (int)unit->os_index, .ancestry = mep_hwloc_ancestry(unit)};
    hwloc_obj_t core = unit;

    while (core && core->type != HWLOC_OBJ_CORE)
        core = core->parent;
    cpu.core = (int)(core ? core : unit)->gp_index;
    cpu.numa = MEP_MAX(hwloc->bitmap_next(unit->nodeset, -1), 0);
    /* hwloc ranks the kinds from the most frugal to the fastest. */
    if (hwloc->cpukinds_get_by_cpuset)
        cpu.speed = hwloc->cpukinds_get_by_cpuset(loaded, unit->cpuset, 0);
    return cpu;
}

static const char *list_cpus(const mep_hwloc_t *hwloc, hwloc_topology_t loaded,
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
    topology->allowed = mep_hwloc_cpus(hwloc, hwloc->topology_get_allowed_cpuset(loaded));
    mep_cpus_intersect(&topology->allowed, &topology->all);
    return mep_cpus_count(&topology->allowed) ? NULL : "has no CPU that may be used";
}

/* None of hwloc's plugins is needed, and opening them takes longer than all else together. */
static bool init_without_plugins(const mep_hwloc_t *hwloc, hwloc_topology_t *loaded)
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
    mep_hwloc_t hwloc;
    hwloc_topology_t loaded;

    *topology = (mep_topology_t){NULL};
    if (!mep_hwloc_open(&hwloc, error))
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
        mep_hwloc_list_devices(&hwloc, loaded, topology);
        topology->is_this_node = hwloc.topology_is_thissystem(loaded);
    }
    hwloc.topology_destroy(loaded);
    return !fault;
}
