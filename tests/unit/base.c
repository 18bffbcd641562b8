/* The lock, the handle table, thread records, arenas and copies. */
#include "lib/base/adaptive_copy.h"
#include "lib/base/arena.h"
#include "lib/base/copy.h"
#include "lib/base/lock.h"
#include "lib/base/table.h"
#include "tests/unit/unit.h"

#include <sched.h>

enum { LOCKS = 2, TURNS = 150000 };

static struct {
    mep_lock_t lock;
    volatile long count; /* volatile keeps its load and store apart */
} guarded[LOCKS];

static atomic_long entries, biased_entries;

static void enter(mep_lock_t *lock, mep_thread_t *self, bool background)
{
    self->is_background = background;
    if (mep_lock_try_biased(lock, self))
        atomic_fetch_add_explicit(&biased_entries, 1, memory_order_relaxed);
    else
        mep_lock_enter(lock, self);
}

/* Rank 0 works without a pause, rank 1 in bursts, and rank 2 as the background thread does. */
static void contend(const mep_bootstrap_t *boot)
{
    mep_thread_t *self = mep_thread_self();
    dice_t dice = {.seed = (uint64_t)boot->rank};
    int turns = boot->rank == 0 ? TURNS : boot->rank == 1 ? TURNS / 20 : 200;

    unit_barrier(boot);
    for (int turn = 0; turn < turns; turn++) {
        int which = dice_below(&dice, LOCKS);

        enter(&guarded[which].lock, self, boot->rank == 2);
        long count = guarded[which].count;
        /* Otherwise revocations would soon put an end to the bias, and to the test. */
        guarded[which].lock.bias_threshold = 0;
        if (dice_one_in(&dice, 4000))
            sched_yield();
        guarded[which].count = count + 1;
        mep_lock_leave(&guarded[which].lock, self);
        if (boot->rank == 2 || (boot->rank == 1 && turn % 40 == 0))
            usleep(20);
    }
    entries += turns;
}

static void check_exclusion(void)
{
    memset(guarded, 0, sizeof guarded);
    entries = biased_entries = 0;
    unit_ranks(3, contend);
    CHECK_EQ(guarded[0].count + guarded[1].count, entries);
}

/* Comes first, because the bias cannot be disabled again. */
static void lock_excludes_without_bias(void)
{
    check_exclusion();
    CHECK_EQ(biased_entries, 0);
}

static void lock_excludes_with_bias(void)
{
    bool biased = mep_lock_enable_bias();

    check_exclusion();
    CHECK_EQ(biased_entries > 0, biased);
}

static void background_thread_is_never_given_the_bias(void)
{
    mep_thread_t *self = mep_thread_self();
    mep_lock_t lock = {0};

    mep_lock_enable_bias();
    self->is_background = true;
    for (int turn = 0; turn < 100; turn++) {
        CHECK(mep_lock_try_slow(&lock, self));
        mep_lock_leave(&lock, self);
        CHECK(!mep_lock_try_biased(&lock, self));
    }
    self->is_background = false;
}

static void register_thread(const mep_bootstrap_t *boot)
{
    CHECK(mep_thread_current == &mep_thread_unknown);
    CHECK(mep_thread_self() != &mep_thread_unknown);
    unit_barrier(boot);
}

static int count_records(void)
{
    int count = 0;

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        count++;
    return count;
}

static void dead_threads_leave_their_records(void)
{
    unit_ranks(8, register_thread);
    int records = count_records();
    CHECK(records >= 8);
    for (int round = 0; round < 20; round++)
        unit_ranks(8, register_thread);
    CHECK_EQ(count_records(), records);
}

enum { KEYS = 3 << MEP_TABLE_BITS };

static mep_table_t table;
static char values[KEYS];

/* Spaced like the addresses of an MPI library's objects. */
static uintptr_t key_of(int i)
{
    return (uintptr_t)(i + 1) * 512;
}

