/* The calls that MPI 4.0 added, as far as the host has them. */
#include "tests/mpi/check.h"

#include <dlfcn.h>

typedef int isendrecv_t(const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int,
                        int, MPI_Comm, MPI_Request *);
typedef int isendrecv_replace_t(void *, int, MPI_Datatype, int, int, int, int, MPI_Comm,
                                MPI_Request *);

/* Asks the host itself, since Open MPI 5 has calls that Open MPI 4's header lacks. */
static bool host_exports(const char *name)
{
    Dl_info host;

    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &host);
    return dlsym(dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
}

static void isendrecv(void)
{
    if (!host_exports("MPI_Isendrecv")) {
        dprintf(STDOUT_FILENO, "the host lacks MPI_Isendrecv\n");
        return;
    }

    isendrecv_t *start = (isendrecv_t *)dlsym(RTLD_DEFAULT, "MPI_Isendrecv");
    isendrecv_replace_t *replace =
        (isendrecv_replace_t *)dlsym(RTLD_DEFAULT, "MPI_Isendrecv_replace");

    for (int bytes = 1; bytes < MIB; bytes *= 9) {
        void *out = allocate_filled((size_t)bytes, rank);
        void *in = allocate((size_t)bytes);
        MPI_Request request;

        start(out, bytes, MPI_BYTE, peer, 1, in, bytes, MPI_BYTE, peer, 1, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_FILLED(in, bytes, peer);

        /* Against plain calls on the other side, which shows that both take one path. */
        if (leads) {
            replace(in, bytes, MPI_BYTE, peer, 2, peer, 2, WORLD, &request);
            for (int done = 0; !done;)
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        } else {
            MPI_Sendrecv_replace(in, bytes, MPI_BYTE, peer, 2, peer, 2, WORLD, MPI_STATUS_IGNORE);
        }
        CHECK_FILLED(in, bytes, rank);
        free(out);
        free(in);
    }
}

#if MPI_VERSION >= 4
typedef int send_c_t(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
typedef int start_c_t(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* Each _c call meets a plain one, so a form that slipped through to the host would hang. */
static void large_count_sends(void)
{
    send_c_t *const blocking[] = {MPI_Send_c, MPI_Ssend_c, MPI_Bsend_c, MPI_Rsend_c};
    start_c_t *const starting[] = {MPI_Isend_c,      MPI_Issend_c,    MPI_Ibsend_c,
                                   MPI_Irsend_c,     MPI_Send_init_c, MPI_Ssend_init_c,
                                   MPI_Bsend_init_c, MPI_Rsend_init_c};
    static char space[4 * KIB];
    MPI_Count size;
    void *returned;

    MPI_Buffer_attach_c(space, sizeof space);
    for (int i = 0, got; i < 12; i++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};

        MPI_Irecv(&got, 1, MPI_INT, peer, 0, WORLD, &requests[0]);
        MPI_Barrier(WORLD);
        if (i < 4)
            blocking[i](&i, 1, MPI_INT, peer, 0, WORLD);
        else
            starting[i - 4](&i, 1, MPI_INT, peer, 0, WORLD, &requests[1]);
        if (i >= 8)
            MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (i >= 8)
            MPI_Request_free(&requests[1]);
        CHECK_EQ(got, i);
    }
    MPI_Buffer_detach_c(&returned, &size);
    CHECK(returned == space && size == sizeof space);
}

static void large_count_receives(void)
{
    enum { FORMS = 9 };
    MPI_Request requests[5];
    MPI_Message message;
    int got[FORMS] = {0};

    if (leads) {
        for (int i = 0; i < FORMS; i++)
            send_int(i + 1, peer, i, WORLD);
        for (int i = 5; i < FORMS; i++)
            CHECK_EQ(receive_int(peer, i, WORLD), i % 2 ? peer : 0);
        return;
    }
    MPI_Recv_c(&got[0], 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv_c(&got[1], 1, MPI_INT, peer, 1, WORLD, &requests[0]);
    MPI_Recv_init_c(&got[2], 1, MPI_INT, peer, 2, WORLD, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Mprobe(peer, 3, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv_c(&got[3], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Mprobe(peer, 4, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv_c(&got[4], 1, MPI_INT, &message, &requests[2]);
    MPI_Sendrecv_c(&rank, 1, MPI_INT, peer, 5, &got[5], 1, MPI_INT, peer, 5, WORLD,
                   MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace_c(&got[6], 1, MPI_INT, peer, 6, peer, 6, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv_c(&rank, 1, MPI_INT, peer, 7, &got[7], 1, MPI_INT, peer, 7, WORLD, &requests[3]);
    MPI_Isendrecv_replace_c(&got[8], 1, MPI_INT, peer, 8, peer, 8, WORLD, &requests[4]);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    for (int i = 0; i < FORMS; i++)
        CHECK_EQ(got[i], i + 1);
}

/* Types from the _c constructors can be decoded only by the _c queries. */
static void large_count_types(void)
{
    int out[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    int in[4];
    MPI_Datatype vector;
    MPI_Datatype indexed;

    MPI_Type_vector_c(2, 1, 2, MPI_INT, &vector);
    MPI_Type_create_hindexed_c(2, (MPI_Count[]){1, 1}, (MPI_Count[]){16, 4}, vector, &indexed);
    MPI_Type_commit(&indexed);
    MPI_Sendrecv(out, 1, indexed, peer, 0, in, 4, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(in[0] == 4 && in[1] == 6 && in[2] == 1 && in[3] == 3);
    MPI_Type_free(&vector);
    MPI_Type_free(&indexed);
}

static void host_requests_beside_ours(void)
{
    MPI_Request requests[3];
    int parts[2] = {rank, rank};
    int sum;
    int got;

    if (leads)
        MPI_Psend_init(parts, 2, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    else
        MPI_Precv_init(parts, 2, 1, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Allreduce_init(&ranks, &sum, 1, MPI_INT, own_sum(), WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Recv_init(&got, 1, MPI_INT, peer, 0, WORLD, &requests[2]);
    MPI_Startall(3, requests);
    if (leads)
        MPI_Pready_range(0, 1, requests[0]);
    send_int(6, peer, 0, WORLD);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    CHECK(parts[1] == (leads ? rank : peer) && sum == ranks * ranks && got == 6);
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}

static void idup_with_info(void)
{
    MPI_Request request;
    MPI_Info info;
    MPI_Comm comm;

    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_id", leads ? "1" : "2");
    MPI_Comm_idup_with_info(WORLD, info, &comm, &request);
    MPI_Info_free(&info);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_ring(comm, 1);
    MPI_Comm_free(&comm);
}

static void session_beside_world(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Comm copy;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "mpi4", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_dup(comm, &copy);
    check_ring(comm, 1);
    check_ring(WORLD, 2);
    check_ring(copy, 3);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

static MPI_Comm own_half(bool from_group)
{
    MPI_Comm half, copy;
    MPI_Group group;

    MPI_Comm_split(WORLD, leads, rank, &half);
    if (!from_group)
        return half;
    MPI_Comm_group(half, &group);
    MPI_Comm_create_from_group(group, leads ? "low" : "high", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &copy);
    MPI_Group_free(&group);
    MPI_Comm_free(&half);
    return copy;
}

/* Either side's parent may be one that is left to the host. */
static void sides_of_unlike_ancestry(void)
{
    for (int sides = 0; sides < 4; sides++) {
        MPI_Comm comms[5] = {own_half(sides >> leads & 1)};
        int sum;

        MPI_Intercomm_create(comms[0], 0, WORLD, leads ? ranks / 2 : 0, 7, &comms[1]);
        MPI_Comm_dup(comms[1], &comms[2]);
        MPI_Intercomm_merge(comms[2], leads, &comms[3]);
        MPI_Comm_split(comms[3], 0, rank, &comms[4]);
        check_ring(comms[3], 1);
        check_ring(comms[4], 2);
        MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comms[4]);
        CHECK_EQ(sum, ranks);
        for (int i = 0; i < LENGTH(comms); i++)
            MPI_Comm_free(&comms[i]);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(isendrecv), NAMED(sides_of_unlike_ancestry),
           NAMED(large_count_sends), NAMED(large_count_receives), NAMED(large_count_types),
           NAMED(host_requests_beside_ours), NAMED(idup_with_info), NAMED(session_beside_world))
#else
static void plain_ring(void)
{
    check_ring(WORLD, 0);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(isendrecv), NAMED(plain_ring))
#endif
