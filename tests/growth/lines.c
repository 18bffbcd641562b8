/* Two threads take turns at traffic of every kind, each on its own endpoint of two ranks. Valgrind
 * traces their loads and stores between the marks that this prints; lines.py compares
 * them. With an argument they use the same endpoint, which that must notice. */
#include "tests/growth/engines.h"

#include <valgrind/valgrind.h>

enum { THREADS = 2, WARM_UPS = 2, LARGEST = 80 * KIB, TINY_BURST = 100 };

typedef struct {
    mep_endpoint_t *ranks[2];
    char *out, *in;
} lane_t;

static int turns[THREADS][2];
static bool same_endpoint;

static void complete(const lane_t *lane, mep_request_t *request)
{
    while (!mep_request_is_complete(request)) {
        mep_wait_poll(lane->ranks[0]);
        mep_wait_poll(lane->ranks[1]);
    }
    CHECK_EQ(mep_request_state(request), MEP_REQUEST_DONE);
    mep_request_release(request);
}

static void transfer(const lane_t *lane, int from, int to, size_t bytes, bool expected)
{
    mep_endpoint_t *receiver = lane->ranks[to];
    mep_request_t *receive = expected ? start_receive(receiver, from, 1, lane->in, bytes) : NULL;

    lane->out[bytes - 1]++;
    mep_request_t *send = start_send(lane->ranks[from], to, 1, lane->out, bytes);
    mep_wait_poll(receiver);
    complete(lane, expected ? receive : start_receive(receiver, MEP_ANY, MEP_ANY, lane->in, bytes));
    complete(lane, send);
    CHECK_EQ(lane->in[bytes - 1], lane->out[bytes - 1]);
}

static void traffic(const lane_t *lane)
{
    static const size_t sizes[] = {8, 3000, LARGEST};

    for (int i = 0; i < TINY_BURST; i++)
        transfer(lane, i % 2, 1 - i % 2, 8, true);
    for (size_t i = 0; i < MEP_COUNT_OF(sizes); i++) {
        for (int expected = 0; expected < 2; expected++) {
            transfer(lane, expected, 1 - expected, sizes[i], expected);
            transfer(lane, 0, 0, sizes[i], expected);
        }
    }
}

static void *take_turns(void *second)
{
    int thread = second != NULL, index = same_endpoint ? 0 : thread;
    int warm_ups = same_endpoint ? 0 : WARM_UPS;
    char token = 0;

    CHECK(read(turns[thread][0], &token, 1) == 1);
    lane_t lane = {{endpoint_of(0, index), endpoint_of(1, index)},
                   mep_calloc_isolated(LARGEST),
                   mep_calloc_isolated(LARGEST)};
    for (int turn = 0; turn <= warm_ups; turn++) {
        if (turn == warm_ups)
            VALGRIND_PRINTF("begin %d\n", thread);
        traffic(&lane);
        VALGRIND_PRINTF("end\n");
        CHECK(write(turns[1 - thread][1], &token, 1) == 1);
        CHECK(read(turns[thread][0], &token, 1) == 1);
    }
    CHECK(write(turns[1 - thread][1], &token, 1) == 1);
    free(lane.out);
    free(lane.in);
    return NULL;
}

static void run_threads(void)
{
    const mep_share_t *shares[] = {&engines[0].engine.fabric.segment.share,
                                   &engines[1].engine.fabric.segment.share};
    pthread_t other;

    /* Each rank maps the node's memory at an address of its own. */
    VALGRIND_PRINTF("alias %p %p %lx\n", (void *)shares[0]->base, (void *)shares[1]->base,
                    shares[0]->bytes);
    CHECK(pipe(turns[0]) == 0 && pipe(turns[1]) == 0 && write(turns[0][1], "", 1) == 1);
    CHECK(pthread_create(&other, NULL, take_turns, turns) == 0);
    take_turns(NULL);
    pthread_join(other, NULL);
    VALGRIND_PRINTF("compare\n");
}

int main(int argc, char **argv)
{
    (void)argv;
    same_endpoint = argc > 1;
    drive_engines(2, THREADS, run_threads);
    return 0;
}
