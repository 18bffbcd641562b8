/* What multiep leaves to the host keeps working, beside carried traffic. */
#include "tests/mpi/check.h"

static void intercommunicators(void)
{
    MPI_Comm inter = between_halves();
    MPI_Comm copies[3];
    MPI_Request request;
    MPI_Message message;
    int across = pair_number();

    MPI_Comm_dup(inter, &copies[0]);
    MPI_Comm_split(inter, 0, rank, &copies[1]);
    MPI_Comm_idup(inter, &copies[2], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0, got; i < LENGTH(copies); i++) {
        MPI_Isend(&rank, 1, MPI_INT, across, i, copies[i], &request);
        check_ring(WORLD, i);
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, copies[i], &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK_EQ(got, peer);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(&(int){2}, &got, 1, MPI_INT, MPI_SUM, copies[i]);
        CHECK_EQ(got, ranks);
        MPI_Comm_free(&copies[i]);
    }
    MPI_Comm_free(&inter);
}

static void one_sided(void)
{
    MPI_Request requests[2];
    MPI_Win window;
    int *memory;
    int got[2];

    MPI_Win_allocate(KIB, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK_EQ(*memory, peer);

    /* The target of this passive epoch is blocked in multiep meanwhile. */
    if (leads) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
        MPI_Rget(&got[0], 1, MPI_INT, peer, 0, 1, MPI_INT, window, &requests[0]);
        MPI_Irecv(&got[1], 1, MPI_INT, peer, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Win_unlock(peer, window);
        CHECK(got[0] == rank && got[1] == 5);
    }
    send_int(5, peer, 0, WORLD);
    CHECK(leads || receive_int(peer, 0, WORLD) == 5);
    MPI_Win_free(&window);
}

/* ROMIO calls MPI from inside MPI; the wildcard receive must see none of that. */
static void files(void)
{
    enum { COUNT = 20000 };
    static int out[COUNT];
    static int in[COUNT];
    MPI_Request requests[2];
    MPI_Datatype interleaved;
    MPI_File file;
    int got;

    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Type_create_resized(MPI_INT, 0, ranks * (MPI_Aint)sizeof(int), &interleaved);
    MPI_Type_commit(&interleaved);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, interleaved, "native",
                      MPI_INFO_NULL);
    MPI_File_write_at_all(file, 0, fill(out, sizeof out, rank), COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
#ifdef OPEN_MPI /* whose ROMIO has no non-blocking collectives */
    MPI_File_read_at_all(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE);
#else
    MPI_File_iread_at_all(file, 0, in, COUNT, MPI_INT, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
#endif
    CHECK_FILLED(in, sizeof in, rank);

    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_iread_at(file, rank, in + 1, 1, MPI_INT, &requests[1]);
    send_int(6, peer, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(got == 6 && in[1] == out[0]);
    MPI_File_close(&file);
    MPI_Type_free(&interleaved);
}

/* The peer sends only after a collective write, which moves only while the leader tests it. */
static void collective_write_in_mixed_arrays(void)
{
    static int out[4 * KIB], in[LENGTH(out)];
    MPI_Datatype interleaved;
    MPI_File file;

    MPI_Type_create_resized(MPI_INT, 0, ranks * (MPI_Aint)sizeof(int), &interleaved);
    MPI_Type_commit(&interleaved);
    MPI_File_open(WORLD, "mixed", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, interleaved, "native",
                      MPI_INFO_NULL);
    for (int testing = 0; testing < 2; testing++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL};
        MPI_Status statuses[2];

        fill(out, sizeof out, 2 * rank + testing);
        if (leads)
            MPI_Irecv(NULL, 0, MPI_INT, peer, 0, WORLD, &requests[0]);
        MPI_File_iwrite_at_all(file, 0, out, LENGTH(out), MPI_INT, &requests[1]);
        for (int done = !testing; !done;)
            MPI_Testall(2, requests, &done, statuses);
        MPI_Waitall(2, requests, statuses);
        if (!leads)
            MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
        MPI_File_read_at_all(file, 0, in, LENGTH(in), MPI_INT, MPI_STATUS_IGNORE);
        CHECK_FILLED(in, sizeof in, 2 * rank + testing);
    }
    MPI_File_close(&file);
    MPI_Type_free(&interleaved);
}

static int talk_while_finalizing(MPI_Comm self, int key, void *value, void *state)
{
    MPI_Comm comm;

    (void)key, (void)value, (void)state, (void)self;
    check_ring(WORLD, 1);
    MPI_Comm_dup(WORLD, &comm);
    check_ring(comm, 2);
    MPI_Comm_free(&comm);
    dprintf(STDOUT_FILENO, "talked while finalizing\n");
    return MPI_SUCCESS;
}

static void comm_self_callback(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, talk_while_finalizing, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

/* The sender goes straight into MPI_Finalize, which must still deliver. */
static void sent_just_before_finalize(void)
{
    static char space[2 * LARGE];
    static char data[LARGE];
    MPI_Request request;

    if (leads) {
        MPI_Buffer_attach(space, sizeof space);
        MPI_Bsend(fill(data, LARGE, 1), LARGE, MPI_BYTE, peer, 0, WORLD);
        MPI_Isend(data, LARGE, MPI_BYTE, peer, 0, WORLD, &request);
        MPI_Request_free(&request);
        return;
    }
    sleep_ms(100);
    for (int i = 0; i < 2; i++) {
        MPI_Recv(memset(data, 0, LARGE), LARGE, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LARGE, 1);
    }
}

enum { ABANDONED = 40 };
static char abandoned[ABANDONED][LARGE];

static int abandoned_bytes(int message)
{
    return message % 8 ? 5000 * (message % 8) : LARGE;
}

static void check_abandoned(void)
{
    for (int i = 0; i < ABANDONED; i++)
        CHECK_FILLED(abandoned[i], abandoned_bytes(i), i);
}

/* Only MPI_Finalize can complete these. */
static void freed_on_both_sides(void)
{
    MPI_Request request;

    for (int i = 0; !leads && i < ABANDONED; i++) {
        MPI_Irecv(abandoned[i], LARGE, MPI_BYTE, peer, i, WORLD, &request);
        MPI_Request_free(&request);
    }
    for (int i = 0; leads && i < ABANDONED; i++) {
        MPI_Isend(fill(abandoned[i], LARGE, i), abandoned_bytes(i), MPI_BYTE, peer, i, WORLD,
                  &request);
        MPI_Request_free(&request);
    }
    atexit(check_abandoned);
}

/* Parents and children each carry their own world; what joins the two is the host's. */
static void spawn(void)
{
    char path[4 * KIB] = "";
    MPI_Comm family;
    MPI_Comm merged;
    MPI_Comm copy;

    MPI_Comm_get_parent(&family);
    bool is_child = family != MPI_COMM_NULL;
    CHECK(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    if (!is_child)
        MPI_Comm_spawn(path, (char *[]){"spawn", NULL}, ranks, MPI_INFO_NULL, 0, WORLD, &family,
                       MPI_ERRCODES_IGNORE);
    check_ring(WORLD, 1);
    MPI_Intercomm_merge(family, is_child, &merged);
    MPI_Comm_dup(merged, &copy);
    check_ring(merged, 2);
    check_ring(copy, 3);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&family);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(intercommunicators), NAMED(one_sided), NAMED(files),
           NAMED(collective_write_in_mixed_arrays), ONLY_BY_NAME(comm_self_callback),
           ONLY_BY_NAME(sent_just_before_finalize), ONLY_BY_NAME(freed_on_both_sides),
           ONLY_BY_NAME(spawn))
