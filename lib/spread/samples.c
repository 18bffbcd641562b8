#include "lib/spread/samples.h"

#include "lib/base/hash.h"

/* A thread keeps its latest samples, and as many older ones. Those show the bits of the tag that
 * only look constant, such as the high ones of a step count. */
enum { RECENT = 32, KEPT = 2 * RECENT, RECENT_PER_OLDER = 256 };

/* The gaps are random, or they could keep step with the program's loop. */
enum { LONGEST_GAP = 32 };

typedef struct {
    _Atomic uint64_t context;
    _Atomic int peer, tag, endpoint;
    atomic_bool sends, is_used;
} slot_t;

typedef struct mep_thread_samples {
    slot_t slots[KEPT];
    _Atomic unsigned taken, collected;
} thread_samples_t;

void mep_samples_take(mep_thread_t *self, int endpoint, mep_envelope_t envelope, int peer,
                      bool sends)
{
    thread_samples_t *samples = MEP_LOAD_RELAXED(&self->samples);

    if (!samples) {
        samples = mep_calloc_isolated(sizeof *samples);
        MEP_RELEASE(&self->samples, samples);
    }

    unsigned taken = MEP_LOAD_RELAXED(&samples->taken) + 1;
    slot_t *slot =
        &samples->slots[taken % RECENT_PER_OLDER ? taken % RECENT
                                                 : RECENT + taken / RECENT_PER_OLDER % RECENT];
    MEP_STORE_RELAXED(&slot->context, envelope.context);
    MEP_STORE_RELAXED(&slot->peer, peer);
    MEP_STORE_RELAXED(&slot->tag, envelope.tag);
    MEP_STORE_RELAXED(&slot->endpoint, endpoint);
    MEP_STORE_RELAXED(&slot->sends, sends);
    MEP_STORE_RELAXED(&slot->is_used, true);
    MEP_STORE_RELAXED(&samples->taken, taken);
    self->until_sample = (unsigned)(mep_hash_mix((uintptr_t)self, taken) % LONGEST_GAP);
}

static bool is_fresh(const thread_samples_t *samples)
{
    return MEP_LOAD_RELAXED(&samples->taken) - MEP_LOAD_RELAXED(&samples->collected) >= RECENT;
}

static void expire(thread_samples_t *samples)
{
    MEP_STORE_RELAXED(&samples->collected, MEP_LOAD_RELAXED(&samples->taken));
}

static void append(mep_samples_t *all, thread_samples_t *samples, int thread)
{
    bool fresh = is_fresh(samples);

    all->of = mep_realloc(all->of, all->count + KEPT, sizeof *all->of);
    for (size_t i = 0; i < KEPT; i++) {
        const slot_t *slot = &samples->slots[i];

        if (MEP_LOAD_RELAXED(&slot->is_used))
            all->of[all->count++] = (mep_sample_t){.context = MEP_LOAD_RELAXED(&slot->context),
                                                   .thread = thread,
                                                   .peer = MEP_LOAD_RELAXED(&slot->peer),
                                                   .tag = MEP_LOAD_RELAXED(&slot->tag),
                                                   .endpoint = MEP_LOAD_RELAXED(&slot->endpoint),
                                                   .sends = MEP_LOAD_RELAXED(&slot->sends),
                                                   .is_fresh = fresh,
                                                   .is_old = i >= RECENT};
    }
    if (fresh)
        expire(samples);
}

mep_samples_t mep_samples_collect(void)
{
    const mep_thread_t *first = mep_thread_first();
    thread_samples_t *samples;
    mep_samples_t all = {0};
    int fresh = 0, number = 0;

    for (const mep_thread_t *thread = first; thread; thread = thread->next)
        fresh += (samples = MEP_ACQUIRE(&thread->samples)) && is_fresh(samples);
    for (const mep_thread_t *thread = first; thread && fresh > 1; thread = thread->next)
        if ((samples = MEP_ACQUIRE(&thread->samples)))
            append(&all, samples, number++);
    return all;
}

static bool has_context(const thread_samples_t *samples, uint64_t context)
{
    for (const slot_t *slot = samples->slots; slot < samples->slots + KEPT; slot++)
        if (MEP_LOAD_RELAXED(&slot->is_used) && MEP_LOAD_RELAXED(&slot->context) == context)
            return true;
    return false;
}

int mep_samples_count_threads(uint64_t context)
{
    const thread_samples_t *samples;
    int count = 0;

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        count += (samples = MEP_ACQUIRE(&thread->samples)) && has_context(samples, context);
    return count;
}

void mep_samples_expire(void)
{
    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        if (MEP_ACQUIRE(&thread->samples))
            expire(MEP_ACQUIRE(&thread->samples));
}
