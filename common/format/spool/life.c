#include "common/format/spool/life.h"

#include "common/base/machine.h"
#include "common/format/spool/beacon.h"
#include "common/format/spool/broker.h"

#include <sys/file.h>

/* If not, errno is 0 unless there is no flock to be had. */
static bool is_locked(int fd)
{
    if (syscall(SYS_flock, fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    syscall(SYS_flock, fd, LOCK_UN);
    errno = 0;
    return false;
}

void ct_life_prove(struct ct_spool *spool, const char *path)
{
    struct ct_spool_header *header = spool->header;
    header->boot = ct_machine_boot();
    int fd = spool->life ? ct_broker_open_spool(path, O_RDWR | O_NOFOLLOW) : -1;
    if (fd < 0)
        return;
    bool has_lock = is_locked(fd);
    void *beacon = has_lock ? NULL : ct_beacon_light(header->image);
    if (beacon)
        syscall(SYS_madvise, beacon, 1, MADV_DONTFORK);
    if (!has_lock)
        header->beacon_device = beacon && ct_beacon_is_lit(header->image) ? ct_beacon_device() : 1;
    ct_sys_close(fd);
}

struct mapping_search {
    struct ct_text name;
    bool is_found;
};

static bool search_mappings(int folder_fd, const char *name, void *context)
{
    struct mapping_search *search = context;
    struct ct_text path = {0};
    ct_text_add(&path, name);
    ct_text_add(&path, "/maps");
    int fd = *name >= '1' && *name <= '9' ? ct_sys_open_at(folder_fd, path.chars, O_RDONLY) : -1;
    if (fd < 0)
        return true;
    /* A forked child that has made no call yet has its parent's blocks too, but not the page that holds the lock. */
    size_t matched = 0;
    bool is_lock = false;
    char previous = 0;
    for (long got; !search->is_found && (got = syscall(SYS_read, fd, path.chars, sizeof path.chars)) > 0;) {
        for (const char *c = path.chars; c < path.chars + got && !search->is_found; previous = *c++) {
            is_lock = *c != '\n' && (is_lock || (previous == ' ' && *c == '-'));
            matched = *c == search->name.chars[matched] ? matched + 1 : *c == '/';
            search->is_found = is_lock && matched == search->name.length;
            matched %= search->name.length;
        }
    }
    ct_sys_close(fd);
    return !search->is_found;
}

/* For an onlooker in another container or on the host. Without /proc nothing shows that the owner has died. */
static bool is_mapped_by_any_process(uint64_t image)
{
    struct mapping_search search = {0};
    ct_spool_file_path(&search.name, "", image);
    return ct_machine_pid_namespace(0) == 1 || !ct_sys_visit_folder("/proc", search_mappings, &search) ||
           search.is_found;
}

bool ct_spool_owner_lives(int fd)
{
    if (is_locked(fd))
        return true;
    bool may_be_remote = errno;
    uint64_t device = CT_SPOOL_READ(fd, beacon_device);
    if (!device)
        return may_be_remote;
    uint64_t boot = CT_SPOOL_READ(fd, boot);
    if (boot && ct_machine_boot() && boot != ct_machine_boot())
        return may_be_remote;
    uint64_t image = CT_SPOOL_READ(fd, image);
    return device != 1 && device == ct_beacon_device() ? ct_beacon_is_lit(image) : is_mapped_by_any_process(image);
}
