/* For the ABIs whose handles are pointers: our requests and messages are addresses in our arenas.
 */
#ifndef MEP_INTERPOSE_ABI_POINTERS_H
#define MEP_INTERPOSE_ABI_POINTERS_H

#define mep_handle_key(handle) ((uintptr_t)(handle))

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

/* To and from the integers that stand for handles in Fortran. `hosts` converts those of the MPI
 * library. */
int mep_request_to_integer(MPI_Request request, int (*hosts)(MPI_Request));
MPI_Request mep_request_from_integer(int request, MPI_Request (*hosts)(int));
int mep_message_to_integer(MPI_Message message, int (*hosts)(MPI_Message));
MPI_Message mep_message_from_integer(int message, MPI_Message (*hosts)(int));

/* X(name, handler, from, to) for the calls whose names end in `to` and `from`. */
#define MEP_ABI_CONVERSIONS_NAMED(X, to, from)                    \
    X(Request_##to, mep_request_to_integer, MPI_Request, int)     \
    X(Request_##from, mep_request_from_integer, int, MPI_Request) \
    X(Message_##to, mep_message_to_integer, MPI_Message, int)     \
    X(Message_##from, mep_message_from_integer, int, MPI_Message)

#endif
