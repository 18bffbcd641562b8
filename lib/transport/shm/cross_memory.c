#include "lib/transport/shm/cross_memory.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/random.h"

void mep_cross_memory_offer(mep_segment_t *segment)
{
    mep_doorbell_t *own = mep_segment_doorbell(segment, segment->rank);

    own->token = segment->token = mep_random() | 1;
    own->token_address = (uintptr_t)&segment->token;
    MEP_RELEASE(&own->pid, getpid());
}

int mep_cross_memory_prove(const mep_segment_t *segment, int rank)
{
    const mep_doorbell_t *other = mep_segment_doorbell(segment, rank);
    /* Pairs with the release in mep_cross_memory_offer(). */
    int pid = segment->token ? MEP_ACQUIRE(&other->pid) : 0;
    uint64_t token = 0;

    if (pid && mep_cross_memory_read(pid, &token, other->token_address, sizeof token))
        return token == other->token ? pid : 0;
    return 0;
}

static bool copy(long call, int pid, const void *local, uint64_t remote, size_t bytes)
{
    struct iovec here = {(void *)local, bytes};
    struct iovec there = {(void *)(uintptr_t)remote, bytes}; /* NOLINT(performance-no-int-to-ptr) */

    return syscall(call, pid, &here, 1UL, &there, 1UL, 0UL) == (long)bytes;
}

bool mep_cross_memory_read(int pid, void *to, uint64_t from, size_t bytes)
{
    return copy(SYS_process_vm_readv, pid, to, from, bytes);
}

bool mep_cross_memory_write(int pid, uint64_t to, const void *from, size_t bytes)
{
    return copy(SYS_process_vm_writev, pid, from, to, bytes);
}
