/* What the stand-in says that it offers. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <rdma/providers/fi_prov.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/standin/standin.h"

/* libfabric's flags for a provider that asks: no layers, and whatever FI_PROVIDER hides. */
#define CORE_ONLY (UINT64_C(1) << 59)
#define EVEN_HIDDEN (UINT64_C(1) << 60)

#define BASIC_REGISTRATION (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

enum { EFA_DIRECT_MAX_MESSAGE = 8928, EFA_DEFAULT_RECEIVES = 8192 };

/* Looked up, not linked, so that one build serves every version of libfabric. */
static struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_version) *version;
} core;

bool monitor_spares_hooks;

void breach(const char *format, ...)
{
    char text[256];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fprintf(stderr, "stand-in %s: breach: %s\n", STANDIN_NAME, text);
    abort();
}

void note(const char *format, ...)
{
    const char *path = getenv("STANDIN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    va_list values;

    if (!log)
        return;
    va_start(values, format);
    vfprintf(log, format, values);
    va_end(values);
    fclose(log);
}

bool setting_is(const char *name, const char *value)
{
    const char *text = getenv(name);

    return text && strcmp(text, value) == 0;
}

static size_t number(const char *name, size_t initial)
{
    const char *text = getenv(name);

    return text ? strtoul(text, NULL, 10) : initial;
}

size_t queue_pairs(void)
{
    return number("STANDIN_QUEUE_PAIRS", IS_EFA ? 256 : 131072);
}

size_t max_message(void)
{
    return number("STANDIN_MAX_MESSAGE", IS_EFA ? SIZE_MAX : 1U << 30);
}

static const char *inner_name(void)
{
    return IS_EFA && core.version() < FI_VERSION(1, 18) ? "net" : "tcp";
}

static void rename_to(char **name, const char *text)
{
    free(*name);
    *name = text ? strdup(text) : NULL;
}

struct fi_info *inner_info(const struct fi_info *info)
{
    struct fi_info *inner = core.dupinfo(info);

    rename_to(&inner->fabric_attr->prov_name, inner_name());
    rename_to(&inner->domain_attr->name, inner_name());
    inner->handle = info->handle;
    inner->fabric_attr->prov_version = 0;
    inner->addr_format = FI_SOCKADDR_IN;
    inner->tx_attr->inject_size = 0;
    inner->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    inner->domain_attr->ep_cnt = 0;
    if (IS_EFA)
        inner->rx_attr->size = EFA_RECEIVES;
    return inner;
}

void free_info(struct fi_info *info)
{
    core.freeinfo(info);
}

static struct fi_info *ask_tcp(uint32_t version, const struct fi_info *hints)
{
    struct fi_info *ask = core.dupinfo(NULL);
    struct fi_info *found = NULL;
    struct fi_info *chosen = NULL;
    const char *interface = getenv("STANDIN_IFACE");

    ask->fabric_attr->prov_name = strdup(inner_name());
    ask->addr_format = FI_SOCKADDR_IN;
    ask->caps = FI_MSG | (IS_EFA ? FI_TAGGED : FI_RMA);
    ask->ep_attr->type = ENDPOINT_TYPE;
    ask->tx_attr->msg_order = ask->rx_attr->msg_order = FI_ORDER_SAS;
    ask->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    ask->domain_attr->mr_mode = BASIC_REGISTRATION;
    if (hints && hints->tx_attr && !IS_EFA)
        ask->tx_attr->op_flags = hints->tx_attr->op_flags;
    if (hints && hints->rx_attr && !IS_EFA)
        ask->rx_attr->op_flags = hints->rx_attr->op_flags;
    core.getinfo(version, NULL, NULL, CORE_ONLY | EVEN_HIDDEN, ask, &found);
    for (const struct fi_info *info = found; info && !chosen; info = info->next)
        if (strcmp(info->domain_attr->name, interface ? interface : "lo") == 0 &&
            info->ep_attr->rx_ctx_cnt != FI_SHARED_CONTEXT)
            chosen = core.dupinfo(info);
    core.freeinfo(found);
    core.freeinfo(ask);
    return chosen;
}

static void disguise(struct fi_info *info, const struct fi_info *hints, int nic, bool direct)
{
    const struct fi_domain_attr *wanted = hints ? hints->domain_attr : NULL;
    char name[FI_NAME_MAX];

    snprintf(name, sizeof name, IS_EFA ? "rdmap%ds0-rdm" : "mlx5_%d", nic);
    rename_to(&info->domain_attr->name, name);
    rename_to(&info->fabric_attr->name, direct ? "efa-direct" : IS_EFA ? "efa" : "IB-0xfe80");
    rename_to(&info->fabric_attr->prov_name, NULL);
    info->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
    info->domain_attr->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
    info->domain_attr->ep_cnt = queue_pairs();
    info->domain_attr->mr_mode = BASIC_REGISTRATION | FI_MR_LOCAL;
    info->tx_attr->inject_size = INJECT_BYTES;
    info->ep_attr->max_msg_size = direct ? EFA_DIRECT_MAX_MESSAGE : max_message();
    if (wanted && wanted->threading)
        info->domain_attr->threading = wanted->threading;
    if (!IS_EFA)
        return;

    /* efa leaves registration, and room in contexts, to an application that offers them. */
    if (!direct && !(wanted && (wanted->mr_mode & FI_MR_LOCAL)))
        info->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    info->mode = hints ? hints->mode & FI_CONTEXT2 : 0;
    info->addr_format = FI_ADDR_EFA;
    info->tx_attr->size = EFA_SENDS;
    info->rx_attr->size = hints && hints->rx_attr && hints->rx_attr->size ? hints->rx_attr->size
                                                                          : EFA_DEFAULT_RECEIVES;
    if (direct)
        info->tx_attr->msg_order = info->rx_attr->msg_order = 0;
}

static bool suits(const struct fi_info *info, const struct fi_info *hints)
{
    const struct fi_domain_attr *domain = hints ? hints->domain_attr : NULL;
    const struct fi_ep_attr *endpoint = hints ? hints->ep_attr : NULL;

    if (endpoint && endpoint->type && endpoint->type != ENDPOINT_TYPE)
        return false;
    if (domain && domain->name && strcmp(domain->name, info->domain_attr->name) != 0)
        return false;
    if (endpoint && endpoint->protocol == FI_PROTO_SOCK_TCP)
        return false;
    return !domain || !domain->mr_mode || !(info->domain_attr->mr_mode & ~domain->mr_mode);
}

/* efa-direct comes first, and, more harshly than in efa, even to those who ask for order. */
static int getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                   const struct fi_info *hints, struct fi_info **list)
{
    struct fi_info *inner = ask_tcp(version, hints);
    struct fi_info **end = list;

    (void)node, (void)service, (void)flags;
    *list = NULL;
    for (int i = IS_EFA ? 0 : NICS; inner && i < 2 * NICS; i++) {
        struct fi_info *info = core.dupinfo(inner);

        disguise(info, hints, i % NICS, i < NICS);
        if (suits(info, hints)) {
            *end = info;
            end = &info->next;
        } else {
            core.freeinfo(info);
        }
    }
    core.freeinfo(inner);
    return *list ? 0 : -FI_ENODATA;
}

