/* One step of each test, as one thread takes it. A wrong payload ends the job. */
#ifndef MEP_BENCH_STEPS_H
#define MEP_BENCH_STEPS_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/bench/suite.h"

/* MPICH declares arrays of statuses in a way that makes gcc object to MPI_STATUSES_IGNORE. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

/* clang-format off */
#define MEP_CALLS_OF_MPI_3(X)                                                                      \
    X(Allreduce) X(Alltoall) X(Alltoallw) X(Barrier) X(Bcast) X(Comm_dup) X(Comm_free)             \
    X(Comm_set_info) X(Dist_graph_create_adjacent) X(Iallreduce) X(Ibarrier) X(Iprobe) X(Irecv)    \
    X(Isend) X(Issend) X(Neighbor_alltoallv) X(Recv) X(Request_free) X(Send) X(Sendrecv)           \
    X(Startall) X(Test) X(Type_free) X(Wait) X(Waitall)
#if MPI_VERSION >= 4
#define MEP_CALLS(X) MEP_CALLS_OF_MPI_3(X) X(Pready) X(Precv_init) X(Psend_init)
#else
#define MEP_CALLS(X) MEP_CALLS_OF_MPI_3(X)
#endif
/* clang-format on */

/* The calls that multiep would take, so that a step can also be run past it. */
#define MEP_CALL_POINTER(name) __typeof__(MPI_##name) *name;
typedef struct {
    MEP_CALLS(MEP_CALL_POINTER)
} mep_calls_t;

typedef struct {
    _Alignas(128) mep_calls_t mpi;
    MPI_Comm comm;
    MPI_Comm acks; /* the same, unless another thread could take an acknowledgement there */
    int thread, rank, size, peer, tag;
    int source, recv_tag; /* of receives: the peer and the tag, or wildcards */
    bool is_anonymous;    /* another thread may get this one's messages */
    char *out_pool, *in_pool;
    size_t pool_bytes;

    int bytes;
    bool full_payload; /* payloads are written and read in full, and not only at their ends */
    uint64_t step;
    char *out, *in; /* this step's part of the pools */
    double idle;    /* seconds that steps have paused on purpose */
    void *objects;  /* of MPI, that a shape keeps between its steps */
} mep_bench_thread_t;

typedef void mep_step_fn(mep_bench_thread_t *self);

/* One thread calls `open` and `close` for all, since they may make communicators. */
typedef struct {
    mep_step_fn *step; /* NULL if this mpi.h lacks its calls */
    mep_step_fn *open, *close;
} mep_steps_t;

mep_steps_t mep_steps_of(mep_test_t test);
mep_steps_t mep_shape_of(mep_test_t test);

enum { MEP_PARTITIONS = 16 };

/* How many messages of `bytes` a step keeps in each of its two buffers. */
int mep_step_messages(mep_test_t test, int bytes, int ranks);

_Noreturn void mep_worker_fail_on_payload(const mep_bench_thread_t *self);
_Noreturn void mep_worker_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
