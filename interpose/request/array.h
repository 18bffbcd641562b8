/* An array of requests, ours and the MPI library's, for the length of one wait or test. */
#ifndef MEP_INTERPOSE_REQUEST_ARRAY_H
#define MEP_INTERPOSE_REQUEST_ARRAY_H

#include "interpose/request/request.h"
#include "lib/endpoint/wait.h"

enum { MEP_SMALL_ARRAY = 64 };

/* The MPI library gets an array of its own requests alone, always with statuses. Null handles in
 * place of ours would not do: without statuses, MPICH judges a long array by its last 64
 * entries. */
typedef struct {
    int count;
    MPI_Request *requests; /* with room for one more */
    MPI_Status *statuses;  /* likewise */
    int *places;           /* in the program's array */
    int error;
} mep_host_array_t;

typedef struct {
    int count;
    MPI_Request *handles;
    bool peeking; /* nothing is retired */
    mep_result_t failure;
    mep_host_array_t host;
    struct {
        MPI_Request requests[MEP_SMALL_ARRAY];
        MPI_Status statuses[MEP_SMALL_ARRAY];
        int places[MEP_SMALL_ARRAY];
    } room;
} mep_array_t;

static inline bool mep_array_has_ours(int count, const MPI_Request requests[])
{
    for (int i = 0; requests && i < count; i++)
        if (mep_handle_is_ours(requests[i]))
            return true;
    return false;
}

/* Enough for looking at our requests and polling, and needs no close. */
static inline void mep_array_open_ours(mep_array_t *array, int count, const MPI_Request requests[],
                                       bool peeking)
{
    array->count = count;
    array->handles = (MPI_Request *)requests;
    array->peeking = peeking;
    array->host.count = 0;
}

void mep_array_add_hosts(mep_array_t *array);

static inline void mep_array_open(mep_array_t *array, int count, const MPI_Request requests[],
                                  bool peeking)
{
    mep_array_open_ours(array, count, requests, peeking);
    mep_array_add_hosts(array);
}

/* Returns the call's result; `several` is for the calls that report errors in statuses. */
int mep_array_close(mep_array_t *array, bool several);

/* Closes the array, and raises the error for a null argument. */
int mep_array_refuse(mep_array_t *array);

/* Takes over what a call of the MPI library did to its requests. True if it failed. */
bool mep_array_update_from_host(mep_array_t *array, int error);

static inline MPI_Status *mep_status_at(MPI_Status statuses[], int position)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[position];
}

/* Hands over the status that the MPI library has put at `position`. */
void mep_array_copy_host_status(const mep_array_t *array, int position, MPI_Status *status);

int mep_array_collect(mep_array_t *array, int index, MPI_Status *status);

static inline mep_endpoint_t *mep_array_pending_at(const mep_array_t *array, int index)
{
    return mep_handle_is_ours(array->handles[index]) ? mep_handle_pending(array->handles[index])
                                                     : NULL;
}

/* Polls each endpoint that a request waits on. True if anything moved. */
bool mep_array_poll(const mep_array_t *array, const mep_endpoint_t *except);

/* What a look at our requests has found still pending. */
typedef struct {
    mep_endpoint_t *first;
    bool elsewhere; /* on other endpoints too */
} mep_pending_t;

/* True if the request is ours, active and complete. */
static inline bool mep_array_is_ready(const mep_array_t *array, int index, mep_pending_t *pending)
{
    MPI_Request handle = array->handles[index];

    if (!mep_handle_is_ours(handle) || !mep_handle_is_active(handle))
        return false;

    mep_endpoint_t *endpoint = mep_handle_pending(handle);
    if (!pending->first)
        pending->first = endpoint;
    pending->elsewhere |= endpoint && endpoint != pending->first;
    return !endpoint;
}

void mep_array_wait_step(const mep_array_t *array, mep_waiter_t *waiter, mep_pending_t pending);

/* For a test that has found nothing: true if it should look again. */
bool mep_array_poll_again(const mep_array_t *array, mep_pending_t pending, int *polls);

#endif
