/* Things that programs do, which a report must count, or at least not disturb. */
#include "tests/report/late.h"

#include <malloc.h>
#include <omp.h>
#include <signal.h>

static char message[LARGE];

static int sum_of_ones(MPI_Comm comm)
{
    int sum = 1;

    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

/* The leader sends 3 messages of 1000 bytes and 1 large one, and then 2 of 8 bytes via the host. */
static void traffic(void)
{
    MPI_Comm inter = between_halves();
    MPI_Request request;

    if (leads) {
        MPI_Send(message, 250, MPI_INT, peer, 0, WORLD);
        MPI_Send_init(message, 1000, MPI_CHAR, peer, 0, WORLD, &request);
    } else {
        MPI_Recv(message, 250, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv_init(message, 1000, MPI_CHAR, peer, 0, WORLD, &request);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    MPI_Sendrecv(message, leads ? LARGE : 0, MPI_CHAR, leads ? peer : MPI_PROC_NULL, 0, message,
                 leads ? 0 : LARGE, MPI_CHAR, leads ? MPI_PROC_NULL : peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    if (leads) {
        MPI_Send(message, 1, MPI_DOUBLE, pair_number(), 0, inter);
        MPI_Send_init(message, 1, MPI_DOUBLE, pair_number(), 0, inter, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
    for (int i = 0; !leads && i < 2; i++)
        MPI_Recv(message, 1, MPI_DOUBLE, pair_number(), 0, inter, MPI_STATUS_IGNORE);
    MPI_Comm_free(&inter);
}

static void threads_share(bool any_tag)
{
#pragma omp parallel num_threads(4)
    for (int i = 0, tag = omp_get_thread_num(); i < 50; i++) {
        send_int(i, peer, tag, WORLD);
        receive_int(peer, any_tag ? MPI_ANY_TAG : tag, WORLD);
    }
}

static void own_tags(void)
{
    threads_share(false);
}

static void any_tags(void)
{
    threads_share(true);
}

static void busy_threads(void)
{
#pragma omp parallel num_threads(2)
    for (double start = omp_get_wtime(); omp_get_wtime() - start < 0.4;)
        continue;
}

/* MPI_Comm_free is collective by the standard, but local in every host. */
static void careless_frees(void)
{
    MPI_Comm comms[3];

    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        for (int call = 0; call < 41; call++)
            MPI_Bcast(message, 1, MPI_CHAR, 0, comms[i]);
    }
    MPI_Comm_free(&comms[leads]);
    MPI_Comm_free(&comms[!leads]);
    if (leads)
        MPI_Comm_free(&comms[2]);
}

static void beside_idup(void)
{
    MPI_Comm copy, second;
    MPI_Request request;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_idup(copy, &second, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 300; i++) {
        int value = rank ? -1 : i;

        MPI_Bcast(&value, 1, MPI_INT, 0, copy);
        CHECK_EQ(value, i);
    }
    CHECK_EQ(sum_of_ones(copy) + sum_of_ones(second), 2 * ranks);
    MPI_Comm_free(&second);
    MPI_Comm_free(&copy);
}

/* Each thread has a communicator from another constructor, and several batches of calls on it. */
static void collectives_in_threads(void)
{
    MPI_Comm comms[4], inter = between_halves();
    MPI_Request request;

    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_split(WORLD, 0, -rank, &comms[1]);
    MPI_Intercomm_merge(inter, leads, &comms[2]);
    MPI_Comm_idup(comms[1], &comms[3], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma omp parallel num_threads(LENGTH(comms))
    {
        MPI_Comm *own = &comms[omp_get_thread_num()];

        for (int i = 0; i < 300 + omp_get_thread_num(); i++)
            CHECK_EQ(sum_of_ones(*own), ranks);
        MPI_Comm_free(own);
    }
    MPI_Comm_free(&inter);
}

/* ROMIO starts the parts of a non-blocking access whenever each rank happens to test it. */
static void beside_file_access(void)
{
    MPI_File file;
    MPI_Info info;
    MPI_Request request;
    int second = ranks + rank;

    MPI_Info_create(&info);
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_Info_free(&info);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_iwrite_at_all(file, rank, &rank, 1, MPI_INT, &request);
    for (int i = 0, done = 0; leads && !done && i < 50; i++) {
        sleep_ms(1);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_File_write_at_all(file, second, &second, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    for (int i = 0, value; i < 2 * ranks; i++) {
        MPI_File_read_at(file, i, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
    MPI_File_close(&file);
}

static int sum_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    if (comm != MPI_COMM_SELF)
        CHECK_EQ(sum_of_ones(comm), ranks);
    if (leads)
        CHECK_EQ(sum_of_ones(WORLD), ranks);
    return MPI_SUCCESS;
}

static void on_delete(MPI_Comm comm, MPI_Comm_delete_attr_function *callback)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
}

/* One collective is called from a callback on some ranks, and directly on the others. */
static void collectives_in_callbacks(void)
{
    for (int i = 0; i < 3; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy);
        on_delete(copy, sum_on_delete);
        sum_of_ones(copy);
        MPI_Comm_free(&copy);
        if (!leads)
            CHECK_EQ(sum_of_ones(WORLD), ranks);
    }
}

static size_t heap_after(int steps)
{
    for (int i = 0; i < steps; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy);
        MPI_Bcast(message, 1, MPI_CHAR, 0, copy);
        MPI_Comm_free(&copy);
        for (int call = 0; call < 20; call++) {
            check_ring(WORLD, call);
            MPI_Bcast(message, 1, MPI_CHAR, call % ranks, WORLD);
        }
    }
    return mallinfo2().uordblks;
}

static void steady_memory(void)
{
    size_t before = heap_after(200);

    CHECK(heap_after(2000) < before + (size_t)128 * KIB);
}

static int ring_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    check_ring(WORLD, 1);
    return MPI_SUCCESS;
}

static void late_traffic(void)
{
    on_delete(MPI_COMM_SELF, ring_on_delete);
    CHECK_EQ(chdir("/"), 0);
}

/* Rank 0 is left waiting in MPI. */
static void end_early(bool by_signal)
{
    check_ring(WORLD, 1);
    hold_back(1, 100);
    if (rank == 0)
        receive_int(1, 0, WORLD);
    if (by_signal)
        raise(SIGTERM);
    else
        MPI_Abort(WORLD, 7);
    sleep_ms(30000);
    sleep_ms(30000);
}

static void aborted(void)
{
    end_early(false);
}

static void terminated(void)
{
    end_early(true);
}

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

__attribute__((constructor)) static void handle_sigterm_if_asked(void)
{
    if (getenv("OWN_HANDLER"))
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = catch_signal}, NULL);
}

static void own_handler(void)
{
    raise(SIGTERM);
    CHECK_EQ(caught, SIGTERM);
    check_ring(WORLD, 1);
}

static struct sigaction earlier;

static void catch_and_chain(int number)
{
    catch_signal(number);
    if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN)
        earlier.sa_handler(number);
}

static void chained_handler(void)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = catch_and_chain}, &earlier);
    own_handler();
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(careless_frees), NAMED(beside_idup),
           NAMED(collectives_in_callbacks), ONLY_BY_NAME(collectives_in_threads),
           ONLY_BY_NAME(beside_file_access), ONLY_BY_NAME(traffic), ONLY_BY_NAME(own_tags),
           ONLY_BY_NAME(any_tags), ONLY_BY_NAME(busy_threads), ONLY_BY_NAME(steady_memory),
           ONLY_BY_NAME(late_traffic), ONLY_BY_NAME(aborted), ONLY_BY_NAME(terminated),
           ONLY_BY_NAME(own_handler), ONLY_BY_NAME(chained_handler))
