#include "interpose/comm/route.h"

#include <sched.h>

#include "interpose/process/thread_id.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

/* A program may withdraw mpi_assert_no_any_tag, and then receive with MPI_ANY_TAG. The binding can
 * follow only if no message is left behind on another endpoint. So each send adds a hash of its
 * envelope to an in-flight count, and each receive subtracts one. Each endpoint has its own count,
 * so that threads share no cache line. */
struct mep_in_flight {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint64_t balance;
};

/* Amounts that no receive cancels out. */
#define IN_PROGRESS UINT64_C(0x51ed270b7a3c9f45)
#define UNRELIABLE UINT64_C(0x2b9d4f1c63e8a7d3)

static atomic_bool any_counted;

void mep_in_flight_create(mep_comm_t *comm)
{
    MEP_STORE_RELAXED(&any_counted, true);
    if (!comm->in_flight)
        comm->in_flight =
            mep_calloc_isolated((size_t)mep_job.engine.endpoint_count * sizeof *comm->in_flight);
}

uint64_t mep_in_flight_total(const mep_comm_t *comm)
{
    uint64_t balance = 0;

    for (int index = 0; index < mep_job.engine.endpoint_count; index++)
        balance += atomic_load(&comm->in_flight[index].balance);
    return balance;
}

static uint64_t in_flight_change(mep_route_key_t key)
{
    uint64_t hash =
        mep_hash_mix((uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.dest, (uint32_t)key.tag);

    if (key.purpose == MEP_ROUTE_PERSISTENT)
        return UNRELIABLE;
    return key.purpose == MEP_ROUTE_SEND ? hash : key.purpose == MEP_ROUTE_RECEIVE ? -hash : 0;
}

void mep_route_note_cancel(uint64_t context)
{
    if (!MEP_LOAD_RELAXED(&any_counted))
        return;
    mep_comms_lock();
    mep_comm_t *comm = mep_comm_owner(context);
    if (comm && MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_TAG_HINTED)
        atomic_fetch_add(&comm->in_flight->balance, UNRELIABLE);
    mep_comms_unlock();
}

/* False if MPI_Comm_set_info may have read the count without this operation. */
static bool count_in_flight(mep_comm_t *comm, int index, mep_route_key_t key)
{
    _Atomic uint64_t *balance = &comm->in_flight[index].balance;

    atomic_fetch_add(balance, IN_PROGRESS);
    bool in_time = atomic_load(&comm->use) == MEP_COMM_USED &&
                   MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_TAG_HINTED;
    atomic_fetch_add(balance, (in_time ? in_flight_change(key) : 0) - IN_PROGRESS);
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

int mep_route_thread(void)
{
    int id = mep_thread_id();

    if (id >= mep_job.shadow_count)
        mep_fatal("thread %d calls MPI, but MULTIEP_MAP=thread was set up for %d threads; set "
                  "MULTIEP_ENDPOINTS to the number of threads, at most %d",
                  id, mep_job.shadow_count, MEP_MAX_ENDPOINTS);
    return id;
}

int mep_route_peek(const mep_comm_t *comm, int tag)
{
    mep_binding_t binding = MEP_ACQUIRE(&comm->binding);

    if (binding.kind == MEP_BIND_THREAD)
        return mep_route_index(0, mep_route_thread());
    return mep_route_index(binding.home, binding.kind == MEP_BIND_HOME ? 0 : tag);
}

mep_route_t mep_route_slow(mep_comm_t *comm, mep_route_key_t key)
{
    mep_engine_t *engine = &mep_job.engine;
    mep_binding_t binding = mep_route_use(comm);
    mep_route_t route = {.context = comm->context};

    if (binding.kind == MEP_BIND_HOME) {
        route.endpoint = mep_engine_endpoint(engine, binding.home);
        MEP_RELEASE(&comm->direct, route.endpoint);
    } else if (binding.kind == MEP_BIND_THREAD) {
        int thread = mep_route_thread();

        /* Threads that share an endpoint must still not see each other's messages. */
        route.endpoint = mep_engine_endpoint(engine, mep_route_index(0, thread));
        route.context += MEP_CONTEXTS_PER_SHADOW * (uint64_t)thread;
    } else if (key.tag != MEP_ANY) {
        int index = mep_route_index(binding.home, key.tag);

        if (binding.kind == MEP_BIND_TAG_HINTED && !count_in_flight(comm, index, key))
            return mep_route_slow(comm, key);
        if (binding.kind == MEP_BIND_TAG)
            MEP_STORE_RELAXED(&comm->by_tag, true);
        route.endpoint = mep_engine_endpoint(engine, index);
    }
    return route;
}
