/* What only a communicator that is ours in each node, and the MPI library's between them, can get
 * wrong. It needs two hosts with at least two ranks each. */
#include <dlfcn.h>

#include "tests/mpi/check.h"

/* NULL without multiep. */
static int (*multiep_comm_route)(MPI_Comm, int, int, int *, const char **, const char **);

/* The first two ranks of each host are a pair. `peer` is on the other host. */
static int near;
static bool is_paired, receives;

static MPI_Comm begin(void)
{
    MPI_Comm comm;
    int local = leads ? rank : rank - ranks / 2;

    CHECK(ranks >= 4);
    *(void **)&multiep_comm_route = dlsym(RTLD_DEFAULT, "multiep_comm_route");
    is_paired = local < 2;
    receives = local == 0;
    near = rank - local + !local;
    MPI_Comm_dup(WORLD, &comm);
    return comm;
}

/* How this rank's messages reach `near`, once that has been through the next barrier. */
static void check_route(MPI_Comm comm, const char *wanted)
{
    const char *transport = wanted;

    MPI_Barrier(WORLD);
    if (multiep_comm_route && is_paired && !receives)
        multiep_comm_route(comm, near, 0, NULL, &transport, NULL);
    CHECK(strcmp(transport, wanted) == 0);
    MPI_Barrier(WORLD);
}

static void use_a_wildcard(MPI_Comm comm)
{
    MPI_Request request;

    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 99, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void run_collectives(MPI_Comm comm, int count)
{
    for (int i = 0, sum; i < count; i++) {
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQ(sum, i * ranks);
    }
}

/* A constructor is wholly the MPI library's. */
static void block_in_the_host(MPI_Comm comm)
{
    MPI_Comm made;

    MPI_Comm_split(comm, 0, 0, &made);
    MPI_Comm_free(&made);
}

static void wildcard_matches_while_its_rank_blocks(void)
{
    MPI_Comm comm = begin();
    MPI_Request requests[2];
    int got[2] = {0};

    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[i]);
    if (rank == 1 || rank == ranks - 1)
        MPI_Ssend(&rank, 1, MPI_INT, 0, 0, comm);
    block_in_the_host(comm);
    if (rank == 0) {
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(got[0] + got[1], ranks);
    }
    MPI_Comm_free(&comm);
}

/* Receives and messages from before the change, of all sizes, precede those from after it. */
static void order_holds_through_the_change(void)
{
    enum { EACH = 6 };
    MPI_Comm comm = begin();
    MPI_Request requests[4 * EACH];
    MPI_Datatype spaced;
    int *data = allocate((size_t)LENGTH(requests) * 2 * LARGE * sizeof(int)), count = 0;

    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (int phase = 0; phase < 4; phase++) {
        /* Tag 0 has its receives before the change, and tag 1 its messages. */
        int tag = phase < 2 ? receives == phase : receives != phase - 2;

        if (phase == 1) {
            MPI_Barrier(WORLD);
            if (receives)
                use_a_wildcard(comm);
            check_route(comm, "host");
        }
        for (int i = 0; is_paired && i < EACH; i++, count++) {
            int *own = data + (size_t)count * 2 * LARGE, number = phase / 2 * EACH + i;

            own[0] = own[LARGE - 1] = receives ? -1 : number;
            if (receives)
                MPI_Irecv(own, LARGE, i % 3 ? MPI_INT : spaced, near, tag, comm, &requests[count]);
            else
                MPI_Issend(own, i % 2 ? LARGE : 1, MPI_INT, near, tag, comm, &requests[count]);
        }
    }
    MPI_Type_free(&spaced);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; receives && i < count; i++) {
        const int *own = data + (size_t)i * 2 * LARGE;

        CHECK_EQ(own[0], i / (2 * EACH) * EACH + i % EACH);
        CHECK(i % 2 == 0 || own[i % 3 ? LARGE - 1 : 2 * (LARGE - 1)] == own[0]);
    }
    free(data);
    MPI_Comm_free(&comm);
}

static void shared_memory_comes_back(void)
{
    MPI_Comm comm = begin();

    for (int phase = 0; phase < 5; phase++) {
        check_route(comm, "shm");
        use_a_wildcard(comm);
        check_ring(comm, 0);
        check_route(comm, "host");
        for (int step = 0; step < 96; step++) {
            check_ring(comm, step);
            run_collectives(phase % 2 ? comm : WORLD, 1);
        }
    }
    check_route(comm, "shm");
    MPI_Comm_free(&comm);
}

