/* Requests that stand for other requests. */
#ifndef MEP_INTERPOSE_REQUEST_COMPOSITE_H
#define MEP_INTERPOSE_REQUEST_COMPOSITE_H

#include "interpose/p2p/transfer.h"

typedef enum {
    MEP_COMPOUND_SEND,     /* persistent */
    MEP_COMPOUND_RECEIVE,  /* persistent */
    MEP_COMPOUND_EXCHANGE, /* of MPI_Isendrecv */
    MEP_COMPOUND_TASK      /* of MPI_Comm_idup with lanes, and of a buffer's flush */
} mep_compound_kind_t;

/* Work that is done with the host. Once `test` has returned true, the task is gone, and its error
 * has been raised. */
typedef struct mep_task {
    bool (*test)(struct mep_task *task, int *error);
} mep_task_t;

typedef struct mep_compound {
    mep_abi_prefix_t prefix;
    mep_compound_kind_t kind;
    bool active;
    _Atomic int cancelling; /* threads whose cancel may have ended the wait, but not returned */
    mep_request_t *main;    /* gives the status; NULL for MPI_PROC_NULL */
    mep_request_t *other;   /* or NULL */

    mep_transfer_t transfer; /* what MPI_Start starts */
    mep_send_mode_t mode;

    mep_task_t *task; /* NULL once it is over */
    int task_error;

    struct mep_compound *next_free;
} mep_compound_t;

void mep_compounds_init(void);

/* Inactive, and otherwise blank. */
mep_compound_t *mep_compound_new(mep_compound_kind_t kind);

/* Active. */
mep_compound_t *mep_compound_of_task(mep_task_t *task);

/* The endpoint to poll for an active compound, or NULL if it is complete. */
mep_endpoint_t *mep_compound_pending(mep_compound_t *compound);

/* Another thread may be waiting for it. */
void mep_compound_cancel(mep_compound_t *compound);

/* Gives up its parts, complete or not, and makes it inactive. */
void mep_compound_deactivate(mep_compound_t *compound);

void mep_compound_free(mep_compound_t *compound);

#endif
