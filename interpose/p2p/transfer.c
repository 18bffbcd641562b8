#include "interpose/p2p/transfer.h"

#include "lib/base/log.h"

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
