/* One step of each test, as one thread takes it. A wrong payload ends the job. */
#ifndef MEP_BENCH_STEPS_H
#define MEP_BENCH_STEPS_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/bench/suite.h"

typedef struct {
    _Alignas(128) MPI_Comm comm;
    int thread, rank, size, peer, tag;
    int source, recv_tag; /* of receives: the peer and the tag, or wildcards */
    char *out_pool, *in_pool;
    size_t pool_bytes;

    int bytes;
    bool full_payload; /* payloads are written and read in full, and not only at their ends */
    uint64_t step;
    char *out, *in; /* this step's part of the pools */
} mep_bench_thread_t;

typedef void mep_step_fn(mep_bench_thread_t *self);

mep_step_fn *mep_step_of(mep_test_t test);

/* How many messages of `bytes` a step keeps in each of its two buffers. */
int mep_step_messages(mep_test_t test, int bytes, int ranks);

_Noreturn void mep_worker_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
