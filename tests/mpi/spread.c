/* Threads on one communicator, which give no hint. The first checks end only once each thread has
 * an endpoint to itself. Those that run only by name leave the judgement to the summary. */
#include "tests/mpi/routes.h"

#include <omp.h>
#include <signal.h>

enum { MOST_THREADS = 8, WINDOW = 16, STEPS_PER_BATCH = 64, CONTROL_TAG = 30000 };

typedef struct {
    int dest, source, tag;
    int wanted_source, wanted_tag;
} exchange_t;

typedef exchange_t pattern_t(int thread, int step);

static int threads, steps_done;

static void exchange(MPI_Comm comm, exchange_t with, int step)
{
    MPI_Request requests[2 * WINDOW];
    int in[WINDOW], out[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        in[i] = with.source == MPI_PROC_NULL ? step + i : -1;
        MPI_Irecv(&in[i], 1, MPI_INT, with.wanted_source, with.wanted_tag, comm, &requests[i]);
    }
    for (int i = 0; i < WINDOW; i++) {
        out[i] = step + i;
        MPI_Isend(&out[i], 1, MPI_INT, with.dest, with.tag, comm, &requests[WINDOW + i]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    /* A source of MPI_ANY_SOURCE stands for messages that any thread may get. */
    for (int i = 0; i < WINDOW; i++)
        CHECK(with.source == MPI_ANY_SOURCE ? in[i] >= 0 : in[i] == step + i);
}

static void run_batch(MPI_Comm comm, pattern_t *pattern)
{
#pragma omp parallel num_threads(threads)
    for (int step = steps_done; step < steps_done + STEPS_PER_BATCH; step++)
        exchange(comm, pattern(omp_get_thread_num(), step), step);
    steps_done += STEPS_PER_BATCH;
}

static bool on_all_members(bool condition, MPI_Comm comm)
{
    int all = condition;

    MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, comm);
    return all;
}

/* For later steps too. */
static bool is_spread(MPI_Comm comm, pattern_t *pattern)
{
    int endpoints[MOST_THREADS];

    for (int thread = 0; thread < threads; thread++) {
        exchange_t now = pattern(thread, steps_done), later = pattern(thread, steps_done + 77);

        if (now.dest == MPI_PROC_NULL)
            return true;
        endpoints[thread] = endpoint_to(comm, now.dest, now.tag);
        if (endpoints[thread] != endpoint_to(comm, later.dest, later.tag))
            return false;
    }
    return all_differ(endpoints, threads);
}

static void run_until_spread(MPI_Comm comm, pattern_t *pattern)
{
    do
        run_batch(comm, pattern);
    while (!on_all_members(is_spread(comm, pattern), comm));
    run_batch(comm, pattern);
}

static void spreads(pattern_t *pattern, int thread_count)
{
    MPI_Comm comm;

    threads = thread_count;
    MPI_Comm_dup(WORLD, &comm);
    run_until_spread(comm, pattern);
    MPI_Comm_free(&comm);
}

static exchange_t with_tag(int tag)
{
    return (exchange_t){peer, peer, tag, peer, tag};
}

static exchange_t own_tag(int thread, int step)
{
    (void)step;
    return with_tag(1 + thread);
}

static exchange_t thread_above_step(int thread, int step)
{
    return with_tag(thread << 12 | step % 4096);
}

static exchange_t step_above_thread(int thread, int step)
{
    return with_tag(step % 1000 * threads + thread);
}

static exchange_t decimal_fields(int thread, int step)
{
    return with_tag(thread * 1000 + step % 1000);
}

static exchange_t own_tag_from_anyone(int thread, int step)
{
    (void)step;
    return (exchange_t){peer, peer, thread, MPI_ANY_SOURCE, thread};
}

static void by_tag(void)
{
    spreads(own_tag, 2);
    spreads(own_tag, 5);
    spreads(thread_above_step, 3);
    spreads(step_above_thread, 3);
    spreads(decimal_fields, 2);
    spreads(own_tag_from_anyone, 2);
}

static exchange_t own_distance(int thread, int step)
{
    int source = (rank + ranks - thread) % ranks;

    (void)step;
    return (exchange_t){(rank + thread) % ranks, source, 0, source, MPI_ANY_TAG};
}

static exchange_t own_distance_or_tag(int thread, int step)
{
    exchange_t with = own_distance(thread / 2, step);

    with.tag = with.wanted_tag = thread % 2;
    return with;
}

static void by_peer(void)
{
    spreads(own_distance, ranks < 3 ? ranks : 3);
    spreads(own_distance_or_tag, ranks > 1 ? 4 : 2);
}

static exchange_t only_send(int thread, int step)
{
    (void)step;
    return (exchange_t){peer, MPI_PROC_NULL, thread, MPI_PROC_NULL, 0};
}

static void receive_batch(MPI_Comm comm, int tag)
{
    for (int i = 0; i < STEPS_PER_BATCH * WINDOW; i++)
        for (int thread = 0; thread < threads; thread++)
            CHECK(receive_int(peer, tag == MPI_ANY_TAG ? tag : thread, comm) >= 0);
    steps_done += STEPS_PER_BATCH;
}

/* The receiver has one thread, so it is the sender that asks. */
static void only_the_sender_has_threads(void)
{
    MPI_Comm comm;

    threads = 2;
    MPI_Comm_dup(WORLD, &comm);
    while (ranks > 1 && !on_all_members(!leads || is_spread(comm, only_send), comm)) {
        if (leads)
            run_batch(comm, only_send);
        else
            receive_batch(comm, 0);
    }
    MPI_Comm_free(&comm);
}

/* Each thread sends in turn, and all the tags must come out in that order. */
static void use_wildcards(MPI_Comm comm)
{
    MPI_Request requests[WINDOW];
    int out[WINDOW];

#pragma omp parallel for ordered schedule(static, 1) num_threads(threads)
    for (int i = 0; i < WINDOW; i++) {
        out[i] = i;
#pragma omp ordered
        MPI_Isend(&out[i], 1, MPI_INT, peer, 1 + i % threads, comm, &requests[i]);
    }
    for (int i = 0; i < WINDOW; i++)
        CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, comm), i);
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(comm);
}

