/* Every way to make a communicator, and the hints that bind one to an endpoint. */
#include "tests/mpi/check.h"

static void use_and_free(MPI_Comm *comm)
{
    check_ring(*comm, 100);
    MPI_Comm_free(comm);
    CHECK(*comm == MPI_COMM_NULL);
}

static MPI_Group group_of(int first, int last, int stride)
{
    MPI_Group all;
    MPI_Group group;

    MPI_Comm_group(WORLD, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, last, stride}}, &group);
    MPI_Group_free(&all);
    return group;
}

static void from_groups(void)
{
    MPI_Group reversed = group_of(ranks - 1, 0, -1);
    MPI_Group all_but_first = group_of(1, ranks - 1, 1);
    MPI_Comm comm;

    MPI_Comm_create(WORLD, reversed, &comm);
    use_and_free(&comm);
    MPI_Comm_create_group(WORLD, reversed, 3, &comm);
    use_and_free(&comm);
    MPI_Comm_create(WORLD, all_but_first, &comm);
    CHECK_EQ(comm == MPI_COMM_NULL, rank == 0);
    if (rank != 0) {
        use_and_free(&comm);
        MPI_Comm_create_group(WORLD, all_but_first, 3, &comm);
        use_and_free(&comm);
    }
    MPI_Group_free(&reversed);
    MPI_Group_free(&all_but_first);
}

static void dups_and_splits(void)
{
    MPI_Comm comm;
    MPI_Comm child;

    check_ring(MPI_COMM_SELF, 1);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    use_and_free(&comm);
    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm);
    use_and_free(&comm);
    MPI_Comm_split(WORLD, pair_number(), -rank, &comm);
    MPI_Comm_dup(comm, &child);
    use_and_free(&comm);
    use_and_free(&child);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
    use_and_free(&comm);
    MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &comm);
    if (rank)
        use_and_free(&comm);
}

static void topologies(void)
{
    int *ends = allocate(sizeof(int) * (size_t)ranks);
    int *edges = allocate(sizeof(int) * (size_t)ranks);
    int one = 1;
    int got;
    MPI_Comm comm;
    MPI_Comm row;

    MPI_Cart_create(WORLD, 2, (int[]){2, ranks / 2}, (int[]){1, 0}, 1, &comm);
    MPI_Cart_sub(comm, (int[]){1, 0}, &row);
    use_and_free(&row);
    use_and_free(&comm);
    for (int i = 0; i < ranks; i++) {
        ends[i] = i + 1;
        edges[i] = (i + ranks / 2) % ranks;
    }
    MPI_Graph_create(WORLD, ranks, ends, edges, 1, &comm);
    use_and_free(&comm);
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &peer, &one, MPI_INFO_NULL, 1, &comm);
    use_and_free(&comm);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &peer, &one, 1, &peer, &one, MPI_INFO_NULL, 0, &comm);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, comm);
    CHECK_EQ(got, peer);
    use_and_free(&comm);
    free(ends);
    free(edges);
}

static void merged(void)
{
    MPI_Comm inter = between_halves();
    MPI_Comm comm;

    MPI_Intercomm_merge(inter, leads, &comm);
    MPI_Comm_free(&inter);
    use_and_free(&comm);
}

/* Made in every way, and after each rank has made a different number of its own. */
static void messages_never_cross(void)
{
    enum { COUNT = 24 };
    MPI_Comm comms[COUNT] = {WORLD};
    MPI_Comm own[3];
    MPI_Request requests[COUNT];
    int values[COUNT];

    for (int i = 0; i < rank % 4; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
    for (int i = 1; i < COUNT; i++) {
        if (i % 3 == 0)
            MPI_Comm_idup(comms[i / 2], &comms[i], &requests[0]);
        else if (i % 3 == 1)
            MPI_Comm_dup(comms[i / 2], &comms[i]);
        else
            MPI_Comm_split(comms[i / 2], 0, rank, &comms[i]);
        MPI_Waitall(i % 3 == 0, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < COUNT; i++) {
        values[i] = i;
        MPI_Isend(&values[i], 1, MPI_INT, peer, 0, comms[i], &requests[i]);
    }
    for (int i = COUNT - 1; i >= 0; i--)
        CHECK_EQ(receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i]), i);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 1; i < COUNT; i++)
        MPI_Comm_free(&comms[i]);
    for (int i = 0; i < rank % 4; i++)
        MPI_Comm_free(&own[i]);
}

