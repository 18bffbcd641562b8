/* Every wait and test against a model, on random arrays of requests.
 *
 * Each rank talks to itself, so the program decides when a request may complete: an entry is
 * *released* by sending or receiving its other half. No call may end an entry before that, and
 * repeated calls must end it afterwards, once.
 */
#include "tests/mpi/check.h"
#include "tests/random/dice.h"

enum { MOST = 400 };

typedef enum { NONE, NOBODY, RECEIVE, SEND, GENERALIZED, SHAPES } shape_t;
typedef enum { EACH, ANY, SOME, ALL, FAMILIES } family_t;

typedef struct {
    shape_t shape;
    bool passed, persistent;
    bool active, released;
    bool cancelled; /* that is how it was released */
    int value;
    MPI_Request handle;     /* what the array must hold */
    MPI_Request other_half; /* of a released send or receive */
    int other_value;
} entry_t;

static entry_t entries[MOST];
static MPI_Request requests[MOST];
static int count;
static dice_t dice;

/* An intercommunicator. The other halves of its entries are the peer's, which has the same dice. */
static MPI_Comm passed;

static MPI_Comm comm_of(const entry_t *entry)
{
    return entry->passed ? passed : WORLD;
}

static int partner_of(const entry_t *entry)
{
    return entry->shape == NOBODY ? MPI_PROC_NULL : entry->passed ? pair_number() : rank;
}

static int query(void *entry, MPI_Status *status)
{
    status->MPI_TAG = (int)((entry_t *)entry - entries);
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 0);
}

static int do_nothing(void *entry)
{
    (void)entry;
    return MPI_SUCCESS;
}

static int ignore_cancel(void *entry, int complete)
{
    (void)complete;
    return do_nothing(entry);
}

static void start(int i)
{
    entry_t *entry = &entries[i];

    entry->value = entry->shape == SEND ? i : -1;
    if (entry->shape == NONE)
        entry->handle = MPI_REQUEST_NULL;
    else if (entry->shape == GENERALIZED)
        MPI_Grequest_start(query, do_nothing, ignore_cancel, entry, &entry->handle);
    else if (entry->persistent)
        MPI_Start(&entry->handle);
    else if (entry->shape == SEND)
        MPI_Issend(&entry->value, 1, MPI_INT, partner_of(entry), i, comm_of(entry), &entry->handle);
    else
        MPI_Irecv(&entry->value, 1, MPI_INT, partner_of(entry), i, comm_of(entry), &entry->handle);
    entry->active = entry->shape != NONE;
    entry->released = entry->shape == NOBODY;
    entry->cancelled = false;
    requests[i] = entry->handle;
}

/* Intel MPI's MPI_Testany returns an inactive request for MPI_PROC_NULL again and again. */
static bool can_persist(shape_t shape)
{
    return shape == RECEIVE || shape == SEND || (shape == NOBODY && !host_is("Intel"));
}

/* Entries come in runs, since hosts treat a long array in parts. */
static void draw_array(void)
{
    int longest_run = dice_one_in(&dice, 2) ? 1 : 100;
    entry_t model = {0};

    count = dice_between(&dice, 1, dice_one_in(&dice, 4) ? MOST : 6);
    for (int i = 0, left = 0; i < count; i++, left--) {
        entry_t *entry = &entries[i];

        if (!left) {
            left = dice_between(&dice, 1, longest_run);
            model.shape = (shape_t)dice_below(&dice, SHAPES);
            model.passed = dice_one_in(&dice, 2);
            model.persistent = can_persist(model.shape) && dice_one_in(&dice, 2);
        }
        *entry = model;
        entry->handle = entry->other_half = MPI_REQUEST_NULL;
        if (entry->persistent && entry->shape == SEND)
            MPI_Ssend_init(&entry->value, 1, MPI_INT, partner_of(entry), i, comm_of(entry),
                           &entry->handle);
        else if (entry->persistent)
            MPI_Recv_init(&entry->value, 1, MPI_INT, partner_of(entry), i, comm_of(entry),
                          &entry->handle);
        requests[i] = entry->handle;
    }
}

static void release(int i)
{
    entry_t *entry = &entries[i];

    entry->released = true;
    entry->cancelled = entry->shape == RECEIVE && !entry->persistent && dice_one_in(&dice, 5);
    entry->other_value = i;
    if (entry->cancelled)
        MPI_Cancel(&requests[i]);
    else if (entry->shape == GENERALIZED)
        MPI_Grequest_complete(entry->handle);
    else if (entry->shape == SEND)
        MPI_Irecv(&entry->other_value, 1, MPI_INT, partner_of(entry), i, comm_of(entry),
                  &entry->other_half);
    else
        MPI_Isend(&entry->other_value, 1, MPI_INT, partner_of(entry), i, comm_of(entry),
                  &entry->other_half);
}

static int count_active(bool released)
{
    int found = 0;

    for (int i = 0; i < count; i++)
        found += entries[i].active && entries[i].released == released;
    return found;
}

static void check_status(int i, const MPI_Status *status)
{
    const entry_t *entry = &entries[i];
    int cancelled;

    MPI_Test_cancelled(status, &cancelled);
    CHECK_EQ(cancelled, entry->active && entry->cancelled);
    if (!entry->active && entry->shape != NOBODY)
        CHECK_STATUS(*status, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_INT, 0);
    else if (entry->shape == RECEIVE && !cancelled)
        CHECK_STATUS(*status, partner_of(entry), i, MPI_INT, 1);
    else if (entry->shape == GENERALIZED)
        CHECK_EQ(status->MPI_TAG, i);
    else if (entry->shape == NOBODY) /* hosts differ on its source */
        CHECK_EQ(count_of(status, MPI_INT), 0);
}

