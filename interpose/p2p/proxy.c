#include "interpose/p2p/proxy.h"

#include "interpose/comm/comm.h"
#include "interpose/request/passed.h"
#include "lib/spread/tally.h"

/* The MPI library is asked about this many at once: the newest, and then the others in turns. */
enum { WINDOW = 64 };

typedef struct {
    mep_request_t *request;
    mep_comm_t *comm; /* held */
    char *packed;     /* the data, unless that is in place */
    bool receives;
    bool holds;     /* it counts in the communicator's tally */
    bool cancelled; /* the MPI library has been asked to */
} proxy_t;

/* Each has one place in both arrays. The mutex is held in the MPI library's tests, and so in the
 * error handler that a truncated receive calls. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static proxy_t *proxies;
static MPI_Request *handles;
static size_t count, capacity, turn;

static mep_comm_t *comm_of(mep_router_t *router)
{
    return MEP_CONTAINER_OF(router, mep_comm_t, router);
}

/* The program's datatype may be gone, so data travels as bytes. */
typedef struct {
    int count;
    MPI_Datatype type;
} extent_t;

static extent_t describe(size_t bytes)
{
    enum { BLOCK = 1 << 30 };
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE}, whole;
    int counts[] = {(int)(bytes / BLOCK), (int)(bytes % BLOCK)};
    MPI_Aint places[] = {0, (MPI_Aint)(bytes - bytes % BLOCK)};

    if (bytes <= INT_MAX)
        return (extent_t){(int)bytes, MPI_BYTE};
    HOST(Type_contiguous)(BLOCK, MPI_BYTE, &parts[0]);
    HOST(Type_create_struct)(2, counts, places, parts, &whole);
    HOST(Type_commit)(&whole);
    HOST(Type_free)(&parts[0]);
    return (extent_t){1, whole};
}

static void forget(extent_t extent)
{
    if (extent.type != MPI_BYTE)
        HOST(Type_free)(&extent.type);
}

/* The arguments have been checked, and a request that has begun has no way to fail. */
static void check(int error)
{
    if (error != MPI_SUCCESS)
        mep_fatal("the MPI library failed in a send or receive that multiep gave it (error %d); "
                  "MULTIEP_OFF=1 leaves the error to the program",
                  error);
}

static void cancel_if_wanted(size_t place)
{
    if (proxies[place].cancelled ||
        mep_request_state(proxies[place].request) != MEP_REQUEST_LEAVING_HOST)
        return;
    proxies[place].cancelled = true;
    HOST(Cancel)(&handles[place]);
}

