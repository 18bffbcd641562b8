/* Lateness that a busy machine can lengthen, but not shorten. */
#ifndef TESTS_REPORT_LATE_H
#define TESTS_REPORT_LATE_H

#include "tests/mpi/check.h"

enum { READY_TAG = 777 };

/* All ranks call this, and one leaves it so much later than the others. It starts its sleep only
 * when they have all come. Not inlined, so that the report lists these messages apart. */
__attribute__((noinline)) static void hold_back(int late_rank, long milliseconds)
{
    if (rank != late_rank) {
        MPI_Send(NULL, 0, MPI_INT, late_rank, READY_TAG, WORLD);
        return;
    }
    for (int other = 0; other < ranks; other++)
        if (other != rank)
            MPI_Recv(NULL, 0, MPI_INT, other, READY_TAG, WORLD, MPI_STATUS_IGNORE);
    sleep_ms(milliseconds);
}

#endif
