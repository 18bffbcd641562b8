/* The library that detours.c opens. It refers to MPI through its PLT, and through data. */
#include "tests/mpi/check.h"
#include "tests/mpi/detours.h"

static int call_irecv(void *buffer, int count, MPI_Datatype type, int source, int tag,
                      MPI_Comm comm, MPI_Request *request)
{
    return MPI_Irecv(buffer, count, type, source, tag, comm, request);
}

static int call_wait(MPI_Request *request, MPI_Status *status)
{
    return PMPI_Wait(request, status);
}

const way_t library_way = {.init = MPI_Init,
                           .dup = PMPI_Comm_dup,
                           .irecv = call_irecv,
                           .send = MPI_Send,
                           .wait = call_wait,
#ifdef OPEN_MPI
                           .c2f = MPI_Request_c2f
#endif
};

/* The ranks meet by different ways, and a request ends by another way than it began. */
void library_mix(const way_t *one, const way_t *other)
{
    MPI_Comm comm;
    MPI_Request request;
    int got = -1;

    MPI_Comm_rank(WORLD, &rank);
    (rank ? one : other)->dup(WORLD, &comm);
    one->irecv(&got, 1, MPI_INT, 1 - rank, 0, comm, &request);
    other->send(&rank, 1, MPI_INT, 1 - rank, 0, comm);
    if (other->c2f)
        request = MPI_Request_f2c(other->c2f(request));
    other->wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(got, 1 - rank);
    MPI_Comm_free(&comm);
}

int library_finalize(void)
{
    return MPI_Finalize();
}
