/* The node on which mpirun or srun runs. The route to it shows which interface leaves this node. */
#ifndef MEP_SYS_LAUNCH_NODE_H
#define MEP_SYS_LAUNCH_NODE_H

#include "lib/sys/address.h"

/* Those of its addresses that this node's daemon was given. Returns how many. */
size_t mep_launch_node_addresses(mep_address_t *addresses, size_t room);

#endif
