/* compare FIRST_SEED COUNT [THREADS [shared]]
 *
 * Runs trials on communicators of every size up to the job's, in shuffled order. Threads have
 * their own communicators unless they are `shared`. Prints a digest of the floating-point results.
 */
#include "tests/coll/compare.h"

#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 8 };

/* The one at 0 has all ranks in their own order, and the one at n has n of them. */
typedef struct {
    MPI_Comm of_size[MOST_RANKS + 1];
} comms_t;

/* There are more ranks than cores, and not every host gives way. */
void wait_for_host(MPI_Request *request)
{
    __typeof__(&PMPI_Test) test = HOST(Test);

    for (int done = 0; test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sched_yield();
}

/* A second start must give the same result, unless the first has replaced the input. */
void trial_complete(const trial_t *trial, form_t form, MPI_Request *request)
{
    dice_t dice = trial->own;

    for (int starts = trial->in_place ? 1 : 2; form == PERSISTENT && starts; starts--) {
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    if (form == IMMEDIATE && dice_one_in(&dice, 8))
        usleep(2000);
    if (form == PERSISTENT)
        MPI_Request_free(request);
    else if (form == IMMEDIATE)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    else if (form == ON_HOST)
        wait_for_host(request);
}

void trial_fail(const trial_t *trial, const char *what, size_t offset)
{
    fprintf(stderr, "seed %llu, rank %d of %d, root %d, form %d, %s%s: %s at byte %zu\n",
            (unsigned long long)trial->seed, trial->rank, trial->size, trial->root, trial->form,
            trial->label, trial->in_place ? " in place" : "", what, offset);
    _Exit(EXIT_FAILURE);
}

void trial_expect_same(const trial_t *trial, const char *what, const void *got, const void *wanted,
                       size_t bytes)
{
    size_t offset = 0;

    if (memcmp(got, wanted, bytes) == 0)
        return;
    while (((const char *)got)[offset] == ((const char *)wanted)[offset])
        offset++;
    trial_fail(trial, what, offset);
}

void *random_bytes(dice_t *dice, size_t bytes)
{
    size_t count = bytes / sizeof(uint64_t) + 1;
    uint64_t *words = malloc(count * sizeof *words);

    if (!words)
        abort();
    for (size_t i = 0; i < count; i++)
        words[i] = dice_next(dice);
    return words;
}

void *copy_of(const void *data, size_t bytes)
{
    void *copy = malloc(bytes + 1);

    if (!copy)
        abort();
    return memcpy(copy, data, bytes);
}

static void make_comms(comms_t *comms, int rank, int ranks)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &comms->of_size[0]);
    for (int size = 1; size <= ranks; size++) {
        dice_t dice = {.seed = (uint64_t)size};
        int place = rank;

        for (int i = ranks - 1; i > 0; i--) {
            int other = dice_below(&dice, i + 1);

            place = place == i ? other : place == other ? i : place;
        }
        MPI_Comm_split(MPI_COMM_WORLD, place < size ? 0 : MPI_UNDEFINED, place,
                       &comms->of_size[size]);
    }
}

/* Every order of magnitude is as likely, and sizes crowd around the powers of two. */
static size_t random_size(dice_t *dice)
{
    int power = 1 << dice_below(dice, dice_one_in(dice, 6) ? 22 : 17);

    if (dice_one_in(dice, 3))
        return (size_t)power + 8 * (size_t)dice_below(dice, 3) - (power >= 8 ? 8 : 0);
    return (size_t)dice_below(dice, power + 8);
}

/* Open MPI 4.1 can hang when two threads make communicators at once. */
static bool may_make_topologies(void)
{
#ifdef OPEN_MPI
    return omp_get_thread_num() == 0;
#else
    return true;
#endif
}

static uint64_t run_trial(const comms_t *comms, const comms_t *own, int ranks, uint64_t seed)
{
    trial_t trial = {.seed = seed, .shared = {.seed = seed}};
    dice_t *dice = &trial.shared;

    int size = dice_one_in(dice, 4) ? 0 : dice_between(dice, 1, ranks);
    trial.comm = comms->of_size[size];
    trial.reference = own->of_size[size];
    trial.is_shared = comms != own;
    trial.is_native =
        dlsym(RTLD_DEFAULT, "multiep_version") && !getenv("MULTIEP_COLL") && !getenv("CHECK_MIXED");
    if (trial.is_native)
        trial.form = (form_t)dice_below(dice, MPI_VERSION >= 4 ? ON_HOST : PERSISTENT);
    if (trial.comm == MPI_COMM_NULL)
        return 0;
    MPI_Comm_rank(trial.comm, &trial.rank);
    MPI_Comm_size(trial.comm, &trial.size);
    trial.root = dice_below(dice, trial.size);
    trial.bytes = random_size(dice);
    trial.in_place = dice_one_in(dice, 3);
    trial.own = dice_for(dice, trial.rank);
    if (dice_one_in(dice, 20))
        MPI_Barrier(trial.comm);
    if (trial.is_native && dice_one_in(dice, 7) && may_make_topologies())
        try_neighbours(&trial);
    else if (trial.is_native && dice_one_in(dice, 2))
        try_move(&trial);
    else
        try_reduction(&trial);
    return trial.digest;
}

static int argument(int argc, char **argv, int index, int otherwise)
{
    return index < argc ? (int)strtol(argv[index], NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    static comms_t comms[MOST_THREADS], shared;
    int first = argument(argc, argv, 1, 1), count = argument(argc, argv, 2, 1);
    int threads = argument(argc, argv, 3, 1);
    int provided, rank, ranks;
    uint64_t digest = 0;

    MPI_Init_thread(NULL, NULL, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > MOST_RANKS || threads > MOST_THREADS)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    sides_open();
    reductions_open();
    for (int thread = 0; thread < threads; thread++)
        make_comms(&comms[thread], rank, ranks);
    make_comms(&shared, rank, ranks);
#pragma omp parallel num_threads(threads) reduction(+ : digest)
    for (int i = omp_get_thread_num(); i < count; i += threads)
        digest += run_trial(argc > 4 ? &shared : &comms[omp_get_thread_num()],
                            &comms[omp_get_thread_num()], ranks, (uint64_t)first + (uint64_t)i);
    MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("digest %016llx\n", (unsigned long long)digest);
    return MPI_Finalize();
}
