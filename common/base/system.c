#include "common/base/system.h"

#include "common/base/cpu/cpu.h"

#include <dirent.h>
#include <sys/single_threaded.h>

enum {
    HIGH_FD = 200,
    MOST_ATTEMPTS = 8,
    OUR_FLAGS = O_APPEND | O_NONBLOCK
};

bool ct_sys_has_run_out;

static bool is_ours(int fd)
{
    long flags = syscall(SYS_fcntl, fd, F_GETFL);
    return flags >= 0 && (flags & OUR_FLAGS) == OUR_FLAGS;
}

/* Returns -1, leaving the number alone, if the program has taken it meanwhile. */
static int move_high(int fd)
{
    int high_fd = fd < HIGH_FD ? (int)syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, HIGH_FD) : -1;
    if (high_fd < 0)
        return (fd < HIGH_FD && errno == EPERM) || is_ours(fd) ? fd : -1; /* a sandbox may forbid fcntl() */
    if (is_ours(fd))
        syscall(SYS_close, fd);
    if (is_ours(high_fd))
        return high_fd;
    syscall(SYS_close, high_fd);
    return -1;
}

/* Another thread may write to, replace or close a low descriptor that it takes for free. So ours moves away at once,
 * and until then a stray write can only land past the end of the file. */
int ct_sys_open_at(int folder, const char *path, int flags)
{
    flags |= O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    if (__libc_single_threaded)
        return (int)syscall(SYS_openat, folder, path, flags, 0600);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        int fd = (int)syscall(SYS_openat, folder, path, flags | OUR_FLAGS, 0600);
        if (fd < 0)
            return -1;
        if ((fd = move_high(fd)) >= 0) {
            if (syscall(SYS_fcntl, fd, F_SETFL, O_NONBLOCK) == 0)
                return fd;
            ct_sys_close(fd);
            return (int)syscall(SYS_openat, folder, path, flags & ~O_EXCL, 0600);
        }
    }
    errno = EBADF;
    return -1;
}

size_t ct_sys_read_file(const char *path, char *bytes, size_t size_bytes)
{
    int fd = ct_sys_open(path, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : ct_sys_read_at(fd, bytes, size_bytes, 0);
    if (fd >= 0)
        ct_sys_close(fd);
    return length > 0 ? length : 0;
}

bool ct_sys_visit_folder(const char *path, bool (*visit)(int folder_fd, const char *name, void *context), void *context)
{
    int folder_fd = ct_sys_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (folder_fd < 0)
        return false;
    _Alignas(struct dirent64) char entries[2048];
    long size_bytes = 0;
    for (bool goes_on = true;
         goes_on && (size_bytes = syscall(SYS_getdents64, folder_fd, entries, sizeof entries)) > 0;) {
        for (long offset = 0; goes_on && offset < size_bytes;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            goes_on = visit(folder_fd, entry->d_name, context);
            offset += entry->d_reclen;
        }
    }
    ct_sys_close(folder_fd);
    return size_bytes >= 0;
}

bool ct_sys_is_readable(uintptr_t address)
{
    /* The kernel reads the signal set before it rejects the operation. */
    int kept = errno;
    bool is_readable = address && syscall(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) != 0 && errno == EINVAL;
    errno = kept;
    return is_readable;
}

void *ct_sys_map(void *address, size_t size_bytes, int protection, int flags, int fd, uint64_t offset)
{
    void *memory = (void *)syscall(SYS_mmap, address, size_bytes, protection, flags, fd, offset);
    if (memory != MAP_FAILED)
        return memory;
    ct_sys_has_run_out |= errno == ENOMEM;
    return NULL;
}

char *ct_sys_allocate_stack(size_t size_bytes)
{
    char *guard = ct_sys_allocate(CT_LARGEST_PAGE_BYTES + size_bytes);
    if (!guard)
        return NULL;
    syscall(SYS_mprotect, guard, CT_LARGEST_PAGE_BYTES, PROT_NONE);
    return guard + CT_LARGEST_PAGE_BYTES + size_bytes;
}

void ct_sys_free_stack(char *top, size_t size_bytes)
{
    ct_sys_unmap(top - size_bytes - CT_LARGEST_PAGE_BYTES, CT_LARGEST_PAGE_BYTES + size_bytes);
}
