/* MPICH's ABI, which Intel MPI, Cray MPICH and MVAPICH share: handles are integers. */
#ifndef MEP_INTERPOSE_ABI_MPICH_H
#define MEP_INTERPOSE_ABI_MPICH_H

#define MEP_ABI MEP_ABI_MPICH
#define MEP_ABI_NAME "MPICH"
#define MEP_ABI_LIBRARY "libmultiep-mpich.so"
#define MEP_ABI_LARGE_COUNTS 1
#define MEP_ABI_GLOBALS(X)
#define MEP_HOST_IS_OPENMPI false

#define MEP_ABI_CONVERSIONS(X)
#define MEP_ABI_HOST_CONVERSIONS(X)
#define MEP_ABI_COMM_TO_INTEGER(handle) ((int)(handle))
#define MEP_ABI_COMM_FROM_INTEGER(handle) ((MPI_Comm)(handle))

#define mep_handle_key(handle) ((uintptr_t)(unsigned)(handle))

static inline void mep_abi_learn_status(void)
{
}

MEP_INLINE void mep_status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->count_lo = (int)(uint32_t)bytes;
    status->count_hi_and_cancelled = (int)(bytes >> 32 << 1 | cancelled);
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
