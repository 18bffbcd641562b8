/* Fabrics, domains and memory registration. Registered pages are really locked, so the kernel
 * applies RLIMIT_MEMLOCK as it does for a NIC, and shows when they are no longer the same pages. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tests/standin/standin.h"

struct region {
    struct fi_ops base, *real_base;
    domain_t *domain;
    const char *start;
    size_t bytes, locked;
    uint64_t access;
    region_t *next;
};

static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;
static region_t *regions;
static struct fi_ops_fabric fabric_ops, *real_fabric_ops;

/* Not through libc, where the sanitizers make it do nothing. */
static bool lock_pages(const region_t *region)
{
    return syscall(SYS_mlock2, region->start, region->locked, MLOCK_ONFAULT) == 0;
}

static bool is_stale(const region_t *region)
{
    uintptr_t page = (uintptr_t)region->start & -(uintptr_t)sysconf(_SC_PAGESIZE);

    return region->locked && !(syscall(SYS_msync, page, 1, MS_INVALIDATE) != 0 && errno == EBUSY);
}

region_t *check_buffer(domain_t *domain, const void *buffer, size_t bytes, void *descriptor,
                       uint64_t access)
{
    region_t *region;

    if (!domain->needs_registration || (bytes == 0 && !descriptor))
        return NULL;
    pthread_mutex_lock(&regions_lock);
    for (region = regions; region && region != descriptor;)
        region = region->next;
    if (!region || region->domain != domain)
        breach("a buffer of %zu bytes is not registered with its domain", bytes);
    if ((const char *)buffer < region->start ||
        (const char *)buffer + bytes > region->start + region->bytes)
        breach("a buffer of %zu bytes reaches outside its registration", bytes);
    if (!(region->access & access))
        breach("a buffer is not registered for this direction");
    if (is_stale(region))
        breach("a registration is stale: its memory has been unmapped");
    pthread_mutex_unlock(&regions_lock);
    return region;
}

static int close_region(struct fid *object)
{
    region_t *region = container_of(object->ops, region_t, base);
    domain_t *domain = region->domain;

    for (size_t i = 0; i < sizeof domain->pending / sizeof *domain->pending; i++)
        if (domain->pending[i].context && domain->pending[i].region == region)
            breach("a registration is closed while an operation uses it");
    pthread_mutex_lock(&regions_lock);
    if (is_stale(region))
        breach("memory was unmapped while it was registered");
    syscall(SYS_munlock, region->start, region->locked);
    for (region_t **link = &regions; *link;) {
        if (*link == region) {
            *link = region->next;
            continue;
        }
        lock_pages(*link); /* it may share a page */
        link = &(*link)->next;
    }
    domain->regions--;
    pthread_mutex_unlock(&regions_lock);
    object->ops = region->real_base;
    free(region);
    return fi_close(object);
}

static int register_attributes(struct fid *owner, const struct fi_mr_attr *attributes,
                               uint64_t flags, struct fid_mr **result)
{
    domain_t *domain = container_of(owner->ops, domain_t, base);
    bool counts = !setting_is("STANDIN_MEMLOCK", "off");
    region_t *region = malloc(sizeof *region);

    if (attributes->iov_count != 1)
        breach("a registration is of one range");
    if (attributes->mr_iov->iov_len >= LARGE_BYTES)
        note("registration %zu\n", attributes->mr_iov->iov_len);
    *region = (region_t){.domain = domain,
                         .start = attributes->mr_iov->iov_base,
                         .bytes = attributes->mr_iov->iov_len,
                         .locked = counts ? attributes->mr_iov->iov_len : 1,
                         .access = attributes->access};
    pthread_mutex_lock(&regions_lock);
    if (!lock_pages(region))
        region->locked = 0;

    int error = counts && !region->locked
                    ? -FI_ENOMEM
                    : domain->real_mr->regattr(owner, attributes, flags, result);
    if (!error) {
        region->real_base = (*result)->fid.ops;
        region->base = *region->real_base;
        region->base.close = close_region;
        region->next = regions;
        regions = region;
        domain->regions++;
        (*result)->fid.ops = &region->base;
        (*result)->mem_desc = region;
    } else {
        free(region);
    }
    pthread_mutex_unlock(&regions_lock);
    return error;
}

