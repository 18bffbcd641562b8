#include "interpose/request/array.h"

#include <stdlib.h>

#include "interpose/process/host_work.h"
#include "lib/base/memory.h"

MEP_INLINE bool is_hosts(MPI_Request handle)
{
    return !mep_handle_is_ours(handle) && handle != MPI_REQUEST_NULL;
}

static void pack_host_requests(mep_array_t *array, size_t room)
{
    mep_host_array_t *host = &array->host;

    if (room > MEP_SMALL_ARRAY) {
        host->requests = mep_malloc(room * sizeof(MPI_Request));
        host->statuses = mep_malloc(room * sizeof(MPI_Status));
        host->places = mep_malloc(room * sizeof(int));
    }
    memset(host->statuses, 0, room * sizeof(MPI_Status));
    for (int i = 0; i < array->count; i++) {
        if (is_hosts(array->handles[i])) {
            host->requests[host->count] = array->handles[i];
            host->places[host->count++] = i;
        }
    }
}

void mep_array_add_hosts(mep_array_t *array)
{
    size_t hosts = 0;

    array->failure.error = MPI_SUCCESS;
    array->host = (mep_host_array_t){0, array->room.requests, array->room.statuses,
                                     array->room.places, MPI_SUCCESS};
    for (int i = 0; i < array->count; i++)
        hosts += is_hosts(array->handles[i]);
    if (hosts)
        pack_host_requests(array, hosts + 1);
}

int mep_array_close(mep_array_t *array, bool several)
{
    int ended = 0;

    for (int i = 0; i < array->host.count; i++)
        ended += array->handles[array->host.places[i]] == MPI_REQUEST_NULL;
    if (ended)
        mep_host_count_requests(-ended);
    if (array->host.requests != array->room.requests) {
        free(array->host.requests);
        free(array->host.statuses);
        free(array->host.places);
    }
    if (array->failure.error == MPI_SUCCESS)
        return array->host.error;

    int error = mep_result_raise(array->failure);
    return several ? MPI_ERR_IN_STATUS : error;
}

int mep_array_refuse(mep_array_t *array)
{
    mep_array_close(array, false);
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_ARG);
}

bool mep_array_update_from_host(mep_array_t *array, int error)
{
    mep_host_array_t *host = &array->host;

    for (int i = 0; i < host->count; i++)
        if (array->handles[host->places[i]] != host->requests[i])
            array->handles[host->places[i]] = host->requests[i];
    if (error != MPI_SUCCESS)
        host->error = error;
    return error != MPI_SUCCESS;
}

void mep_array_copy_host_status(const mep_array_t *array, int position, MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    *status = array->host.statuses[position];
    if (array->host.error == MPI_SUCCESS)
        status->MPI_ERROR = MPI_SUCCESS;
}

int mep_array_collect(mep_array_t *array, int index, MPI_Status *status)
{
    mep_result_t result = mep_handle_status(array->handles[index], status);

    if (array->failure.error == MPI_SUCCESS)
        array->failure = result;
    if (!array->peeking)
        mep_handle_retire(&array->handles[index]);
    return result.error;
}

bool mep_array_poll(const mep_array_t *array, const mep_endpoint_t *except)
{
    uint64_t polled[MEP_MAX_ENDPOINTS / 64];
    bool moved = false;

    memset(polled, 0, mep_align_up((size_t)mep_job.engine.endpoint_count, 64) / 8);
    for (int i = 0; i < array->count; i++) {
        mep_endpoint_t *endpoint = mep_array_pending_at(array, i);

        if (!endpoint || endpoint == except)
            continue;

        uint64_t *word = &polled[endpoint->index / 64], bit = UINT64_C(1) << (endpoint->index % 64);
        moved |= !(*word & bit) && mep_wait_poll(endpoint);
        *word |= bit;
    }
    return moved;
}

void mep_array_wait_step(const mep_array_t *array, mep_waiter_t *waiter, mep_pending_t pending)
{
    waiter->needs_polling = array->host.count || pending.elsewhere;
    if (pending.elsewhere && mep_array_poll(array, pending.first))
        *waiter = (mep_waiter_t){0};
    mep_wait_step(waiter, pending.first);
}

bool mep_array_poll_again(const mep_array_t *array, mep_pending_t pending, int *polls)
{
    if (!pending.first)
        return false;

    bool moved = pending.elsewhere ? mep_array_poll(array, NULL) : mep_wait_poll(pending.first);
    if (moved && ++*polls <= MEP_POLLS_PER_TEST)
        return true;
    (array->host.count ? mep_wait_missed_in_both : mep_wait_missed)(pending.first);
    return false;
}
