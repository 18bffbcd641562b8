/* The point-to-point calls that MPI 4.1 added. Only a header that new gives this any checks. */
#include "tests/mpi/check.h"

#if MPI_VERSION * 100 + MPI_SUBVERSION >= 401
static void get_status_of_many(void)
{
    MPI_Comm passed = between_halves();
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int indices[3];
    int done;
    int got;

    MPI_Irecv(&got, 1, MPI_INT, peer, 4, WORLD, &requests[1]);
    MPI_Request_get_status_any(2, requests, indices, &done, statuses);
    CHECK(!done);
    MPI_Ibarrier(passed, &requests[2]);
    while (!done)
        MPI_Request_get_status_any(3, requests, indices, &done, statuses);
    CHECK(indices[0] > 0);

    send_int(1, peer, 4, WORLD);
    for (done = 0; !done;)
        MPI_Request_get_status_all(3, requests, &done, statuses);
    CHECK_STATUS(statuses[1], peer, 4, MPI_INT, 1);
    MPI_Request_get_status_some(3, requests, &done, indices, statuses);
    CHECK(done == 2 && indices[0] + indices[1] == 3);
    CHECK(requests[1] != MPI_REQUEST_NULL && requests[2] != MPI_REQUEST_NULL);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&passed);
}

static void swap_buffered(MPI_Comm comm, int count)
{
    void *data = allocate(LARGE);

    for (int i = 0; i < count; i++)
        MPI_Bsend(fill(data, LARGE, i), LARGE, MPI_BYTE, peer, 0, comm);
    MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++) {
        MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LARGE, i);
    }
    free(data);
}

static void automatic_buffer(void)
{
    MPI_Request request;
    void *returned;
    int size;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    swap_buffered(WORLD, 10);
    MPI_Buffer_flush();
    swap_buffered(WORLD, 1);
    MPI_Buffer_iflush(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&returned, &size);
    CHECK(returned == MPI_BUFFER_AUTOMATIC);
}

static void buffer_of_a_communicator(void)
{
    static char space[LARGE + MPI_BSEND_OVERHEAD];
    MPI_Request request;
    MPI_Comm comm;
    void *returned;
    int size;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_attach_buffer(comm, space, sizeof space);
    swap_buffered(comm, 1);
    MPI_Comm_flush_buffer(comm);
    swap_buffered(comm, 1);
    MPI_Comm_iflush_buffer(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    swap_buffered(comm, 1);
    MPI_Comm_detach_buffer(comm, &returned, &size);
    CHECK(returned == space && size == sizeof space);
    MPI_Comm_free(&comm);
}

/* The peer receives only after it has said so. `way` is blocking or not, for either buffer. */
static void flush_one_way(int way, MPI_Comm comm, void *data)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int found;

    MPI_Bsend(data, LARGE, MPI_BYTE, peer, 0, comm);
    if (way % 2 == 0)
        way < 2 ? MPI_Buffer_flush() : MPI_Comm_flush_buffer(comm);
    else
        way < 2 ? MPI_Buffer_iflush(&request) : MPI_Comm_iflush_buffer(comm, &request);
    /* A flush is not for what comes after it. */
    MPI_Bsend(data, LARGE, MPI_BYTE, peer, 1, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Iprobe(peer, 9, comm, &found, MPI_STATUS_IGNORE);
    CHECK(found);
    receive_int(peer, 9, comm);
}

static void flushes_wait(void)
{
    void *data = allocate(LARGE), *returned;
    MPI_Comm comm;
    int size;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int way = 0; way < 4; way++) {
        if (way == 2)
            MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
        if (leads) {
            flush_one_way(way, comm, data);
        } else {
            sleep_ms(50);
            send_int(0, peer, 9, comm);
            MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
        }
        /* Nor is it for another buffer. */
        if (way >= 2)
            MPI_Buffer_flush();
        MPI_Barrier(WORLD);
        if (!leads)
            MPI_Recv(data, LARGE, MPI_BYTE, peer, 1, comm, MPI_STATUS_IGNORE);
    }
    MPI_Comm_detach_buffer(comm, &returned, &size);
    MPI_Buffer_detach(&returned, &size);
    MPI_Comm_free(&comm);
    free(data);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(get_status_of_many), NAMED(automatic_buffer),
           NAMED(flushes_wait), NAMED(buffer_of_a_communicator))
#else
CHECK_MAIN(MPI_THREAD_SINGLE, {"none", NULL, true})
#endif
