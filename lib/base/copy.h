#ifndef MEP_BASE_COPY_H
#define MEP_BASE_COPY_H

#include <string.h>

#include "lib/base/assert.h"

enum { MEP_COPY_SHORT = 32 };

/* Covers any length from `word` to twice that with two moves, which may overlap. */
MEP_INLINE void mep_copy_ends(char *to, const char *from, size_t bytes, size_t word)
{
    memcpy(to, from, word);
    memcpy(to + bytes - word, from + bytes - word, word);
}

/* Up to MEP_COPY_SHORT bytes, without a call. */
MEP_INLINE void mep_copy_short(void *to, const void *from, size_t bytes)
{
    MEP_ASSERT(bytes <= MEP_COPY_SHORT);
    if (MEP_LIKELY(bytes - 8 <= 8))
        mep_copy_ends(to, from, bytes, 8);
    else if (bytes > 16)
        mep_copy_ends(to, from, bytes, 16);
    else if (bytes >= 4)
        mep_copy_ends(to, from, bytes, 4);
    else if (bytes >= 2)
        mep_copy_ends(to, from, bytes, 2);
    else if (bytes == 1)
        memcpy(to, from, 1);
}

void mep_copy_long(void *to, const void *from, size_t bytes);

/* A copy of at least 64 bytes with non-temporal stores, if the processor has them. A release orders
 * those only after mep_copy_fence(). */
bool mep_copy_has_nontemporal(void);
void mep_copy_nontemporal_unfenced(void *to, const void *from, size_t bytes);
void mep_copy_fence(void);

/* Data this large outgrows a core's share of the caches, so non-temporal stores are faster. */
MEP_INLINE bool mep_copy_is_huge(size_t bytes)
{
    return bytes >= 4 << 20 && mep_copy_has_nontemporal();
}

/* Takes any length, and includes the fence. */
void mep_copy_nontemporal(void *to, const void *from, size_t bytes);

/* Unlike memcpy, takes null pointers with no bytes. */
MEP_INLINE void mep_copy(void *to, const void *from, size_t bytes)
{
    if (MEP_LIKELY(bytes <= MEP_COPY_SHORT))
        mep_copy_short(to, from, bytes);
    else
        mep_copy_long(to, from, bytes);
}

#endif
