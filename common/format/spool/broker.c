#include "common/format/spool/broker.h"

#include "common/base/system.h"

#include <string.h>

struct ct_broker ct_broker;

socklen_t ct_broker_address(struct sockaddr_un *address, uint64_t recording)
{
    struct ct_text name = {0};
    ct_text_add(&name, "calltime-");
    ct_text_add_hex(&name, recording);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name.chars, name.length);
    return offsetof(struct sockaddr_un, sun_path) + 1 + name.length;
}

static int receive_descriptor(int socket_fd)
{
    uint64_t reply = 0;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec piece = {&reply, sizeof reply};
    struct msghdr message = {
        .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    int fd = -1;
    if (syscall(SYS_recvmsg, socket_fd, &message, MSG_CMSG_CLOEXEC) < 0) {
        ct_broker.recording = 0; /* it has been stopped, and is not waited for again */
        return -1;
    }
    if (CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    if (fd >= 0 && reply != ct_broker.secrets.reply) {
        ct_sys_close(fd);
        return -1;
    }
    return fd;
}

/* Keeps errno, which says why the caller could not open the file itself. */
static int ask(const char *trace_path, uint64_t image, bool creates)
{
    int cause = errno;
    int socket_fd = ct_broker.recording ? (int)syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    int fd = -1;
    if (socket_fd >= 0) {
        struct ct_broker_request request = {ct_broker.secrets.request, image, creates, ""};
        memcpy(request.trace_path, trace_path, strlen(trace_path));
        struct sockaddr_un address;
        socklen_t length = ct_broker_address(&address, ct_broker.recording);
        struct timeval patience = {.tv_sec = 5};
        if (syscall(SYS_setsockopt, socket_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
            syscall(SYS_setsockopt, socket_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
            syscall(SYS_bind, socket_fd, &address, sizeof address.sun_family) == 0 && /* the kernel picks a name */
            syscall(SYS_connect, socket_fd, &address, length) == 0 &&
            syscall(SYS_sendto, socket_fd, &request, sizeof request, MSG_NOSIGNAL, NULL, 0) > 0)
            fd = receive_descriptor(socket_fd);
        ct_sys_close(socket_fd);
    }
    errno = cause;
    return fd;
}

int ct_broker_open_trace(const char *path, int flags)
{
    int fd = ct_sys_open(path, flags);
    return fd >= 0 || flags & O_CREAT ? fd : ask(path, 0, false);
}

int ct_broker_open_spool(const char *path, int flags)
{
    int fd = ct_broker.owns_spool_folder ? -1 : ct_sys_open(path, flags);
    return fd >= 0 || !ct_broker.recording
               ? fd
               : ask(ct_broker.trace_path, ct_hex_word(ct_path_file_name(path)), flags & O_CREAT);
}
