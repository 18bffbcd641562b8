#include "interpose/construct/hints.h"

#include <stdlib.h>
#include <strings.h>

#include "interpose/comm/explain.h"
#include "interpose/comm/route.h"
#include "interpose/comm/shadow.h"
#include "interpose/process/exchange.h"
#include "lib/base/log.h"
#include "lib/spread/change.h"

#define NO_ANY_TAG_KEY "mpi_assert_no_any_tag"
#define MEMORY_KINDS_KEY "mpi_assert_memory_alloc_kinds"

static const mep_hints_t no_hints = {.thread_id = -1};

static pthread_mutex_t load_mutex = PTHREAD_MUTEX_INITIALIZER;

/* The communicators at home on each endpoint. The two predefined ones do not count, or a program
 * with as many endpoints as threads would leave endpoint 0 idle and share another. */
static int loads[MEP_MAX_ENDPOINTS] = {-2};

static void move_load(int from, int to)
{
    pthread_mutex_lock(&load_mutex);
    if (from >= 0)
        loads[from]--;
    if (to >= 0)
        loads[to]++;
    pthread_mutex_unlock(&load_mutex);
}

/* Takes it at once, so that threads which create communicators together get different ones. */
static int take_least_used(void)
{
    int best = 0;

    pthread_mutex_lock(&load_mutex);
    /* Among equals the lowest wins, except that MPI_COMM_WORLD's comes last. */
    for (int index = mep_job.engine.endpoint_count - 1; index > 0; index--)
        if (loads[index] <= loads[best])
            best = index;
    loads[best]++;
    pthread_mutex_unlock(&load_mutex);
    return best;
}

/* Unique in the job. The first two are MPI_COMM_WORLD's and MPI_COMM_SELF's. */
static uint64_t new_context(void)
{
    static _Atomic uint64_t made;
    uint64_t serial = atomic_fetch_add(&made, 1) * (uint64_t)mep_job.size + (uint64_t)mep_job.rank;

    return (serial + 2) * MEP_CONTEXTS_PER_COMM;
}

static bool get_value(MPI_Info info, const char *key, char *value, int size)
{
    int found = 0;

    if (info != MPI_INFO_NULL)
        HOST(Info_get)(info, key, size - 1, value, &found);
    return found;
}

/* A key that the info lacks keeps its value. */
static void read_hints(mep_hints_t *hints, MPI_Info info)
{
    char value[32], *end;

    if (get_value(info, mep_job.settings.of[MEP_SET_ID_KEY].text, value, sizeof value)) {
        long id = strtol(value, &end, 10);
        bool is_number = end != value && !end[strspn(end, " ")];

        hints->thread_id = is_number && id >= 0 && id <= INT_MAX ? (int)id : -1;
    }
    if (get_value(info, NO_ANY_TAG_KEY, value, sizeof value))
        hints->no_any_tag = strcasecmp(value, "true") == 0;
}

typedef enum { KINDS_UNSAID, KINDS_OF_HOST, KINDS_OF_GPU } memory_kinds_t;

/* A list of kinds, each with any restrictors behind a colon. MPI_Alloc_mem's memory is "mpi", and
 * is a GPU's only on request, which the kinds "cuda", "rocm" and "level_zero" would name. */
static memory_kinds_t read_memory_kinds(MPI_Info info)
{
    char value[256], kind[64];

    if (!get_value(info, MEMORY_KINDS_KEY, value, sizeof value) || !*value)
        return KINDS_UNSAID;
    for (const char *rest = value; mep_words_next(&rest, kind, sizeof kind);) {
        kind[strcspn(kind, ":")] = '\0';
        if (!mep_words_contain("system,mpi", kind))
            return KINDS_OF_GPU;
    }
    return strlen(value) < sizeof value - 1 ? KINDS_OF_HOST : KINDS_OF_GPU;
}

bool mep_hints_deny_gpu_buffers(const mep_comm_t *comm, MPI_Info info)
{
    int doubt = read_memory_kinds(info) != KINDS_OF_HOST;

    mep_exchange_reduce(&doubt, 1, MPI_INT, MPI_MAX, comm->handle);
    return !doubt;
}

/* Each field is replaced by its maximum over the members. */
typedef struct {
    int64_t highest_id, lowest_id_negated, may_use_any_tag;
    int64_t context, home; /* from rank 0 */
} agreement_t;

/* A hint counts only if all members give it alike. */
static mep_hints_t agree(agreement_t *agreement, mep_hints_t mine, MPI_Comm over)
{
    agreement->highest_id = mine.thread_id;
    agreement->lowest_id_negated = -mine.thread_id;
    agreement->may_use_any_tag = !mine.no_any_tag;
    mep_exchange_reduce(agreement, sizeof *agreement / sizeof(int64_t), MPI_INT64_T, MPI_MAX, over);
    return (mep_hints_t){agreement->highest_id == -agreement->lowest_id_negated ? mine.thread_id
                                                                                : -1,
                         !agreement->may_use_any_tag};
}

typedef struct {
    mep_binding_t binding;
    const char *why;
} choice_t;

