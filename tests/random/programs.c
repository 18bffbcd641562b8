/* Runs the random programs of a range of seeds, and prints a digest for each. */
#include "tests/random/programs.h"

#include <getopt.h>
#include <inttypes.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "usage: programs [OPTIONS] FIRST_SEED COUNT\n"
    "  -p tag|thread  keep the promise of that mapping\n"
    "  -s             with -p thread: all threads use one communicator, as only multiep allows\n"
    "  -1             one thread plays the lanes in turn, under MPI_THREAD_SINGLE\n"
    "  -r             this is the reference run, on a plain host\n"
    "  -v             print each step with the digest so far\n";

enum { ATTACHED_BYTES = 256 * KIB * KIB, SECONDS_PER_SEED = 40 };

static struct {
    promise_t promise;
    bool one_comm, single, trace, is_reference;
} options;

static int rank, ranks;
static char overdue[64];

/* Kept from seed to seed, since making communicators costs more than a whole program. */
typedef struct {
    MPI_Comm own[MAX_LANES];
    bool any_tag[MAX_LANES];
    MPI_Comm shared;
    MPI_Comm handover;
} comms_t;

/* A message that one thread posts and another completes. */
typedef struct {
    buffer_t out, in;
    MPI_Request requests[2];
} handover_t;

_Noreturn void lane_fail(const lane_t *lane, const char *what)
{
    fprintf(stderr, "seed %ld rank %d lane %d step %d: %s\n", lane->seed, rank, lane->index,
            lane->steps, what);
    _Exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    if (!memory)
        abort();
    return memory;
}

static void give_up(int signal_number)
{
    (void)signal_number;
    if (write(STDERR_FILENO, overdue, strlen(overdue)) < 0)
        _Exit(EXIT_FAILURE);
    abort();
}

static void comms_create(comms_t *comms, dice_t *dice)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &comms->shared);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms->handover);
    if (options.promise != PROMISE_THREAD)
        set_random_hints(comms->shared, 0, dice);
    for (int lane = 0; lane < MAX_LANES; lane++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms->own[lane]);
        comms->any_tag[lane] =
            options.promise == PROMISE_THREAD || set_random_hints(comms->own[lane], lane, dice);
    }
}

static void comms_free(comms_t *comms)
{
    for (int lane = 0; lane < MAX_LANES; lane++)
        MPI_Comm_free(&comms->own[lane]);
    MPI_Comm_free(&comms->handover);
    MPI_Comm_free(&comms->shared);
}

static void handover_post(handover_t *handover, MPI_Comm comm, int tag, dice_t *dice)
{
    signature_t signature = random_signature(dice, random_size(dice));
    buffer_t out = buffer_to_send(&signature), in = buffer_to_receive(&signature);

    *handover = (handover_t){.out = out, .in = in};
    MPI_Irecv(in.address, in.count, in.type, MPI_ANY_SOURCE, tag, comm, &handover->requests[0]);
    MPI_Isend(out.address, out.count, out.type, (rank + 1) % ranks, tag, comm,
              &handover->requests[1]);
}

static void handover_complete(handover_t *handover, lane_t *lane, dice_t *dice)
{
    MPI_Status statuses[2];

    complete_all(dice, 2, handover->requests, statuses);
    lane->digest = digest_received(lane->digest, &handover->in, &statuses[0]);
    buffer_free(&handover->in);
    buffer_free(&handover->out);
}

static void play_lane(lane_t *lane, const comms_t *comms, handover_t *handover, dice_t dice)
{
    MPI_Comm own = options.one_comm ? comms->shared : comms->own[lane->index];
    bool shares = dice_one_in(&dice, 3) && options.promise != PROMISE_THREAD;
    scope_t scope =
        scope_of(lane, shares ? comms->shared : own, own, !shares && comms->any_tag[lane->index]);

    play_steps(&scope, &dice, dice_between(&dice, 1, 6));
    handover_complete(handover, lane, &dice);
    handover_post(handover, comms->handover, MAX_LANES + lane->index, &dice);
}

/* Attaches a buffer of just the size that the standard asks for, and spoils it afterwards.
 * The buffer is the process's, so no lane may be running. */