/* First a message is left there, and then a receive. */
static void not_while_the_host_has_any_of_it(void)
{
    MPI_Comm comm = begin();

    for (int turn = 0; turn < 2; turn++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int value = receives ? 0 : 7;

        use_a_wildcard(comm);
        check_route(comm, "host");
        for (int late = 0; late < 2; late++) {
            if (is_paired && receives && late != turn)
                MPI_Irecv(&value, 1, MPI_INT, near, 0, comm, &request);
            else if (is_paired && !receives && late == turn)
                MPI_Isend(&value, 1, MPI_INT, near, 0, comm, &request);
            if (!late) {
                run_collectives(comm, 50);
                check_route(comm, "host");
            }
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(value, 7);
        run_collectives(comm, 96);
        check_route(comm, "shm");
    }
    MPI_Comm_free(&comm);
}

static void tries_to_flap(void)
{
    MPI_Comm comm = begin();

    for (int round = 0; round < 100; round++) {
        use_a_wildcard(comm);
        run_collectives(comm, 40);
    }
    check_route(comm, "host");
    MPI_Comm_free(&comm);
}

/* A master that has a backlog from its own node still hears from the other. */
static void blocking_wildcards_keep_the_rule_and_are_fair(void)
{
    enum { MESSAGES = 200 };
    MPI_Comm comm = begin();
    MPI_Status status, probed;
    int last = ranks - 1, next[2] = {0}, value;

    for (int i = 0; (rank == 1 || rank == last) && i < MESSAGES; i++)
        MPI_Send(&i, 1, MPI_INT, 0, i == MESSAGES - 1, comm);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Probe(i ? last : 1, 1, comm, &status);
    for (int i = 0; rank == 0 && i < 2 * MESSAGES; i++) {
        bool probes = i % MESSAGES >= MESSAGES / 4;

        if (probes)
            MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &probed);
        MPI_Recv(&value, 1, MPI_INT, probes && i < MESSAGES ? probed.MPI_SOURCE : MPI_ANY_SOURCE,
                 MPI_ANY_TAG, comm, &status);
        CHECK_EQ(value, next[status.MPI_SOURCE == last]++);
        CHECK(!multiep_comm_route || !probes || status.MPI_SOURCE == probed.MPI_SOURCE);
        CHECK(!multiep_comm_route || abs(next[0] - next[1]) <= 2);
    }
    check_route(comm, "shm");
    MPI_Comm_free(&comm);
}

