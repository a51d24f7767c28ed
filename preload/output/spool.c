#include "preload/output/spool.h"

#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/spool/seal.h"
#include "preload/host/clock.h"
#include "preload/host/warn.h"

struct ct_image ct_image;

/* Others must not be able to swap the folder for one of their own. */
static bool make_spool_folder(const char *folder)
{
    struct stat status;
    errno = ENAMETOOLONG;
    if (ct_image.spool_path.overflowed || (syscall(SYS_mkdirat, AT_FDCWD, folder, 0700) != 0 && errno != EEXIST) ||
        syscall(SYS_newfstatat, AT_FDCWD, folder, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == (uid_t)syscall(SYS_geteuid);
}

bool ct_image_create_spool(const struct ct_output *trace)
{
    struct ct_text folder = ct_image.spool_path = (struct ct_text){0};
    ct_seal_find_spool(&folder, ct_image.trace_path.chars, trace->fd, &trace->header);
    ct_spool_file_path(&ct_image.spool_path, folder.chars, ct_image.id);
    bool has_folder = make_spool_folder(folder.chars);
    ct_broker.owns_spool_folder = !has_folder && ct_broker.recording;
    if ((has_folder || ct_broker.recording) && ct_spool_create(&ct_image.spool, ct_image.spool_path.chars))
        return true;
    /* On a full disk the trace is about to fail too, and that is the warning that matters. */
    if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG)
        ct_warn_failure("cannot create the spool", folder.chars, errno, "a crash would lose the latest calls");
    syscall(SYS_unlinkat, AT_FDCWD, folder.chars, AT_REMOVEDIR);
    return ct_spool_create(&ct_image.spool, NULL);
}

const struct ct_mapped_block *ct_image_add_lane(uint32_t buffer_events, uint32_t buffer_count)
{
    struct ct_spool *spool = &ct_image.spool;
    return ct_spool_add_lane(spool, ct_image.spool_path.chars, buffer_events, buffer_count)
               ? &spool->blocks[spool->block_count - 1]
               : NULL;
}

void ct_image_note_end(void)
{
    struct ct_spool_header *header = ct_image.spool.header;
    uint64_t cpu_ns = ct_sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    header->extra.cpu_ns = cpu_ns ? cpu_ns - header->cpu_at_start_ns : 0;
    header->info.end = ct_clock_pair();
}

void ct_image_discount_cpu(uint64_t ns)
{
    ct_live.cpu_at_start_ns += ns;
    if (ct_live.has_spool)
        ct_image.spool.header->cpu_at_start_ns += ns;
}

void ct_image_forget_end(void)
{
    struct ct_spool_header *header = ct_image.spool.header;
    header->info.end = (struct ct_clock_pair){0};
    header->extra.cpu_ns = 0;
    __atomic_fetch_and(&header->info.flags, ~CT_IMAGE_EXECUTED, __ATOMIC_RELAXED);
}
