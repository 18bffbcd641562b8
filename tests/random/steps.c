/* Draws a lane's steps and plays them. */
#include "tests/random/programs.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *name;
    void (*play)(scope_t *scope, dice_t *dice);
    int percent;
} step_t;

static const step_t steps[] = {
    {"exchange", step_exchange, 34},
    {"baton", step_baton, 6},
    {"flood", step_flood, 3},
    {"shift", step_shift, 9},
    {"relay", step_relay, 7},
    {"funnel", step_funnel, 7},
    {"cancel", step_cancel, 4},
    {"cancel from afar", step_cancel_from_afar, 3},
    {"slow consumer", step_slow_consumer, 1},
    {"disconnect", step_disconnect, 2},
    {"collective", step_collective, 16},
    {"new communicator", step_new_comm, 6},
    {"free in flight", step_free_in_flight, 2},
};

scope_t scope_of(lane_t *lane, MPI_Comm comm, MPI_Comm own, bool any_tag)
{
    scope_t scope = {.lane = lane, .comm = comm, .own = own};

    scope.any_tag = any_tag && lane->promise != PROMISE_TAG;
    MPI_Comm_rank(comm, &scope.rank);
    MPI_Comm_size(comm, &scope.size);
    return scope;
}

static const step_t *random_step(dice_t *dice)
{
    const step_t *step = steps;

    for (int left = dice_below(dice, 100); left >= step->percent; step++)
        left -= step->percent;
    return step;
}

static void trace(const scope_t *scope, const step_t *step)
{
    const lane_t *lane = scope->lane;
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(stderr, "seed %ld rank %d lane %d step %d.%d: %016" PRIx64 " before %s\n", lane->seed,
            rank, lane->index, scope->depth, lane->steps, lane->digest, step->name);
}

void play_steps(scope_t *scope, dice_t *dice, int count)
{
    lane_t *lane = scope->lane;

    for (int i = 0; i < count; i++) {
        const step_t *step = random_step(dice);
        dice_t own_dice = dice_split(dice);
        /* Under the promise of `thread`, nothing but the thread tells the lanes apart. */
        int slot = lane->steps++ * MAX_LANES + (lane->promise == PROMISE_THREAD ? 0 : lane->index);

        scope->first_tag = slot * TAGS_PER_STEP;
        if (lane->trace)
            trace(scope, step);
        step->play(scope, &own_dice);
    }
}