/* Rank 0 changes the odd keys while the others read the even ones. */
static void use_table(const mep_bootstrap_t *boot)
{
    static bool present[KEYS];
    dice_t dice = {.seed = (uint64_t)boot->rank};

    for (int turn = 0; turn < 8 * KEYS; turn++) {
        int i = 2 * dice_below(&dice, KEYS / 2) + (boot->rank == 0);

        CHECK(mep_table_get(&table, key_of(i)) == (i % 2 == 0 || present[i] ? &values[i] : NULL));
        if (boot->rank == 0) {
            present[i] = dice_one_in(&dice, 2);
            mep_table_set(&table, key_of(i), present[i] ? &values[i] : NULL);
        }
    }
}

static void table_is_read_beside_changes(void)
{
    for (int i = 0; i < KEYS; i += 2)
        mep_table_set(&table, key_of(i), &values[i]);
    unit_ranks(3, use_table);
}

static void arena_grows_in_place_until_full(void)
{
    enum { PIECE = 300 << 10, WHOLE = 4 << 20 };
    mep_arena_t arena;
    size_t taken = 0;

    mep_arena_init(&arena, WHOLE);
    for (char *piece; (piece = mep_arena_take(&arena, PIECE)); taken += PIECE) {
        CHECK(piece == arena.base + taken && mep_arena_holds(&arena, piece + PIECE - 1));
        CHECK(piece[0] == 0 && piece[PIECE - 1] == 0);
        memset(piece, 1, PIECE);
    }
    CHECK_EQ(taken, WHOLE / PIECE * PIECE);
    CHECK(!mep_arena_holds(&arena, &arena) && !mep_arena_holds(&arena, NULL));
}

static void copies_are_exact(void)
{
    char from[3 * MEP_COPY_SHORT], to[sizeof from], wanted[sizeof from];

    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(i + 1);
    for (size_t bytes = 0; bytes < sizeof from - 1; bytes++) {
        memset(to, 0, sizeof to);
        memset(wanted, 0, sizeof wanted);
        mep_copy(to + 1, from, bytes);
        memcpy(wanted + 1, from, bytes);
        CHECK(memcmp(to, wanted, sizeof to) == 0);
    }
    mep_copy(NULL, NULL, 0);
}

/* Each way of copying has its own code for the ends that do not fill a cache line. */
static void long_copies_are_exact(void)
{
    enum { LINE = 64, ROOM = MEP_ADAPTIVE_MIN_BYTES + 4 * LINE };
    static char from[ROOM], to[ROOM], wanted[ROOM];
    mep_copy_tuner_t tuner = {0};
    dice_t dice = {.seed = 1};

    for (size_t i = 0; i < ROOM; i++)
        from[i] = (char)dice_next(&dice);
    for (int round = 0; round < 6000; round++) {
        size_t bytes =
            (size_t)dice_between(&dice, MEP_ADAPTIVE_MIN_BYTES, MEP_ADAPTIVE_MIN_BYTES + 2 * LINE);
        const char *source = from + dice_below(&dice, LINE);
        int offset = dice_below(&dice, LINE);

        if (round % 3 == 0)
            mep_copy_long(to + offset, source, bytes);
        else if (round % 3 == 1 && mep_copy_has_nontemporal())
            mep_copy_nontemporal_unfenced(to + offset, source, bytes);
        else
            mep_adaptive_copy(&tuner, to + offset, source, bytes);
        memcpy(wanted + offset, source, bytes);
        CHECK(memcmp(to, wanted, ROOM) == 0);
    }
}

UNIT_MAIN(NAMED(lock_excludes_without_bias), NAMED(lock_excludes_with_bias),
          NAMED(background_thread_is_never_given_the_bias), NAMED(dead_threads_leave_their_records),
          NAMED(table_is_read_beside_changes), NAMED(arena_grows_in_place_until_full),
          NAMED(copies_are_exact), NAMED(long_copies_are_exact))
