/* Fortran handles for our requests and messages. On MPICH they are the C handles. */
#include "interpose/abi/host.h"

#ifdef OPEN_MPI

bool mep_abi_accepts_request(MPI_Request persistent)
{
    const mep_abi_prefix_t *prefix = (const void *)persistent;
    MPI_Fint handle = HOST(Request_c2f)(persistent);

    for (size_t i = 0; i < MEP_COUNT_OF(prefix->fortran_handles); i++)
        if (prefix->fortran_handles[i] == handle)
            return true;
    return false;
}

static MPI_Fint to_fortran(void *handle)
{
    return mep_abi_fortran_handle(mep_handle_is_request(handle) ? mep_request_index(handle)
                                                                : mep_composite_number(handle));
}

/* NULL unless the handle is one of ours. */
static void *from_fortran(MPI_Fint handle)
{
    if (handle >= mep_abi_fortran_handle(0))
        return NULL;

    uint32_t number = (uint32_t)(-1 - handle);
    if (number < MEP_FIRST_COMPOSITE_NUMBER)
        return mep_request_find(number);
    return mep_handle_is_composite(mep_composite_at(number)) ? mep_composite_at(number) : NULL;
}

MPI_Fint mep_request_c2f(MPI_Request request)
{
    return mep_handle_is_ours(request) ? to_fortran(request) : HOST(Request_c2f)(request);
}

MPI_Request mep_request_f2c(MPI_Fint request)
{
    void *ours = from_fortran(request);

    return ours ? ours : HOST(Request_f2c)(request);
}

MPI_Fint mep_message_c2f(MPI_Message message)
{
    return mep_handle_is_request(message) ? to_fortran(message) : HOST(Message_c2f)(message);
}

MPI_Message mep_message_f2c(MPI_Fint message)
{
    void *ours = from_fortran(message);

    return ours ? ours : HOST(Message_f2c)(message);
}

#endif
