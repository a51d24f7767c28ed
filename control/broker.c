#include "control/broker.h"

#include "common/format/spool/output.h"
#include "common/format/spool/spool.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool ct_broker_server_open(struct ct_broker_server *server, uint64_t recording, struct ct_span spool_folder)
{
    g_autofree char *folder = g_strndup(spool_folder.chars, spool_folder.length);
    *server = (struct ct_broker_server){.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), .recording = recording};
    server->spool_folder = spool_folder.length ? g_canonicalize_filename(folder, NULL) : g_strdup("");
    struct sockaddr_un address;
    socklen_t length = ct_broker_address(&address, recording);
    return bind(server->fd, (struct sockaddr *)&address, length) == 0 &&
           getrandom(&server->secrets, sizeof server->secrets, 0) == sizeof server->secrets;
}

static bool is_ours(int fd, mode_t kind)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == kind && status.st_uid == geteuid();
}

/* The asker has fewer rights than this process, so the file is judged before it is opened for writing. */
static int open_trace(const struct ct_broker_server *server, int parent_fd, const char *name)
{
    struct stat status;
    if (fstatat(parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return -1;
    int fd = openat(parent_fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct ct_file_header header;
    if (fd < 0 || (is_ours(fd, S_IFREG) && ct_output_peek(fd, &header) && header.recording == server->recording))
        return fd;
    close(fd);
    return -1;
}

/* The trace's header names the spool's folder, but an asker can write to that, so it only picks one of two. */
static int open_spool(const struct ct_broker_server *server, int parent_fd, int trace_fd, const char *trace_name,
                      const struct ct_broker_request *request)
{
    struct ct_text folder = {0};
    struct ct_text name = {0};
    struct ct_file_header header;
    bool names_folder =
        ct_output_peek(trace_fd, &header) && header.frame_bytes + CT_SKIPPABLE_PREFIX_BYTES > sizeof header;
    ct_spool_folder_path(&folder, trace_name,
                         names_folder && !*server->spool_folder ? CT_SPOOL_MEMORY_FOLDER : server->spool_folder,
                         server->recording);
    ct_text_add_hex(&name, request->image);
    if (request->creates)
        mkdirat(parent_fd, folder.chars, 0700);
    int folder_fd = openat(parent_fd, folder.chars, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder_fd < 0)
        return -1;
    int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC | (request->creates ? O_CREAT | O_EXCL : 0);
    int fd = is_ours(folder_fd, S_IFDIR) ? openat(folder_fd, name.chars, flags, 0600) : -1;
    close(folder_fd);
    return fd;
}

static int open_requested(const struct ct_broker_server *server, const struct ct_broker_request *request)
{
    g_autofree char *parent = g_path_get_dirname(request->trace_path);
    const char *name = ct_path_file_name(request->trace_path);
    int parent_fd = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent_fd < 0)
        return -1;
    int fd = open_trace(server, parent_fd, name);
    if (fd >= 0 && request->image) {
        int trace_fd = fd;
        fd = open_spool(server, parent_fd, trace_fd, name, request);
        close(trace_fd);
    }
    close(parent_fd);
    return fd;
}

static void reply(struct ct_broker_server *server, struct sockaddr_un *asker, socklen_t length, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec piece = {&server->secrets.reply, sizeof server->secrets.reply};
    struct msghdr message = {asker, length, &piece, 1, control, fd < 0 ? 0 : sizeof control, 0};
    if (fd >= 0) {
        *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof fd);
    }
    sendmsg(server->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
    struct ct_broker_server *server = argument;
    for (;;) {
        struct ct_broker_request request;
        struct sockaddr_un asker;
        socklen_t length = sizeof asker;
        if (recvfrom(server->fd, &request, sizeof request, 0, (struct sockaddr *)&asker, &length) != sizeof request ||
            request.secret != server->secrets.request)
            continue;
        request.trace_path[sizeof request.trace_path - 1] = '\0';
        int fd = open_requested(server, &request);
        reply(server, &asker, length, fd);
        if (fd >= 0)
            close(fd);
    }
    return NULL;
}

void ct_broker_server_start(struct ct_broker_server *server)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, server);
}
