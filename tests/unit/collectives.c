/* The algorithms on groups that pretend to be spread over nodes in every way. */
#include "lib/coll/coll.h"
#include "tests/unit/engine.h"

enum { RANKS = 12, TRIALS = 400 };

typedef struct {
    mep_coll_t coll;
    bool records; /* each call makes a schedule */
    dice_t dice;  /* falls alike on all ranks */
    int size, me, root;
    size_t count; /* of words in a block */
} trial_t;

static uint32_t word_at(int from, int to, size_t index)
{
    return (uint32_t)(((size_t)from * 131 + (size_t)to * 17 + index + 1) * 2654435761U);
}

/* Block i is what `from` has for `to`, where -1 stands for i. */
static uint32_t *make_blocks(const trial_t *trial, int blocks, int from, int to)
{
    uint32_t *words = mep_malloc((size_t)blocks * trial->count * sizeof *words);

    for (int i = 0; i < blocks; i++)
        for (size_t k = 0; k < trial->count; k++)
            words[(size_t)i * trial->count + k] = word_at(from < 0 ? i : from, to < 0 ? i : to, k);
    return words;
}

static void expect_blocks(const trial_t *trial, const uint32_t *got, int blocks, int from, int to)
{
    uint32_t *wanted = make_blocks(trial, blocks, from, to);

    CHECK(memcmp(got, wanted, (size_t)blocks * trial->count * sizeof *got) == 0);
    free(wanted);
}

static mep_blocks_t blocks_at(const trial_t *trial, const uint32_t *words)
{
    return (mep_blocks_t){.base = words, .plain_bytes = sizeof *words, .count = trial->count};
}

static mep_coll_t *begin(trial_t *trial)
{
    trial->coll.schedule = trial->records ? mep_schedule_new() : NULL;
    return &trial->coll;
}

static void end(trial_t *trial)
{
    mep_schedule_t *schedule = trial->coll.schedule;
    mep_endpoint_t *endpoint = trial->coll.pipeline.endpoint;

    if (!schedule)
        return;
    mep_schedule_start(schedule, endpoint, trial->coll.pipeline.context);
    /* The background thread takes some of the steps. */
    if (trial->me == trial->root)
        usleep(1000);
    for (mep_waiter_t waiter = {0}; !mep_operation_is_finished(&schedule->operation);)
        mep_wait_step(&waiter, endpoint);
    CHECK(!schedule->pipeline.truncated && !schedule->pipeline.fell_short);
    mep_schedule_free(schedule);
}

#define RUN(trial, collective, ...) (mep_coll_##collective(begin(trial), __VA_ARGS__), end(trial))

static void check_moves(trial_t *trial)
{
    uint32_t *one = make_blocks(trial, 1, trial->me, 0),
             *in = make_blocks(trial, trial->size, 99, 99);
    uint32_t *out = make_blocks(trial, trial->size, trial->me, -1);
    mep_buffer_t own = mep_plain(one, trial->count * sizeof *one);
    mep_blocks_t ins = blocks_at(trial, in), outs = blocks_at(trial, out);

    RUN(trial, allgather, &own, &ins);
    expect_blocks(trial, in, trial->size, -1, 0);
    RUN(trial, alltoall, &outs, &ins);
    expect_blocks(trial, in, trial->size, -1, trial->me);
    RUN(trial, scatter, &outs, &own, trial->root, true);
    expect_blocks(trial, one, 1, trial->root, trial->me);
    RUN(trial, gather, &own, &ins, 0, true);
    if (trial->me == 0)
        expect_blocks(trial, in, trial->size, trial->root, -1);
    own = mep_plain(out, (size_t)trial->size * own.bytes);
    RUN(trial, bcast, &own, trial->root);
    expect_blocks(trial, out, trial->size, trial->root, -1);
    free(out);
    free(in);
    free(one);
}

static int32_t count_between(const trial_t *trial, int from, int to)
{
    dice_t dice = dice_for(&trial->dice, from * RANKS + to);

    return dice_one_in(&dice, 5) ? 0 : dice_below(&dice, (int)trial->count + 1);
}

static void check_varied_alltoall(trial_t *trial)
{
    uint32_t *out = make_blocks(trial, trial->size, trial->me, -1);
    uint32_t *in = make_blocks(trial, trial->size, 99, 99);
    int32_t given[RANKS], taken[RANKS], places[RANKS];
    mep_blocks_t outs = blocks_at(trial, out), ins = blocks_at(trial, in);

    for (int i = 0; i < trial->size; i++) {
        given[i] = count_between(trial, trial->me, i);
        taken[i] = count_between(trial, i, trial->me);
        places[i] = i * (int32_t)trial->count;
    }
    outs.counts = MEP_NUMBERS(given);
    ins.counts = MEP_NUMBERS(taken);
    outs.displacements = ins.displacements = MEP_NUMBERS(places);
    RUN(trial, alltoall, &outs, &ins);
    for (int i = 0; i < trial->size; i++)
        for (size_t k = 0; k < trial->count; k++)
            CHECK_EQ(in[(size_t)i * trial->count + k],
                     k < (size_t)taken[i] ? word_at(i, trial->me, k) : word_at(99, 99, k));
    free(in);
    free(out);
}

/* A word is the map x -> ax + b of 16-bit numbers. Maps compose, but do not commute. */
static uint32_t compose(uint32_t first, uint32_t then)
{
    uint32_t factor = then >> 16 | 1;

    return factor * (first >> 16 | 1) << 16 | (uint16_t)(factor * first + then);
}

