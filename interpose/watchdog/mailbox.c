#include "interpose/watchdog/mailbox.h"

#include "lib/base/futex.h"
#include "lib/transport/shm/share.h"

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t bell;
    atomic_bool taken;
    _Atomic uint32_t question; /* a serial number times MEP_QUESTIONS, plus the kind */
    _Atomic unsigned times_asked[MEP_QUESTIONS];
} head_t;

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t answered; /* the question; released after the rest */
    size_t bytes;
    _Alignas(MEP_CACHE_PAIR) char answer[];
} seat_t;

static mep_share_t share;
static head_t *head;
static int own_rank, ranks;
static size_t answer_room;
static mep_answer_fn *write_answer;
static uint32_t last_ring;

static size_t offset_of_seat(int seat)
{
    return MEP_SHARE_HEADER + sizeof(head_t) + (size_t)seat * (sizeof(seat_t) + answer_room);
}

static seat_t *seat_of(int rank)
{
    bool near = share.node[rank] == share.node[own_rank];

    return near ? (seat_t *)(void *)(share.base + offset_of_seat(share.local_rank[rank])) : NULL;
}

void mep_board_open(const mep_bootstrap_t *boot, size_t room, mep_answer_fn *answer)
{
    own_rank = boot->rank;
    ranks = boot->size;
    answer_room = mep_align_up(room, MEP_CACHE_PAIR);
    write_answer = answer;
    mep_share_discover(&share, boot);
    mep_share_map(&share, boot, offset_of_seat(share.local_size), offset_of_seat(1));
    head = (head_t *)(void *)(share.base + MEP_SHARE_HEADER);
}

void mep_board_close(void)
{
    mep_share_close(&share);
}

bool mep_board_has_rank_0(void)
{
    return seat_of(0) != NULL;
}

void mep_board_ring(void)
{
    atomic_fetch_add(&head->bell, 1);
    mep_futex_wake(&head->bell);
}

static void answer_question(void)
{
    uint32_t question = atomic_load(&head->question);
    seat_t *seat = seat_of(own_rank);

    if (MEP_LOAD_RELAXED(&seat->answered) == question)
        return;
    seat->bytes = write_answer(question % MEP_QUESTIONS, seat->answer, answer_room);
    MEP_RELEASE(&seat->answered, question);
}

void mep_board_attend(uint64_t nanoseconds)
{
    /* A ring since the last call is not slept through. */
    mep_futex_wait(&head->bell, last_ring, nanoseconds);
    last_ring = atomic_load(&head->bell);
    answer_question();
}

unsigned mep_board_times_asked(mep_question_t question)
{
    return atomic_load(&head->times_asked[question]);
}

static bool has_answered(const seat_t *seat)
{
    return MEP_ACQUIRE(&seat->answered) == MEP_LOAD_RELAXED(&head->question);
}

bool mep_board_ask(mep_question_t question, unsigned times, uint64_t patience)
{
    if (atomic_exchange(&head->taken, true))
        return false;
    if (mep_board_times_asked(question) != times) {
        atomic_store(&head->taken, false);
        return false;
    }

    uint64_t deadline = mep_clock_now() + patience;
    uint32_t serial = MEP_LOAD_RELAXED(&head->question) / MEP_QUESTIONS + 1;
    atomic_store(&head->question, serial * MEP_QUESTIONS + question);
    mep_board_ring();
    answer_question();
    for (int rank = 0; rank < ranks; rank++)
        while (seat_of(rank) && !has_answered(seat_of(rank)) && mep_clock_now() < deadline)
            usleep(500);
    return true;
}

void mep_board_end_question(mep_question_t question)
{
    atomic_fetch_add(&head->times_asked[question], 1);
    atomic_store(&head->taken, false);
    mep_board_ring();
}

const void *mep_board_answer_of(int rank, size_t *bytes)
{
    const seat_t *seat = seat_of(rank);

    *bytes = seat && has_answered(seat) ? seat->bytes : 0;
    return seat ? seat->answer : NULL;
}
