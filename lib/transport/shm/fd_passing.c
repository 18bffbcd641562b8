#include "lib/transport/shm/fd_passing.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct {
    struct msghdr header;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} message_t;

static void message_init(message_t *message)
{
    memset(message, 0, sizeof *message);
    message->vector = (struct iovec){&message->byte, 1};
    message->header.msg_iov = &message->vector;
    message->header.msg_iovlen = 1;
    message->header.msg_control = message->control;
    message->header.msg_controllen = CMSG_LEN(sizeof(int));
}

static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "multiep-%016" PRIx64, name);

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int mep_fd_listen(uint64_t name)
{
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    int listener = open_socket();

    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, length) != 0) {
        close(listener);
        return -1;
    }
    return listener;
}

void mep_fd_send(uint64_t name, int file)
{
    /* A new socket each time: one socket's buffer holds too few messages for a large node. */
    int sender = open_socket();
    struct sockaddr_un address;
    message_t message;

    if (sender < 0)
        return;
    message_init(&message);
    message.header.msg_name = &address;
    message.header.msg_namelen = address_of(name, &address);

    struct cmsghdr control = {
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(message.control, &control, sizeof control);
    memcpy(message.control + CMSG_LEN(0), &file, sizeof file);

    sendmsg(sender, &message.header, MSG_NOSIGNAL);
    close(sender);
}

int mep_fd_receive(int listener)
{
    message_t message;
    int file;

    message_init(&message);
    if (recvmsg(listener, &message.header, MSG_CMSG_CLOEXEC) < 0)
        return -1;

    const struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    if (!control || control->cmsg_type != SCM_RIGHTS) {
        errno = EBADMSG;
        return -1;
    }
    memcpy(&file, message.control + CMSG_LEN(0), sizeof file);
    return file;
}
