/* The layout of a node's shared memory:
 *
 *   a log for each CPU | a doorbell and a board for each rank | an inbox and a region for each
 * endpoint
 *
 * A region holds the rings that the endpoint writes, and ends with its bounce buffer for
 * collectives. The memory is sparse: a page exists once it is used.
 */
#ifndef MEP_SHM_SEGMENT_H
#define MEP_SHM_SEGMENT_H

#include "lib/base/settings.h"
#include "lib/transport/shm/ring.h"
#include "lib/transport/shm/share.h"

/* What the threads that wait on one CPU tell each other; see lib/endpoint/yield.h. */
typedef struct mep_cpu_log {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t turns; /* from one waiter to another */
    _Atomic uint32_t long_gaps;                      /* in which none of them ran */
    _Atomic uint64_t latest;                         /* when one did */
} mep_cpu_log_t;

/* Where a rank's background thread sleeps, and what cross_memory.h needs to know of the rank. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t rung;
    _Atomic uint64_t wanted[MEP_MAX_ENDPOINTS / 64]; /* a bit for each endpoint to serve */
    _Atomic int pid;
    uint64_t token, token_address;
} mep_doorbell_t;

/* Where an endpoint learns of new rings, and where its waiters sleep. Seldom written. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t asleep;
    _Atomic uint32_t count;
    _Atomic uint64_t rings[]; /* offsets in the segment, in order of first use */
} mep_inbox_t;

typedef struct {
    mep_share_t share;
    int rank;
    int endpoints;
    bool is_over_limit; /* not even one endpoint fits, so no rank shares anything */
    uint64_t token;     /* 0 unless this rank has offered its memory */
    size_t boards, board_bytes;
    size_t inboxes, inbox_bytes;
    size_t regions, region_bytes;
} mep_segment_t;

/* Every pair that talks gets the first size, and moves up if it is busy. Only a few peers of each
 * endpoint get the last. */
enum { MEP_RING_SMALL, MEP_RING_MEDIUM, MEP_RING_LARGEST, MEP_RING_SIZES };
enum { MEP_LARGEST_RINGS = 7 };

enum { MEP_SEGMENT_BOUNCE_BYTES = 576 << 10 };

/* A board has this many bytes, and one more for each rank of the node; see lib/spread/board.h. */
enum { MEP_SEGMENT_BOARD_BYTES = 80 };

typedef struct {
    uint32_t size;
    uint32_t max_span;
} mep_ring_class_t;

extern const mep_ring_class_t mep_ring_classes[MEP_RING_SIZES];

size_t mep_ring_footprint(int size_class);

/* Collective; `endpoints` is the same on all ranks, and a limit on address space may lower it. */
void mep_segment_open(mep_segment_t *segment, const mep_bootstrap_t *boot, int endpoints);
void mep_segment_close(mep_segment_t *segment);

static inline bool mep_segment_reaches(const mep_segment_t *segment, int rank)
{
    return segment->share.node[rank] == segment->share.node[segment->rank];
}

mep_cpu_log_t *mep_segment_cpu_log(const mep_segment_t *segment, int cpu);
mep_doorbell_t *mep_segment_doorbell(const mep_segment_t *segment, int rank);
void *mep_segment_board(const mep_segment_t *segment, int local_rank);
mep_inbox_t *mep_segment_inbox(const mep_segment_t *segment, int rank, int endpoint);

/* The offset of the region of one of this rank's endpoints. */
size_t mep_segment_region(const mep_segment_t *segment, int endpoint);

/* Only a rank that shares its node has one. */
void *mep_segment_bounce(const mep_segment_t *segment, int rank, int endpoint);

static inline mep_ring_t *mep_segment_ring(const mep_segment_t *segment, uint64_t offset)
{
    return (mep_ring_t *)(void *)(segment->share.base + offset);
}

#endif
