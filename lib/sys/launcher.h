/* What the launcher's variables and command line tell a rank before MPI_Init. */
#ifndef MEP_SYS_LAUNCHER_H
#define MEP_SYS_LAUNCHER_H

#include "lib/sys/address.h"

/* True only if it is certain. */
bool mep_launcher_says_one_node(void);

/* Some of the addresses of the machine that started the job. Returns how many. */
size_t mep_launcher_addresses(mep_address_t *addresses, size_t room);

#endif
