#include "lib/pin/hwloc_library.h"

#include <dlfcn.h>
#include <stdio.h>

#include "config.h"

#define SONAME "libhwloc.so.15"

bool mep_hwloc_open(mep_hwloc_t *hwloc, mep_setting_message_t *error)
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
    MEP_HWLOC_FUNCTIONS(REQUIRE)
    FIND(topology_set_components);
    FIND(cpukinds_get_by_cpuset);
    snprintf(error->text, sizeof error->text, SONAME " lacks functions of hwloc 2");
    return complete;
}

mep_cpus_t mep_hwloc_cpus(const mep_hwloc_t *hwloc, hwloc_const_bitmap_t bitmap)
{
    mep_cpus_t cpus = {{0}};

    for (int cpu = -1; (cpu = hwloc->bitmap_next(bitmap, cpu)) >= 0 && cpu < MEP_MAX_CPUS;)
        mep_cpus_add(&cpus, cpu);
    return cpus;
}

mep_ancestry_t mep_hwloc_ancestry(hwloc_obj_t object)
{
    mep_ancestry_t ancestry = {.length = 0};
    int steps = 0;

    for (hwloc_obj_t holder = object; holder; holder = holder->parent)
        steps++;
    ancestry.length = MEP_MIN(steps, (int)MEP_COUNT_OF(ancestry.step));
    for (hwloc_obj_t holder = object; holder; holder = holder->parent)
        if (--steps < ancestry.length)
            ancestry.step[steps] = (uint32_t)holder->gp_index;
    return ancestry;
}