static void buffer_and_detach(lane_t *lane, MPI_Comm comm, dice_t *dice)
{
    enum { MOST = 4, TAG = 2 * MAX_LANES, ROUNDING = 16 };
    int count = dice_between(dice, 1, MOST), late = dice_below(dice, ranks), room = 0, size;
    buffer_t out[MOST], in[MOST];
    void *usual, *space;

    for (int i = 0; i < count; i++) {
        signature_t signature =
            random_signature(dice, random_size(dice) * dice_between(dice, 1, 4));

        out[i] = buffer_to_send(&signature);
        in[i] = buffer_to_receive(&signature);
        room += signature.bytes + ROUNDING + MPI_BSEND_OVERHEAD;
    }
    MPI_Buffer_detach((void *)&usual, &size);
    MPI_Buffer_attach(allocate((size_t)room, 1), room);
    for (int i = 0; i < count; i++) {
        MPI_Bsend(out[i].address, out[i].count, out[i].type, (rank + 1) % ranks, TAG, comm);
        buffer_fill(&out[i], 0);
    }
    if (rank == late)
        usleep(1000);
    for (int i = 0; i < count; i++) {
        MPI_Status status;

        MPI_Recv(in[i].address, in[i].count, in[i].type, MPI_ANY_SOURCE, TAG, comm, &status);
        lane->digest = digest_received(lane->digest, &in[i], &status);
        buffer_free(&in[i]);
        buffer_free(&out[i]);
    }
    MPI_Buffer_detach((void *)&space, &room);
    fill_bytes(space, (size_t)room, 0);
    free(space);
    MPI_Buffer_attach(usual, size);
}

static uint64_t play_program(long seed, const comms_t *comms)
{
    dice_t dice = {.seed = (uint64_t)seed};
    int count = dice_between(&dice, 1, MAX_LANES);
    int skew = options.promise == PROMISE_THREAD ? 0 : dice_below(&dice, 2) * rank;
    lane_t lanes[MAX_LANES];
    handover_t handovers[MAX_LANES];
    uint64_t digest = (uint64_t)rank;

    for (int i = 0; i < count; i++) {
        lanes[i] = (lane_t){.seed = seed,
                            .index = i,
                            .promise = options.promise,
                            .trace = options.trace,
                            .is_reference = options.is_reference};
        handover_post(&handovers[i], comms->handover, i, &dice);
    }
#pragma omp parallel for schedule(static, 1) num_threads(options.single ? 1 : count)
    for (int thread = 0; thread < count; thread++) {
        int i = options.single ? thread : (thread + skew) % count;

        if (!options.single && omp_get_num_threads() != count)
            lane_fail(&lanes[i], "OpenMP gave too few threads");
        play_lane(&lanes[i], comms, &handovers[i], dice_for(&dice, i));
    }
    for (int i = 0; i < count; i++)
        handover_complete(&handovers[i], &lanes[i], &dice);
    if (dice_one_in(&dice, 4))
        buffer_and_detach(&lanes[0], comms->handover, &dice);
    for (int i = 0; i < count; i++)
        digest = mep_hash_mix(digest, lanes[i].digest);
    return digest;
}

static void play_seeds(long first, long count)
{
    enum { SEEDS_PER_COMMS = 16 };
    comms_t comms;

    for (long seed = first; seed < first + count; seed++) {
        uint64_t digest, all;

        snprintf(overdue, sizeof overdue, "seed %ld rank %d: no end\n", seed, rank);
        alarm(SECONDS_PER_SEED);
        if (seed == first || seed % SEEDS_PER_COMMS == 0)
            comms_create(&comms, &(dice_t){.seed = ~(uint64_t)(seed / SEEDS_PER_COMMS)});
        digest = play_program(seed, &comms);
        /* Also a barrier, which the next program needs because it uses the same tags. */
        MPI_Allreduce(&digest, &all, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
        if (rank == 0)
            dprintf(STDOUT_FILENO, "seed %ld %016" PRIx64 "\n", seed, all);
        if (seed + 1 == first + count || (seed + 1) % SEEDS_PER_COMMS == 0)
            comms_free(&comms);
    }
    alarm(0);
}

/* Open MPI 4.1 can crash if two threads make its first topology at once. */
static void make_first_topology(void)
{
    MPI_Comm line;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){false}, false, &line);
    MPI_Comm_free(&line);
}

static bool parse_options(int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "p:s1rv")) != -1;) {
        if (option == 'p' && strcmp(optarg, "tag") == 0)
            options.promise = PROMISE_TAG;
        else if (option == 'p' && strcmp(optarg, "thread") == 0)
            options.promise = PROMISE_THREAD;
        else if (option == 's')
            options.one_comm = true;
        else if (option == '1')
            options.single = true;
        else if (option == 'r')
            options.is_reference = true;
        else if (option == 'v')
            options.trace = true;
        else
            return false;
    }
    return argc - optind == 2 && (!options.one_comm || options.promise == PROMISE_THREAD);
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    int wanted = options.single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, provided, bytes;
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided < wanted || ranks > MAX_RANKS) {
        fprintf(stderr, "programs: needs MPI_THREAD_MULTIPLE and at most %d ranks\n", MAX_RANKS);
        return 2;
    }
    signal(SIGALRM, give_up);
    make_first_topology();

    void *attached = allocate(ATTACHED_BYTES, 1);
    MPI_Buffer_attach(attached, ATTACHED_BYTES);
    play_seeds(strtol(argv[optind], NULL, 10), strtol(argv[optind + 1], NULL, 10));
    MPI_Buffer_detach((void *)&attached, &bytes);
    free(attached);
    return MPI_Finalize();
}
