/* Copies straight to or from the memory of another rank of the node, by the kernel's cross-memory
 * attach. Containers and Yama often forbid that. */
#ifndef MEP_SHM_CROSS_MEMORY_H
#define MEP_SHM_CROSS_MEMORY_H

#include "lib/transport/shm/segment.h"

/* Lets the others use it on this rank, and this rank on them. The segment must stay in place. */
void mep_cross_memory_offer(mep_segment_t *segment);

/* The process to name for a rank, or 0 if it cannot be reached. It is proved by reading that rank's
 * token, since in another namespace its number may be a stranger's. */
int mep_cross_memory_prove(const mep_segment_t *segment, int rank);

/* False unless all of it was copied. */
bool mep_cross_memory_read(int pid, void *to, uint64_t from, size_t bytes);
bool mep_cross_memory_write(int pid, uint64_t to, const void *from, size_t bytes);

#endif
