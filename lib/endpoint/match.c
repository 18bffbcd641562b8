#include "lib/endpoint/match.h"

#include "lib/base/memory.h"

static unsigned pattern_of(mep_envelope_t envelope)
{
    return (envelope.source == MEP_ANY ? MEP_PATTERN_ANY_SOURCE : 0U) |
           (envelope.tag == MEP_ANY ? MEP_PATTERN_ANY_TAG : 0U);
}

/* What a receive of the given pattern must hold in order to fit `envelope`. */
static mep_envelope_t key_for(mep_envelope_t envelope, unsigned pattern)
{
    if (pattern & MEP_PATTERN_ANY_SOURCE)
        envelope.source = MEP_ANY;
    if (pattern & MEP_PATTERN_ANY_TAG)
        envelope.tag = MEP_ANY;
    return envelope;
}

static void index_receive(mep_posted_t *posted, mep_request_t *receive)
{
    receive->order = posted->next_order++;
    posted->indexed[pattern_of(receive->envelope)]++;
    mep_index_add(&posted->index, receive->envelope, &receive->link);
}

static void unindex_receive(mep_posted_t *posted, mep_request_t *receive)
{
    MEP_ASSERT(posted->indexed[pattern_of(receive->envelope)] > 0);
    posted->indexed[pattern_of(receive->envelope)]--;
    mep_index_remove(&posted->index, receive->envelope, &receive->link);
}

static mep_request_t *oldest_indexed(const mep_posted_t *posted, mep_envelope_t envelope)
{
    mep_request_t *oldest = NULL;

    for (unsigned pattern = 0; pattern < MEP_PATTERNS; pattern++) {
        if (!posted->indexed[pattern])
            continue;

        mep_list_t *link = mep_index_first(&posted->index, key_for(envelope, pattern));
        mep_request_t *receive = link ? MEP_CONTAINER_OF(link, mep_request_t, link) : NULL;
        if (receive && (!oldest || receive->order < oldest->order))
            oldest = receive;
    }
    return oldest;
}

mep_request_t *mep_posted_take(mep_posted_t *posted, mep_envelope_t envelope)
{
    mep_request_t *receive = posted->index.used ? oldest_indexed(posted, envelope) : NULL;

    if (receive) {
        unindex_receive(posted, receive);
        return receive;
    }
    while (posted->recent.first) {
        receive = mep_queue_pop(&posted->recent);
        if (mep_envelope_fits(receive->envelope, envelope))
            return receive;
        index_receive(posted, receive);
    }
    return NULL;
}

void mep_posted_remove(mep_posted_t *posted, mep_request_t *receive)
{
    while (posted->recent.first)
        index_receive(posted, mep_queue_pop(&posted->recent));
    unindex_receive(posted, receive);
}

static int compare_orders(const void *a, const void *b)
{
    uint64_t first = (*(mep_request_t *const *)a)->order;
    uint64_t second = (*(mep_request_t *const *)b)->order;

    return (first > second) - (first < second);
}

static void take_indexed(mep_posted_t *posted, uint64_t context, mep_queue_t *taken)
{
    size_t count = 0, most = 0;

    for (unsigned pattern = 0; pattern < MEP_PATTERNS; pattern++)
        most += posted->indexed[pattern];

    mep_request_t **found = mep_calloc(most, sizeof(mep_request_t *));
    for (size_t at = 0; at < posted->index.capacity; at++) {
        const mep_bin_t *bin = &posted->index.bins[at];

        for (mep_list_t *link = bin->key.context == context ? bin->first : NULL; link;
             link = link->next == bin->first ? NULL : link->next)
            found[count++] = MEP_CONTAINER_OF(link, mep_request_t, link);
    }
    qsort((void *)found, count, sizeof(mep_request_t *), compare_orders);
    for (size_t i = 0; i < count; i++) {
        unindex_receive(posted, found[i]);
        mep_queue_push(taken, found[i]);
    }
    free((void *)found);
}

void mep_posted_take_all(mep_posted_t *posted, uint64_t context, mep_queue_t *taken)
{
    mep_queue_t kept = {0};

    if (posted->index.used)
        take_indexed(posted, context, taken);
    while (posted->recent.first) {
        mep_request_t *receive = mep_queue_pop(&posted->recent);

        mep_queue_push(receive->envelope.context == context ? taken : &kept, receive);
    }
    posted->recent = kept;
}

static mep_message_t *message_of(mep_list_t *arrival)
{
    return MEP_CONTAINER_OF(arrival, mep_message_t, arrival);
}

void mep_unexpected_init(mep_unexpected_t *unexpected)
{
    *unexpected = (mep_unexpected_t){0};
    mep_list_init(&unexpected->arrivals);
    for (unsigned pattern = 0; pattern < MEP_PATTERNS; pattern++)
        unexpected->unindexed[pattern] = &unexpected->arrivals;
}

void mep_unexpected_add(mep_unexpected_t *unexpected, mep_message_t *message)
{
    message->indexed = 0;
    mep_list_insert_before(&unexpected->arrivals, &message->arrival);
    for (unsigned pattern = 0; pattern < MEP_PATTERNS; pattern++)
        if (unexpected->unindexed[pattern] == &unexpected->arrivals)
            unexpected->unindexed[pattern] = &message->arrival;
}

mep_message_t *mep_unexpected_find(mep_unexpected_t *unexpected, mep_envelope_t wanted)
{
    unsigned pattern = pattern_of(wanted);
    mep_list_t **cursor = &unexpected->unindexed[pattern];
    mep_list_t *link = unexpected->index.used ? mep_index_first(&unexpected->index, wanted) : NULL;

    if (link)
        return MEP_CONTAINER_OF(link - pattern, mep_message_t, links);
    for (; *cursor != &unexpected->arrivals; *cursor = (*cursor)->next) {
        mep_message_t *message = message_of(*cursor);

        if (mep_envelope_fits(wanted, message->envelope))
            return message;
        mep_index_add(&unexpected->index, key_for(message->envelope, pattern),
                      &message->links[pattern]);
        message->indexed |= (uint8_t)(1U << pattern);
    }
    return NULL;
}

mep_message_t *mep_unexpected_find_rts(mep_unexpected_t *unexpected, const struct mep_peer *peer,
                                       uint64_t send_id)
{
    for (mep_list_t *at = unexpected->arrivals.prev; at != &unexpected->arrivals; at = at->prev) {
        mep_message_t *message = message_of(at);

        if (message->rendezvous && !MEP_LOAD_RELAXED(&message->loan) && message->peer == peer &&
            message->send_id == send_id)
            return message;
    }
    return NULL;
}

void mep_unexpected_remove(mep_unexpected_t *unexpected, mep_message_t *message)
{
    for (unsigned pattern = 0; pattern < MEP_PATTERNS; pattern++)
        if (unexpected->unindexed[pattern] == &message->arrival)
            unexpected->unindexed[pattern] = message->arrival.next;
    for (unsigned pattern = 0; message->indexed >> pattern; pattern++)
        if (message->indexed & 1U << pattern)
            mep_index_remove(&unexpected->index, key_for(message->envelope, pattern),
                             &message->links[pattern]);
    mep_list_remove(&message->arrival);
}

void mep_unexpected_destroy(mep_unexpected_t *unexpected, mep_message_pool_t *pool)
{
    for (mep_list_t *at = unexpected->arrivals.next, *next; at != &unexpected->arrivals;
         at = next) {
        next = at->next;
        mep_message_free(pool, message_of(at));
    }
    mep_index_destroy(&unexpected->index);
}
