#include "lib/transport/shm/share.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/hash.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/random.h"
#include "lib/sys/file.h"
#include "lib/sys/limits.h"
#include "lib/transport/shm/fd_passing.h"

/* What each rank tells all others. */
typedef struct mep_share_rank_info {
    uint64_t machine;
    uint64_t network; /* its namespace: sockets reach no further */
    uint64_t socket;
    uint64_t token; /* secret, unlike the socket's name */
    uint64_t address_limit;
} rank_info_t;

static uint64_t identify_machine(void)
{
    mep_line_t name = mep_file_line("/proc/sys/kernel/random/boot_id");

    if (!*name.text)
        gethostname(name.text, sizeof name.text - 1);
    return mep_hash_text(0, name.text);
}

static uint64_t identify_network(void)
{
    struct stat status;

    return stat("/proc/self/ns/net", &status) == 0 ? status.st_ino : 0;
}

static int compare_ranks(const void *left, const void *right, void *infos)
{
    int i = *(const int *)left, j = *(const int *)right;
    const rank_info_t *a = (rank_info_t *)infos + i, *b = (rank_info_t *)infos + j;

    if (a->machine != b->machine)
        return a->machine < b->machine ? -1 : 1;
    if (a->network != b->network)
        return a->network < b->network ? -1 : 1;
    return i - j;
}

static void assign_local_ranks(mep_share_t *share, const mep_bootstrap_t *boot)
{
    int *sorted = mep_calloc((size_t)boot->size, sizeof *sorted);

    for (int rank = 0; rank < boot->size; rank++)
        sorted[rank] = rank;
    qsort_r(sorted, (size_t)boot->size, sizeof *sorted, compare_ranks, share->infos);
    for (int i = 0, first = 0; i < boot->size; i++) {
        const rank_info_t *info = &share->infos[sorted[i]], *leader = &share->infos[sorted[first]];

        if (info->machine != leader->machine || info->network != leader->network) {
            first = i;
            if (info->machine == leader->machine)
                share->isolated_rank = sorted[i];
        }
        share->node[sorted[i]] = sorted[first];
        share->local_rank[sorted[i]] = i - first;
        share->max_local_size = MEP_MAX(share->max_local_size, i - first + 1);
        share->address_limit = MEP_MIN(share->address_limit, info->address_limit);
    }
    free(sorted);
    for (int rank = 0; rank < boot->size; rank++)
        share->local_size += share->node[rank] == share->node[boot->rank];
    if (share->isolated_rank == boot->rank)
        snprintf(share->isolated_reason, sizeof share->isolated_reason,
                 "it has another network namespace; give the containers the host's network");
}

/* Always false. */
static bool fail(mep_share_t *share, const char *step, const char *cure)
{
    snprintf(share->isolated_reason, sizeof share->isolated_reason,
             "%s failed for %zu MiB (%s); %s", step, share->bytes >> 20, strerror(errno), cure);
    return false;
}

