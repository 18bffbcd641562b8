/* What each thread is doing in MPI. It costs a call a few stores, and no clock.
 *
 * The watchdog reads this while the thread runs, and trusts it only for a thread that stands still.
 */
#ifndef MEP_INTERPOSE_PROFILE_ACTIVITY_H
#define MEP_INTERPOSE_PROFILE_ACTIVITY_H

#include "interpose/comm/comm.h"
#include "interpose/profile/call.h"
#include "lib/report/counters.h"

enum { MEP_HOST_REQUESTS = 128 };

/* The watchdog sets this in `call`. If it is still there at the next look, so is the call. */
enum { MEP_CALL_SEEN = 1 << 16 };

typedef struct {
    MPI_Request handle;
    mep_call_id_t call;
    mep_call_peers_t peers;
} mep_host_request_t;

/* Communication that was left to the MPI library. */
typedef struct {
    uint64_t by_path[MEP_COMM_CARRIED];
    uint64_t by_call[MEP_CALL_COUNT]; /* on carried communicators */
} mep_passed_calls_t;

typedef struct mep_activity {
    _Atomic unsigned call; /* a blocking one. The fast path of MPI_Recv leaves this empty */
    bool passed;           /* the latest call went to the MPI library */
    bool communicated;     /* some call has, through the MPI library */
    mep_call_peers_t peers;
    const MPI_Request *requests;
    int request_count;

    /* Written while the thread waits for an endpoint, and nothing moves. */
    _Atomic uint64_t idle_since, idle_at;
    _Atomic(struct mep_endpoint *) endpoint;
    _Atomic(const mep_request_t *) awaited; /* or NULL */
    _Atomic int team_number;

    /* While a report is being made. */
    _Atomic(mep_counters_t *) counters;
    _Atomic(mep_site_t *) site; /* of the timed call under way, or NULL */
    _Atomic uint64_t started;   /* in ticks */
    struct mep_host_note *host_notes;

    /* The watchdog's own. */
    uint64_t idle_since_seen, idle_at_seen, still_for;
    bool explained;

    _Atomic int tid;
    const mep_thread_t *thread;
    struct mep_activity *next;
    _Atomic unsigned host_tests;
    mep_passed_calls_t passed_calls; /* read only in MPI_Finalize */
    unsigned host_request_count;
    mep_host_request_t host_requests[MEP_HOST_REQUESTS]; /* the latest that it has made */
} mep_activity_t;

extern MEP_HIDDEN MEP_THREAD_LOCAL mep_activity_t *mep_activity_current;

mep_activity_t *mep_activity_register(void);

MEP_INLINE mep_activity_t *mep_activity_self(void)
{
    return MEP_LIKELY(mep_activity_current) ? mep_activity_current : mep_activity_register();
}

/* The first of all records, which `next` links. Like those of threads, they are never freed. */
mep_activity_t *mep_activity_first(void);

bool mep_activity_any_communicated(void);

/* For the engine's `waits_in_host`. */
bool mep_activity_waits_in_host(void);

MEP_INLINE void mep_activity_enter(mep_activity_t *self, const mep_call_t *call)
{
    if (call->effect != MEP_BLOCKS)
        return;
    self->request_count = call->request_count;
    if (call->request_count)
        self->requests = call->requests;
    else
        mep_call_copy_peers(&self->peers, call);
    MEP_RELEASE(&self->call, call->id);
}

MEP_INLINE void mep_activity_leave(mep_activity_t *self, const mep_call_t *call)
{
    if (call->effect == MEP_BLOCKS)
        MEP_STORE_RELAXED(&self->call, MEP_CALL_NONE);
}

/* Before a call of the MPI library. Returns where the handle of the request that it makes is to
 * go. */
MEP_INLINE MPI_Request *mep_activity_pass(mep_activity_t *self, const mep_call_t *call)
{
    if (call->is_collective || call->peers.sends)
        self->communicated = true;
    if (call->effect != MEP_MAKES_REQUEST)
        return NULL;

    mep_host_request_t *note = &self->host_requests[self->host_request_count++ % MEP_HOST_REQUESTS];
    note->call = call->id;
    mep_call_copy_peers(&note->peers, call);
    return &note->handle;
}

/* After it. Takes the MPI library's result, and returns it. */
MEP_INLINE int mep_activity_passed(MPI_Request *noted, const mep_call_t *call, int error)
{
    if (call->effect == MEP_MAKES_REQUEST)
        *noted = MEP_LIKELY(error == MPI_SUCCESS) ? *call->made_request : 0;
    return error;
}

/* Where to count a call that is passed, or NULL. */
MEP_INLINE uint64_t *mep_activity_pass_counter(mep_activity_t *self, const mep_call_t *call)
{
    if (!mep_call_communicates(call))
        return NULL;

    mep_comm_path_t path = mep_comm_path(mep_comm_find(call->peers.comm));
    return path == MEP_COMM_CARRIED ? &self->passed_calls.by_call[call->id]
                                    : &self->passed_calls.by_path[path];
}

/* For a passed call that has returned: counts it, and notes its request. */
MEP_INLINE void mep_activity_note_passed(mep_activity_t *self, const mep_call_t *call,
                                         uint64_t *counter, int error)
{
    if (counter && error == MPI_SUCCESS)
        ++*counter;
    if (call->effect == MEP_TESTS)
        MEP_STORE_RELAXED(&self->host_tests, MEP_LOAD_RELAXED(&self->host_tests) + 1);
    self->passed = true;
    mep_activity_passed(mep_activity_pass(self, call), call, error);
}

#endif
