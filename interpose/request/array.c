#include "interpose/request/array.h"

#include <stdlib.h>

#include "lib/base/memory.h"

bool mep_batch_has_ours(int count, const MPI_Request requests[])
{
    for (int i = 0; requests && i < count; i++)
        if (mep_handle_is_ours(requests[i]))
            return true;
    return false;
}

static bool is_hosts(MPI_Request handle)
{
    return !mep_handle_is_ours(handle) && handle != MPI_REQUEST_NULL;
}

static void pack_host_requests(mep_batch_t *batch, size_t room)
{
    mep_host_batch_t *host = &batch->host;

    if (room > MEP_SMALL_BATCH) {
        host->requests = mep_malloc(room * sizeof(MPI_Request));
        host->statuses = mep_malloc(room * sizeof(MPI_Status));
        host->places = mep_malloc(room * sizeof(int));
    }
    memset(host->statuses, 0, room * sizeof(MPI_Status));
    for (int i = 0; i < batch->count; i++) {
        if (is_hosts(batch->handles[i])) {
            host->requests[host->count] = batch->handles[i];
            host->places[host->count++] = i;
        }
    }
}

void mep_batch_open(mep_batch_t *batch, int count, const MPI_Request requests[], bool peeking)
{
    size_t hosts = 0;

    batch->count = count;
    batch->handles = (MPI_Request *)requests;
    batch->peeking = peeking;
    batch->failure.error = MPI_SUCCESS;
    batch->host = (mep_host_batch_t){0, batch->room.requests, batch->room.statuses,
                                     batch->room.places, MPI_SUCCESS};
    for (int i = 0; i < count; i++)
        hosts += is_hosts(requests[i]);
    if (hosts)
        pack_host_requests(batch, hosts + 1);
}

int mep_batch_close(mep_batch_t *batch, bool several)
{
    if (batch->host.requests != batch->room.requests) {
        free(batch->host.requests);
        free(batch->host.statuses);
        free(batch->host.places);
    }
    if (batch->failure.error == MPI_SUCCESS)
        return batch->host.error;

    int error = mep_result_raise(batch->failure);
    return several ? MPI_ERR_IN_STATUS : error;
}

int mep_batch_refuse(mep_batch_t *batch)
{
    mep_batch_close(batch, false);
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_ARG);
}

bool mep_batch_heed_host(mep_batch_t *batch, int error)
{
    mep_host_batch_t *host = &batch->host;

    for (int i = 0; i < host->count; i++)
        if (batch->handles[host->places[i]] != host->requests[i])
            batch->handles[host->places[i]] = host->requests[i];
    if (error != MPI_SUCCESS)
        host->error = error;
    return error != MPI_SUCCESS;
}

void mep_batch_copy_host_status(const mep_batch_t *batch, int position, MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    *status = batch->host.statuses[position];
    if (batch->host.error == MPI_SUCCESS)
        status->MPI_ERROR = MPI_SUCCESS;
}

int mep_batch_collect(mep_batch_t *batch, int index, MPI_Status *status)
{
    mep_result_t outcome = mep_handle_status(batch->handles[index], status);

    if (batch->failure.error == MPI_SUCCESS)
        batch->failure = outcome;
    if (!batch->peeking)
        mep_handle_retire(&batch->handles[index]);
    return outcome.error;
}

bool mep_batch_poll(const mep_batch_t *batch, const mep_endpoint_t *except)
{
    uint64_t polled[MEP_MAX_ENDPOINTS / 64];
    bool moved = false;

    memset(polled, 0, mep_align_up((size_t)mep_job.engine.endpoint_count, 64) / 8);
    for (int i = 0; i < batch->count; i++) {
        mep_endpoint_t *endpoint = mep_batch_pending_at(batch, i);

        if (!endpoint || endpoint == except)
            continue;

        uint64_t *word = &polled[endpoint->index / 64], bit = UINT64_C(1) << (endpoint->index % 64);
        moved |= !(*word & bit) && mep_wait_poll(endpoint);
        *word |= bit;
    }
    return moved;
}

void mep_batch_wait_step(const mep_batch_t *batch, mep_waiter_t *waiter, mep_pending_t pending)
{
    waiter->needs_polling = batch->host.count || pending.elsewhere;
    if (pending.elsewhere && mep_batch_poll(batch, pending.first))
        *waiter = (mep_waiter_t){0};
    mep_wait_step(waiter, pending.first);
}

bool mep_batch_poll_again(const mep_batch_t *batch, mep_pending_t pending, int *polls)
{
    if (!pending.first)
        return false;

    bool moved = pending.elsewhere ? mep_batch_poll(batch, NULL) : mep_wait_poll(pending.first);
    if (moved && ++*polls <= MEP_POLLS_PER_TEST)
        return true;
    mep_wait_missed(pending.first);
    return false;
}
