/* System calls for code that runs inside the profiled program. libc's own wrappers will not do there: they are
 * cancellation points, and the program or a sanitizer may replace them. Context: signal. They set errno. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Files are private to their owner, and never reached through a symbolic link unless the caller says so. */
int ct_sys_open_at(int folder, const char *path, int flags);

static inline int ct_sys_open(const char *path, int flags)
{
    return ct_sys_open_at(AT_FDCWD, path, flags);
}

static inline void ct_sys_close(int fd)
{
    int kept = errno;
    syscall(SYS_close, fd);
    errno = kept;
}

static inline bool ct_sys_stat(int fd, struct stat *status)
{
    return syscall(SYS_fstat, fd, status) == 0;
}

static inline ssize_t ct_sys_read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
    return syscall(SYS_pread64, fd, bytes, size_bytes, offset);
}

/* Reads the start of a small file, such as those in /proc. Returns how many bytes, or 0. */
size_t ct_sys_read_file(const char *path, char *bytes, size_t size_bytes);

/* Calls visit for each name in a folder, until it returns false. Returns false if the folder cannot be read. */
bool ct_sys_visit_folder(const char *path, bool (*visit)(int folder_fd, const char *name, void *context),
                         void *context);

/* A write or reservation past RLIMIT_FSIZE would kill the program with SIGXFSZ, so ask first. */
static inline bool ct_sys_may_grow_to(uint64_t size_bytes)
{
    struct rlimit limit;
    if (syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) != 0 || size_bytes <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

static inline void ct_sys_allow_many_files(void)
{
    struct rlimit files;
    if (syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files) == 0)
        syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}, NULL);
}

static inline bool ct_sys_write_at(int fd, const void *bytes, size_t size_bytes, uint64_t offset)
{
    if (!ct_sys_may_grow_to(offset + size_bytes))
        return false;
    for (size_t done = 0; done < size_bytes;) {
        long written = syscall(SYS_pwrite64, fd, (const char *)bytes + done, size_bytes - done, offset + done);
        if (written <= 0)
            return false;
        done += written;
    }
    return true;
}

/* Set for good once a mapping has failed for lack of memory. */
extern __attribute__((visibility("hidden"))) bool ct_sys_has_run_out;

/* Returns NULL on failure. */
void *ct_sys_map(void *address, size_t size_bytes, int protection, int flags, int fd, uint64_t offset);

/* Zeroed pages, which cost nothing until they are touched. */
static inline void *ct_sys_allocate(size_t size_bytes)
{
    return ct_sys_map(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* A stack with a guard page below it. Returns its top, or NULL. */
char *ct_sys_allocate_stack(size_t size_bytes);
void ct_sys_free_stack(char *top, size_t size_bytes);

/* Replaces a mapping with zeroed private pages. */
static inline bool ct_sys_detach(void *memory, size_t size_bytes)
{
    return ct_sys_map(memory, size_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

static inline void ct_sys_unmap(const void *memory, size_t size_bytes)
{
    syscall(SYS_munmap, memory, size_bytes);
}

/* Whether the word at address can be read. Asks the kernel; keeps errno. */
bool ct_sys_is_readable(uintptr_t address);

static inline uint64_t ct_sys_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* One wait in a loop that polls: yields at first, and then sleeps so that a holder of lower priority can run. */
static inline void ct_sys_back_off(unsigned attempt)
{
    if (attempt < 50)
        syscall(SYS_sched_yield);
    else
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
}
