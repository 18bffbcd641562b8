#include "interpose/profile/clocks.h"

#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "lib/base/clock.h"

enum { PINGS = 8, TAGS = 1 << 14 };

#define SHORTEST_PAUSE (100 * MEP_MS)
#define LONGEST_PAUSE (30 * MEP_SECOND)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_job_clock_t job_clock;
static bool clocks_differ;

/* Rank 0's. */
static _Atomic uint64_t due;
static _Atomic int64_t rounds;

mep_job_clock_t mep_clocks_read(void)
{
    pthread_mutex_lock(&mutex);
    mep_job_clock_t copy = job_clock;
    pthread_mutex_unlock(&mutex);
    return copy;
}

static void receive(void *data, int bytes, int rank, int tag)
{
    MPI_Request request;

    HOST(Irecv)(data, bytes, MPI_BYTE, rank, tag, mep_job.world, &request);
    mep_exchange_wait(&request);
}

/* The fastest ping is the surest. */
static mep_clock_sample_t ask(int parent, int tag)
{
    mep_clock_sample_t best = {.error = INT64_MAX}, answer = {0};

    for (int i = 0; i < PINGS; i++) {
        int64_t sent = (int64_t)mep_clock_now();

        HOST(Send)(&sent, 0, MPI_BYTE, parent, tag, mep_job.world);
        receive(&answer, sizeof answer, parent, tag);

        mep_clock_sample_t sample =
            mep_clock_sample_of_ping(sent, answer.local, (int64_t)mep_clock_now());
        best = sample.error < best.error ? sample : best;
    }
    return (mep_clock_sample_t){best.local, best.offset + answer.offset,
                                (best.offset ? best.error : 0) + answer.error};
}

static void answer(int child, int tag, mep_clock_sample_t own)
{
    for (int i = 0; i < PINGS; i++) {
        receive(&own, 0, child, tag);
        own.local = (int64_t)mep_clock_now();
        HOST(Send)(&own, sizeof own, MPI_BYTE, child, tag, mep_job.world);
    }
}

/* Down a binomial tree. Threads may compare at once, each with a tag and `everyone` of its own. */
static void compare(int tag, MPI_Comm everyone)
{
    int rank = mep_job.rank;
    mep_clock_sample_t sample =
        rank ? ask(rank & (rank - 1), tag) : (mep_clock_sample_t){(int64_t)mep_clock_now(), 0, 0};

    for (int step = rank ? (rank & -rank) / 2 : 1 << 30; step; step /= 2)
        if (step < mep_job.size - rank)
            answer(rank + step, tag, sample);

    int64_t most[] = {sample.error, rank ? 0 : sample.local};
    mep_exchange_reduce(most, 2, MPI_INT64_T, MPI_MAX, everyone);
    pthread_mutex_lock(&mutex);
    if (!job_clock.skew.has_sample)
        job_clock.epoch = most[1] - (int64_t)MEP_SECOND;
    job_clock.error = 2 * most[0];
    mep_skew_add(&job_clock.skew, sample);

    uint64_t age = (uint64_t)(sample.local - job_clock.skew.first.local);
    pthread_mutex_unlock(&mutex);
    MEP_STORE_RELAXED(&due, mep_clock_now() + MEP_MIN(MEP_MAX(age, SHORTEST_PAUSE), LONGEST_PAUSE));
}

void mep_clocks_compare(void)
{
    compare(0, mep_job.world);
}

void mep_clocks_open(void)
{
    mep_clocks_compare();
    clocks_differ = job_clock.error > 0;
}

void mep_clocks_refresh(MPI_Comm everyone)
{
    uint64_t when = MEP_LOAD_RELAXED(&due);
    int64_t round = 0;

    if (!clocks_differ)
        return;
    if (mep_job.rank == 0 && mep_clock_now() >= when &&
        atomic_compare_exchange_strong(&due, &when, UINT64_MAX))
        round = atomic_fetch_add(&rounds, 1) + 1;
    mep_exchange_reduce(&round, 1, MPI_INT64_T, MPI_MAX, everyone);
    if (round)
        compare(1 + (int)(round % TAGS), everyone);
}