/* The request may have ended meanwhile, and even be another by now. */
static void cancel(const mep_request_t *request)
{
    pthread_mutex_lock(&mutex);
    for (size_t place = count; place-- > 0;) {
        if (proxies[place].request == request) {
            cancel_if_wanted(place);
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
}

static void add(proxy_t proxy, MPI_Request handle)
{
    mep_host_count_requests(1);
    pthread_mutex_lock(&mutex);
    if (count == capacity) {
        capacity = 2 * capacity + WINDOW;
        proxies = mep_realloc(proxies, capacity, sizeof *proxies);
        handles = mep_realloc(handles, capacity, sizeof *handles);
    }
    proxies[count] = proxy;
    handles[count] = handle;
    cancel_if_wanted(count++);
    MEP_STORE_RELAXED(&mep_job.engine.has_proxies, true);
    pthread_mutex_unlock(&mutex);
}

static mep_request_t *send(mep_router_t *router, int dest, int tag, const mep_buffer_t *buffer,
                           mep_send_mode_t mode)
{
    proxy_t proxy = {.comm = comm_of(router)};
    extent_t extent = describe(buffer->bytes);
    MPI_Request handle;
    int done;

    /* Once the message has left, another thread may free the communicator. */
    mep_comm_hold(proxy.comm);
    if (buffer->bytes && (buffer->layout || mode == MEP_SEND_COPIED))
        mep_buffer_read(buffer, 0, proxy.packed = mep_malloc(buffer->bytes), buffer->bytes);
    check((mode == MEP_SEND_SYNCHRONOUS ? HOST(Issend) : HOST(Isend))(
        proxy.packed ? proxy.packed : buffer->base, extent.count, extent.type, dest, tag,
        proxy.comm->handle, &handle));
    forget(extent);
    mep_passed_count_send();
    check(HOST(Test)(&handle, &done, MPI_STATUS_IGNORE));
    if (done) {
        mep_comm_release(proxy.comm);
        free(proxy.packed);
        return mep_request_sent();
    }
    proxy.request = mep_request_new(mep_engine_endpoint(&mep_job.engine, router->setup.home),
                                    mep_router_envelope(router, dest, tag),
                                    (mep_buffer_t){NULL, buffer->bytes, NULL}, MEP_REQUEST_IN_HOST);
    proxy.request->flags |= MEP_REQUEST_SENDS;
    add(proxy, handle);
    return proxy.request;
}

static void post(mep_router_t *router, mep_request_t *receive, bool holds)
{
    proxy_t proxy = {.request = receive, .comm = comm_of(router), .receives = true, .holds = holds};
    mep_envelope_t pattern = receive->envelope;
    extent_t extent = describe(receive->buffer.bytes);
    MPI_Request handle;

    mep_comm_hold(proxy.comm);
    if (receive->buffer.bytes && receive->buffer.layout)
        proxy.packed = mep_malloc(receive->buffer.bytes);
    check(HOST(Irecv)(proxy.packed ? proxy.packed : receive->buffer.base, extent.count, extent.type,
                      mep_source_of_pattern(pattern.source), mep_tag_of_pattern(pattern.tag),
                      proxy.comm->handle, &handle));
    forget(extent);
    add(proxy, handle);
}

static mep_request_state_t outcome_of(const proxy_t *proxy, MPI_Status *status)
{
    int cancelled = 0, error = status->MPI_ERROR;

    if (error != MPI_SUCCESS)
        HOST(Error_class)(status->MPI_ERROR, &error);
    if (error == MPI_ERR_TRUNCATE)
        return MEP_REQUEST_TRUNCATED;
    check(error);
    if (proxy->cancelled)
        HOST(Test_cancelled)(status, &cancelled);
    return cancelled ? MEP_REQUEST_CANCELLED : MEP_REQUEST_DONE;
}

static void finish(const proxy_t *proxy, MPI_Status *status)
{
    mep_request_t *request = proxy->request;
    mep_request_state_t outcome = outcome_of(proxy, status);
    bool has_message = proxy->receives && outcome != MEP_REQUEST_CANCELLED;
    MPI_Count bytes = (MPI_Count)request->buffer.bytes;

    if (has_message && outcome == MEP_REQUEST_DONE)
        HOST(Get_elements_x)(status, MPI_BYTE, &bytes);
    if (has_message && proxy->packed)
        mep_buffer_write(&request->buffer, 0, proxy->packed, (size_t)bytes);
    free(proxy->packed);
    if (proxy->holds)
        mep_tally_release(&proxy->comm->router, has_message ? status->MPI_SOURCE : -1);

    mep_endpoint_t *endpoint = mep_endpoint_lock_for(request);
    if (has_message) {
        request->envelope.source = status->MPI_SOURCE;
        request->envelope.tag = status->MPI_TAG;
        request->buffer.bytes = (size_t)bytes;
    }
    if (outcome == MEP_REQUEST_TRUNCATED)
        request->envelope.context = MEP_CONTEXT_RAISED;
    mep_request_complete(request, outcome);
    mep_endpoint_unlock(endpoint, mep_thread_self());
    mep_inbox_wake(endpoint->shm.inbox);
    mep_host_count_requests(-1);
    mep_comm_release(proxy->comm);
}

/* Takes those that have ended among the window from `first` on out of the arrays, and returns their
 * number. */
static int take_ended(size_t first, proxy_t ended[], MPI_Status statuses[])
{
    int places[WINDOW] = {0}, done = 0;
    /* The first is faster, and on MPICH raises an error where the program expects it. */
    int error = count == 1 ? HOST(Test)(handles, &done, statuses)
                           : HOST(Testsome)((int)MEP_MIN(count - first, WINDOW), handles + first,
                                            &done, places, statuses);

    if (count == 1 && error != MPI_SUCCESS)
        done = 1;
    for (int i = 0; i < done; i++) {
        ended[i] = proxies[first + (size_t)places[i]];
        proxies[first + (size_t)places[i]].request = NULL;
        if (error == MPI_SUCCESS || count == 1)
            statuses[i].MPI_ERROR = error;
    }
    for (size_t place = MEP_MIN(first + WINDOW, count); done > 0 && place-- > first;) {
        if (!proxies[place].request) {
            proxies[place] = proxies[--count];
            handles[place] = handles[count];
        }
    }
    return MEP_MAX(done, 0);
}

static bool poll_proxies(void)
{
    proxy_t ended[2 * WINDOW];
    MPI_Status statuses[2 * WINDOW];
    int done = 0;

    if (pthread_mutex_trylock(&mutex) != 0)
        return false;
    if (count)
        done = take_ended(count - MEP_MIN(count, WINDOW), ended, statuses);
    if (count > WINDOW) {
        turn = turn + 2 * WINDOW < count ? turn + WINDOW : 0;
        done += take_ended(turn, ended + done, statuses + done);
    }
    MEP_STORE_RELAXED(&mep_job.engine.has_proxies, count > 0);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < done; i++)
        finish(&ended[i], &statuses[i]);
    return true;
}

void mep_proxies_open(void)
{
    mep_job.spreader.host = (mep_host_path_t){send, post};
    mep_job.engine.poll_proxies = poll_proxies;
    mep_job.engine.cancel_proxy = cancel;
}

void mep_proxies_close(void)
{
    /* A freed receive may have data that is yet to be unpacked. */
    for (size_t polls = 2 * (count / WINDOW + 1); count && polls; polls--)
        poll_proxies();
    for (; count; count--) {
        if (proxies[count - 1].receives && !proxies[count - 1].cancelled)
            HOST(Cancel)(&handles[count - 1]);
        HOST(Request_free)(&handles[count - 1]);
        mep_comm_release(proxies[count - 1].comm);
    }
    MEP_STORE_RELAXED(&mep_job.engine.has_proxies, false);
    free(proxies);
    free(handles);
}