static void wildcards_now_and_then(void)
{
    threads = 2;
    for (int phase = 0; phase < 3; phase++) {
        use_wildcards(WORLD);
        run_until_spread(WORLD, own_tag);
    }
    use_wildcards(WORLD);
}

/* It is posted before the change, and takes the peer out of the rule. */
static void listener_stays_posted(void)
{
    MPI_Request listener;
    MPI_Comm comm;
    int word = 0;

    threads = 2;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, CONTROL_TAG, comm, &listener);
    run_until_spread(comm, own_tag);
    send_int(7, peer, CONTROL_TAG, comm);
    MPI_Wait(&listener, MPI_STATUS_IGNORE);
    CHECK_EQ(word, 7);
    MPI_Comm_free(&comm);
}

static void run_for(double seconds, pattern_t *pattern, void (*between_batches)(MPI_Comm))
{
    threads = number_from_environment("CHECK_THREADS", 2);
    for (double start = MPI_Wtime(); !on_all_members(MPI_Wtime() - start > seconds, WORLD);) {
        run_batch(WORLD, pattern);
        if (between_batches)
            between_batches(WORLD);
    }
}

static void undo_once_spread(MPI_Comm comm)
{
    if (on_all_members(is_spread(comm, own_tag), comm))
        use_wildcards(comm);
}

static void tries_to_flap(void)
{
    run_for(1, own_tag, undo_once_spread);
}

static void own_tags(void)
{
    run_for(0.6, own_tag, NULL);
}

static void high_tags(void)
{
    spreads(thread_above_step, 2);
}

static exchange_t same_tag(int thread, int step)
{
    (void)thread, (void)step;
    return (exchange_t){peer, MPI_ANY_SOURCE, 0, peer, 0};
}

static void one_tag(void)
{
    run_for(0.6, same_tag, NULL);
}

static exchange_t any_tag(int thread, int step)
{
    (void)step;
    return (exchange_t){peer, MPI_ANY_SOURCE, thread, peer, MPI_ANY_TAG};
}

static void any_tags(void)
{
    run_for(0.6, any_tag, NULL);
}

static void receiver_takes_any_tag(void)
{
    threads = 2;
    for (double start = MPI_Wtime(); !on_all_members(MPI_Wtime() - start > 1, WORLD);) {
        if (leads)
            run_batch(WORLD, only_send);
        else
            receive_batch(WORLD, MPI_ANY_TAG);
    }
}

static void own_communicators(void)
{
    MPI_Comm comms[MOST_THREADS];

    threads = number_from_environment("CHECK_THREADS", 2);
    for (int i = 0; i < threads; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
#pragma omp parallel num_threads(threads)
    for (int step = 0; step < 100000; step++)
        exchange(comms[omp_get_thread_num()], own_tag(omp_get_thread_num(), step), step);
    for (int i = 0; i < threads; i++)
        MPI_Comm_free(&comms[i]);
}

static bool is_stopped(int process)
{
    char path[64], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1 && fclose(file) == 0);
    return state == 'T';
}

static exchange_t own_tag_to_self(int thread, int step)
{
    (void)step;
    return (exchange_t){rank, rank, thread, rank, thread};
}

/* As in a debugger. The change waits until it goes on, but the threads do not. */
static void bystander_is_stopped(void)
{
    int bystander = leads ? receive_int(peer, 0, WORLD) : getpid();

    threads = 2;
    if (!leads) {
        send_int(bystander, peer, 0, WORLD);
        raise(SIGSTOP);
        return;
    }
    while (!is_stopped(bystander))
        usleep(1000);
    for (double start = MPI_Wtime(); MPI_Wtime() - start < 0.3;)
        run_batch(WORLD, own_tag_to_self);
    kill(bystander, SIGCONT);
    while (!is_spread(WORLD, own_tag_to_self))
        run_batch(WORLD, own_tag_to_self);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(by_tag), NAMED(by_peer), NAMED(only_the_sender_has_threads),
           NAMED(wildcards_now_and_then), NAMED(listener_stays_posted), ONLY_BY_NAME(tries_to_flap),
           ONLY_BY_NAME(own_tags), ONLY_BY_NAME(high_tags), ONLY_BY_NAME(one_tag),
           ONLY_BY_NAME(any_tags), ONLY_BY_NAME(receiver_takes_any_tag),
           ONLY_BY_NAME(own_communicators), ONLY_BY_NAME(bystander_is_stopped))
