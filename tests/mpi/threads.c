/* Legal MPI_THREAD_MULTIPLE programs, on plain pthreads. None uses MPI_ANY_TAG. */
#include "tests/mpi/check.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum { THREADS = 4, WINDOW = 32, ROUNDS = 12 };

static MPI_Comm comms[THREADS];
static void (*thread_body)(int thread);

static void *start_thread(void *thread)
{
    thread_body(*(int *)thread);
    return NULL;
}

static void in_threads(int count, void (*body)(int thread))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];

    thread_body = body;
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        CHECK_EQ(pthread_create(&threads[i], NULL, start_thread, &numbers[i]), 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void with_comms(void (*body)(int thread))
{
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    in_threads(THREADS, body);
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}

static int length_of(int i)
{
    return i == WINDOW / 2 ? LARGE : i % 4 ? 8 : 100 * i;
}

static void stream(MPI_Comm comm, int tag, int seed)
{
    MPI_Request requests[2 * WINDOW];
    void *buffers[2 * WINDOW];

    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WINDOW; i++) {
            int out = WINDOW + i;

            buffers[i] = allocate((size_t)length_of(i));
            buffers[out] = allocate_filled((size_t)length_of(i), seed + round + i);
            MPI_Irecv(buffers[i], length_of(i), MPI_BYTE, peer, tag, comm, &requests[i]);
            MPI_Isend(buffers[out], length_of(i), MPI_BYTE, peer, tag, comm, &requests[out]);
        }
        MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < WINDOW; i++) {
            CHECK_FILLED(buffers[i], length_of(i), seed + round + i);
            free(buffers[i]);
            free(buffers[WINDOW + i]);
        }
    }
}

static void stream_on_own_comm(int thread)
{
    stream(comms[thread], 0, 1000 * thread);
}

static void own_comms(void)
{
    with_comms(stream_on_own_comm);
}

static void stream_on_own_tag(int thread)
{
    stream(WORLD, thread, 1000 * thread);
}

static void own_tags(void)
{
    in_threads(THREADS, stream_on_own_tag);
}

enum { CONTESTED = 200 };
static atomic_int arrivals[THREADS * CONTESTED];

static void contest(int thread)
{
    MPI_Request requests[CONTESTED];
    int values[CONTESTED];
    int last[THREADS] = {-1, -1, -1, -1};

    for (int i = 0; i < CONTESTED; i++) {
        values[i] = thread * CONTESTED + i;
        MPI_Isend(&values[i], 1, MPI_INT, peer, 0, WORLD, &requests[i]);
    }
    for (int i = 0, got; i < CONTESTED; i++) {
        MPI_Message message;

        if (thread % 2) {
            MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &message, MPI_STATUS_IGNORE);
            MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        } else {
            got = receive_int(peer, 0, WORLD);
        }
        CHECK(got > last[got / CONTESTED]);
        last[got / CONTESTED] = got;
        arrivals[got]++;
    }
    MPI_Waitall(CONTESTED, requests, MPI_STATUSES_IGNORE);
}

static void one_tag_for_all(void)
{
    in_threads(THREADS, contest);
    for (int i = 0; i < LENGTH(arrivals); i++)
        CHECK_EQ(arrivals[i], 1);
}

static MPI_Request handed[THREADS][2];
static void *handed_data[THREADS][2];

static void post_for_another(int thread)
{
    int bytes = thread % 2 ? LARGE : 8;

    handed_data[thread][0] = allocate(LARGE);
    handed_data[thread][1] = allocate_filled(LARGE, thread);
    MPI_Irecv(handed_data[thread][0], bytes, MPI_BYTE, peer, 0, comms[thread], &handed[thread][0]);
    MPI_Isend(handed_data[thread][1], bytes, MPI_BYTE, peer, 0, comms[thread], &handed[thread][1]);
}

static void wait_for_another(int thread)
{
    MPI_Waitall(2, handed[(thread + 1) % THREADS], MPI_STATUSES_IGNORE);
}

