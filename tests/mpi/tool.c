/* A PMPI tool that counts calls to MPI_Sendrecv. Built with BY_DLSYM it is of Darshan's kind: it
 * defines the PMPI_ names too, and looks up the next definition. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#ifdef BY_DLSYM
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#pragma weak PMPI_Init_thread = MPI_Init_thread
#pragma weak PMPI_Sendrecv = MPI_Sendrecv
#pragma weak PMPI_Finalize = MPI_Finalize
#else
#define NEXT(name) P##name
#endif

static int starts, calls;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    starts++;
    return NEXT(MPI_Init_thread)(argc, argv, required, provided);
}

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    calls++;
    return NEXT(MPI_Sendrecv)(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                              recvtype, source, recvtag, comm, status);
}

int MPI_Finalize(void)
{
    dprintf(STDOUT_FILENO, "the tool saw %d start and %d calls\n", starts, calls);
    return NEXT(MPI_Finalize)();
}
