/* A PMPI tool that is linked as a shared library stands behind a preloaded multiep in the search
 * order, and would never be called. So our exported names hand their calls to it. */
#ifndef MEP_INTERPOSE_CALLS_TOOLS_H
#define MEP_INTERPOSE_CALLS_TOOLS_H

#include "interpose/calls/entries.h"

extern MEP_HIDDEN atomic_bool mep_tools_are_known;

void mep_tools_find(void);

/* Before reading the `tool` of any entries. */
MEP_INLINE void mep_tools_require(void)
{
    /* Pairs with the release in mep_tools_find(). */
    if (MEP_UNLIKELY(!MEP_ACQUIRE(&mep_tools_are_known)))
        mep_tools_find();
}

#endif
