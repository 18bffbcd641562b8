/* The choice of a rule, for the ways in which programs number their threads' messages. A rule is
 * chosen from early steps, and judged by later ones, with each thread at a step of its own. */
#include "lib/spread/choose.h"
#include "tests/unit/unit.h"

enum { USES_PER_THREAD = 48, RANK = 5, SIZE = 400, MOST_THREADS = 128 };

typedef mep_rule_input_t scheme_t(int thread, int step);

static int threads;
static mep_use_t storage[2 * MOST_THREADS * USES_PER_THREAD];

static mep_uses_t uses_of(scheme_t *scheme, dice_t *dice)
{
    mep_uses_t uses = {.of = storage, .endpoints = MEP_MAX(threads + 1, 16), .home = 3};

    for (int thread = 0; thread < threads; thread++) {
        int first_step = dice_below(dice, 50000);

        for (int i = 0; i < USES_PER_THREAD; i++)
            storage[uses.count++] = (mep_use_t){
                thread, scheme(thread, first_step + dice_below(dice, 3000)), uses.home, true, true};
    }
    return uses;
}

static mep_rule_t check_told_apart(scheme_t *scheme, int count)
{
    dice_t dice = {.seed = (uint64_t)count};

    threads = count;
    mep_uses_t uses = uses_of(scheme, &dice);
    mep_rule_t rule = mep_choose_rule(&uses, MEP_RULE_HOME);

    uses = uses_of(scheme, &dice);
    CHECK_EQ(mep_sharing_under(&uses, &rule).foreign, 0);
    CHECK(mep_sharing_is_better(mep_sharing_under(&uses, &rule), mep_sharing_under(&uses, NULL)));
    return rule;
}

static mep_rule_input_t tagged(int tag)
{
    return (mep_rule_input_t){RANK, RANK + 1, tag, SIZE};
}

static int shift;

/* Seven bits, with the step on both sides. */
static mep_rule_input_t in_some_bits(int thread, int step)
{
    uint32_t noise = (uint32_t)mep_hash_mix(0, (uint64_t)step) >> 1;

    return tagged((int)(noise & ~(127U << shift)) | thread << shift);
}

static mep_rule_input_t above_step(int thread, int step)
{
    return tagged((thread + 1) << 16 | step);
}

static mep_rule_input_t below_step(int thread, int step)
{
    return tagged(step * threads + thread);
}

static mep_rule_input_t in_thousands(int thread, int step)
{
    return tagged(thread * 1000 + step % 1000);
}

static mep_rule_input_t below_thousands(int thread, int step)
{
    return tagged(step * 1000 + thread);
}

static mep_rule_input_t a_range_each(int thread, int step)
{
    return tagged(thread * 27 + step % 3);
}

static mep_rule_input_t round_numbers(int thread, int step)
{
    (void)step;
    return tagged(500 + thread * 48);
}

static mep_rule_input_t a_bit_each(int thread, int step)
{
    (void)step;
    return tagged(1 << thread);
}

static void any_part_of_the_tag(void)
{
    static scheme_t *const schemes[] = {above_step,      below_step,   in_thousands,
                                        below_thousands, a_range_each, round_numbers};
    static const int counts[] = {2, 3, 7, 8, 24, MOST_THREADS};

    for (size_t i = 0; i < MEP_COUNT_OF(schemes); i++)
        for (size_t k = 0; k < MEP_COUNT_OF(counts); k++)
            CHECK(!(check_told_apart(schemes[i], counts[k]).flags & MEP_RULE_BY_PEER));
    for (shift = 0; shift <= 24; shift++)
        for (size_t k = 0; k < MEP_COUNT_OF(counts) - 1; k++)
            check_told_apart(in_some_bits, counts[k]);
    check_told_apart(a_bit_each, 10);
}

static mep_rule_input_t a_peer_each(int thread, int step)
{
    int peer = RANK + 1 + thread;

    return step % 2 ? (mep_rule_input_t){RANK, peer, step, SIZE}
                    : (mep_rule_input_t){peer, RANK, step, SIZE};
}

/* Thread 0 sends to the left and receives from the right, and thread 1 the other way. */
static mep_rule_input_t a_direction_each(int thread, int step)
{
    int way = thread ? 1 : -1;

    return step % 2 ? (mep_rule_input_t){RANK, RANK + way, 0, SIZE}
                    : (mep_rule_input_t){RANK - way, RANK, 0, SIZE};
}

static mep_rule_input_t a_peer_and_tag_each(int thread, int step)
{
    (void)step;
    return (mep_rule_input_t){RANK, RANK + 1 + thread / 3, thread % 3, SIZE};
}

static void peers(void)
{
    CHECK_EQ(mep_rule_excludes(check_told_apart(a_peer_each, 12)), MEP_WILD_SOURCE);
    CHECK_EQ(mep_rule_excludes(check_told_apart(a_direction_each, 2)), MEP_WILD_SOURCE);
    CHECK_EQ(mep_rule_excludes(check_told_apart(a_peer_and_tag_each, 12)),
             MEP_WILD_SOURCE | MEP_WILD_TAG);
}

static void wildcards_are_respected(void)
{
    threads = 6;
    for (unsigned wildcards = 0; wildcards <= (MEP_WILD_SOURCE | MEP_WILD_TAG); wildcards++) {
        mep_uses_t uses = uses_of(a_peer_and_tag_each, &(dice_t){0});

        uses.wildcards = wildcards;
        CHECK_EQ(mep_rule_excludes(mep_choose_rule(&uses, MEP_RULE_HOME)) ^ wildcards,
                 MEP_WILD_SOURCE | MEP_WILD_TAG);
    }
}

static mep_rule_input_t tags_at_random(int thread, int step)
{
    return tagged((int)(mep_hash_mix((uint64_t)thread, (uint64_t)step) % 30000));
}

static void chance_does_not_convince_twice(void)
{
    threads = 2;
    for (uint64_t seed = 0; seed < 20; seed++) {
        dice_t dice = {.seed = seed};
        mep_uses_t uses = uses_of(tags_at_random, &dice);
        mep_rule_t rule = mep_choose_rule(&uses, MEP_RULE_HOME);

        uses = uses_of(tags_at_random, &dice);
        CHECK(!mep_sharing_is_better(mep_sharing_under(&uses, &rule),
                                     mep_sharing_under(&uses, NULL)));
    }
}

static void threads_on_other_communicators_are_avoided(void)
{
    threads = 4;
    mep_uses_t uses = uses_of(below_step, &(dice_t){0});

    for (int other = 0; other < 9; other++)
        storage[uses.count++] = (mep_use_t){.thread = threads + other, .endpoint = other};
    for (size_t i = 0; i < uses.count; i++)
        storage[i].is_fresh = true;

    mep_rule_t rule = mep_choose_rule(&uses, MEP_RULE_HOME);
    CHECK_EQ(mep_sharing_under(&uses, &rule).foreign, 0);
    CHECK(mep_rule_equal(mep_choose_rule(&uses, rule), rule));
}

UNIT_MAIN(NAMED(any_part_of_the_tag), NAMED(peers), NAMED(wildcards_are_respected),
          NAMED(chance_does_not_convince_twice), NAMED(threads_on_other_communicators_are_avoided))
