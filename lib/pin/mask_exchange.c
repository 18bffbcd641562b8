/* The first rank to bind the job's abstract socket is the server. The others are its clients. */
#include "lib/pin/mask_exchange.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"

enum { RETRY_US = 200 };

typedef struct {
    int local_rank;
    mep_cpus_t cpus;
} request_t;

static const char *variable_or_blank(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

static struct sockaddr_un address_of(const mep_launch_t *job, pid_t daemon)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    /* The job's ids matter where the daemon is outside the container, or starts several jobs. */
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "multiep-pin.%u.%d.%d.%.12s.%.10s.%.45s", geteuid(), daemon, job->local_ranks,
             variable_or_blank("SLURM_JOB_ID"), variable_or_blank("SLURM_STEP_ID"),
             variable_or_blank("PMIX_NAMESPACE"));
    return address;
}

static bool is_same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static bool await(int fd, short event, uint64_t deadline)
{
    struct pollfd watch = {.fd = fd, .events = event};

    for (uint64_t now; (now = mep_clock_now()) < deadline;)
        if (poll(&watch, 1, (int)((deadline - now) / MEP_MS) + 1) > 0)
            return true;
    return false;
}

static bool transfer(int fd, short event, void *data, size_t bytes, uint64_t deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        if (!await(fd, event, deadline))
            return false;

        size_t left = (size_t)(end - at);
        ssize_t moved = event == POLLIN ? recv(fd, at, left, 0) : send(fd, at, left, MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        at += MEP_MAX(moved, 0);
    }
    return true;
}

static bool read_request(int client, int ranks, uint64_t deadline, mep_cpus_t masks[])
{
    request_t request;

    if (!is_same_user(client) || !transfer(client, POLLIN, &request, sizeof request, deadline) ||
        request.local_rank < 0 || request.local_rank >= ranks)
        return false;
    masks[request.local_rank] = request.cpus;
    return true;
}

static void run_server(int listener, int ranks, uint64_t timeout, mep_cpus_t masks[])
{
    int *clients = mep_calloc((size_t)ranks, sizeof *clients), count = 0;
    uint64_t deadline = mep_clock_now() + timeout;

    while (count < ranks - 1 && await(listener, POLLIN, deadline)) {
        int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (client >= 0 && read_request(client, ranks, deadline, masks))
            clients[count++] = client;
        else if (client >= 0)
            close(client);
    }
    for (int i = 0; i < count; i++) {
        transfer(clients[i], POLLOUT, masks, (size_t)ranks * sizeof *masks, deadline + timeout);
        close(clients[i]);
    }
    free(clients);
}

static void run_client(int fd, const mep_launch_t *job, uint64_t deadline, mep_cpus_t masks[])
{
    request_t request = {job->local_rank, masks[job->local_rank]};
    size_t bytes = (size_t)job->local_ranks * sizeof *masks;
    mep_cpus_t *answer = mep_malloc(bytes);

    if (is_same_user(fd) && transfer(fd, POLLOUT, &request, sizeof request, deadline) &&
        transfer(fd, POLLIN, answer, bytes, deadline) &&
        mep_cpus_equal(&answer[job->local_rank], &request.cpus))
        memcpy(masks, answer, bytes);
    free(answer);
}

bool mep_mask_exchange(const mep_launch_t *job, pid_t daemon, int timeout_ms, mep_cpus_t masks[])
{
    struct sockaddr_un name = address_of(job, daemon);
    const struct sockaddr *address = (const struct sockaddr *)&name;
    uint64_t timeout = (uint64_t)timeout_ms * MEP_MS, start = mep_clock_now();
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* Both fail while the server is between bind and listen. */
    for (; fd >= 0 && mep_clock_now() < start + timeout; usleep(RETRY_US)) {
        if (bind(fd, address, sizeof name) == 0) {
            if (listen(fd, job->local_ranks) == 0)
                run_server(fd, job->local_ranks, timeout, masks);
            break;
        }
        if (connect(fd, address, sizeof name) == 0) {
            run_client(fd, job, start + 3 * timeout, masks);
            break;
        }
    }
    if (fd >= 0)
        close(fd);

    int present = 0;
    while (present < job->local_ranks && mep_cpus_count(&masks[present]))
        present++;
    return present == job->local_ranks;
}
