/* Integers for our requests and messages. On MPICH the handles are integers already. */
#include "interpose/abi/host.h"

#ifndef MEP_ABI_IS_MPICH

static int to_integer(void *handle)
{
    return MEP_ABI_INTEGER(mep_handle_is_request(handle) ? mep_request_index(handle)
                                                         : mep_composite_number(handle));
}

/* NULL unless it is one of ours. */
static void *from_integer(int integer)
{
    uint32_t number = MEP_ABI_NUMBER(integer);

    if (!number || number >= 2 * MEP_FIRST_COMPOSITE_NUMBER)
        return NULL;
    if (number < MEP_FIRST_COMPOSITE_NUMBER)
        return mep_request_find(number);
    return mep_handle_is_composite(mep_composite_at(number)) ? mep_composite_at(number) : NULL;
}

int mep_request_to_integer(MPI_Request request, int (*hosts)(MPI_Request))
{
    return mep_handle_is_ours(request) ? to_integer(request) : hosts(request);
}

MPI_Request mep_request_from_integer(int request, MPI_Request (*hosts)(int))
{
    void *ours = from_integer(request);

    return ours ? ours : hosts(request);
}

int mep_message_to_integer(MPI_Message message, int (*hosts)(MPI_Message))
{
    return mep_handle_is_request(message) ? to_integer(message) : hosts(message);
}

MPI_Message mep_message_from_integer(int message, MPI_Message (*hosts)(int))
{
    void *ours = from_integer(message);

    return ours ? ours : hosts(message);
}

#endif