static choice_t choose(const mep_comm_t *comm, mep_hints_t hints, const char *why_own_home)
{
    int count = mep_job.engine.endpoint_count, home = comm->own_home;

    if (mep_job.map == MEP_MAP_TAG)
        return (choice_t){{MEP_BIND_TAG, home}, "MULTIEP_MAP=tag"};
    if (hints.thread_id >= 0)
        return (choice_t){{MEP_BIND_HOME, hints.thread_id % count}, "its members name a thread"};
    if (mep_job.map == MEP_MAP_THREAD)
        return (choice_t){{MEP_BIND_THREAD, home}, "MULTIEP_MAP=thread"};
    if (hints.no_any_tag && count > 1 && mep_comm_is_carried(comm))
        return (choice_t){{MEP_BIND_TAG_HINTED, home}, "its members give " NO_ANY_TAG_KEY};
    if (count == 1)
        return (choice_t){{MEP_BIND_HOME, home}, "there is no other"};
    return (choice_t){{mep_job.spreads ? MEP_BIND_ADAPTIVE : MEP_BIND_HOME, home}, why_own_home};
}

/* `old_home` is where its load is counted now, or -1. */
static void set_binding(mep_comm_t *comm, choice_t choice, int old_home)
{
    move_load(old_home, choice.binding.home);
    comm->why_bound = choice.why;
    MEP_RELEASE(&comm->binding, choice.binding);
}

void mep_hints_assign(mep_comm_t *comm, uint64_t context, int home, const char *why)
{
    comm->hints = no_hints;
    comm->context = context;
    comm->own_home = home;
    set_binding(comm, choose(comm, no_hints, why), -1);
}

void mep_hints_agree(mep_comm_t *comm, MPI_Info info)
{
    /* Loads differ between ranks, so one of them decides. */
    int taken = comm->rank == 0 ? take_least_used() : -1;
    agreement_t agreement = {.context = comm->rank == 0 ? (int64_t)new_context() : 0,
                             .home = taken};

    comm->hints = no_hints;
    read_hints(&comm->hints, info);
    mep_hints_t agreed = agree(&agreement, comm->hints, comm->handle);
    comm->context = (uint64_t)agreement.context;
    comm->own_home = (int)agreement.home;
    set_binding(comm, choose(comm, agreed, "that had the fewest communicators"), taken);
}

void mep_hints_release(const mep_comm_t *comm)
{
    move_load(MEP_ACQUIRE(&comm->binding).home, -1);
}

/* Collective. A binding changes only if no member has used it. */
static bool rebind(mep_comm_t *comm, mep_binding_t from, choice_t to, MPI_Comm over)
{
    mep_comm_use_t use = MEP_COMM_UNUSED;
    bool held = atomic_compare_exchange_strong(&comm->use, &use, MEP_COMM_REBINDING);
    int objections = !held;

    mep_exchange_reduce(&objections, 1, MPI_INT, MPI_SUM, over);
    if (!objections)
        set_binding(comm, to, from.home);
    if (held)
        MEP_RELEASE(&comm->use, MEP_COMM_UNUSED);
    return !objections;
}

int mep_hints_get(MPI_Comm handle, const MPI_Info *info)
{
    const mep_comm_t *comm = mep_comm_find_carried(handle);

    if (comm && MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_TAG_HINTED)
        HOST(Info_set)(*info, NO_ANY_TAG_KEY, "true");
    return MPI_SUCCESS;
}

static void sum_over_members(int *numbers, int count, void *comm)
{
    mep_exchange_reduce(numbers, count, MPI_INT, MPI_SUM, ((mep_comm_t *)comm)->handle);
}

/* Collective. Within a node the rule stays until a wildcard comes. */
static void withdraw_no_any_tag(mep_comm_t *comm, int home)
{
    mep_change_all_home(mep_route(comm), sum_over_members, comm);
    set_binding(comm, (choice_t){{MEP_BIND_ADAPTIVE, home}, "it has no hint"}, home);
}

int mep_hints_set(MPI_Comm handle, MPI_Info info)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (!comm || !comm->members || !(mep_comm_is_carried(comm) || comm->shadows))
        return MPI_SUCCESS;

    if (mep_job.has_gpu_buffers && mep_comm_is_carried(comm) &&
        read_memory_kinds(info) == KINDS_OF_GPU)
        mep_fatal("%s is carried because of " MEMORY_KINDS_KEY
                  ", which cannot be widened to a GPU's memory later. Use a duplicate for that, or "
                  "set MULTIEP_MAP=off",
                  mep_comm_label(handle).text);

    MPI_Comm over = mep_shadow_current(comm)->comm;
    read_hints(&comm->hints, info);

    mep_hints_t agreed = agree(&(agreement_t){0}, comm->hints, over);
    mep_binding_t from = MEP_ACQUIRE(&comm->binding);
    choice_t to = choose(comm, agreed, "it has no hint");
    if (from.kind == to.binding.kind && from.home == to.binding.home)
        return MPI_SUCCESS;
    if (!rebind(comm, from, to, over)) {
        if (from.kind != MEP_BIND_TAG_HINTED || agreed.no_any_tag)
            return MPI_SUCCESS;
        withdraw_no_any_tag(comm, from.home);
    }
    mep_comm_explain(comm);
    return MPI_SUCCESS;
}