/* The posting threads have ended by the time that others, or the main thread, wait. */
static void one_posts_another_waits(void)
{
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int round = 0; round < ROUNDS; round++) {
        in_threads(THREADS, post_for_another);
        if (round % 2)
            in_threads(THREADS, wait_for_another);
        else
            MPI_Waitall(2 * THREADS, &handed[0][0], MPI_STATUSES_IGNORE);
        for (int i = 0; i < THREADS; i++) {
            CHECK_FILLED(handed_data[i][0], i % 2 ? LARGE : 8, i);
            free(handed_data[i][0]);
            free(handed_data[i][1]);
        }
    }
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
}

enum { PIPED = 20000 };
static MPI_Request piped[PIPED][2];
static int piped_values[PIPED][2];
static atomic_int piped_count;

static void post_or_wait(int thread)
{
    for (int i = 0; i < PIPED && thread == 0; i++) {
        piped_values[i][1] = i;
        MPI_Irecv(&piped_values[i][0], 1, MPI_INT, peer, 0, WORLD, &piped[i][0]);
        MPI_Isend(&piped_values[i][1], 1, MPI_INT, peer, 0, WORLD, &piped[i][1]);
        piped_count++;
    }
    for (int i = 0; i < PIPED && thread == 1; i++) {
        while (piped_count <= i)
            sched_yield();
        MPI_Waitall(2, piped[i], MPI_STATUSES_IGNORE);
        CHECK_EQ(piped_values[i][0], i);
    }
}

static void one_posts_while_another_waits(void)
{
    in_threads(2, post_or_wait);
}

static void pass_token(int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int token = round * THREADS + thread;
        int next = (thread + 1) % THREADS;

        if (thread != 0)
            CHECK_EQ(receive_int(rank, 0, comms[thread]), token - 1);
        MPI_Ssend(&token, 1, MPI_INT, rank, 0, comms[next]);
        if (thread == 0)
            CHECK_EQ(receive_int(rank, 0, comms[thread]), token + THREADS - 1);
    }
}

static void between_threads_of_a_rank(void)
{
    with_comms(pass_token);
}

