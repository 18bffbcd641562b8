/* hwloc, opened privately at run time, so that it cannot clash with the application's copy. */
#ifndef MEP_PIN_HWLOC_LIBRARY_H
#define MEP_PIN_HWLOC_LIBRARY_H

#include <hwloc.h>

#include "lib/pin/topology.h"

#define MEP_HWLOC_FUNCTIONS(X)      \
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
#define MEP_HWLOC_POINTER(name) __typeof__(hwloc_##name) *name;
    MEP_HWLOC_FUNCTIONS(MEP_HWLOC_POINTER)
#undef MEP_HWLOC_POINTER
    /* NULL before hwloc 2.1 and 2.4. */
    int (*topology_set_components)(hwloc_topology_t, unsigned long flags, const char *name);
    int (*cpukinds_get_by_cpuset)(hwloc_topology_t, hwloc_const_bitmap_t, unsigned long flags);
} mep_hwloc_t;

bool mep_hwloc_open(mep_hwloc_t *hwloc, mep_setting_message_t *error);

mep_cpus_t mep_hwloc_cpus(const mep_hwloc_t *hwloc, hwloc_const_bitmap_t bitmap);
mep_ancestry_t mep_hwloc_ancestry(hwloc_obj_t object);

/* Fills in the GPUs and NICs of `topology`. */
void mep_hwloc_list_devices(const mep_hwloc_t *hwloc, hwloc_topology_t loaded,
                            mep_topology_t *topology);

#endif
