/* The first rank to bind the job's abstract socket hosts the meeting, and the others are guests. */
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
} greeting_t;

static const char *variable_or_blank(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

static struct sockaddr_un address_of(const mep_launch_t *job, pid_t starter)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    /* The job's names matter where the starter is unseen, or starts several jobs. */
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "multiep-pin.%u.%d.%d.%.12s.%.10s.%.45s", geteuid(), starter, job->local_ranks,
             variable_or_blank("SLURM_JOB_ID"), variable_or_blank("SLURM_STEP_ID"),
             variable_or_blank("PMIX_NAMESPACE"));
    return address;
}

static bool is_same_user(int link)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static bool await(int link, short event, uint64_t deadline)
{
    struct pollfd watch = {.fd = link, .events = event};

    for (uint64_t now; (now = mep_clock_now()) < deadline;)
        if (poll(&watch, 1, (int)((deadline - now) / MEP_MS) + 1) > 0)
            return true;
    return false;
}

static bool transfer(int link, short event, void *data, size_t bytes, uint64_t deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        if (!await(link, event, deadline))
            return false;

        size_t left = (size_t)(end - at);
        ssize_t moved =
            event == POLLIN ? recv(link, at, left, 0) : send(link, at, left, MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        at += MEP_MAX(moved, 0);
    }
    return true;
}

static bool admit(int guest, int ranks, uint64_t deadline, mep_cpus_t masks[])
{
    greeting_t greeting;

    if (!is_same_user(guest) || !transfer(guest, POLLIN, &greeting, sizeof greeting, deadline) ||
        greeting.local_rank < 0 || greeting.local_rank >= ranks)
        return false;
    masks[greeting.local_rank] = greeting.cpus;
    return true;
}

static void host(int door, int ranks, uint64_t patience, mep_cpus_t masks[])
{
    int *guests = mep_calloc((size_t)ranks, sizeof *guests), count = 0;
    uint64_t deadline = mep_clock_now() + patience;

    while (count < ranks - 1 && await(door, POLLIN, deadline)) {
        int guest = accept4(door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (guest >= 0 && admit(guest, ranks, deadline, masks))
            guests[count++] = guest;
        else if (guest >= 0)
            close(guest);
    }
    for (int i = 0; i < count; i++) {
        transfer(guests[i], POLLOUT, masks, (size_t)ranks * sizeof *masks, deadline + patience);
        close(guests[i]);
    }
    free(guests);
}

static void visit(int link, const mep_launch_t *job, uint64_t deadline, mep_cpus_t masks[])
{
    greeting_t greeting = {job->local_rank, masks[job->local_rank]};
    size_t bytes = (size_t)job->local_ranks * sizeof *masks;
    mep_cpus_t *answer = mep_malloc(bytes);

    if (is_same_user(link) && transfer(link, POLLOUT, &greeting, sizeof greeting, deadline) &&
        transfer(link, POLLIN, answer, bytes, deadline) &&
        mep_cpus_equal(&answer[job->local_rank], &greeting.cpus))
        memcpy(masks, answer, bytes);
    free(answer);
}

bool mep_mask_exchange(const mep_launch_t *job, pid_t starter, int patience_ms, mep_cpus_t masks[])
{
    struct sockaddr_un name = address_of(job, starter);
    const struct sockaddr *address = (const struct sockaddr *)&name;
    uint64_t patience = (uint64_t)patience_ms * MEP_MS, start = mep_clock_now();
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* Both fail while the host is between bind and listen. */
    for (; link >= 0 && mep_clock_now() < start + patience; usleep(RETRY_US)) {
        if (bind(link, address, sizeof name) == 0) {
            if (listen(link, job->local_ranks) == 0)
                host(link, job->local_ranks, patience, masks);
            break;
        }
        if (connect(link, address, sizeof name) == 0) {
            visit(link, job, start + 3 * patience, masks);
            break;
        }
    }
    if (link >= 0)
        close(link);

    int present = 0;
    while (present < job->local_ranks && mep_cpus_count(&masks[present]))
        present++;
    return present == job->local_ranks;
}
