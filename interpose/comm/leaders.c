#include "interpose/comm/leaders.h"

enum { MOST_PER_RANK = 8 };

static _Atomic int reserved;
static atomic_bool forbidden;

bool mep_leaders_reserve(void)
{
    if (reserved++ < MOST_PER_RANK)
        return true;
    mep_leaders_unreserve();
    return false;
}

void mep_leaders_forbid(void)
{
    forbidden = true;
}

bool mep_leaders_are_forbidden(void)
{
    return forbidden;
}

void mep_leaders_unreserve(void)
{
    reserved--;
}

void mep_leaders_free(mep_leaders_t *leaders)
{
    if (!leaders->is_member)
        return;
    HOST(Comm_free)(&leaders->handle);
    mep_leaders_unreserve();
}
