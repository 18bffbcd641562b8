/* MPICH's ABI, which Intel MPI, Cray MPICH and MVAPICH share: handles are integers. */
#ifndef MEP_INTERPOSE_ABI_MPICH_H
#define MEP_INTERPOSE_ABI_MPICH_H

#define MEP_ABI MEP_ABI_MPICH
#define MEP_ABI_NAME "MPICH"
#define MEP_ABI_LIBRARY "libmultiep-mpich.so"
#define MEP_ABI_LARGE_COUNTS 1
#define MEP_ABI_EXCHANGES_MAY_BLOCK false
#define MEP_ABI_PEEKS_ARE_HARMLESS false
#define MEP_ABI_ORDERS_CONSTRUCTORS false
#define MEP_ABI_LAST_COMM MPI_COMM_WORLD
#define MEP_ABI_GLOBALS(X)
#define MEP_ABI_CONVERSIONS(X)

#define MEP_ABI_COMM_C2F(handle) ((MPI_Fint)(handle))
#define MEP_ABI_COMM_F2C(handle) ((MPI_Comm)(handle))

#define mep_handle_key(handle) ((uintptr_t)(unsigned)(handle))

MEP_INLINE void mep_status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->count_lo = (int)(uint32_t)bytes;
    status->count_hi_and_cancelled = (int)(bytes >> 32 << 1 | cancelled);
}

/* The MPI library never looks into our requests. */
typedef struct {
    char unused;
} mep_abi_prefix_t;

static inline void mep_abi_prefix_init(mep_abi_prefix_t *prefix, uint32_t number)
{
    (void)prefix;
    (void)number;
}

/* The null handle plus a number is of the MPI library's "invalid" kind, which it never gives
 * out. */
MEP_INLINE uint32_t mep_handle_number(int handle)
{
    return (uint32_t)handle - (uint32_t)MPI_REQUEST_NULL;
}

MEP_INLINE bool mep_handle_is_request(int handle)
{
    return mep_handle_number(handle) - 1 < MEP_FIRST_COMPOSITE_NUMBER - 1;
}

MEP_INLINE bool mep_handle_is_composite(int handle)
{
    return mep_handle_number(handle) - MEP_FIRST_COMPOSITE_NUMBER < MEP_FIRST_COMPOSITE_NUMBER;
}

/* These serve message handles too. */
MEP_INLINE mep_request_t *mep_request_of(int handle)
{
    return mep_request_at(mep_handle_number(handle));
}

MEP_INLINE int mep_request_handle(const mep_request_t *request)
{
    return MPI_REQUEST_NULL + (int)mep_request_index(request);
}

MEP_INLINE int mep_sent_handle(void)
{
    return MPI_REQUEST_NULL + MEP_REQUEST_SENT_INDEX;
}

MEP_INLINE struct mep_composite *mep_composite_of(MPI_Request handle)
{
    return mep_composite_at(mep_handle_number(handle));
}

MEP_INLINE MPI_Request mep_composite_handle(const struct mep_composite *composite)
{
    return MPI_REQUEST_NULL + (int)mep_composite_number(composite);
}

#endif
