#include "lib/sys/netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"

enum { REPLY_BYTES = 32768 };

typedef struct {
    const char *start;
    size_t length;
} span_t;

typedef void reader_t(span_t body, void *context);

static span_t after(span_t span, size_t bytes)
{
    bytes = MEP_MIN(mep_align_up(bytes, NLMSG_ALIGNTO), span.length);
    return (span_t){span.start + bytes, span.length - bytes};
}

/* The value of an attribute; empty if there is none. */
static span_t attribute(span_t list, unsigned type)
{
    for (struct rtattr head; list.length >= sizeof head; list = after(list, head.rta_len)) {
        memcpy(&head, list.start, sizeof head);
        if (head.rta_len < sizeof head || head.rta_len > list.length)
            break;
        if ((head.rta_type & ~(unsigned)NLA_F_NESTED) == type)
            return (span_t){list.start + sizeof head, head.rta_len - sizeof head};
    }
    return (span_t){"", 0};
}

static unsigned number(span_t list, unsigned type)
{
    span_t value = attribute(list, type);
    uint32_t result = 0;

    memcpy(&result, value.start, MEP_MIN(value.length, sizeof result));
    return result;
}

/* True if more replies follow. */
static bool read_replies(span_t replies, reader_t *reader, void *context)
{
    struct nlmsghdr head = {0};

    for (; replies.length >= sizeof head; replies = after(replies, head.nlmsg_len)) {
        memcpy(&head, replies.start, sizeof head);
        if (head.nlmsg_type < NLMSG_MIN_TYPE || head.nlmsg_len < sizeof head ||
            head.nlmsg_len > replies.length)
            return false;
        reader(after((span_t){replies.start, head.nlmsg_len}, sizeof head), context);
    }
    return head.nlmsg_flags & NLM_F_MULTI;
}

static void ask(const void *request, size_t bytes, reader_t *reader, void *context)
{
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (kernel < 0)
        return;
    char *replies = mep_malloc(REPLY_BYTES);
    for (bool more = send(kernel, request, bytes, 0) > 0; more;) {
        ssize_t length = TEMP_FAILURE_RETRY(recv(kernel, replies, REPLY_BYTES, 0));

        more = length > 0 && read_replies((span_t){replies, (size_t)length}, reader, context);
    }
    free(replies);
    close(kernel);
}

typedef struct {
    mep_netlink_link_t *links;
    size_t count;
} link_list_t;

static void read_link(span_t body, void *context)
{
    link_list_t *list = context;
    struct ifinfomsg head = {0};
    span_t attributes = after(body, sizeof head);
    span_t kind = attribute(attribute(attributes, IFLA_LINKINFO), IFLA_INFO_KIND);

    memcpy(&head, body.start, MEP_MIN(body.length, sizeof head));
    list->links = mep_realloc(list->links, list->count + 1, sizeof *list->links);

    mep_netlink_link_t *link = &list->links[list->count++];
    link->index = (unsigned)head.ifi_index;
    link->master = number(attributes, IFLA_MASTER);
    link->mtu = number(attributes, IFLA_MTU);
    snprintf(link->kind, sizeof link->kind, "%.*s", (int)kind.length, kind.start);
}

mep_netlink_link_t *mep_netlink_links(size_t *count)
{
    struct {
        struct nlmsghdr head;
        struct ifinfomsg link;
    } request = {.head = {sizeof request, RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
    link_list_t list = {0};

    ask(&request, sizeof request, read_link, &list);
    *count = list.count;
    return list.links;
}

static void read_route(span_t body, void *index)
{
    *(unsigned *)index = number(after(body, sizeof(struct rtmsg)), RTA_OIF);
}

unsigned mep_netlink_route(const mep_address_t *address)
{
    unsigned short length = address->family == AF_INET ? 4 : sizeof address->bytes;
    struct {
        struct nlmsghdr head;
        struct rtmsg route;
        struct rtattr destination;
        uint8_t bytes[sizeof address->bytes];
    } request = {
        .head = {(uint32_t)(sizeof request - sizeof request.bytes + length), RTM_GETROUTE,
                 NLM_F_REQUEST, 0, 0},
        .route = {.rtm_family = address->family, .rtm_dst_len = (unsigned char)(8 * length)},
        .destination = {(unsigned short)(sizeof request.destination + length), RTA_DST},
    };
    unsigned index = 0;

    memcpy(request.bytes, address->bytes, sizeof request.bytes);
    ask(&request, request.head.nlmsg_len, read_route, &index);
    return index;
}

static void read_default_route(span_t body, void *index)
{
    struct rtmsg route = {0};

    memcpy(&route, body.start, MEP_MIN(body.length, sizeof route));
    if (!*(unsigned *)index && route.rtm_dst_len == 0 && route.rtm_table == RT_TABLE_MAIN)
        read_route(body, index);
}

unsigned mep_netlink_default_route(void)
{
    struct {
        struct nlmsghdr head;
        struct rtmsg route;
    } request = {.head = {sizeof request, RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
                 .route = {.rtm_family = AF_INET}};
    unsigned index = 0;

    ask(&request, sizeof request, read_default_route, &index);
    return index;
}
