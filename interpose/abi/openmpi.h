/* Open MPI's ABI: handles are pointers, and constants are the addresses of its variables. */
#ifndef MEP_INTERPOSE_ABI_OPENMPI_H
#define MEP_INTERPOSE_ABI_OPENMPI_H

#define MEP_ABI MEP_ABI_OPENMPI
#define MEP_ABI_NAME "Open MPI"
#define MEP_ABI_LIBRARY "libmultiep-openmpi.so"
#define MEP_ABI_EXCHANGES_MAY_BLOCK true
#define MEP_ABI_ORDERS_CONSTRUCTORS true
#define MEP_ABI_LAST_COMM MPI_COMM_SELF

/* Exporting calls that Open MPI 4 and 5 lack would mislead programs that look for them. */
#define MEP_ABI_LARGE_COUNTS (MPI_VERSION >= 4)

/* MPI_Request_get_status leaves a persistent request as it was, and raises no error. */
#define MEP_ABI_PEEKS_ARE_HARMLESS true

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

/* X(name, handler, from, to) */
#define MEP_ABI_CONVERSIONS(X)                             \
    X(Request_c2f, mep_request_c2f, MPI_Request, MPI_Fint) \
    X(Request_f2c, mep_request_f2c, MPI_Fint, MPI_Request) \
    X(Message_c2f, mep_message_c2f, MPI_Message, MPI_Fint) \
    X(Message_f2c, mep_message_f2c, MPI_Fint, MPI_Message)

#define MEP_DECLARE_CONVERSION(name, handler, from, to) to handler(from);
MEP_ABI_CONVERSIONS(MEP_DECLARE_CONVERSION)

#define MEP_ABI_COMM_C2F HOST(Comm_c2f)
#define MEP_ABI_COMM_F2C HOST(Comm_f2c)

#define mep_handle_key(handle) ((uintptr_t)(handle))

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

/* The MPI library's Fortran handles are not negative, and -1 is its word for none. */
static inline MPI_Fint mep_abi_fortran_handle(size_t number)
{
    return -1 - (MPI_Fint)number;
}

void mep_abi_prefix_init(mep_abi_prefix_t *prefix, uint32_t number);

MEP_INLINE bool mep_handle_is_request(const void *handle)
{
    return mep_arena_holds(&mep_request_arena, handle);
}

MEP_INLINE bool mep_handle_is_composite(const void *handle)
{
    return mep_arena_holds(&mep_composite_arena, handle);
}

/* These serve message handles too. */
MEP_INLINE mep_request_t *mep_request_of(void *handle)
{
    return handle;
}

MEP_INLINE void *mep_request_handle(mep_request_t *request)
{
    return request;
}

MEP_INLINE void *mep_sent_handle(void)
{
    return mep_request_sent();
}

MEP_INLINE struct mep_composite *mep_composite_of(MPI_Request handle)
{
    return (void *)handle;
}

MEP_INLINE MPI_Request mep_composite_handle(struct mep_composite *composite)
{
    return (void *)composite;
}

#endif