/* Both use the one variable, which must keep its handle for as long as the wait lasts. */
static void wait_or_cancel(int thread)
{
    MPI_Request *request = &handed[0][0];
    MPI_Status status;
    int cancelled;

    if (thread == 0) {
        sleep_ms(20);
        MPI_Cancel(request);
        return;
    }
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

static void cancel_wakes_a_waiter(void)
{
    MPI_Irecv(NULL, 0, MPI_INT, peer, 9, WORLD, &handed[0][0]);
    in_threads(2, wait_or_cancel);
}

static void *wait_then_reuse(void *persistent)
{
    MPI_Request *request = &handed[0][0];
    MPI_Status status;
    int cancelled, done;

    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    if (*(bool *)persistent)
        MPI_Request_free(request);
    /* This gets the same memory, and the cancel that is still running must leave it alone. */
    request = &handed[0][1];
    MPI_Recv_init(NULL, 0, MPI_INT, rank, 8, WORLD, request);
    MPI_Start(request);
    sleep_ms(1);
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Send(NULL, 0, MPI_INT, rank, 8, WORLD);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    MPI_Request_free(request);
    return NULL;
}

/* On one core, the waiter that a cancel wakes from its sleep runs before the cancel returns. */
static void waiter_frees_what_is_being_cancelled(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (int round = 0; round < 100; round++) {
        bool persistent = round % 4;
        pthread_t waiter;

        (persistent ? MPI_Recv_init : MPI_Irecv)(NULL, 0, MPI_INT, rank, 9, WORLD, &handed[0][0]);
        if (persistent)
            MPI_Start(&handed[0][0]);
        CHECK_EQ(pthread_create(&waiter, NULL, wait_then_reuse, &persistent), 0);
        usleep(12000U + 7U * (unsigned)round);
        MPI_Cancel(&handed[0][0]);
        pthread_join(waiter, NULL);
    }
}

/* The ranks' threads reach their calls in opposite orders. */
static void create_comms(int thread)
{
    sleep_ms(2L * (leads ? thread : THREADS - thread));
    for (int round = 0; round < 4; round++) {
        MPI_Datatype type;
        MPI_Comm comm;
        int pair[2] = {thread, round * ranks + rank};

        if ((round + thread) % 2)
            MPI_Comm_dup(comms[thread], &comm);
        else
            MPI_Comm_split(comms[thread], 0, rank, &comm);
        MPI_Type_vector(2, 1, 1, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv_replace(pair, 1, type, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK(pair[0] == thread && pair[1] == round * ranks + peer);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

static void concurrent_creation(void)
{
    with_comms(create_comms);
}

typedef struct {
    MPI_Comm comm;
    int way;
} blockage_t;

static void *block(void *argument)
{
    const blockage_t *blockage = argument;
    MPI_Message message;
    MPI_Status status;
    int value = -1;

    if (blockage->way == 0) {
        value = receive_int(peer, 5, blockage->comm);
    } else if (blockage->way == 1) {
        MPI_Probe(peer, 5, blockage->comm, &status);
        value = status.MPI_TAG;
    } else {
        MPI_Mprobe(peer, 5, blockage->comm, &message, &status);
        MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    }
    CHECK_EQ(value, 5);
    return NULL;
}

/* The second duplicate takes the memory of the first, if that is let go too early. */
static void freed_under_a_blocked_thread(void)
{
    for (int way = 0; way < 3; way++) {
        MPI_Comm comm, next;
        pthread_t thread;

        MPI_Comm_dup(WORLD, &comm);
        blockage_t blockage = {comm, way};
        bool blocks = leads;
        if (blocks) {
            CHECK_EQ(pthread_create(&thread, NULL, block, &blockage), 0);
            sleep_ms(300);
            MPI_Comm_free(&comm);
        }
        MPI_Comm_dup(WORLD, &next);
        if (blocks) {
            pthread_join(thread, NULL);
        } else {
            send_int(5, peer, 5, comm);
            MPI_Comm_free(&comm);
        }
        MPI_Comm_free(&next);
    }
}

static MPI_Request watched;
static _Atomic int watching;

static void *ask_for_status(void *until_complete)
{
    MPI_Request request = watched;

    for (int done = 0; until_complete ? !done : watching;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    return NULL;
}

static void pause_a_moment(int signal_number)
{
    (void)signal_number;
    nanosleep(&(struct timespec){0, 30000}, NULL);
}

/* The signals stop the other thread at any point of its call, while the request starts again. */
static void status_of_a_restarted_request(void)
{
    pthread_t thread;
    int got = -1;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = pause_a_moment, .sa_flags = SA_RESTART},
              NULL);
    MPI_Recv_init(&got, 1, MPI_INT, rank, 0, WORLD, &watched);
    watching = 1;
    CHECK_EQ(pthread_create(&thread, NULL, ask_for_status, NULL), 0);
    for (int round = 0; round < 500000; round++) {
        MPI_Request request = watched;
        int done;

        MPI_Start(&request);
        for (int i = 0; i < 20; i++) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            CHECK(!done);
        }
        if (round % 64 == 0)
            pthread_kill(thread, SIGUSR1);
        send_int(round, rank, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(got, round);
    }
    watching = 0;
    pthread_join(thread, NULL);
    MPI_Request_free(&watched);
}

static void status_in_two_threads(void)
{
    for (int round = 0; round < 200; round++) {
        MPI_Comm comm = MPI_COMM_NULL;
        pthread_t thread;

        if (round % 2)
            MPI_Ibarrier(WORLD, &watched);
        else
            MPI_Comm_idup(WORLD, &comm, &watched);
        CHECK_EQ(pthread_create(&thread, NULL, ask_for_status, &watched), 0);
        ask_for_status(&watched);
        pthread_join(thread, NULL);
        MPI_Wait(&watched, MPI_STATUS_IGNORE);
        if (comm != MPI_COMM_NULL) {
            check_ring(comm, round);
            MPI_Comm_free(&comm);
        }
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(own_comms), NAMED(own_tags), NAMED(one_tag_for_all),
           NAMED(one_posts_another_waits), NAMED(one_posts_while_another_waits),
           NAMED(between_threads_of_a_rank), NAMED(cancel_wakes_a_waiter),
           NAMED(concurrent_creation), ONLY_BY_NAME(freed_under_a_blocked_thread),
           ONLY_BY_NAME(waiter_frees_what_is_being_cancelled),
           ONLY_BY_NAME(status_of_a_restarted_request), ONLY_BY_NAME(status_in_two_threads))
