/* The standard ABI of MPI 5: handles are pointers, and the predefined ones are small constants.
 * Which MPI library is behind it is known only at run time. */
#ifndef MEP_INTERPOSE_ABI_STANDARD_H
#define MEP_INTERPOSE_ABI_STANDARD_H

#define MEP_ABI MEP_ABI_STANDARD
#define MEP_ABI_NAME "MPI 5's libmpi_abi"
#define MEP_ABI_LIBRARY "libmultiep-abi.so"
#define MEP_ABI_LARGE_COUNTS 1
#define MEP_ABI_GLOBALS(X) X(ompi_mpi_comm_world)
#define MEP_HOST_IS_OPENMPI (mep_host.ompi_mpi_comm_world != NULL)

#define MEP_ABI_CONVERSIONS(X) MEP_ABI_CONVERSIONS_NAMED(X, toint, fromint)
#define MEP_ABI_HOST_CONVERSIONS(X) X(Comm_toint, , MPI_Comm, int) X(Comm_fromint, , int, MPI_Comm)
#define MEP_ABI_COMM_TO_INTEGER HOST(Comm_toint)
#define MEP_ABI_COMM_FROM_INTEGER HOST(Comm_fromint)

/* To MPICH and Intel MPI these integers are of the invalid kind, and Open MPI's, which index a
 * table, stay far below. */
enum { MEP_ABI_FIRST_INTEGER = 0x2c000000 };
#define MEP_ABI_INTEGER(number) (MEP_ABI_FIRST_INTEGER + (int)(number))
#define MEP_ABI_NUMBER(integer) ((uint32_t)(integer)-MEP_ABI_FIRST_INTEGER)

/* Where the MPI library keeps something among a status's private words, and its value for 1. */
typedef struct {
    uint32_t word, unit;
} mep_status_field_t;

typedef struct {
    mep_status_field_t low_bytes, high_bytes, cancelled;
} mep_status_layout_t;

extern MEP_HIDDEN mep_status_layout_t mep_status_layout;

void mep_abi_learn_status(void);

/* The mark of a cancel may share a word with the high half of the count. */
MEP_INLINE void mep_status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    const mep_status_layout_t *layout = &mep_status_layout;
    uint32_t *words = (uint32_t *)status->MPI_internal;

    words[layout->cancelled.word] = 0;
    words[layout->low_bytes.word] = (uint32_t)bytes;
    words[layout->high_bytes.word] = (uint32_t)(bytes >> 32) * layout->high_bytes.unit;
    if (cancelled)
        words[layout->cancelled.word] |= layout->cancelled.unit;
}

#include "interpose/abi/pointers.h"

#endif
