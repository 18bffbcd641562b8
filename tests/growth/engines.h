/* Whole engines of many ranks in one process. The caller drives them all, so nothing ever spins,
 * and a run executes the same instructions each time. */
#ifndef TESTS_GROWTH_ENGINES_H
#define TESTS_GROWTH_ENGINES_H

#include "tests/unit/engine.h"

enum { MOST_RANKS = 65 };

static unit_rank_t engines[MOST_RANKS];
static int endpoints_per_rank;
static void (*driver)(void);

static void open_and_drive(const mep_bootstrap_t *boot)
{
    unit_rank_t *rank = memset(&engines[boot->rank], 0, sizeof *rank);

    unit_rank_open(rank, boot, endpoints_per_rank, false);
    unit_barrier(boot);
    if (boot->rank == 0)
        driver();
    unit_rank_close(rank);
}

static inline void drive_engines(int ranks, int endpoints, void (*drive)(void))
{
    endpoints_per_rank = endpoints;
    driver = drive;
    unit_ranks(ranks, open_and_drive);
}

static inline mep_endpoint_t *endpoint_of(int rank, int index)
{
    return mep_engine_endpoint(&engines[rank].engine, index);
}

/* Like MPI's calls, these try the quick way first. */
static inline mep_request_t *start_send(mep_endpoint_t *from, int to, int tag, void *data,
                                        size_t bytes)
{
    mep_envelope_t envelope = envelope_of(from->rank, tag);

    if (mep_post_send_fast(from, to, envelope, data, bytes))
        return mep_request_sent();
    return mep_post_send(from, to, envelope, &(mep_buffer_t){data, bytes, NULL}, MEP_SEND_STANDARD);
}

static inline mep_request_t *start_receive(mep_endpoint_t *at, int from, int tag, void *data,
                                           size_t bytes)
{
    mep_envelope_t pattern = envelope_of(from, tag);
    mep_request_t *request = mep_post_receive_fast(at, pattern, data, bytes);

    return request ? request : mep_post_receive(at, pattern, &(mep_buffer_t){data, bytes, NULL});
}

#endif
