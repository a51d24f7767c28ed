#include "preload/output/claim.h"

#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/trace/leader.h"
#include "preload/host/environment.h"
#include "preload/host/warn.h"

enum {
    MOST_ATTEMPTS = 100
};

enum claim {
    CLAIMED,
    TRY_AGAIN,
    IN_USE,
    NOT_A_TRACE, /* the file, or the one that it would replace as NAME.old */
    FAILED
};

/* out.zst becomes out.1a2b3c4d.zst: the same name in every process of the recording. */
static void other_name(struct ct_text *other, const struct ct_text *path)
{
    static const char SUFFIX[] = ".zst";
    size_t stem = path->length;
    if (stem > strlen(SUFFIX) && strcmp(path->chars + stem - strlen(SUFFIX), SUFFIX) == 0)
        stem -= strlen(SUFFIX);
    ct_text_add_bytes(other, path->chars, stem);
    ct_text_add(other, ".");
    ct_text_add_hex(other, ct_environment.recording);
    other->length -= other->overflowed ? 0 : 8;
    ct_text_add(other, path->chars + stem);
}

bool ct_claim_existing_trace(struct ct_output *output, struct ct_text *path)
{
    struct ct_text other = {0};
    other_name(&other, path);
    const struct ct_text *names[] = {&other, path};
    for (size_t i = 0; i < 2; i++) {
        struct stat status;
        if (syscall(SYS_newfstatat, AT_FDCWD, names[i]->chars, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && ct_output_reopen(output, names[i]->chars, ct_environment.recording)) {
            *path = *names[i];
            return true;
        }
    }
    return false;
}

static enum claim begin(struct ct_output *output)
{
    struct ct_text spool = {0};
    if (ct_environment.settings.spool.length)
        ct_environment_resolve(&spool, ct_environment.settings.spool);
    else if (ct_spool_is_unsafe_beside(output->fd))
        ct_text_add(&spool, CT_SPOOL_MEMORY_FOLDER);
    syscall(SYS_fchmod, output->fd, 0600);
    return ct_output_begin(output, ct_environment.recording, spool.chars) ? CLAIMED : FAILED;
}

static bool is_being_written(struct ct_output *output, const char *path, struct ct_packer *packer)
{
    unsigned living = 0;
    if (output->header.recording)
        ct_seal_dead_images(packer, output, path, &living);
    return living > 0 || ct_leader_lives(output->header.recording);
}

static enum claim set_aside(const char *path)
{
    return ct_output_set_aside(path) ? TRY_AGAIN : errno == EEXIST ? NOT_A_TRACE : FAILED;
}

static enum claim claim_held(struct ct_output *output, const char *path, struct ct_packer *packer)
{
    struct stat held;
    struct stat named;
    /* Whoever had the lock before may have renamed this file. */
    if (!ct_sys_stat(output->fd, &held) || syscall(SYS_newfstatat, AT_FDCWD, path, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        held.st_ino != named.st_ino || !S_ISREG(held.st_mode))
        return TRY_AGAIN;
    if (output->header.recording == ct_environment.recording)
        return CLAIMED;
    if (!held.st_size && held.st_nlink == 1 && held.st_uid == (uid_t)syscall(SYS_geteuid))
        return begin(output);
    return is_being_written(output, path, packer) ? IN_USE : set_aside(path);
}

static enum claim claim_path(struct ct_output *output, const char *path, struct ct_packer *packer)
{
    enum claim claim = TRY_AGAIN;
    for (int attempt = 0; claim == TRY_AGAIN && attempt < MOST_ATTEMPTS; attempt++) {
        if (!ct_output_open(output, path, O_CREAT))
            return FAILED;
        claim = claim_held(output, path, packer);
        int cause = claim == FAILED ? errno : EBUSY;
        if (claim != CLAIMED)
            ct_output_close(output);
        errno = cause;
    }
    return claim;
}

/* A trace is reopened and rewritten in place, which only a regular file allows. /dev/null asks for nothing. */
static bool refuse_special_file(const char *path)
{
    struct stat status;
    struct stat null_device;
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0 || S_ISREG(status.st_mode) ||
        S_ISLNK(status.st_mode))
        return false;
    if (!S_ISCHR(status.st_mode) || syscall(SYS_newfstatat, AT_FDCWD, "/dev/null", &null_device, 0) != 0 ||
        null_device.st_rdev != status.st_rdev)
        ct_warn("cannot write ", path, ": it is not a regular file; nothing is recorded", NULL);
    return true;
}

bool ct_claim_trace(struct ct_output *output, struct ct_text *path, struct ct_packer *packer)
{
    if (refuse_special_file(path->chars))
        return false;
    if (ct_claim_existing_trace(output, path))
        return true;
    errno = ENAMETOOLONG;
    enum claim claim = path->overflowed ? FAILED : claim_path(output, path->chars, packer);
    struct ct_text other = {0};
    other_name(&other, path);
    int cause = errno;
    /* After a chroot, only the launcher can see the trace. */
    if (claim == FAILED && ct_broker.recording && ct_output_reopen(output, path->chars, ct_environment.recording))
        return true;
    errno = cause;
    if (claim == IN_USE || claim == NOT_A_TRACE) {
        const char *reason = claim == IN_USE                         ? " is still being written"
                             : ct_output_is_replaceable(path->chars) ? ".old is not a trace"
                                                                     : " is not a trace";
        claim = claim_path(output, other.chars, packer);
        if (claim == CLAIMED)
            ct_warn(path->chars, reason, "; recording to ", other.chars, NULL);
        *path = other;
    }
    if (claim != CLAIMED)
        ct_warn_failure("cannot write", path->chars, errno, "nothing is recorded");
    return claim == CLAIMED;
}
