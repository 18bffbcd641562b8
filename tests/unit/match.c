/* The matching queues against a model that searches a list from its start. */
#include "lib/endpoint/match.h"
#include "tests/unit/unit.h"

enum { MOST = 600, TURNS = 6000, SEEDS = 30 };

typedef struct {
    int count;
    mep_envelope_t envelopes[MOST];
    void *items[MOST];
} model_t;

static bool fits(mep_envelope_t pattern, mep_envelope_t envelope)
{
    return pattern.context == envelope.context &&
           (pattern.source == MEP_ANY || pattern.source == envelope.source) &&
           (pattern.tag == MEP_ANY || pattern.tag == envelope.tag);
}

static void model_add(model_t *model, mep_envelope_t envelope, void *item)
{
    model->envelopes[model->count] = envelope;
    model->items[model->count++] = item;
}

static void model_remove(model_t *model, const void *item)
{
    int kept = 0;

    for (int i = 0; i < model->count; i++) {
        model->envelopes[kept] = model->envelopes[i];
        model->items[kept] = model->items[i];
        kept += model->items[kept] != item;
    }
    model->count = kept;
}

static void *model_find(const model_t *model, mep_envelope_t envelope, bool holds_patterns)
{
    for (int i = 0; i < model->count; i++)
        if (holds_patterns ? fits(model->envelopes[i], envelope)
                           : fits(envelope, model->envelopes[i]))
            return model->items[i];
    return NULL;
}

static mep_envelope_t random_envelope(dice_t *dice, int variety, bool wild)
{
    mep_envelope_t envelope = {0};

    envelope.context = (uint64_t)dice_below(dice, MEP_MIN(variety, 2)) << 40;
    envelope.source = wild && dice_one_in(dice, 4) ? MEP_ANY : dice_below(dice, variety);
    envelope.tag = wild && dice_one_in(dice, 4) ? MEP_ANY : dice_below(dice, variety);
    return envelope;
}

/* The queue swells and empties by turns. */
static bool adds(dice_t *dice, const model_t *model, int turn)
{
    return model->count < MOST && dice_below(dice, 10) < (turn / 1000 % 2 ? 1 : 6);
}

static mep_request_t *deliver(mep_posted_t *posted, mep_envelope_t envelope)
{
    mep_request_t *first = posted->recent.first;

    return mep_posted_try_deliver(posted, envelope, NULL, 0) ? first
                                                             : mep_posted_take(posted, envelope);
}

static void play_posted(dice_t *dice, int variety)
{
    mep_posted_t posted = {0};
    model_t model = {0};

    for (int turn = 0; turn < TURNS || model.count; turn++) {
        mep_request_t *receive = NULL;

        if (turn < TURNS && adds(dice, &model, turn)) {
            receive = mep_calloc_isolated(sizeof *receive);
            receive->envelope = random_envelope(dice, variety, true);
            mep_posted_add(&posted, receive);
            model_add(&model, receive->envelope, receive);
            continue;
        }
        if (model.count && dice_one_in(dice, 20)) {
            receive = model.items[dice_below(dice, model.count)];
            mep_posted_remove(&posted, receive);
        } else {
            mep_envelope_t envelope = random_envelope(dice, variety, false);

            receive = deliver(&posted, envelope);
            CHECK(receive == model_find(&model, envelope, true));
        }
        model_remove(&model, receive);
        free(receive);
        CHECK_EQ(mep_posted_is_empty(&posted), model.count == 0);
    }
    mep_index_destroy(&posted.index);
}

static mep_message_t *arrive(mep_unexpected_t *unexpected, mep_message_pool_t *pool,
                             mep_envelope_t envelope, int send_id)
{
    mep_message_t *message = mep_message_new(pool, 0, true);

    message->envelope = envelope;
    message->peer = NULL;
    message->send_id = (uint64_t)send_id;
    mep_unexpected_add(unexpected, message);
    return message;
}

static void play_unexpected(dice_t *dice, int variety)
{
    mep_message_pool_t pool = {0};
    mep_unexpected_t unexpected;
    model_t model = {0};

    mep_unexpected_init(&unexpected);
    for (int turn = 0; turn < TURNS; turn++) {
        bool adding = adds(dice, &model, turn);
        mep_envelope_t envelope = random_envelope(dice, variety, !adding);
        mep_message_t *message;

        if (adding) {
            model_add(&model, envelope, arrive(&unexpected, &pool, envelope, turn));
            continue;
        }
        if (model.count && dice_one_in(dice, 20)) {
            message = model.items[dice_below(dice, model.count)];
            CHECK(mep_unexpected_find_rts(&unexpected, NULL, message->send_id) == message);
        } else {
            message = mep_unexpected_find(&unexpected, envelope);
            CHECK(message == model_find(&model, envelope, false));
        }
        /* A probe leaves the message where it is. */
        if (message && !dice_one_in(dice, 4)) {
            mep_unexpected_remove(&unexpected, message);
            model_remove(&model, message);
            mep_message_free(&pool, message);
        }
        CHECK_EQ(mep_unexpected_is_empty(&unexpected), model.count == 0);
    }
    mep_unexpected_destroy(&unexpected, &pool);
    mep_message_pool_destroy(&pool);
}

static void messages_find_the_oldest_receive(void)
{
    for (int seed = 0; seed < SEEDS; seed++)
        play_posted(&(dice_t){.seed = (uint64_t)seed}, 1 + seed % 10);
}

static void receives_find_the_oldest_message(void)
{
    for (int seed = 0; seed < SEEDS; seed++)
        play_unexpected(&(dice_t){.seed = (uint64_t)seed}, 1 + seed % 10);
}

UNIT_MAIN(NAMED(messages_find_the_oldest_receive), NAMED(receives_find_the_oldest_message))