static int register_vector(struct fid *owner, const struct iovec *ranges, size_t count,
                           uint64_t access, uint64_t offset, uint64_t key, uint64_t flags,
                           struct fid_mr **result, void *context)
{
    /* With room for the fields of later versions. */
    union {
        struct fi_mr_attr attributes;
        char room[256];
    } padded = {.room = ""};

    padded.attributes.mr_iov = ranges;
    padded.attributes.iov_count = count;
    padded.attributes.access = access;
    padded.attributes.offset = offset;
    padded.attributes.requested_key = key;
    padded.attributes.context = context;
    return register_attributes(owner, &padded.attributes, flags, result);
}

static int register_range(struct fid *owner, const void *buffer, size_t bytes, uint64_t access,
                          uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                          void *context)
{
    struct iovec range = {(void *)buffer, bytes};

    return register_vector(owner, &range, 1, access, offset, key, flags, result, context);
}

static int close_domain(struct fid *object)
{
    domain_t *domain = container_of(object->ops, domain_t, base);

    if (domain->regions && IS_EFA)
        breach("a domain is closed with %zu registrations left", domain->regions);

    int error = domain->real_base->close(object);
    if (!error)
        free(domain);
    return error;
}

/* Before Linux 5.13, a fork would give registered pages to the child. */
static void check_fork_safety(void)
{
    struct utsname system;

    if (IS_EFA && uname(&system) == 0 && strverscmp(system.release, "5.13") < 0 &&
        !getenv("FI_EFA_FORK_SAFE"))
        breach("on Linux %s, a fork aborts without FI_EFA_FORK_SAFE", system.release);
}

/* libfabric's default way to watch over its cached registrations replaces UCX's hooks. */
static void check_memory_monitor(const struct fi_info *info)
{
    bool caches = !IS_EFA || !(info->domain_attr->mr_mode & FI_MR_LOCAL);

    if (caches && !monitor_spares_hooks && dlopen("libucm.so.0", RTLD_LAZY | RTLD_NOLOAD))
        breach("UCX's memory hooks are replaced");
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    struct fi_info *inner = inner_info(info);
    int error = real_fabric_ops->domain(fabric, inner, result, context);

    free_info(inner);
    check_fork_safety();
    check_memory_monitor(info);
    if (error)
        return error;

    domain_t *domain = calloc(1, sizeof *domain);
    snprintf(domain->name, sizeof domain->name, "%s", info->domain_attr->name);
    domain->nic = domain->name[strlen("mlx5_")] - '0';
    domain->needs_registration = info->domain_attr->mr_mode & FI_MR_LOCAL;
    domain->serialised = info->domain_attr->threading == FI_THREAD_DOMAIN;
    SWAP(domain, base, (*result)->fid.ops);
    SWAP(domain, ops, (*result)->ops);
    SWAP(domain, mr, (*result)->mr);
    domain->base.close = close_domain;
    domain->ops.endpoint = open_endpoint;
    domain->ops.cq_open = open_queue;
    domain->mr.reg = register_range;
    domain->mr.regv = register_vector;
    domain->mr.regattr = register_attributes;
    return 0;
}

static int open_listener(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **result,
                         void *context)
{
    struct fi_info *inner = inner_info(info);
    int error = real_fabric_ops->passive_ep(fabric, inner, result, context);

    free_info(inner);
    return error;
}

void adopt_fabric(struct fid_fabric *fabric)
{
    pthread_mutex_lock(&regions_lock);
    if (!real_fabric_ops) {
        real_fabric_ops = fabric->ops;
        fabric_ops = *fabric->ops;
        fabric_ops.size = sizeof fabric_ops;
        fabric_ops.domain = open_domain;
        if (!IS_EFA)
            fabric_ops.passive_ep = open_listener;
    }
    fabric->ops = &fabric_ops;
    pthread_mutex_unlock(&regions_lock);
}
