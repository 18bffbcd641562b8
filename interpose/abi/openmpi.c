/* What Open MPI's Fortran bindings expect to find inside a request. */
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
        prefix->fortran_handles[i] = MEP_ABI_INTEGER(number);
    if (complete_at)
        memcpy(&prefix->fortran_handles[complete_at], &completed, sizeof completed);
}

#endif
