/* A libfabric provider that stands in for efa, or for verbs under the real rxm. It hands its work
 * to tcp, but demands what the real ones do, and aborts at any breach.
 *
 *   STANDIN_IFACE        the interface that tcp uses (lo)
 *   STANDIN_QUEUE_PAIRS  on each of its two NICs, shared evenly by a node's ranks
 *   STANDIN_MAX_MESSAGE  in bytes
 *   STANDIN_MEMLOCK      off: registered memory does not count against RLIMIT_MEMLOCK
 *   STANDIN_LOG          a file that gets a line for each endpoint with the bytes that it pins,
 * each large registration, and each large transfer with its round trips. Files beside it tell
 * senders which receives are posted STANDIN_FAULT        efa only. silent: drops all sends, as a
 * security group does; silent-later: those of all endpoints but the first; garble: damages large
 * payloads
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#ifndef STANDIN_NAME
#define STANDIN_NAME "efa"
#endif
#define IS_EFA (STANDIN_NAME[0] == 'e')
#define ENDPOINT_TYPE (IS_EFA ? FI_EP_RDM : FI_EP_MSG)

/* efa's inject size can be 0; verbs sends this much inline. The queues are short on purpose. */
enum { NICS = 2, VERBS_INLINE_BYTES = 128, EFA_SENDS = 8, EFA_RECEIVES = 128 };
enum { LARGE_BYTES = 32 << 10 };
#define INJECT_BYTES (IS_EFA ? 0U : (size_t)VERBS_INLINE_BYTES)

/* Keeps an object's table of operations as `real_NAME`, and gives it the copy `NAME`. */
#define SWAP(state, name, table)              \
    do {                                      \
        (state)->real_##name = (table);       \
        (state)->name = *(table);             \
        (state)->name.size = sizeof *(table); \
        (table) = &(state)->name;             \
    } while (0)

typedef struct region region_t;

/* An efa operation that has not completed. */
typedef struct {
    void *context;
    region_t *region;
    char *buffer;
    bool sends, tagged;

    /* Of a tagged send that efa's rendezvous holds back, until the receive is posted. */
    struct fid_ep *held_by;
    size_t bytes;
    fi_addr_t peer;
    uint64_t tag;
} pending_t;

/* Objects stay tcp's own. Only their tables of operations are swapped for copies in here. */
typedef struct {
    struct fi_ops base, *real_base;
    struct fi_ops_domain ops, *real_ops;
    struct fi_ops_mr mr, *real_mr;
    char name[FI_NAME_MAX];
    int nic;
    bool needs_registration, serialised;
    atomic_bool entered;
    size_t regions;
    pending_t pending[EFA_SENDS + EFA_RECEIVES];
} domain_t;

extern bool monitor_spares_hooks; /* as it was set when libfabric started */

_Noreturn void breach(const char *format, ...) __attribute__((format(printf, 1, 2)));
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool setting_is(const char *name, const char *value);
size_t queue_pairs(void);
size_t max_message(void);

/* A copy for tcp of what the application gives us. */
struct fi_info *inner_info(const struct fi_info *info);
void free_info(struct fi_info *info);

void adopt_fabric(struct fid_fabric *fabric);
int open_endpoint(struct fid_domain *owner, struct fi_info *info, struct fid_ep **result,
                  void *context);
int open_queue(struct fid_domain *owner, struct fi_cq_attr *attributes, struct fid_cq **result,
               void *context);

/* The registration that `descriptor` stands for, which must cover the buffer. */
region_t *check_buffer(domain_t *domain, const void *buffer, size_t bytes, void *descriptor,
                       uint64_t access);

static inline domain_t *domain_of(struct fid_domain *domain)
{
    return container_of(domain->ops, domain_t, ops);
}

#endif
