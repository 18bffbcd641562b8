/* The request of a non-blocking or persistent collective. */
#include "interpose/coll/call.h"
#include "interpose/comm/shadow.h"
#include "interpose/request/composite.h"
#include "lib/endpoint/wait.h"

typedef struct {
    mep_schedule_t *schedule;
    mep_endpoint_t *endpoint;
    uint64_t comm_context, own_context;
    const char *name;
    bool refuses_less;
    mep_held_t held;
    mep_members_t *members; /* held, if the schedule reads their group */
} collective_t;

static int start(void *state)
{
    collective_t *self = state;

    mep_schedule_start(self->schedule, self->endpoint, self->own_context);
    return MPI_SUCCESS;
}

static mep_endpoint_t *test(void *state)
{
    const collective_t *self = state;

    return mep_operation_is_finished(&self->schedule->operation) ? NULL : self->endpoint;
}

static mep_result_t get_status(const void *state, MPI_Status *status)
{
    const collective_t *self = state;

    mep_status_set_empty(status);
    return (mep_result_t){mep_coll_length_error(&self->schedule->pipeline, self->refuses_less),
                          self->comm_context};
}

static void describe(const void *state, mep_description_t *description)
{
    const collective_t *self = state;

    description->name = self->name;
    description->endpoint = self->endpoint;
    description->envelope = (mep_envelope_t){.context = self->comm_context};
}

static void release(void *state)
{
    collective_t *self = state;

    for (mep_waiter_t waiter = {0}; test(self);)
        mep_wait_step(&waiter, self->endpoint);
    mep_schedule_free(self->schedule);
    mep_held_release(&self->held);
    mep_members_release(self->members);
}

int mep_coll_make_request(mep_coll_call_t *call)
{
    static const mep_composite_ops_t immediate = {NULL,     test,    get_status, NULL,
                                                  describe, release, true};
    static const mep_composite_ops_t persistent = {start,    test,    get_status, NULL,
                                                   describe, release, true};
    const mep_form_t *form = call->form;
    uint64_t first = call->coll.pipeline.context - MEP_CONTEXT_COLLECTIVE;
    collective_t made = {.schedule = call->coll.schedule,
                         .endpoint = call->coll.pipeline.endpoint,
                         .comm_context = first,
                         .name = form->name,
                         .refuses_less = call->refuses_less,
                         .held = call->held};

    if (!form->request)
        mep_coll_refuse(call, MPI_ERR_ARG);
    if (!form->request || call->error) {
        release(&made);
        return call->error;
    }
    /* Persistent ones may start in any order, so they are numbered here too. A refused call takes
     * no number, since the rank may try it again. */
    made.own_context =
        mep_context_private(first, mep_shadow_current(call->comm)->collective_requests++);
    if (made.schedule->reads_group)
        made.members = mep_members_hold(call->comm->members);
    if (form->kind == MEP_FORM_IMMEDIATE)
        start(&made);
    *MEP_COMPOSITE_NEW(collective_t, form->kind == MEP_FORM_IMMEDIATE ? &immediate : &persistent,
                       form->request) = made;
    return MPI_SUCCESS;
}
