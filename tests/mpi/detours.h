/* The calls that detours.c makes, as it has reached them in one way. */
#ifndef TESTS_MPI_DETOURS_H
#define TESTS_MPI_DETOURS_H

#include <mpi.h>

typedef struct {
    __typeof__(MPI_Init) *init;
    __typeof__(MPI_Comm_dup) *dup;
    __typeof__(MPI_Irecv) *irecv;
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Wait) *wait;
    int (*c2f)(MPI_Request request); /* NULL where it is a macro */
} way_t;

/* Of detours_library.c. */
extern const way_t library_way;
void library_mix(const way_t *one, const way_t *other);
int library_finalize(void);

#endif