static void persistent_requests_outlive_their_communicator(void)
{
    MPI_Comm comm = begin(), other;
    MPI_Request request = MPI_REQUEST_NULL;
    int value = 0;

    if (receives)
        MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    else if (is_paired)
        MPI_Ssend_init(&value, 1, MPI_INT, near, 0, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(WORLD, &other);
    for (int round = 1; round < 6; round++) {
        value = receives ? 0 : round;
        if (is_paired)
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(value, round);
        run_collectives(other, 40);
    }
    if (is_paired)
        MPI_Request_free(&request);
    MPI_Comm_free(&other);
}

/* More than the MPI library is asked about at once, beside one of its own, in either order. */
static void many_receives_end_in_any_order(void)
{
    enum { RECEIVES = 1000 };
    static MPI_Request requests[RECEIVES + 1];
    MPI_Comm comm = begin();

    for (int backwards = 0; backwards < 2; backwards++) {
        for (int tag = 0; receives && tag <= RECEIVES; tag++)
            MPI_Irecv(NULL, 0, MPI_INT, tag < RECEIVES ? MPI_ANY_SOURCE : peer, tag, comm,
                      &requests[tag]);
        for (int i = 0; is_paired && i < RECEIVES; i += 7) {
            int tag = backwards ? RECEIVES - 1 - i : i, done = !receives, index = tag;

            while (!done)
                MPI_Testany(RECEIVES + 1, requests, &index, &done, MPI_STATUS_IGNORE);
            CHECK_EQ(index, tag);
            MPI_Ssend(NULL, 0, MPI_INT, receives ? MPI_PROC_NULL : near, tag, comm);
            MPI_Sendrecv(NULL, 0, MPI_INT, near, 2 * RECEIVES, NULL, 0, MPI_INT, near, 2 * RECEIVES,
                         comm, MPI_STATUS_IGNORE);
        }
        for (int tag = 0; receives && tag <= RECEIVES; tag++)
            if (requests[tag] != MPI_REQUEST_NULL)
                MPI_Cancel(&requests[tag]);
        MPI_Waitall(receives ? RECEIVES + 1 : 0, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
}

static void more_communicators_than_get_leaders(void)
{
    MPI_Comm comms[12];

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < LENGTH(comms); i++)
            run_collectives(comms[i] = begin(), 2);
        for (int i = 0; i < LENGTH(comms); i++)
            MPI_Comm_free(&comms[i]);
    }
}

static void small_collectives(void)
{
    int all[16], value;

    run_collectives(WORLD, 1);
    for (int root = 0; root < ranks; root++) {
        MPI_Reduce(&rank, &value, 1, MPI_INT, MPI_MAX, root, WORLD);
        all[0] = 1;
        MPI_Reduce(rank == root ? MPI_IN_PLACE : all, all, 1, MPI_INT, MPI_SUM, root, WORLD);
        CHECK_EQ(all[0], rank == root ? ranks : 1);
        MPI_Bcast(&value, 1, MPI_INT, root, WORLD);
        MPI_Allgather(&value, 1, MPI_INT, all, 1, MPI_INT, WORLD);
        CHECK_EQ(all[root], ranks - 1);
        MPI_Barrier(WORLD);
    }
}

static void disconnect_waits_for_freed_sends(void)
{
    MPI_Comm comm = begin();
    MPI_Request request;
    char *data = receives ? allocate(LARGE) : allocate_filled(LARGE, 3);

    use_a_wildcard(comm);
    MPI_Barrier(WORLD);
    if (receives) {
        sleep_ms(20);
        MPI_Recv(data, LARGE, MPI_BYTE, near, 0, comm, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LARGE, 3);
    } else if (is_paired) {
        MPI_Isend(data, LARGE, MPI_BYTE, near, 0, comm, &request);
        MPI_Request_free(&request);
    }
    MPI_Comm_disconnect(&comm);
    free(fill(data, LARGE, 4));
}

static int errors_raised;

static void count_error(MPI_Comm *comm, int *code, ...) // NOLINT(*-non-const-parameter)
{
    (void)comm;
    CHECK_CLASS(*code, MPI_ERR_TRUNCATE);
    errors_raised++;
}

static void truncation_is_raised_once(void)
{
    MPI_Comm comm = begin();
    MPI_Errhandler handler;
    MPI_Request request;
    int data[] = {1, 2};

    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_set_errhandler(WORLD, handler); /* where MPICH 4.0 raises it */
    MPI_Errhandler_free(&handler);
    check_ring(comm, 1);
    if (receives)
        MPI_Irecv(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    check_route(comm, "host");
    /* MPICH 5 returns success once the program's handler has had the error. */
    if (receives)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else if (is_paired)
        MPI_Send(data, 2, MPI_INT, near, 0, comm);
    CHECK_EQ(errors_raised, receives);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&comm);
}

/* Such a send goes through the MPI library, and nothing here waits for it in multiep. */
static void freed_sends_let_go_of_communicators(void)
{
    for (int round = 0; round < 2200; round++) {
        MPI_Comm comm = begin();
        MPI_Request request;

        if (receives)
            MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
        MPI_Barrier(comm);
        if (receives) {
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else if (is_paired) {
            MPI_Issend(NULL, 0, MPI_INT, near, 0, comm, &request);
            MPI_Request_free(&request);
        }
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
}

/* The first reduction would make a hidden communicator, while ranks differ on the duplicate. */
static void collectives_beside_a_pending_duplicate(void)
{
    for (int order = 0; order < 2; order++) {
        MPI_Comm comm = begin(), parent = order ? WORLD : comm, made;
        MPI_Request request;
        bool starts_first = !order || rank % 2;

        if (starts_first)
            MPI_Comm_idup(parent, &made, &request);
        run_collectives(comm, 10);
        if (!starts_first)
            MPI_Comm_idup(parent, &made, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_ring(made, order);
        MPI_Comm_free(&made);
        MPI_Comm_free(&comm);
    }
}

static void threads_send_far(void)
{
    MPI_Comm comm = getenv("CHECK_DUPLICATE") ? MPI_COMM_NULL : WORLD;

    if (comm == MPI_COMM_NULL)
        MPI_Comm_dup(WORLD, &comm);
#pragma omp parallel for num_threads(2)
    for (int tag = 0; tag < 2; tag++)
        for (int i = 0; i < 600; i++)
            MPI_Sendrecv(NULL, 0, MPI_INT, peer, tag, NULL, 0, MPI_INT, peer, tag, comm,
                         MPI_STATUS_IGNORE);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(wildcard_matches_while_its_rank_blocks),
           NAMED(order_holds_through_the_change), NAMED(shared_memory_comes_back),
           NAMED(not_while_the_host_has_any_of_it), NAMED(tries_to_flap),
           NAMED(blocking_wildcards_keep_the_rule_and_are_fair),
           NAMED(persistent_requests_outlive_their_communicator),
           NAMED(many_receives_end_in_any_order), NAMED(more_communicators_than_get_leaders),
           NAMED(truncation_is_raised_once), NAMED(disconnect_waits_for_freed_sends),
           ONLY_BY_NAME(collectives_beside_a_pending_duplicate),
           ONLY_BY_NAME(freed_sends_let_go_of_communicators), ONLY_BY_NAME(small_collectives),
           ONLY_BY_NAME(threads_send_far))
