/* Stands in for hwloc.c in a build without hwloc. */
#include <stdio.h>

#include "lib/pin/topology.h"

bool mep_topology_load(mep_topology_t *topology, const char *source, bool with_devices,
                       mep_setting_message_t *error)
{
    (void)source, (void)with_devices;
    *topology = (mep_topology_t){NULL};
    snprintf(error->text, sizeof error->text,
             "this multiep was built without hwloc (./configure --with-hwloc=DIR)");
    return false;
}
