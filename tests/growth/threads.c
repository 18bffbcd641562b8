/* Like cost.c and lines.c, but through MPI's calls, for threads of rank 0 that share
 * MPI_COMM_WORLD.
 *
 *     threads cost|lines tag|peer THREADS
 *
 * They take turns, and each turn is a window to the rank itself and one to another rank, which
 * sends it back. The wait for that is neither counted nor traced, since its length is a matter of
 * luck.
 */
#include "tests/mpi/routes.h"

#include <omp.h>
#include <stdatomic.h>
#include <valgrind/valgrind.h>

enum { MOST_THREADS = 64, WINDOW = 32, COUNTED_TURNS = 12, WARM_UPS = 8, STOP = -1 };

typedef struct {
    _Alignas(128) int dest, tag;
    int out[WINDOW], back[WINDOW], own[WINDOW];
    MPI_Request requests[2 * WINDOW];
} lane_t;

static lane_t lanes[MOST_THREADS];
static int threads;
static bool by_tag;

static void post_window(lane_t *lane, int with, int *in)
{
    for (int i = 0; i < WINDOW; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, with, lane->tag, WORLD, &lane->requests[i]);
    for (int i = 0; i < WINDOW; i++)
        MPI_Isend(&lane->out[i], 1, MPI_INT, with, lane->tag, WORLD, &lane->requests[WINDOW + i]);
}

static void finish_window(lane_t *lane, const int *in)
{
    MPI_Waitall(2 * WINDOW, lane->requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(in[WINDOW - 1], lane->out[WINDOW - 1]);
}

static void to_self(lane_t *lane)
{
    post_window(lane, 0, lane->own);
    finish_window(lane, lane->own);
}

static void to_peer(lane_t *lane)
{
    post_window(lane, lane->dest, lane->back);
}

static void counted(void (*part)(lane_t *), lane_t *lane)
{
    part(lane);
    atomic_signal_fence(memory_order_seq_cst);
}

typedef enum { UNSEEN, COUNTED, TRACED } observer_t;

static void play_part(const char *name, void (*part)(lane_t *), lane_t *lane, observer_t observer)
{
    void (*volatile count)(void (*)(lane_t *), lane_t *) = counted;

    if (observer == COUNTED && lane == &lanes[threads - 1]) {
        count(part, lane);
        printf("%s_by_%s %d %d\n", name, by_tag ? "tag" : "peer", threads, WINDOW);
    } else {
        part(lane);
    }
}

static void take_turns(observer_t observer)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(threads)
    for (int thread = 0; thread < threads; thread++) {
#pragma omp ordered
        {
            lane_t *lane = &lanes[thread];

            lane->out[WINDOW - 1]++;
            if (observer == TRACED)
                VALGRIND_PRINTF("begin %d\n", thread);
            if (by_tag)
                play_part("to_self", to_self, lane, observer);
            play_part("to_peer", to_peer, lane, observer);
            if (observer == TRACED)
                VALGRIND_PRINTF("end\n");
            finish_window(lane, lane->back);
        }
    }
    if (observer == TRACED)
        VALGRIND_PRINTF("compare\n");
}

static bool is_spread(void)
{
    int to_peers[MOST_THREADS], to_own[MOST_THREADS];

    for (int i = 0; i < threads; i++) {
        to_peers[i] = endpoint_to(WORLD, lanes[i].dest, lanes[i].tag);
        to_own[i] = by_tag ? endpoint_to(WORLD, 0, lanes[i].tag) : to_peers[i];
    }
    return all_differ(to_peers, threads) &&
           !memcmp(to_peers, to_own, (size_t)threads * sizeof(int));
}

static void lead(bool traces)
{
    take_turns(traces ? TRACED : UNSEEN);
    while (!is_spread())
        take_turns(UNSEEN);
    for (int i = 0; i < WARM_UPS; i++)
        take_turns(UNSEEN);
    for (int i = 0; i < (traces ? 1 : COUNTED_TURNS); i++)
        take_turns(traces ? TRACED : COUNTED);
    for (int other = 1; other < ranks; other++)
        send_int(STOP, other, 0, WORLD);
}

static void echo(void)
{
    int values[WINDOW];

    for (int tag = 0;; tag = by_tag ? (tag + 1) % threads : 0) {
        for (int i = 0; i < WINDOW; i++)
            if ((values[i] = receive_int(0, tag, WORLD)) == STOP)
                return;
        for (int i = 0; i < WINDOW; i++)
            send_int(values[i], 0, tag, WORLD);
    }
}

int main(int argc, char **argv)
{
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(argc == 4);
    by_tag = strcmp(argv[2], "tag") == 0;
    threads = (int)strtol(argv[3], NULL, 10);
    CHECK(threads <= MOST_THREADS && ranks == (by_tag ? 2 : threads + 1));
    for (int i = 0; i < threads; i++)
        lanes[i] = (lane_t){.dest = by_tag ? 1 : 1 + i, .tag = by_tag ? i : 0};
    if (rank == 0)
        lead(strcmp(argv[1], "lines") == 0);
    else
        echo();
    return MPI_Finalize();
}