static int open_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    char name[FI_NAME_MAX];
    struct fi_fabric_attr inner = {
        .name = name, .prov_name = name, .api_version = attributes->api_version};

    if (strcmp(attributes->name, "efa-direct") == 0)
        breach("efa-direct is unordered, and stops at %d bytes", EFA_DIRECT_MAX_MESSAGE);
    snprintf(name, sizeof name, "%s", inner_name());

    int error = core.fabric(&inner, fabric, context);
    if (!error)
        adopt_fabric(*fabric);
    return error;
}

static void find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);

    memcpy(function, (const void *)&symbol, sizeof symbol);
}

struct fi_provider *fi_prov_ini(void);

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void)
{
    /* The higher version wins over a provider of the same name that is built in. */
    static struct fi_provider provider = {.version = FI_VERSION(9999, 0),
                                          .name = STANDIN_NAME,
                                          .getinfo = getinfo,
                                          .fabric = open_fabric};
    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD);

    find(library, "fi_getinfo", (void *)&core.getinfo);
    find(library, "fi_dupinfo", (void *)&core.dupinfo);
    find(library, "fi_freeinfo", (void *)&core.freeinfo);
    find(library, "fi_fabric", (void *)&core.fabric);
    find(library, "fi_version", (void *)&core.version);
    provider.fi_version = core.version();
    monitor_spares_hooks = setting_is("FI_MR_CACHE_MONITOR", "userfaultfd");
    return &provider;
}
