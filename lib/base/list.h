/* An intrusive circular list. */
#ifndef MEP_BASE_LIST_H
#define MEP_BASE_LIST_H

#include "lib/base/assert.h"

typedef struct mep_list {
    struct mep_list *prev, *next;
} mep_list_t;

static inline void mep_list_init(mep_list_t *link)
{
    link->prev = link->next = link;
}

static inline void mep_list_insert_before(mep_list_t *position, mep_list_t *link)
{
    MEP_ASSERT(position->prev->next == position);
    link->prev = position->prev;
    link->next = position;
    position->prev->next = link;
    position->prev = link;
}

static inline void mep_list_remove(mep_list_t *link)
{
    MEP_ASSERT(link->prev->next == link && link->next->prev == link);
    link->prev->next = link->next;
    link->next->prev = link->prev;
}

#endif
