/* Endpoints and completion queues. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { SCRIBBLE = 0xa5, PINNED_PER_RECEIVE = 9 << 10 };

typedef struct {
    struct fi_ops base, *real_base;
    struct fi_ops_msg msg, *real_msg;
    struct fi_ops_tagged tagged, *real_tagged;
    domain_t *domain;
    bool scribbles, silent;
} endpoint_t;

typedef struct {
    struct fi_ops base, *real_base;
    struct fi_ops_cq ops, *real_ops;
    domain_t *domain;
} queue_t;

static atomic_size_t open_on_nic[NICS];

static void enter(domain_t *domain)
{
    if (domain->serialised && atomic_exchange(&domain->entered, true))
        breach("two threads are in one FI_THREAD_DOMAIN domain");
}

static ssize_t leave(domain_t *domain, ssize_t result)
{
    atomic_store(&domain->entered, false);
    return result;
}

static pending_t *find_pending(domain_t *domain, const void *context)
{
    for (size_t i = 0; i < EFA_SENDS + EFA_RECEIVES; i++)
        if (domain->pending[i].context == context)
            return &domain->pending[i];
    return NULL;
}

/* Checks an operation and enters the domain. False if efa's queue is full. */
static bool begin(endpoint_t *endpoint, pending_t *operation, size_t bytes, void *descriptor)
{
    domain_t *domain = endpoint->domain;
    size_t alike = 0;

    enter(domain);
    if (operation->sends && bytes > max_message())
        breach("a message of %zu bytes is above max_msg_size", bytes);
    operation->region = check_buffer(domain, operation->buffer, bytes, descriptor,
                                     operation->sends ? FI_SEND : FI_RECV);
    if (!IS_EFA)
        return true;
    if (!operation->context || find_pending(domain, operation->context))
        breach("an operation has no context of its own");
    for (size_t i = 0; i < EFA_SENDS + EFA_RECEIVES; i++)
        alike += domain->pending[i].context && domain->pending[i].sends == operation->sends;
    return alike < (operation->sends ? EFA_SENDS : EFA_RECEIVES);
}

static ssize_t end(endpoint_t *endpoint, const pending_t *operation, ssize_t result)
{
    if (IS_EFA && result == 0) {
        *find_pending(endpoint->domain, NULL) = *operation;
        if (endpoint->scribbles)
            memset(operation->context, SCRIBBLE, sizeof(struct fi_context2));
    }
    return leave(endpoint->domain, result);
}

static ssize_t send_message(struct fid_ep *object, const void *buffer, size_t bytes,
                            void *descriptor, fi_addr_t peer, void *context)
{
    endpoint_t *endpoint = container_of(object->msg, endpoint_t, msg);
    pending_t send = {.context = context, .buffer = (char *)buffer, .sends = true};

    if (!begin(endpoint, &send, bytes, descriptor))
        return leave(endpoint->domain, -FI_EAGAIN);
    return end(endpoint, &send,
               endpoint->silent
                   ? 0
                   : endpoint->real_msg->send(object, buffer, bytes, NULL, peer, context));
}

static ssize_t receive_message(struct fid_ep *object, void *buffer, size_t bytes, void *descriptor,
                               fi_addr_t peer, void *context)
{
    endpoint_t *endpoint = container_of(object->msg, endpoint_t, msg);
    pending_t receive = {.context = context, .buffer = buffer};

    if (!begin(endpoint, &receive, bytes, descriptor))
        return leave(endpoint->domain, -FI_EAGAIN);
    return end(endpoint, &receive,
               endpoint->real_msg->recv(object, buffer, bytes, NULL, peer, context));
}

typedef struct {
    char text[PATH_MAX];
} path_t;

/* The file that says that the receive for a tag is posted. */
static path_t mark_of(uint64_t tag)
{
    path_t path;

    snprintf(path.text, sizeof path.text, "%s.%" PRIx64, getenv("STANDIN_LOG"), tag);
    return path;
}

static void release_held(domain_t *domain)
{
    for (pending_t *send = domain->pending; send < domain->pending + EFA_SENDS + EFA_RECEIVES;
         send++) {
        if (!send->context || !send->held_by || access(mark_of(send->tag).text, F_OK) != 0)
            continue;

        endpoint_t *endpoint = container_of(send->held_by->tagged, endpoint_t, tagged);
        unlink(mark_of(send->tag).text);
        if (endpoint->real_tagged->send(send->held_by, send->buffer, send->bytes, NULL, send->peer,
                                        send->tag, send->context) == 0)
            send->held_by = NULL;
        else
            close(creat(mark_of(send->tag).text, S_IRUSR | S_IWUSR));
    }
}

/* efa's rendezvous is one round trip. If the receive is there already, another has gone before. */
static ssize_t send_tagged(struct fid_ep *object, const void *buffer, size_t bytes,
                           void *descriptor, fi_addr_t peer, uint64_t tag, void *context)
{
    endpoint_t *endpoint = container_of(object->tagged, endpoint_t, tagged);
    pending_t send = {.context = context, .buffer = (char *)buffer, .sends = true, .tagged = true};

    if (!begin(endpoint, &send, bytes, descriptor))
        return leave(endpoint->domain, -FI_EAGAIN);

    if (bytes >= LARGE_BYTES || bytes == 0)
        note("transfer %zu, round trips %d\n", bytes, 1 + (access(mark_of(tag).text, F_OK) == 0));
    send.held_by = object;
    send.bytes = bytes;
    send.peer = peer;
    send.tag = tag;
    return end(endpoint, &send, 0);
}

