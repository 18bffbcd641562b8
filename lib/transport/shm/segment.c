#include "lib/transport/shm/segment.h"

/* Regions share no page, so each lies on the NUMA node of the thread that writes it. */
enum { LARGEST_PAGE = 64 << 10 };

/* The segment may take this fraction of ulimit -v. */
enum { SHARE_OF_ADDRESS_LIMIT = 16 };

/* Further CPUs share a log, which only makes their waiters yield sooner. */
enum { CPU_LOGS = 1024, DOORBELLS = MEP_SHARE_HEADER + CPU_LOGS * sizeof(mep_cpu_log_t) };

/* The small and the medium ring hold three of their longest frames. */
const mep_ring_class_t mep_ring_classes[MEP_RING_SIZES] = {
    {4 << 10, 1 << 10}, {64 << 10, 20 << 10}, {256 << 10, 32 << 10}};

size_t mep_ring_footprint(int size_class)
{
    return sizeof(mep_ring_t) + mep_ring_classes[size_class].size +
           mep_ring_classes[size_class].max_span;
}

/* Returns the size of the whole. */
static size_t lay_out(mep_segment_t *segment, int local_size)
{
    size_t ranks = (size_t)local_size, endpoints = ranks * (size_t)segment->endpoints;
    size_t rings =
        (ranks - 1) * (mep_ring_footprint(MEP_RING_SMALL) + mep_ring_footprint(MEP_RING_MEDIUM)) +
        MEP_MIN(ranks - 1, MEP_LARGEST_RINGS) * mep_ring_footprint(MEP_RING_LARGEST);

    segment->boards = DOORBELLS + ranks * sizeof(mep_doorbell_t);
    segment->board_bytes =
        mep_align_up(MEP_SEGMENT_BOARD_BYTES + ranks * sizeof(uint64_t), MEP_CACHE_PAIR);
    segment->inboxes = segment->boards + ranks * segment->board_bytes;
    segment->inbox_bytes =
        mep_align_up(offsetof(mep_inbox_t, rings) + ranks * sizeof(uint64_t), MEP_CACHE_PAIR);
    segment->regions =
        mep_align_up(segment->inboxes + endpoints * segment->inbox_bytes, LARGEST_PAGE);
    segment->region_bytes =
        ranks > 1 ? mep_align_up(rings + MEP_SEGMENT_BOUNCE_BYTES, LARGEST_PAGE) : 0;
    return segment->regions + endpoints * segment->region_bytes;
}

static size_t size_for(int ranks, int endpoints)
{
    return lay_out(&(mep_segment_t){.endpoints = endpoints}, ranks);
}

void mep_segment_open(mep_segment_t *segment, const mep_bootstrap_t *boot, int endpoints)
{
    mep_share_t *share = &segment->share;

    mep_share_discover(share, boot);
    while (endpoints && size_for(share->max_local_size, endpoints) >
                            share->address_limit / SHARE_OF_ADDRESS_LIMIT)
        endpoints--;
    segment->rank = boot->rank;
    segment->endpoints = MEP_MAX(endpoints, 1);
    segment->is_over_limit = !endpoints;
    mep_share_map(share, boot, endpoints ? size_for(share->local_size, endpoints) : 0,
                  size_for(1, segment->endpoints));
    lay_out(segment, share->local_size);
}

void mep_segment_close(mep_segment_t *segment)
{
    mep_share_close(&segment->share);
}

static size_t endpoint_number(const mep_segment_t *segment, int rank, int endpoint)
{
    MEP_ASSERT(mep_segment_reaches(segment, rank) && endpoint >= 0 &&
               endpoint < segment->endpoints);
    return (size_t)segment->share.local_rank[rank] * (size_t)segment->endpoints + (size_t)endpoint;
}

mep_cpu_log_t *mep_segment_cpu_log(const mep_segment_t *segment, int cpu)
{
    mep_cpu_log_t *first = (void *)(segment->share.base + MEP_SHARE_HEADER);

    return first + (unsigned)cpu % CPU_LOGS;
}

mep_doorbell_t *mep_segment_doorbell(const mep_segment_t *segment, int rank)
{
    mep_doorbell_t *first = (void *)(segment->share.base + DOORBELLS);

    return first + segment->share.local_rank[rank];
}

void *mep_segment_board(const mep_segment_t *segment, int local_rank)
{
    return segment->share.base + segment->boards + (size_t)local_rank * segment->board_bytes;
}

mep_inbox_t *mep_segment_inbox(const mep_segment_t *segment, int rank, int endpoint)
{
    return (void *)(segment->share.base + segment->inboxes +
                    endpoint_number(segment, rank, endpoint) * segment->inbox_bytes);
}

size_t mep_segment_region(const mep_segment_t *segment, int endpoint)
{
    return segment->regions +
           endpoint_number(segment, segment->rank, endpoint) * segment->region_bytes;
}

void *mep_segment_bounce(const mep_segment_t *segment, int rank, int endpoint)
{
    size_t next = endpoint_number(segment, rank, endpoint) + 1;

    return segment->share.base + segment->regions + next * segment->region_bytes -
           MEP_SEGMENT_BOUNCE_BYTES;
}
