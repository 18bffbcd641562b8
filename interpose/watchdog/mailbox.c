#include "interpose/watchdog/mailbox.h"

#include "lib/base/futex.h"
#include "lib/transport/shm/share.h"

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t doorbell;
    atomic_bool taken;
    _Atomic uint32_t question; /* a serial number times MEP_QUESTIONS, plus the kind */
    _Atomic unsigned times_asked[MEP_QUESTIONS];
} head_t;

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t answered; /* the question; released after the rest */
    size_t bytes;
    _Alignas(MEP_CACHE_PAIR) char answer[];
} slot_t;

static mep_share_t share;
static head_t *head;
static int own_rank, ranks;
static size_t answer_room;
static mep_answer_fn *write_answer;
static uint32_t last_ring;

static size_t offset_of_slot(int slot)
{
    return MEP_SHARE_HEADER + sizeof(head_t) + (size_t)slot * (sizeof(slot_t) + answer_room);
}

static slot_t *slot_of(int rank)
{
    bool near = share.node[rank] == share.node[own_rank];

    return near ? (slot_t *)(void *)(share.base + offset_of_slot(share.local_rank[rank])) : NULL;
}

void mep_mailbox_open(const mep_bootstrap_t *boot, size_t room, mep_answer_fn *answer)
{
    own_rank = boot->rank;
    ranks = boot->size;
    answer_room = mep_align_up(room, MEP_CACHE_PAIR);
    write_answer = answer;
    mep_share_discover(&share, boot);
    mep_share_map(&share, boot, offset_of_slot(share.local_size), offset_of_slot(1));
    head = (head_t *)(void *)(share.base + MEP_SHARE_HEADER);
}

void mep_mailbox_close(void)
{
    mep_share_close(&share);
}

bool mep_mailbox_has_rank_0(void)
{
    return slot_of(0) != NULL;
}

void mep_mailbox_ring(void)
{
    atomic_fetch_add(&head->doorbell, 1);
    mep_futex_wake(&head->doorbell);
}

static void answer_question(void)
{
    uint32_t question = atomic_load(&head->question);
    slot_t *slot = slot_of(own_rank);

    if (MEP_LOAD_RELAXED(&slot->answered) == question)
        return;
    slot->bytes = write_answer(question % MEP_QUESTIONS, slot->answer, answer_room);
    MEP_RELEASE(&slot->answered, question);
}

void mep_mailbox_serve(uint64_t nanoseconds)
{
    /* A ring since the last call is not slept through. */
    mep_futex_wait(&head->doorbell, last_ring, nanoseconds);
    last_ring = atomic_load(&head->doorbell);
    answer_question();
}

unsigned mep_mailbox_times_asked(mep_question_t question)
{
    return atomic_load(&head->times_asked[question]);
}

static bool has_answered(const slot_t *slot)
{
    return MEP_ACQUIRE(&slot->answered) == MEP_LOAD_RELAXED(&head->question);
}

bool mep_mailbox_ask(mep_question_t question, unsigned times, uint64_t timeout)
{
    if (atomic_exchange(&head->taken, true))
        return false;
    if (mep_mailbox_times_asked(question) != times) {
        atomic_store(&head->taken, false);
        return false;
    }

    uint64_t deadline = mep_clock_now() + timeout;
    uint32_t serial = MEP_LOAD_RELAXED(&head->question) / MEP_QUESTIONS + 1;
    atomic_store(&head->question, serial * MEP_QUESTIONS + question);
    mep_mailbox_ring();
    answer_question();
    for (int rank = 0; rank < ranks; rank++)
        while (slot_of(rank) && !has_answered(slot_of(rank)) && mep_clock_now() < deadline)
            usleep(500);
    return true;
}

void mep_mailbox_end_question(mep_question_t question)
{
    atomic_fetch_add(&head->times_asked[question], 1);
    atomic_store(&head->taken, false);
    mep_mailbox_ring();
}

const void *mep_mailbox_answer_of(int rank, size_t *bytes)
{
    const slot_t *slot = slot_of(rank);

    *bytes = slot && has_answered(slot) ? slot->bytes : 0;
    return slot ? slot->answer : NULL;
}