static bool map_file(mep_share_t *share, int file)
{
    void *base = mmap(NULL, share->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (base == MAP_FAILED)
        return fail(share, "mmap", "raise ulimit -v, or lower MULTIEP_ENDPOINTS");
    /* A core dump would fill in every page of this sparse file. */
    madvise(base, share->bytes, MADV_DONTDUMP);
    share->base = base;
    return true;
}

static bool resize_file(mep_share_t *share, int file)
{
    /* Past the limit, ftruncate would kill the process. */
    errno = EFBIG;
    if (mep_limit_read(RLIMIT_FSIZE).soft < share->bytes ||
        ftruncate(file, (off_t)share->bytes) != 0)
        return fail(share, "ftruncate", "raise ulimit -f, or lower MULTIEP_ENDPOINTS");
    return true;
}

static bool create_and_send(mep_share_t *share, const mep_bootstrap_t *boot)
{
    const rank_info_t *infos = share->infos;
    int file = memfd_create("multiep", MFD_CLOEXEC);

    if (file < 0)
        return fail(share, "memfd_create", "allow it in the container");
    fchmod(file, S_IRUSR | S_IWUSR);

    bool created = resize_file(share, file) && map_file(share, file);
    if (created)
        memcpy(share->base, &infos[boot->rank].token, sizeof(uint64_t));
    /* A rank that gets nothing reports that itself. */
    for (int rank = boot->rank + 1; created && rank < boot->size; rank++)
        if (share->node[rank] == boot->rank && infos[rank].socket)
            mep_fd_send(infos[rank].socket, file);
    close(file);
    return created;
}

static bool holds_token(int file, uint64_t token)
{
    uint64_t found;

    return pread(file, &found, sizeof found, 0) == sizeof found && found == token;
}

static bool receive_and_map(mep_share_t *share, int listener, uint64_t token)
{
    int file;

    /* Anyone may write to the socket, so skip what is not ours. */
    while ((file = mep_fd_receive(listener)) >= 0 || errno == EBADMSG) {
        bool ours = file >= 0 && holds_token(file, token);
        bool mapped = ours && map_file(share, file);

        if (file >= 0)
            close(file);
        if (ours)
            return mapped;
    }
    return fail(share, "the hand-over of memory", "allow Unix sockets between the ranks");
}

static void map_private(mep_share_t *share, size_t bytes)
{
    share->local_size = 1;
    share->bytes = bytes;
    share->base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (share->base == MAP_FAILED)
        mep_fatal("out of memory for %zu bytes; raise the job's memory limit", bytes);
}

static void separate_failed(mep_share_t *share, int size, const bool *sharing)
{
    for (int rank = size - 1; rank >= 0; rank--) {
        if (!sharing[rank]) {
            share->node[rank] = share->isolated_rank = rank;
            share->local_rank[rank] = 0;
        }
        share->nodes += share->node[rank] == rank;
    }
}

void mep_share_discover(mep_share_t *share, const mep_bootstrap_t *boot)
{
    size_t size = (size_t)boot->size;
    rank_info_t mine = {identify_machine(), identify_network(), mep_random() | 1, mep_random(),
                        mep_limit_read(RLIMIT_AS).soft};

    *share = (mep_share_t){.node = mep_calloc(size, sizeof(int)),
                           .local_rank = mep_calloc(size, sizeof(int)),
                           .address_limit = UINT64_MAX,
                           .isolated_rank = -1,
                           .infos = mep_calloc(size, sizeof(rank_info_t)),
                           .listener = mep_fd_listen(mine.socket)};
    if (share->listener < 0)
        mine.socket = 0;
    boot->allgather(boot, &mine, share->infos, sizeof mine);
    assign_local_ranks(share, boot);
}

void mep_share_map(mep_share_t *share, const mep_bootstrap_t *boot, size_t bytes,
                   size_t bytes_alone)
{
    bool *sharing = mep_calloc((size_t)boot->size, sizeof *sharing);
    int leader = share->node[boot->rank];
    bool good = bytes > 0;

    share->bytes = bytes;
    if (good && leader == boot->rank && share->local_size > 1)
        good = create_and_send(share, boot);
    boot->allgather(boot, &good, sharing, sizeof good);
    if (good && leader != boot->rank)
        good = receive_and_map(share, share->listener, share->infos[leader].token);
    boot->allgather(boot, &good, sharing, sizeof good);

    separate_failed(share, boot->size, sharing);
    if (!share->base)
        map_private(share, bytes_alone);
    if (share->listener >= 0)
        close(share->listener);
    free(sharing);
    free(share->infos);
}

void mep_share_close(mep_share_t *share)
{
    munmap(share->base, share->bytes);
    free(share->node);
    free(share->local_rank);
}

int mep_share_count_nodes(const mep_share_t *share, const int *ranks, int count)
{
    int highest = 0, nodes = 0;

    for (int i = 0; i < count; i++)
        highest = MEP_MAX(highest, share->node[ranks[i]]);

    bool *seen = mep_calloc((size_t)highest + 1, sizeof *seen);
    for (int i = 0; i < count; i++) {
        nodes += !seen[share->node[ranks[i]]];
        seen[share->node[ranks[i]]] = true;
    }
    free(seen);
    return nodes;
}