/* MPI_Comm_idup must not wait for the others, who start theirs only when told to. */
static void idup_is_nonblocking(void)
{
    enum { COUNT = 4 };
    MPI_Request requests[COUNT + 1];
    MPI_Comm comms[COUNT];
    int sum;

    if (!leads)
        receive_int(peer, 0, WORLD);
    for (int i = 0; i < COUNT; i++)
        MPI_Comm_idup(WORLD, &comms[i], &requests[i]);
    if (leads)
        send_int(0, peer, 0, WORLD);
    for (int i = 0, index; i < COUNT; i++)
        MPI_Waitany(COUNT, requests, &index, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&ranks, &sum, 1, MPI_INT, MPI_SUM, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, ranks * ranks);
    for (int i = 0; i < COUNT; i++)
        use_and_free(&comms[i]);
}

/* A message arrives before its receiver has waited for the communicator, or without its waiting. */
static void idup_used_early(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Comm comm;

    MPI_Comm_idup(WORLD, &comm, &requests[0]);
    if (leads) {
        for (int done = 0; !done;)
            MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE);
        MPI_Isend(&rank, 1, MPI_INT, peer, 0, comm, &requests[1]);
        send_int(0, peer, 0, WORLD);
    } else {
        receive_int(peer, 0, WORLD);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        CHECK_EQ(receive_int(peer, 0, comm), peer);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    use_and_free(&comm);
}

/* Pending operations end normally, and are not seen by the communicator that gets the handle. */
static void freed_while_in_use(void)
{
    void *data = leads ? allocate_filled(LARGE, 1) : allocate(LARGE);
    MPI_Request request;
    MPI_Status status;
    MPI_Comm comm;

    MPI_Comm_split(WORLD, 0, -rank, &comm);
    if (!leads) {
        MPI_Irecv(data, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
        MPI_Comm_free(&comm);
    }
    MPI_Comm next;
    MPI_Comm_dup(WORLD, &next);
    use_and_free(&next);
    if (leads) {
        MPI_Isend(data, LARGE, MPI_BYTE, ranks - 1 - peer, 3, comm, &request);
        MPI_Comm_free(&comm);
    }
    MPI_Wait(&request, &status);
    CHECK(leads || status.MPI_SOURCE == ranks - 1 - peer);
    CHECK_FILLED(data, LARGE, 1);
    free(data);
}

static int copies;
static int deletions;

static int copy_attribute(MPI_Comm comm, int key, void *state, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)state;
    *(void **)out = in;
    *copied = 1;
    copies++;
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    if (getenv("CHECK_FREE_TOGETHER"))
        MPI_Barrier(WORLD);
    check_ring(comm, deletions++);
    return MPI_SUCCESS;
}

/* Callbacks run once for each of the program's own calls, and may communicate. */
static void attribute_callbacks(void)
{
    MPI_Comm parent;
    MPI_Comm child;
    int key;

    MPI_Comm_create_keyval(copy_attribute, delete_attribute, &key, NULL);
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_attr(parent, key, NULL);
    MPI_Comm_dup(parent, &child);
    use_and_free(&child);
    use_and_free(&parent);
    CHECK(copies == 1 && deletions == 2);
    MPI_Comm_free_keyval(&key);
}

static void thread_ids_differ_or_are_nonsense(void)
{
    static const char *const pairs[][2] = {{"1", "1"},
                                           {"1", "2"},
                                           {"3", NULL},
                                           {"-1", "-1"},
                                           {"zebra", "1.5"},
                                           {"99999", "99999"},
                                           {"99999999999999999999", "2147483647"}};

    for (int i = 0; i < LENGTH(pairs); i++) {
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        hint(comm, "thread_id", pairs[i][leads]);
        use_and_free(&comm);
    }
}

static bool holds(MPI_Comm comm, const char *assertion)
{
    char value[8];
    MPI_Info info;
    int found;

    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, assertion, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, "true") == 0;
}

