/* An array of requests, ours and the host's, for the length of one call of multiple.h. */
#ifndef MEP_INTERPOSE_REQUEST_ARRAY_H
#define MEP_INTERPOSE_REQUEST_ARRAY_H

#include "interpose/request/request.h"
#include "lib/endpoint/wait.h"

enum { MEP_SMALL_BATCH = 64 };

/* The host gets an array of its own requests alone, always with statuses. Null handles in place of
 * ours would not do: without statuses, MPICH judges a long array by its last 64 entries. */
typedef struct {
    int count;
    MPI_Request *requests; /* with room for one more */
    MPI_Status *statuses;  /* likewise */
    int *places;           /* in the program's array */
    int error;
} mep_host_batch_t;

typedef struct {
    int count;
    MPI_Request *handles;
    bool peeking; /* nothing is retired */
    mep_result_t failure;
    mep_host_batch_t host;
    struct {
        MPI_Request requests[MEP_SMALL_BATCH];
        MPI_Status statuses[MEP_SMALL_BATCH];
        int places[MEP_SMALL_BATCH];
    } room;
} mep_batch_t;

bool mep_batch_has_ours(int count, const MPI_Request requests[]);
void mep_batch_open(mep_batch_t *batch, int count, const MPI_Request requests[], bool peeking);

/* Returns the call's result; `several` is for the calls that report errors in statuses. */
int mep_batch_close(mep_batch_t *batch, bool several);

/* Closes the batch, and raises the error for a null argument. */
int mep_batch_refuse(mep_batch_t *batch);

/* Takes over what a call of the host did to its requests. True if it failed. */
bool mep_batch_heed_host(mep_batch_t *batch, int error);

static inline MPI_Status *mep_status_at(MPI_Status statuses[], int position)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[position];
}

/* The standard asks for MPI_ERROR only after a failure, but programs read it anyway. */
static inline void mep_status_set_error(MPI_Status *status, int error)
{
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
}

/* Hands over the status that the host has put at `position`. */
void mep_batch_copy_host_status(const mep_batch_t *batch, int position, MPI_Status *status);

int mep_batch_collect(mep_batch_t *batch, int index, MPI_Status *status);

static inline mep_endpoint_t *mep_batch_pending_at(const mep_batch_t *batch, int index)
{
    return mep_handle_is_ours(batch->handles[index]) ? mep_handle_pending(batch->handles[index])
                                                     : NULL;
}

/* Polls each endpoint that a request waits on. True if anything moved. */
bool mep_batch_poll(const mep_batch_t *batch, const mep_endpoint_t *except);

/* What a look at our requests has found still pending. */
typedef struct {
    mep_endpoint_t *first;
    bool elsewhere; /* on other endpoints too */
} mep_pending_t;

/* True if the request is ours, active and complete. */
static inline bool mep_batch_is_ready(const mep_batch_t *batch, int index, mep_pending_t *pending)
{
    MPI_Request handle = batch->handles[index];

    if (!mep_handle_is_ours(handle) || !mep_handle_is_active(handle))
        return false;

    mep_endpoint_t *endpoint = mep_handle_pending(handle);
    if (!pending->first)
        pending->first = endpoint;
    pending->elsewhere |= endpoint && endpoint != pending->first;
    return !endpoint;
}

void mep_batch_wait_step(const mep_batch_t *batch, mep_waiter_t *waiter, mep_pending_t pending);

/* For a test that has found nothing: true if it should look again. */
bool mep_batch_poll_again(const mep_batch_t *batch, mep_pending_t pending, int *polls);

#endif