static ssize_t receive_tagged(struct fid_ep *object, void *buffer, size_t bytes, void *descriptor,
                              fi_addr_t peer, uint64_t tag, uint64_t ignored, void *context)
{
    endpoint_t *endpoint = container_of(object->tagged, endpoint_t, tagged);
    pending_t receive = {.context = context, .buffer = buffer, .tagged = true};

    if (!begin(endpoint, &receive, bytes, descriptor))
        return leave(endpoint->domain, -FI_EAGAIN);

    ssize_t result =
        endpoint->real_tagged->recv(object, buffer, bytes, NULL, peer, tag, ignored, context);
    if (result == 0)
        close(creat(mark_of(tag).text, S_IRUSR | S_IWUSR));
    return end(endpoint, &receive, result);
}

static ssize_t inject(struct fid_ep *object, const void *buffer, size_t bytes, fi_addr_t peer)
{
    endpoint_t *endpoint = container_of(object->msg, endpoint_t, msg);

    if (bytes > INJECT_BYTES)
        breach("%zu bytes are injected, above inject_size", bytes);
    return endpoint->real_msg->inject(object, buffer, bytes, peer);
}

static int close_endpoint(struct fid *object)
{
    endpoint_t *endpoint = container_of(object->ops, endpoint_t, base);
    int error = endpoint->real_base->close(object);

    memset(endpoint->domain->pending, 0, sizeof endpoint->domain->pending);
    open_on_nic[endpoint->domain->nic]--;
    free(endpoint);
    return error;
}

static void take_queue_pair(const domain_t *domain, const struct fi_info *info)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");

    if (!ranks)
        ranks = getenv("MPI_LOCALNRANKS");
    if (++open_on_nic[domain->nic] * (ranks ? strtoul(ranks, NULL, 10) : 1) > queue_pairs())
        breach("%s has run out of queue pairs", domain->name);
    note("endpoint %s, pinned %zu\n", domain->name,
         IS_EFA ? info->rx_attr->size * PINNED_PER_RECEIVE : 0);
}

int open_endpoint(struct fid_domain *owner, struct fi_info *info, struct fid_ep **result,
                  void *context)
{
    static atomic_uint opened;
    domain_t *domain = domain_of(owner);

    /* tcp makes its own connections through the same table. */
    if (info->ep_attr->type != ENDPOINT_TYPE)
        return domain->real_ops->endpoint(owner, info, result, context);

    struct fi_info *inner = inner_info(info);
    int error = domain->real_ops->endpoint(owner, inner, result, context);
    free_info(inner);
    if (error)
        return error;

    endpoint_t *endpoint = calloc(1, sizeof *endpoint);
    take_queue_pair(domain, info);
    endpoint->domain = domain;
    endpoint->scribbles = info->mode & FI_CONTEXT2;
    endpoint->silent = setting_is("STANDIN_FAULT", "silent") ||
                       (opened++ > 0 && setting_is("STANDIN_FAULT", "silent-later"));
    SWAP(endpoint, base, (*result)->fid.ops);
    SWAP(endpoint, msg, (*result)->msg);
    endpoint->base.close = close_endpoint;
    endpoint->msg.send = send_message;
    endpoint->msg.recv = receive_message;
    endpoint->msg.inject = inject;
    if (IS_EFA) {
        SWAP(endpoint, tagged, (*result)->tagged);
        endpoint->tagged.send = send_tagged;
        endpoint->tagged.recv = receive_tagged;
    }
    return 0;
}

static void complete(domain_t *domain, void *context, size_t bytes)
{
    pending_t *operation = context ? find_pending(domain, context) : NULL;

    if (!operation)
        return;
    if (operation->tagged && !operation->sends && bytes && setting_is("STANDIN_FAULT", "garble"))
        operation->buffer[bytes / 2] ^= 1;
    operation->context = NULL;
}

/* efa matches in order but completes in any, so each batch is reversed. */
static ssize_t read_queue(struct fid_cq *object, void *buffer, size_t room)
{
    queue_t *queue = container_of(object->ops, queue_t, ops);
    struct fi_cq_msg_entry *done = buffer;

    enter(queue->domain);
    release_held(queue->domain);

    ssize_t count = queue->real_ops->read(object, buffer, room);
    for (ssize_t i = 0; i < count; i++)
        complete(queue->domain, done[i].op_context, done[i].len);
    for (ssize_t i = 0; i < count / 2; i++) {
        struct fi_cq_msg_entry first = done[i];

        done[i] = done[count - 1 - i];
        done[count - 1 - i] = first;
    }
    return leave(queue->domain, count);
}

static ssize_t read_error(struct fid_cq *object, struct fi_cq_err_entry *error, uint64_t flags)
{
    queue_t *queue = container_of(object->ops, queue_t, ops);
    ssize_t count = queue->real_ops->readerr(object, error, flags);

    if (count == 1)
        complete(queue->domain, error->op_context, 0);
    return count;
}

static int close_queue(struct fid *object)
{
    queue_t *queue = container_of(object->ops, queue_t, base);
    int error = queue->real_base->close(object);

    free(queue);
    return error;
}

int open_queue(struct fid_domain *owner, struct fi_cq_attr *attributes, struct fid_cq **result,
               void *context)
{
    domain_t *domain = domain_of(owner);
    int error = domain->real_ops->cq_open(owner, attributes, result, context);

    if (error || !IS_EFA)
        return error;
    if (attributes->format != FI_CQ_FORMAT_MSG)
        breach("the stand-in reads only FI_CQ_FORMAT_MSG");

    queue_t *queue = calloc(1, sizeof *queue);
    queue->domain = domain;
    SWAP(queue, base, (*result)->fid.ops);
    SWAP(queue, ops, (*result)->ops);
    queue->base.close = close_queue;
    queue->ops.read = read_queue;
    queue->ops.readerr = read_error;
    return 0;
}
