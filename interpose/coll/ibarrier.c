/* MPI_Ibarrier, by dissemination: in each round a member signals the one `distance` places after
 * it, and waits for the one as far before it. The distance doubles until it spans all members. */
#include "interpose/coll/call.h"
#include "interpose/coll/handlers.h"
#include "interpose/request/composite.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/progress.h"

typedef struct {
    mep_operation_t operation;
    mep_endpoint_t *endpoint;
    mep_envelope_t envelope; /* of this member's signals; the tag tells barriers apart */
    mep_members_t *members;  /* held, since the communicator may be freed meanwhile */
    int64_t size, distance;
    mep_request_t *send, *receive;
} ibarrier_t;

static void start_round(ibarrier_t *barrier)
{
    static const mep_buffer_t empty;
    mep_envelope_t pattern = barrier->envelope;
    int64_t rank = pattern.source, size = barrier->size;

    pattern.source = (int)((rank + size - barrier->distance) % size);
    barrier->send = mep_post_send(barrier->endpoint,
                                  barrier->members->world_ranks[(rank + barrier->distance) % size],
                                  barrier->envelope, &empty, MEP_SEND_STANDARD);
    barrier->receive = mep_post_receive(barrier->endpoint, pattern, &empty);
    barrier->distance *= 2;
}

static mep_step_t advance(mep_operation_t *operation)
{
    ibarrier_t *barrier = MEP_CONTAINER_OF(operation, ibarrier_t, operation);
    mep_step_t step = MEP_STEP_NONE;

    while (mep_request_is_complete(barrier->receive) && mep_request_is_complete(barrier->send)) {
        mep_request_release(barrier->receive);
        mep_request_release(barrier->send);
        if (barrier->distance >= barrier->size) {
            mep_members_release(barrier->members);
            return MEP_STEP_LAST;
        }
        start_round(barrier);
        step = MEP_STEP_TAKEN;
    }
    return step;
}

static mep_endpoint_t *test(void *state)
{
    ibarrier_t *barrier = state;

    return mep_operation_is_finished(&barrier->operation) ? NULL : barrier->endpoint;
}

static void describe(const void *state, mep_description_t *description)
{
    const ibarrier_t *barrier = state;

    description->name = "MPI_Ibarrier";
    description->endpoint = barrier->endpoint;
    description->envelope = barrier->envelope;
}

int mep_ibarrier(MPI_Comm handle, MPI_Request *request)
{
    static const mep_composite_ops_t ops = {.test = test, .describe = describe};
    mep_coll_call_t call;

    if (!request || !mep_coll_begin(&call, handle))
        return MEP_PASS;

    ibarrier_t *barrier = MEP_COMPOSITE_NEW(ibarrier_t, &ops, request);
    /* Requests that are complete stand for a round 0, so that advance() starts the first. */
    *barrier = (ibarrier_t){.endpoint = call.coll.endpoint,
                            .envelope = mep_coll_nonblocking_envelope(&call),
                            .members = mep_members_hold(call.comm->members),
                            .size = call.comm->size,
                            .distance = 1,
                            .send = mep_request_sent(),
                            .receive = mep_request_sent()};
    mep_operation_start(&barrier->operation, barrier->endpoint, advance);
    return mep_coll_end(&call);
}
