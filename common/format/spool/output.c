#include "common/format/spool/output.h"

#include "common/base/map.h"
#include "common/base/system.h"
#include "common/format/spool/beacon.h"
#include "common/format/spool/broker.h"

#include <string.h>
#include <sys/file.h>

enum {
    QUICK_ATTEMPTS = 24
};

/* A holder needs microseconds. If the trace does not grow for this long, its holder has been stopped. */
static const uint64_t LOCK_PATIENCE_NS = 5000000000;

/* After a longer time between two attempts, it is the waiter that was stopped or starved. */
static const uint64_t LONGEST_WAIT_NS = 50000000;

/* Some cluster file systems have no flock. A beacon then keeps at least the writers on this machine apart. */
static bool try_lock(struct ct_output *output)
{
    if (output->beacon_fd < 0) {
        if (syscall(SYS_flock, output->fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno == EWOULDBLOCK || errno == EPERM || (output->beacon_fd = ct_beacon_open()) < 0)
            return false;
    }
    struct stat status;
    return ct_sys_stat(output->fd, &status) && ct_beacon_try_lock(output->beacon_fd, ct_hash_word(status.st_ino));
}

/* A crowd of waiters must leave the holder time to run, so each sleeps longer the longer it has waited. */
static uint64_t wait_a_little(unsigned attempt)
{
    uint64_t began_ns = ct_sys_clock_ns(CLOCK_MONOTONIC);
    if (attempt < QUICK_ATTEMPTS)
        ct_sys_back_off(attempt * 4);
    else
        syscall(SYS_nanosleep,
                &(struct timespec){.tv_nsec = 100000L * (attempt < 200 ? attempt - QUICK_ATTEMPTS + 1 : 200)}, NULL);
    uint64_t waited_ns = ct_sys_clock_ns(CLOCK_MONOTONIC) - began_ns;
    return waited_ns && waited_ns < LONGEST_WAIT_NS ? waited_ns : LONGEST_WAIT_NS;
}

static bool lock(struct ct_output *output)
{
    static uint64_t stuck_at_bytes; /* nobody waits again while the trace stays at this size, which is never 0 */
    uint64_t seen_bytes = 0;
    uint64_t waited_ns = 0;
    for (unsigned attempt = 0; !try_lock(output); attempt++) {
        if (errno != EWOULDBLOCK)
            return false;
        uint64_t size_bytes = syscall(SYS_lseek, output->fd, 0, SEEK_END) + 1;
        waited_ns = size_bytes == seen_bytes ? waited_ns : 0;
        seen_bytes = size_bytes;
        if (waited_ns > LOCK_PATIENCE_NS || size_bytes == __atomic_load_n(&stuck_at_bytes, __ATOMIC_RELAXED)) {
            __atomic_store_n(&stuck_at_bytes, size_bytes, __ATOMIC_RELAXED);
            return false;
        }
        waited_ns += wait_a_little(attempt);
    }
    __atomic_store_n(&stuck_at_bytes, 0, __ATOMIC_RELAXED);
    return true;
}

bool ct_output_peek(int fd, struct ct_file_header *header)
{
    /* A read can overlap a writer's update of the header; the check shows it, and the next read is whole. */
    for (int attempt = 0; attempt < 3; attempt++)
        if (ct_sys_read_at(fd, header, sizeof *header, 0) == sizeof *header && ct_file_header_is_intact(header))
            return true;
    errno = EINVAL;
    return false;
}

bool ct_output_is_replaceable(const char *path)
{
    struct stat status;
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return true;
    struct ct_file_header header = {0};
    ct_sys_read_file(path, (char *)&header, sizeof header);
    return header.magic == CT_FILE_MAGIC && memcmp(header.signature, CT_SIGNATURE, sizeof header.signature) == 0;
}

bool ct_output_open(struct ct_output *output, const char *path, int flags)
{
    output->beacon_fd = -1;
    output->fd = ct_broker_open_trace(path, O_RDWR | O_NOFOLLOW | flags);
    if (output->fd < 0)
        return false;
    if (!lock(output)) {
        ct_output_close(output);
        return false;
    }
    if (!ct_output_peek(output->fd, &output->header) || !ct_format_is_known(output->header.version))
        output->header = (struct ct_file_header){0};
    return true;
}

bool ct_output_reopen(struct ct_output *output, const char *path, uint64_t recording)
{
    if (!ct_output_open(output, path, 0))
        return false;
    if (output->header.recording == recording)
        return true;
    ct_output_close(output);
    errno = ESTALE;
    return false;
}

void ct_output_close(struct ct_output *output)
{
    /* A child forked meanwhile shares the descriptor, so closing alone would not unlock. */
    int kept = errno;
    if (output->beacon_fd >= 0) {
        ct_beacon_unlock(output->beacon_fd);
        ct_sys_close(output->beacon_fd);
    }
    syscall(SYS_flock, output->fd, LOCK_UN);
    ct_sys_close(output->fd);
    errno = kept;
}

static bool write_header(struct ct_output *output)
{
    output->header.check = ct_file_header_check(&output->header);
    return ct_sys_write_at(output->fd, &output->header, sizeof output->header, 0);
}

bool ct_output_begin(struct ct_output *output, uint64_t recording, const char *spool_folder)
{
    size_t folder_bytes = strlen(spool_folder);
    output->header = (struct ct_file_header){
        .magic = CT_FILE_MAGIC,
        .frame_bytes = sizeof output->header + folder_bytes - CT_SKIPPABLE_PREFIX_BYTES,
        .signature = CT_SIGNATURE,
        .version = CT_FORMAT_VERSION,
        .recording = recording,
        .committed_bytes = sizeof output->header + folder_bytes,
    };
    return write_header(output) &&
           (!folder_bytes || ct_sys_write_at(output->fd, spool_folder, folder_bytes, sizeof output->header));
}

/* Cuts off what a killed or failed writer left past the committed length. */
static void trim(struct ct_output *output)
{
    int kept = errno;
    if ((uint64_t)syscall(SYS_lseek, output->fd, 0, SEEK_END) > output->header.committed_bytes)
        syscall(SYS_ftruncate, output->fd, output->header.committed_bytes);
    errno = kept;
}

bool ct_output_append(struct ct_output *output, struct ct_packed packed)
{
    if (!packed.bytes) {
        errno = ENOMEM;
        return false;
    }
    uint64_t offset = output->header.committed_bytes;
    bool written = ct_sys_write_at(output->fd, packed.bytes, packed.size_bytes, offset);
    output->header.committed_bytes += packed.size_bytes;
    written = written && write_header(output);
    if (!written)
        output->header.committed_bytes = offset;
    trim(output);
    return written;
}

bool ct_output_add_loss(struct ct_output *output, uint64_t calls, enum ct_file_flag cause)
{
    output->header.lost_calls += calls;
    output->header.flags |= cause;
    return write_header(output);
}

bool ct_output_set_aside(const char *path)
{
    struct ct_text old = {0};
    ct_text_add(&old, path);
    ct_text_add(&old, ".old");
    if (old.overflowed || !ct_output_is_replaceable(path) || !ct_output_is_replaceable(old.chars)) {
        errno = old.overflowed ? ENAMETOOLONG : EEXIST;
        return false;
    }
    /* ext4 writes a file out to disk before it renames it over another. */
    syscall(SYS_unlinkat, AT_FDCWD, old.chars, 0);
    return syscall(SYS_renameat, AT_FDCWD, path, AT_FDCWD, old.chars) == 0;
}
