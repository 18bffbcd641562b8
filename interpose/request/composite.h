/* Composite requests: all of ours that are more than one send or receive.
 *
 * Each kind is a table of functions and a state of its own, which nothing else looks into.
 * CONTRIBUTING.md says how to add one.
 */
#ifndef MEP_INTERPOSE_REQUEST_COMPOSITE_H
#define MEP_INTERPOSE_REQUEST_COMPOSITE_H

#include "interpose/request/status.h"
#include "lib/endpoint/endpoint.h"

/* What the report and the watchdog may know of a request. All of it is optional. */
typedef struct {
    const char *name;              /* of the call that made it, unless that is point-to-point */
    const mep_request_t *parts[2]; /* the sends and receives of a point-to-point one */
    const mep_endpoint_t *endpoint;
    mep_envelope_t envelope; /* the context tells the communicator */
    int receiver;            /* in the job, of a persistent send; else -1 */
    size_t bytes;            /* likewise */
    bool goes_by_host;       /* likewise */
} mep_description_t;

/* Each function gets the request's state. Only `test` is required. */
typedef struct {
    /* For MPI_Start. Having it makes a kind persistent. Returns an error that has been raised. */
    int (*start)(void *state);

    /* Returns the endpoint that a waiter should poll, or NULL once the request is complete. Only
     * the program's threads call it, holding no lock. Unless it only reads, one thread at a time
     * calls it, and none after it has returned NULL. */
    mep_endpoint_t *(*test)(void *state);

    /* Once it is complete. Without this the status is empty, and there is no error. */
    mep_result_t (*status)(const void *state, MPI_Status *status);

    /* Another thread may be waiting for the request. */
    void (*cancel)(void *state);

    /* The watchdog calls this while the state may change, so it must not follow a pointer. */
    void (*describe)(const void *state, mep_description_t *description);

    /* Lets go of what the state holds, complete or not: a mep_operation_t in it must be waited for.
     * A kind without this must hold nothing once it is complete, and is left to run if the program
     * frees it before. */
    void (*free)(void *state);

    bool test_only_reads; /* as that of a persistent kind must */
} mep_composite_ops_t;

enum { MEP_COMPOSITE_STATE_BYTES = 160 };

typedef enum { MEP_INACTIVE, MEP_RUNNING, MEP_COMPLETE } mep_phase_t;

typedef struct mep_composite {
    mep_abi_prefix_t prefix;
    _Atomic(const mep_composite_ops_t *) ops;
    _Atomic mep_phase_t phase; /* a persistent one stays RUNNING until it is retired */
    atomic_bool testing;
    _Atomic int cancelling; /* threads whose cancel may have ended the wait, but not returned */
    struct mep_composite *next_free;
    _Alignas(max_align_t) char state[MEP_COMPOSITE_STATE_BYTES];
} mep_composite_t;

void mep_composites_init(void);

void *mep_composite_new(const mep_composite_ops_t *ops, MPI_Request *handle);

/* Makes a request, which is running unless it is persistent. Sets the handle, and returns the state
 * for the caller to fill in. That stays in place until the request is freed. */
#define MEP_COMPOSITE_NEW(type, ops, handle)                                             \
    __extension__({                                                                      \
        _Static_assert(sizeof(type) <= MEP_COMPOSITE_STATE_BYTES, "the state must fit"); \
        (type *)mep_composite_new(ops, handle);                                          \
    })

/* The state of a request of that kind, or NULL for any other handle. */
MEP_INLINE void *mep_composite_state(MPI_Request handle, const mep_composite_ops_t *ops)
{
    mep_composite_t *composite = mep_handle_is_composite(handle) ? mep_composite_of(handle) : NULL;

    return composite && MEP_LOAD_RELAXED(&composite->ops) == ops ? composite->state : NULL;
}

/* The rest is for request.c, and calls those functions. */
int mep_composite_start(mep_composite_t *composite);
mep_endpoint_t *mep_composite_test(mep_composite_t *composite);
mep_result_t mep_composite_status(const mep_composite_t *composite, MPI_Status *status);
void mep_composite_cancel(mep_composite_t *composite);
mep_description_t mep_composite_describe(const mep_composite_t *composite);
void mep_composite_free(mep_composite_t *composite);

/* Makes a complete request inactive if it is persistent. Else frees it, and returns true. */
bool mep_composite_retire(mep_composite_t *composite);

#endif
