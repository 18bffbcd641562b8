/* What placement needs to know of a node, as plain data that outlives hwloc's own. */
#ifndef MEP_PIN_TOPOLOGY_H
#define MEP_PIN_TOPOLOGY_H

#include "lib/base/cpus.h"
#include "lib/base/settings.h"

/* The packages, caches and bridges that contain an object, from the whole machine down. */
typedef struct {
    uint32_t step[24];
    int length;
} mep_ancestry_t;

typedef struct {
    int number; /* the operating system's */
    int core;   /* equal for the hardware threads of a core */
    int numa;
    int speed; /* higher on the performance cores of a hybrid processor */
    mep_ancestry_t ancestry;
} mep_cpu_t;

typedef enum { MEP_DEVICE_NIC, MEP_DEVICE_NVIDIA, MEP_DEVICE_AMD } mep_device_kind_t;

typedef struct {
    mep_device_kind_t kind;
    char name[96];    /* of a NIC; what selects a GPU in its runtime's variable */
    char pci[16];     /* as in 0000:3b:00.0 */
    char uuid[48];    /* of a GPU, where known */
    int number;       /* a GPU's in its runtime, or -1 where unknown */
    mep_cpus_t near;  /* the CPUs that it is attached to, which may be those of one cache */
    mep_cpus_t local; /* all CPUs of their NUMA nodes */
    mep_ancestry_t ancestry;
} mep_device_t;

typedef struct {
    mep_device_t *of;
    int count;
} mep_devices_t;

typedef struct {
    mep_cpu_t *cpus; /* neighbours in the machine are neighbours here */
    int cpu_count;
    mep_cpus_t all;     /* every CPU of the machine */
    mep_cpus_t allowed; /* those that the cgroup leaves */
    mep_devices_t gpus; /* in PCI order */
    mep_devices_t nics; /* only those of the best kind present: RDMA before Ethernet */
    bool is_this_node;
} mep_topology_t;

/* `source` is an XML file or a synthetic description of hwloc's, or NULL for this node. */
bool mep_topology_load(mep_topology_t *topology, const char *source, bool with_devices,
                       mep_setting_message_t *error);
void mep_topology_free(mep_topology_t *topology);

/* Where the first of `cpus` stands in topology->cpus; cpu_count if none does. */
int mep_topology_position(const mep_topology_t *topology, const mep_cpus_t *cpus);

/* How many ancestors two objects have in common: more means closer. */
int mep_ancestry_common(const mep_ancestry_t *a, const mep_ancestry_t *b);

void mep_devices_add(mep_devices_t *devices, const mep_device_t *device);

#endif
