/* Fortran handles for our requests and messages. On MPICH they are the C handles. */
#include "interpose/abi/host.h"

#ifdef OPEN_MPI

/* In an inactive request, `req_complete` has this value, that many words before the handle. */
static const uintptr_t completed = 1;
enum { COMPLETE_BEFORE_HANDLE = 4, HANDLE_WITHIN = 64 };

/* The Fortran bindings leave the arrays that they have converted with a request, unless it looks
 * complete. Ours need none, and would never free them. */
static size_t complete_at;

bool mep_abi_accepts_request(MPI_Request persistent)
{
    const MPI_Fint *words = (const void *)persistent;
    MPI_Fint handle = HOST(Request_c2f)(persistent);
    bool found = false;

    for (size_t i = COMPLETE_BEFORE_HANDLE; !complete_at && i < HANDLE_WITHIN; i++) {
        found |= words[i] == handle;
        if (words[i] == handle &&
            !memcmp(&words[i - COMPLETE_BEFORE_HANDLE], &completed, sizeof completed))
            complete_at = i - COMPLETE_BEFORE_HANDLE;
    }
    return found;
}

void mep_abi_prefix_init(mep_abi_prefix_t *prefix, uint32_t number)
{
    for (size_t i = 0; i < MEP_COUNT_OF(prefix->fortran_handles); i++)
        prefix->fortran_handles[i] = mep_abi_fortran_handle(number);
    if (complete_at)
        memcpy(&prefix->fortran_handles[complete_at], &completed, sizeof completed);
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
