#include "interpose/process/exchange.h"

#include <sched.h>

#include "interpose/process/job.h"

void mep_exchange_wait(MPI_Request *request)
{
    for (int done = 0; HOST(Test)(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sched_yield();
}

static int finish(int error, MPI_Request *request)
{
    return error != MPI_SUCCESS ? error : HOST(Wait)(request, MPI_STATUS_IGNORE);
}

static int reduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    MPI_Request request;

    if (MEP_HOST_EXCHANGES_MAY_BLOCK)
        return HOST(Allreduce)(in, out, count, type, op, comm);
    return finish(HOST(Iallreduce)(in, out, count, type, op, comm, &request), &request);
}

int mep_exchange_reduce(void *values, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    return reduce(MPI_IN_PLACE, values, count, type, op, comm);
}

void mep_exchange_allgather(const void *mine, void *all, int bytes, MPI_Comm comm)
{
    MPI_Request request;

    if (MEP_HOST_EXCHANGES_MAY_BLOCK)
        HOST(Allgather)(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm);
    else
        finish(HOST(Iallgather)(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm, &request),
               &request);
}

bool mep_exchange_on_either_side(bool condition, MPI_Comm inter)
{
    int ours = condition, theirs = 0;

    reduce(&ours, &theirs, 1, MPI_INT, MPI_MAX, inter);
    return ours || theirs;
}

void mep_exchange_barrier(void)
{
    MPI_Request request;

    if (MEP_HOST_EXCHANGES_MAY_BLOCK)
        HOST(Barrier)(mep_job.world);
    else
        finish(HOST(Ibarrier)(mep_job.world, &request), &request);
}

void mep_exchange_bcast(void *data, int bytes)
{
    MPI_Request request;

    if (MEP_HOST_EXCHANGES_MAY_BLOCK)
        HOST(Bcast)(data, bytes, MPI_BYTE, 0, mep_job.world);
    else
        finish(HOST(Ibcast)(data, bytes, MPI_BYTE, 0, mep_job.world, &request), &request);
}
