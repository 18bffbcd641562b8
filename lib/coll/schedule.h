/* The actions of a non-blocking or persistent collective on one rank. They are recorded once, and
 * taken in order by whichever thread polls the endpoint. */
#ifndef MEP_COLL_SCHEDULE_H
#define MEP_COLL_SCHEDULE_H

#include <fenv.h>

#include "lib/coll/pipeline.h"

/* Work on this rank alone. */
typedef struct mep_local {
    void (*run)(const struct mep_local *local);
    union {
        struct {
            mep_buffer_t to, from;
            size_t number; /* for `run` to interpret */
        };
        struct {
            mep_sink_t sink;
            char *arrived;
        };
    };
} mep_local_t;

typedef enum {
    MEP_ACTION_SEND,
    MEP_ACTION_MULTICAST,
    MEP_ACTION_POST,
    MEP_ACTION_RECEIVE,
    MEP_ACTION_FLUSH,
    MEP_ACTION_LOCAL
} mep_action_kind_t;

typedef struct {
    mep_action_kind_t kind;
    union {
        struct {
            mep_buffer_t buffer;
            int peer;
            mep_post_kind_t kind;
        } message;
        mep_outgoing_t outgoing;
        mep_incoming_t incoming;
        mep_local_t local;
    };
} mep_action_t;

typedef struct mep_schedule {
    mep_operation_t operation;
    mep_pipeline_t pipeline;
    size_t next;
    bool expecting; /* the receive at `next` has begun */
    bool is_fresh;  /* the starting thread is taking its first steps */
    femode_t mode;  /* that thread's rounding, in which all must reduce */
    uint64_t stuck_since, doorbell_time;

    /* What recording has found. */
    bool reduces, is_long;
    bool reads_group; /* which must then outlive it */
    bool truncates;   /* this rank's block for itself */
    struct mep_scratch_block *scratch;
    size_t count, capacity;
    mep_action_t actions[];
} mep_schedule_t;

mep_schedule_t *mep_schedule_new(void);

/* It must not be running. */
void mep_schedule_free(mep_schedule_t *schedule);

/* Returns the schedule, which has moved. */
mep_schedule_t *mep_schedule_grow(mep_schedule_t *schedule);

/* For the caller to fill in. The schedule may move. */
MEP_INLINE mep_action_t *mep_schedule_add(mep_schedule_t **schedule, mep_action_kind_t kind)
{
    if (MEP_UNLIKELY((*schedule)->count == (*schedule)->capacity))
        *schedule = mep_schedule_grow(*schedule);

    mep_action_t *action = &(*schedule)->actions[(*schedule)->count++];
    action->kind = kind;
    return action;
}

/* Memory for the actions that are added until it is given back. Later ones may get the same. */
void *mep_schedule_take_scratch(mep_schedule_t *schedule, size_t bytes);
void mep_schedule_give_scratch(void *memory);

/* May be called again once `operation` has finished. */
void mep_schedule_start(mep_schedule_t *schedule, mep_endpoint_t *endpoint, uint64_t context);

#endif
