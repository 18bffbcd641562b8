/* Open MPI's ABI: handles are pointers, and constants are the addresses of its variables. */
#ifndef MEP_INTERPOSE_ABI_OPENMPI_H
#define MEP_INTERPOSE_ABI_OPENMPI_H

#define MEP_ABI MEP_ABI_OPENMPI
#define MEP_ABI_NAME "Open MPI"
#define MEP_ABI_LIBRARY "libmultiep-openmpi.so"
#define MEP_HOST_IS_OPENMPI true

/* Exporting calls that Open MPI 4 and 5 lack would mislead programs that look for them. */
#define MEP_ABI_LARGE_COUNTS (MPI_VERSION >= 4)

#define MEP_ABI_GLOBALS(X)       \
    X(ompi_message_no_proc)      \
    X(ompi_message_null)         \
    X(ompi_mpi_byte)             \
    X(ompi_mpi_comm_null)        \
    X(ompi_mpi_comm_self)        \
    X(ompi_mpi_comm_world)       \
    X(ompi_mpi_datatype_null)    \
    X(ompi_mpi_errors_are_fatal) \
    X(ompi_mpi_errors_return)    \
    X(ompi_mpi_info_null)        \
    X(ompi_mpi_int)              \
    X(ompi_mpi_int64_t)          \
    X(ompi_mpi_op_max)           \
    X(ompi_mpi_op_sum)           \
    X(ompi_mpi_uint64_t)         \
    X(ompi_request_null)

/* An undefined variable would stop every program without Open MPI from loading. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)mep_host.global)

#if MPI_VERSION >= 5
#define MEP_ABI_CONVERSIONS(X) \
    MEP_ABI_CONVERSIONS_NAMED(X, c2f, f2c) MEP_ABI_CONVERSIONS_NAMED(X, toint, fromint)
#else
#define MEP_ABI_CONVERSIONS(X) MEP_ABI_CONVERSIONS_NAMED(X, c2f, f2c)
#endif
#define MEP_ABI_HOST_CONVERSIONS(X) X(Comm_c2f, , MPI_Comm, int) X(Comm_f2c, , int, MPI_Comm)
#define MEP_ABI_COMM_TO_INTEGER HOST(Comm_c2f)
#define MEP_ABI_COMM_FROM_INTEGER HOST(Comm_f2c)

/* The MPI library's Fortran handles are not negative, and -1 is its word for none. */
#define MEP_ABI_INTEGER(number) (-1 - (int)(number))
#define MEP_ABI_NUMBER(integer) (~(uint32_t)(integer))

static inline void mep_abi_learn_status(void)
{
}

MEP_INLINE void mep_status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->_cancelled = cancelled;
    status->_ucount = bytes;
}

/* The Fortran waits read a persistent request's Fortran handle straight out of the object, at an
 * offset that differs between builds. So ours start with many copies of it. The bindings of Open
 * MPI 5 also write into a collective's request, past the handle but within this. */
typedef struct {
    MPI_Fint fortran_handles[320 / sizeof(MPI_Fint)];
} mep_abi_prefix_t;

void mep_abi_prefix_init(mep_abi_prefix_t *prefix, uint32_t number);

/* Whether the MPI library's own requests are as the prefix assumes. */
bool mep_abi_accepts_request(MPI_Request persistent);

#include "interpose/abi/pointers.h"

#endif