/* Messages and receives that are under way when a hint changes must still meet, and in order. */
static void change_under_traffic(const char *key, const char *before, const char *after)
{
    for (int sends_first = 0; sends_first < 2; sends_first++) {
        enum { TAGS = 6 };
        MPI_Request requests[TAGS];
        int values[TAGS];
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        hint(comm, key, before);
        for (int tag = 0; tag < TAGS && leads; tag++) {
            values[tag] = tag;
            if (sends_first)
                MPI_Isend(&values[tag], 1, MPI_INT, peer, tag, comm, &requests[tag]);
            else
                MPI_Irecv(&values[tag], 1, MPI_INT, peer, tag, comm, &requests[tag]);
        }
        hint(comm, key, after);

        bool any = after && strcmp(after, "false") == 0;
        CHECK(!any || !holds(comm, key));
        for (int tag = 0; tag < TAGS && !leads; tag++) {
            if (sends_first)
                CHECK_EQ(receive_int(peer, any ? MPI_ANY_TAG : tag, comm), tag);
            else
                send_int(tag, peer, tag, comm);
        }
        MPI_Waitall(leads ? TAGS : 0, requests, MPI_STATUSES_IGNORE);
        for (int tag = 0; tag < TAGS && leads; tag++)
            CHECK_EQ(values[tag], tag);
        use_and_free(&comm);
    }
}

static void hints_given_late(void)
{
    change_under_traffic("thread_id", NULL, "3");
    change_under_traffic("thread_id", "1", "2");
    change_under_traffic("mpi_assert_no_any_tag", NULL, "true");
}

static void receive_tags_in_order(MPI_Comm comm)
{
    for (int tag = 0; tag < 8; tag++) {
        if (leads)
            send_int(tag, peer, tag, comm);
        else
            CHECK_EQ(receive_int(peer, MPI_ANY_TAG, comm), tag);
    }
}

static void withdrawn_under_traffic(void)
{
    change_under_traffic("mpi_assert_no_any_tag", "true", "false");
}

static void withdrawn_at_rest(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    hint(comm, "mpi_assert_no_any_tag", "true");
    for (int tag = 0; tag < 8; tag++) {
        if (leads)
            send_int(tag, peer, tag, comm);
        else
            CHECK_EQ(receive_int(peer, tag, comm), tag);
    }
    hint(comm, "mpi_assert_no_any_tag", "false");
    receive_tags_in_order(comm);
    use_and_free(&comm);
}

static void assertion_binds_only_its_maker(void)
{
    MPI_Comm comm;
    MPI_Comm child;

    MPI_Comm_dup(WORLD, &comm);
    hint(comm, "mpi_assert_no_any_tag", leads ? "true" : NULL);
    receive_tags_in_order(comm);
    hint(comm, "mpi_assert_no_any_tag", "true");
    MPI_Comm_split(comm, 0, rank, &child);
    receive_tags_in_order(child);
    use_and_free(&child);
    use_and_free(&comm);
}

/* For the report's count of endpoints: four communicators with one hint, or four tags on one. */
static void hinted(const char *key, const char *const values[4])
{
    MPI_Comm comms[4];

    for (int i = 0; i < 4; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        hint(comms[i], key, values[i]);
    }
    for (int i = 0; i < 4; i++)
        use_and_free(&comms[i]);
}

static void unhinted(void)
{
    hinted("thread_id", (const char *[]){NULL, NULL, NULL, NULL});
}

static void two_thread_ids(void)
{
    hinted(getenv("CHECK_KEY") ? getenv("CHECK_KEY") : "thread_id",
           (const char *[]){"0", "1", "0", "1"});
}

static void asserts_no_any_tag(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    hint(comm, "mpi_assert_no_any_tag", "true");
    for (int tag = 0; tag < 4; tag++) {
        int mine = tag * ranks + rank, got = -1;
        MPI_Status status;

        MPI_Sendrecv(&mine, 1, MPI_INT, peer, tag, &got, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm,
                     &status);
        CHECK_STATUS(status, peer, tag, MPI_INT, 1);
        CHECK_EQ(got, tag * ranks + peer);
    }
    MPI_Comm_free(&comm);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(from_groups), NAMED(dups_and_splits), NAMED(topologies),
           NAMED(merged), NAMED(messages_never_cross), NAMED(idup_is_nonblocking),
           NAMED(idup_used_early), NAMED(freed_while_in_use), NAMED(attribute_callbacks),
           NAMED(thread_ids_differ_or_are_nonsense), NAMED(hints_given_late),
           NAMED(withdrawn_at_rest), ONLY_BY_NAME(withdrawn_under_traffic),
           NAMED(assertion_binds_only_its_maker), ONLY_BY_NAME(unhinted),
           ONLY_BY_NAME(two_thread_ids), ONLY_BY_NAME(asserts_no_any_tag))
