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

/* To and from the integers that stand for them in Fortran. See pointers.c. */
int mep_request_to_integer(MPI_Request request);
MPI_Request mep_request_from_integer(int request);
int mep_message_to_integer(MPI_Message message);
MPI_Message mep_message_from_integer(int message);

/* This expands the name before X pastes it. */
#define MEP_ABI_ROW(X, ...) X(__VA_ARGS__)

/* X(name, handler, from, to) */
#define MEP_ABI_CONVERSIONS(X)                                                                \
    MEP_ABI_ROW(X, MEP_ABI_TO_INTEGER(Request), mep_request_to_integer, MPI_Request, int)     \
    MEP_ABI_ROW(X, MEP_ABI_FROM_INTEGER(Request), mep_request_from_integer, int, MPI_Request) \
    MEP_ABI_ROW(X, MEP_ABI_TO_INTEGER(Message), mep_message_to_integer, MPI_Message, int)     \
    MEP_ABI_ROW(X, MEP_ABI_FROM_INTEGER(Message), mep_message_from_integer, int, MPI_Message)

/* These two are only called. */
#define MEP_ABI_HOST_CONVERSIONS(X)                           \
    MEP_ABI_ROW(X, MEP_ABI_TO_INTEGER(Comm), , MPI_Comm, int) \
    MEP_ABI_ROW(X, MEP_ABI_FROM_INTEGER(Comm), , int, MPI_Comm)

#define MEP_ABI_COMM_TO_INTEGER HOST(MEP_ABI_TO_INTEGER(Comm))
#define MEP_ABI_COMM_FROM_INTEGER HOST(MEP_ABI_FROM_INTEGER(Comm))

#endif
