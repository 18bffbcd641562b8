/* multiep's public interface, for C and C++. Fortran has it in multiep.f90.
 *
 * Link with `pkg-config --libs multiep-openmpi`, `multiep-mpich` or `multiep-abi`. A program that
 * calls none of these needs no change and no linking: start it with the multiep launcher.
 *
 * A function that returns int gives MPI_SUCCESS or an MPI error code. Like an MPI call, it may be
 * used between MPI_Init and MPI_Finalize, and invokes the communicator's error handler on failure.
 */
#ifndef MULTIEP_H
#define MULTIEP_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The loaded library's version, as "MAJOR.MINOR.PATCH". May be called at any time. */
const char *multiep_version(void);

/* Makes `count` duplicates of the intracommunicator `parent`, one for each thread: comms[i] uses
 * endpoint i, modulo the number of endpoints. Collective over `parent`, with the same count on all
 * ranks. On failure none is made. */
int multiep_comms_create(MPI_Comm parent, int count, MPI_Comm comms[]);

/* Frees each that is not MPI_COMM_NULL, and sets it to that. Collective. */
int multiep_comms_free(int count, MPI_Comm comms[]);

/* Gives the calling thread the number by which MULTIEP_MAP=thread knows it, in place of its OpenMP
 * thread number. A negative `id` takes that back. Local and cheap; may be called at any time. */
void multiep_set_thread_id(int id);

/* Tells how a message from the calling thread to `rank` of `comm`, with `tag`, would travel.
 *
 *   endpoint    from 0, or -1 if the host MPI carries it
 *   transport   "shm", "ofi" or "host"
 *   provider    libfabric's, such as "efa", if the transport is "ofi"; otherwise "none"
 *
 * Any of the three may be NULL. The strings belong to the library. Local. */
int multiep_comm_route(MPI_Comm comm, int rank, int tag, int *endpoint, const char **transport,
                       const char **provider);

#ifdef __cplusplus
}
#endif

#endif