static void apply(const mep_reducer_t *reducer, const void *left, void *right, size_t bytes)
{
    const uint32_t *first = left;
    uint32_t *then = right;

    CHECK(bytes % reducer->grain == 0);
    for (size_t i = 0; i < bytes / sizeof *then; i++)
        then[i] = reducer->commutes ? first[i] + then[i] : compose(first[i], then[i]);
}

/* Of the first `members`. */
static void expect_reduced(const trial_t *trial, const mep_reduction_t *reduction, int members,
                           int first_block, int blocks)
{
    const uint32_t *got = (const void *)reduction->out;

    for (int block = first_block; members && block < first_block + blocks; block++) {
        for (size_t k = 0; k < trial->count; k++) {
            uint32_t result = word_at(0, block, k);

            for (int from = 1; from < members; from++)
                result = reduction->reducer->commutes ? result + word_at(from, block, k)
                                                      : compose(result, word_at(from, block, k));
            CHECK_EQ(*got++, result);
        }
    }
}

/* An element that is no power of two is reduced only once it has all arrived. */
static mep_reducer_t roll_reducer(trial_t *trial)
{
    size_t words = dice_one_in(&trial->dice, 3) ? MEP_MAX(trial->count, 1)
                   : trial->count % 3           ? 1
                                                : 3;
    size_t element = words * sizeof(uint32_t);

    if (!trial->records && dice_one_in(&trial->dice, 2))
        return (mep_reducer_t){NULL, apply, element, dice_one_in(&trial->dice, 2)};
    return mep_reducer_of(
        mep_kernel_find(mep_vectors_best(), MEP_OP_SUM, MEP_UNSIGNED, sizeof(uint32_t)), element);
}

static void check_reduction(trial_t *trial)
{
    uint32_t *in = make_blocks(trial, trial->size, trial->me, -1);
    uint32_t *spare = make_blocks(trial, trial->size, 99, 99);
    mep_reducer_t reducer = roll_reducer(trial);
    mep_reduction_t reduction = {(char *)in, (char *)(dice_one_in(&trial->dice, 2) ? in : spare),
                                 (size_t)trial->size * trial->count * sizeof *in, &reducer};
    mep_blocks_t shares = blocks_at(trial, NULL);
    int kind = dice_below(&trial->dice, 4), size = trial->size;

    if (kind == 0) {
        RUN(trial, allreduce, &reduction);
        expect_reduced(trial, &reduction, size, 0, size);
    } else if (kind == 1) {
        reduction.out = trial->me == trial->root ? reduction.out : NULL;
        RUN(trial, reduce, &reduction, trial->root);
        expect_reduced(trial, &reduction, reduction.out ? size : 0, 0, size);
    } else if (kind == 2) {
        RUN(trial, reduce_scatter, &reduction, &shares);
        expect_reduced(trial, &reduction, size, trial->me, 1);
    } else {
        bool exclusive = dice_one_in(&trial->dice, 2);

        reduction.out = exclusive && trial->me == 0 ? NULL : reduction.out;
        RUN(trial, scan, &reduction, exclusive);
        expect_reduced(trial, &reduction, trial->me + !exclusive, 0, size);
    }
    free(spare);
    free(in);
}

static void run_trial(mep_endpoint_t *endpoint, uint64_t seed)
{
    trial_t trial = {.dice = {.seed = seed}, .me = -1};
    dice_t *dice = &trial.dice;
    int members[RANKS], node[RANKS], first = dice_below(dice, RANKS);
    int nodes = dice_one_in(dice, 4) ? 1 : 1 << dice_below(dice, 6);

    trial.size = dice_one_in(dice, 2) ? dice_between(dice, 1, RANKS) : dice_between(dice, 9, RANKS);
    trial.root = dice_below(dice, trial.size);
    trial.count = (size_t)dice_between(dice, 1, 1 << dice_below(dice, 15));
    for (int i = 0; i < RANKS; i++) {
        members[i] = (first + 5 * i) % RANKS;
        node[i] = nodes > 16 ? i : dice_below(dice, nodes);
        trial.me = members[i] == endpoint->rank ? i : trial.me;
    }
    if (trial.me >= trial.size)
        return;

    mep_group_t *group = mep_group_new(&(mep_share_t){.node = node}, members, trial.size, trial.me);
    trial.coll.group = group;
    trial.records = dice_one_in(dice, 2);
    mep_pipeline_open(&trial.coll.pipeline, endpoint, seed);
    mep_coll_barrier(begin(&trial));
    end(&trial);
    check_reduction(&trial);
    if (dice_one_in(dice, 2))
        check_moves(&trial);
    else
        check_varied_alltoall(&trial);
    CHECK(!trial.coll.pipeline.truncated && !trial.coll.pipeline.fell_short);
    free(group);
}

static void run_rank(const mep_bootstrap_t *boot)
{
    unit_rank_t rank;

    unit_rank_open(&rank, boot, 1, true);
    for (uint64_t seed = 1; seed <= TRIALS; seed++)
        run_trial(mep_engine_endpoint(&rank.engine, 0), seed);
    unit_rank_close(&rank);
}

static void on_random_groups(void)
{
    unit_ranks(RANKS, run_rank);
}

UNIT_MAIN(NAMED(on_random_groups))
