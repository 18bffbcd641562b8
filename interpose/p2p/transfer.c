#include "interpose/p2p/transfer.h"

#include "lib/base/log.h"
#include "lib/endpoint/wait.h"

int mep_transfer_refuse_any_tag(const mep_comm_t *comm)
{
    static atomic_bool explained;

    if (!atomic_exchange(&explained, true))
        mep_log_error("MPI_ANY_TAG cannot be used %s",
                      mep_job.map == MEP_MAP_TAG
                          ? "under MULTIEP_MAP=tag; use MULTIEP_MAP=comm for this program"
                          : "on a communicator that asserts mpi_assert_no_any_tag; drop the hint");
    return mep_raise(comm->handle, MPI_ERR_TAG);
}

void mep_status_set_empty(MPI_Status *status)
{
    mep_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

void mep_transfer_cancel(mep_request_t *request)
{
    if (!mep_request_is_complete(request))
        mep_route_note_cancel(mep_post_cancel(request));
}

int mep_transfer_finish(mep_request_t *request, MPI_Status *status)
{
    mep_wait(request);

    int error = mep_status_of(request, status);
    uint64_t context = request->envelope.context;
    mep_request_release(request);
    return MEP_LIKELY(error == MPI_SUCCESS) ? error : mep_comm_raise(context, error);
}
