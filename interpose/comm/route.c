#include "interpose/comm/route.h"

#include <sched.h>

#include "interpose/process/thread_id.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

/* A program may withdraw mpi_assert_no_any_tag, and then receive with MPI_ANY_TAG. The binding can
 * follow only if no message is stranded on another endpoint. So each send adds a hash of its
 * envelope to a ledger, and each receive subtracts one. There is an account for each endpoint. */
struct mep_ledger {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint64_t balance;
};

/* Entries that nothing cancels out. */
#define IN_PROGRESS UINT64_C(0x51ed270b7a3c9f45)
#define IN_DOUBT UINT64_C(0x2b9d4f1c63e8a7d3)

static atomic_bool any_ledger;

void mep_ledger_create(mep_comm_t *comm)
{
    MEP_STORE_RELAXED(&any_ledger, true);
    if (!comm->ledger)
        comm->ledger =
            mep_calloc_isolated((size_t)mep_job.engine.endpoint_count * sizeof *comm->ledger);
}

uint64_t mep_ledger_balance(const mep_comm_t *comm)
{
    uint64_t balance = 0;

    for (int index = 0; index < mep_job.engine.endpoint_count; index++)
        balance += atomic_load(&comm->ledger[index].balance);
    return balance;
}

static uint64_t ledger_entry(mep_trip_t trip)
{
    uint64_t hash = mep_hash_mix((uint64_t)(uint32_t)trip.source << 32 | (uint32_t)trip.dest,
                                 (uint32_t)trip.tag);

    if (trip.kind == MEP_TRIP_PERSISTENT)
        return IN_DOUBT;
    return trip.kind == MEP_TRIP_SEND ? hash : trip.kind == MEP_TRIP_RECEIVE ? -hash : 0;
}

static void put_in_doubt(mep_comm_t *comm, void *unused)
{
    (void)unused;
    if (MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_TAG_HINTED)
        atomic_fetch_add(&comm->ledger->balance, IN_DOUBT);
}

void mep_route_note_cancel(uint64_t context)
{
    if (MEP_LOAD_RELAXED(&any_ledger))
        mep_comm_visit(context, put_in_doubt, NULL);
}

/* False if MPI_Comm_set_info may have read the ledger without this entry. */
static bool enter_in_ledger(mep_comm_t *comm, int index, mep_trip_t trip)
{
    _Atomic uint64_t *balance = &comm->ledger[index].balance;

    atomic_fetch_add(balance, IN_PROGRESS);
    bool in_time = atomic_load(&comm->use) == MEP_COMM_USED &&
                   MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_TAG_HINTED;
    atomic_fetch_add(balance, (in_time ? ledger_entry(trip) : 0) - IN_PROGRESS);
    return in_time;
}

mep_binding_t mep_route_use(mep_comm_t *comm)
{
    /* A rebinding begins only when all members are in MPI_Comm_set_info, so it ends without us. */
    for (mep_comm_use_t use; (use = MEP_ACQUIRE(&comm->use)) != MEP_COMM_USED;)
        if (use == MEP_COMM_REBINDING)
            sched_yield();
        else
            atomic_compare_exchange_strong(&comm->use, &use, MEP_COMM_USED);
    return MEP_ACQUIRE(&comm->binding);
}

int mep_route_lane(void)
{
    int id = mep_thread_id();

    if (id >= mep_job.lanes)
        mep_fatal("thread %d calls MPI, but MULTIEP_MAP=thread was set up for %d threads; set "
                  "MULTIEP_ENDPOINTS to the number of threads, at most %d",
                  id, mep_job.lanes, MEP_MAX_ENDPOINTS);
    return id;
}

int mep_route_peek(const mep_comm_t *comm, int tag)
{
    mep_binding_t binding = MEP_ACQUIRE(&comm->binding);

    if (binding.kind == MEP_BIND_THREAD)
        return mep_route_index(0, mep_route_lane());
    return mep_route_index(binding.home, binding.kind == MEP_BIND_HOME ? 0 : tag);
}

mep_route_t mep_route_slow(mep_comm_t *comm, mep_trip_t trip)
{
    mep_engine_t *engine = &mep_job.engine;
    mep_binding_t binding = mep_route_use(comm);
    mep_route_t route = {.context = comm->context};

    if (binding.kind == MEP_BIND_HOME) {
        route.endpoint = mep_engine_endpoint(engine, binding.home);
        MEP_RELEASE(&comm->direct, route.endpoint);
    } else if (binding.kind == MEP_BIND_THREAD) {
        int lane = mep_route_lane();

        /* Threads that share an endpoint must still not see each other's messages. */
        route.endpoint = mep_engine_endpoint(engine, mep_route_index(0, lane));
        route.context += 2 * (uint64_t)lane;
    } else if (trip.tag != MEP_ANY) {
        int index = mep_route_index(binding.home, trip.tag);

        if (binding.kind == MEP_BIND_TAG_HINTED && !enter_in_ledger(comm, index, trip))
            return mep_route_slow(comm, trip);
        if (binding.kind == MEP_BIND_TAG)
            MEP_STORE_RELAXED(&comm->by_tag, true);
        route.endpoint = mep_engine_endpoint(engine, index);
    }
    return route;
}