static void ended(int i, const MPI_Status *status)
{
    CHECK(i >= 0 && i < count);

    entry_t *entry = &entries[i];
    CHECK(!entry->active || entry->released);
    if (status)
        check_status(i, status);
    if (entry->active && entry->shape == RECEIVE)
        CHECK_EQ(entry->value, entry->cancelled ? -1 : i);
    entry->active = false;
    if (!entry->persistent)
        entry->handle = MPI_REQUEST_NULL;
}

/* Open MPI counts a started persistent request for MPI_PROC_NULL as inactive. */
static bool may_be_passed_over(const entry_t *entry)
{
    return entry->shape == NOBODY && entry->persistent;
}

static void found_none_active(void)
{
    for (int i = 0; i < count; i++) {
        CHECK(!entries[i].active || may_be_passed_over(&entries[i]));
        entries[i].active = false;
    }
}

static bool is_any_sure_to_end(void)
{
    for (int i = 0; i < count; i++)
        if (entries[i].active && entries[i].released && !may_be_passed_over(&entries[i]))
            return true;
    return false;
}

static void call_each(bool blocking, MPI_Status *status)
{
    for (int i = 0, done = 1; i < count; i++, done = 1) {
        if (blocking && (entries[i].released || !entries[i].active))
            MPI_Wait(&requests[i], status ? status : MPI_STATUS_IGNORE);
        else
            MPI_Test(&requests[i], &done, status ? status : MPI_STATUS_IGNORE);
        CHECK(done || entries[i].active);
        if (done)
            ended(i, status);
    }
}

static void call_any(bool blocking, MPI_Status *status)
{
    int index = -7, done = 1;

    if (blocking)
        MPI_Waitany(count, requests, &index, status ? status : MPI_STATUS_IGNORE);
    else
        MPI_Testany(count, requests, &index, &done, status ? status : MPI_STATUS_IGNORE);
    if (index != MPI_UNDEFINED) {
        CHECK(done && index >= 0 && index < count && entries[index].active);
        ended(index, status);
    } else if (done) {
        found_none_active();
    } else {
        CHECK(count_active(true) + count_active(false) > 0);
    }
}

static void call_some(bool blocking, MPI_Status *statuses)
{
    int indices[MOST], done = -7;

    (blocking ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, indices,
                                             statuses ? statuses : MPI_STATUSES_IGNORE);
    if (done == MPI_UNDEFINED) {
        found_none_active();
        return;
    }
    CHECK(done >= blocking && count_active(true) + count_active(false) > 0);
    for (int i = 0; i < done; i++) {
        CHECK(indices[i] >= 0 && indices[i] < count && entries[indices[i]].active);
        ended(indices[i], statuses ? &statuses[i] : NULL);
    }
}

static bool has_carried_request(void)
{
    for (int i = 0; i < count; i++)
        if ((entries[i].shape == SEND || entries[i].shape == RECEIVE) && !entries[i].passed &&
            requests[i] != MPI_REQUEST_NULL)
            return true;
    return false;
}

static void call_all(bool blocking, MPI_Status *statuses)
{
    int done = 1;

    if (blocking)
        MPI_Waitall(count, requests, statuses ? statuses : MPI_STATUSES_IGNORE);
    else
        MPI_Testall(count, requests, &done, statuses ? statuses : MPI_STATUSES_IGNORE);
    for (int i = 0; done && i < count; i++)
        ended(i, statuses ? &statuses[i] : NULL);
}

static void make_call(dice_t *own)
{
    static void (*const calls[FAMILIES])(bool, MPI_Status *) = {call_each, call_any, call_some,
                                                                call_all};
    static MPI_Status statuses[MOST];
    family_t family = (family_t)dice_below(own, FAMILIES);
    bool may_block = family == ALL ? !count_active(false) : is_any_sure_to_end();
    /* Without them, MPICH 4.0 aborts on some long arrays that are wholly its own. */
    bool with_statuses = dice_one_in(own, 2) || (family == ALL && !has_carried_request());

    memset(statuses, 0x55, sizeof statuses);
    calls[family](may_block && dice_one_in(own, 2), with_statuses ? statuses : NULL);
    for (int i = 0; i < count; i++)
        CHECK(requests[i] == entries[i].handle);
}

/* The barriers keep the peer from releasing more than this rank's model has. */
static void play_round(void)
{
    dice_t own = dice_split(&dice);
    int stages = dice_between(&dice, 1, 3);

    for (int i = 0; i < count; i++)
        if (!entries[i].persistent || !dice_one_in(&dice, 4))
            start(i);
    while (stages--) {
        MPI_Barrier(WORLD);
        for (int i = 0; i < count; i++)
            if (entries[i].active && !entries[i].released && (!stages || dice_one_in(&dice, 2)))
                release(i);
        do
            make_call(&own);
        while (is_any_sure_to_end());
    }
    while (count_active(true))
        make_call(&own);
    for (int i = 0; i < count; i++)
        MPI_Wait(&entries[i].other_half, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

static void random_arrays(void)
{
    int first = number_from_environment("CHECK_SEED", 0);
    char name[32];

    passed = between_halves();
    check_running = name;
    for (int seed = first; seed < first + number_from_environment("CHECK_SEEDS", 300); seed++) {
        snprintf(name, sizeof name, "seed %d", seed);
        dice = (dice_t){.seed = (uint64_t)seed};
        draw_array();
        play_round();
        play_round();
        for (int i = 0; i < count; i++)
            if (entries[i].persistent)
                MPI_Request_free(&requests[i]);
    }
    check_running = "";
    MPI_Comm_free(&passed);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(random_arrays))
