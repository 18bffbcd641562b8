/* Lets one watchdog put a question to all others of its node, through shared memory. They use it
 * when the job is stuck or dying, and so cannot use MPI. */
#ifndef MEP_INTERPOSE_WATCHDOG_MAILBOX_H
#define MEP_INTERPOSE_WATCHDOG_MAILBOX_H

#include "lib/base/bootstrap.h"
#include "lib/base/compiler.h"

typedef enum {
    MEP_ASK_NOTHING,
    MEP_ASK_ABOUT_STALL,
    MEP_ASK_FOR_ROW,
    MEP_QUESTIONS
} mep_question_t;

/* Writes this rank's answer, and returns its size. */
typedef size_t mep_answer_fn(mep_question_t question, void *answer, size_t room);

/* Collective, with the same `room` for an answer on all ranks. */
void mep_mailbox_open(const mep_bootstrap_t *boot, size_t room, mep_answer_fn *answer);
void mep_mailbox_close(void);
bool mep_mailbox_has_rank_0(void);

/* Wakes the node's watchdogs. Safe in a signal handler. */
void mep_mailbox_ring(void);

/* Sleeps until the next ring, or for so long, and answers a question if there is one. */
void mep_mailbox_serve(uint64_t nanoseconds);

/* How often the node has been asked this, to the end. */
unsigned mep_mailbox_times_asked(mep_question_t question);

/* Waits so long for the answers. False if another rank is asking, or the question has not been
 * asked just `times` before. If true, the asker reads the answers, and then calls the next. */
bool mep_mailbox_ask(mep_question_t question, unsigned times, uint64_t timeout);
void mep_mailbox_end_question(mep_question_t question);

/* NULL if the rank is on another node. A silent rank's answer has no bytes. */
const void *mep_mailbox_answer_of(int rank, size_t *bytes);

#endif
