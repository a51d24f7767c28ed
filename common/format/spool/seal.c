#include "common/format/spool/seal.h"

#include "common/base/map.h"
#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/spool/life.h"
#include "common/format/spool/shelf.h"
#include "common/format/trace/leader.h"

void ct_seal_find_spool(struct ct_text *spool_folder, const char *trace_path, int fd,
                        const struct ct_file_header *header)
{
    char folder[CT_MAX_PATH_BYTES] = "";
    size_t folder_bytes = header->frame_bytes + CT_SKIPPABLE_PREFIX_BYTES - sizeof *header;
    if (folder_bytes && folder_bytes < sizeof folder)
        ct_sys_read_at(fd, folder, folder_bytes, sizeof *header);
    ct_spool_folder_path(spool_folder, trace_path, folder, header->recording);
}

struct sweep {
    struct ct_drain drain;
    bool is_thorough;
    unsigned living;
    uint64_t most_living; /* the sweep stops at so many */
    int error;
};

/* An exit or an exec leaves its time in the spool. */
static enum ct_image_state state_at_death(const struct ct_spool *spool)
{
    return spool->header->info.end.ns ? CT_IMAGE_EXITED : CT_IMAGE_VANISHED;
}

static bool drain_file(struct ct_drain drain, int fd, bool lives)
{
    struct ct_spool spool;
    if (!ct_spool_open(&spool, fd, drain.output->header.recording, !drain.copying))
        return errno == ENODATA; /* nothing is recorded before a spool is published */
    drain.spool = &spool;
    drain.spool_fd = &fd;
    drain.is_outsider = true;
    struct ct_present present = lives ? ct_present_of(spool.header, false) : (struct ct_present){0};
    drain.present = lives ? &present : NULL;
    bool drained = ct_drain_image(&drain, lives ? CT_IMAGE_RUNNING : state_at_death(&spool));
    int cause = errno;
    ct_spool_close(&spool);
    errno = cause;
    return drained;
}

static bool seal_file(const struct ct_spool_file *file, void *context)
{
    struct sweep *sweep = context;
    if (drain_file(sweep->drain, file->fd, false))
        syscall(SYS_unlinkat, file->folder_fd, file->name, 0);
    else
        sweep->error = errno;
    return true;
}

static bool seal_if_dead(const struct ct_spool_file *file, void *context)
{
    struct sweep *sweep = context;
    if (ct_shelf_holds(file->name))
        return true;
    /* Spools are created under the trace's lock, which the caller holds: an unlocked one is not just being born.
     * The launcher has yet to find a spike that a killed process has left. */
    if (ct_spool_owner_lives(file->fd) || (!sweep->is_thorough && ct_spool_wants_snapshot(file->fd)))
        return ++sweep->living < sweep->most_living;
    return (!sweep->is_thorough && ct_shelf_add(file)) || seal_file(file, sweep);
}

/* Looking at every living relative would make an exit as dear as their number. A sweep gets as far as the nth with a
 * chance of 4 in n, so it looks at about twenty of a thousand, and a dead one behind them all is still found in time.
 */
static uint64_t random_reach(void)
{
    return (4ULL << 32) / ((ct_hash_word(ct_sys_clock_ns(CLOCK_MONOTONIC)) >> 32) + 1);
}

static bool sweep_folder(struct sweep *sweep, const char *spool_folder, ct_spool_visitor *visit)
{
    if (!ct_spool_visit(spool_folder, !sweep->drain.copying, visit, sweep))
        return false;
    errno = sweep->error;
    return !sweep->error;
}

bool ct_seal_dead_images(struct ct_packer *packer, struct ct_output *output, const char *trace_path, unsigned *living)
{
    struct ct_text spool_folder = {0};
    ct_seal_find_spool(&spool_folder, trace_path, output->fd, &output->header);
    struct sweep sweep = {.drain = {.packer = packer, .output = output},
                          .is_thorough = living,
                          .most_living = living ? UINT64_MAX : random_reach()};
    bool sealed = sweep_folder(&sweep, spool_folder.chars, seal_if_dead);
    if (living)
        *living = sweep.living;
    if (!sealed || sweep.living || syscall(SYS_unlinkat, AT_FDCWD, spool_folder.chars, AT_REMOVEDIR) == 0 ||
        (!living && ct_leader_lives(output->header.recording)))
        return sealed;
    /* What is left is on the shelf, and no more of the recording is to come. */
    sealed = sweep_folder(&sweep, spool_folder.chars, seal_file);
    syscall(SYS_unlinkat, AT_FDCWD, spool_folder.chars, AT_REMOVEDIR);
    return sealed;
}

static bool copy_file(const struct ct_spool_file *file, void *context)
{
    struct sweep *sweep = context;
    if (!drain_file(sweep->drain, file->fd, !ct_shelf_holds(file->name) && ct_spool_owner_lives(file->fd)))
        sweep->error = errno;
    return true;
}

bool ct_seal_copy_spools(struct ct_packer *packer, struct ct_output *copy, const char *spool_folder)
{
    struct sweep sweep = {.drain = {.packer = packer, .output = copy, .copying = true}};
    return sweep_folder(&sweep, spool_folder, copy_file);
}

/* Copies the records from *copied_bytes up to the trace's committed length. */
static bool copy_records(struct ct_packer *packer, const struct ct_output *trace, uint64_t *copied_bytes,
                         struct ct_output *copy)
{
    while (*copied_bytes < trace->header.committed_bytes) {
        uint64_t left = trace->header.committed_bytes - *copied_bytes;
        struct ct_packed piece = {ct_packer_scratch(packer), left < CT_MAX_BODY_BYTES ? left : CT_MAX_BODY_BYTES};
        errno = EIO;
        if (ct_sys_read_at(trace->fd, ct_packer_scratch(packer), piece.size_bytes, *copied_bytes) !=
                (ssize_t)piece.size_bytes ||
            !ct_output_append(copy, piece))
            return false;
        *copied_bytes += piece.size_bytes;
    }
    return true;
}

static bool fill_snapshot(struct ct_packer *packer, const char *trace_path, struct ct_output *trace,
                          struct ct_output *copy)
{
    struct ct_text spool_folder = {0};
    ct_seal_find_spool(&spool_folder, trace_path, trace->fd, &trace->header);
    /* The bulk needs no lock. The rest is taken with it, so that no buffer is between the spool and the trace. */
    uint64_t copied_bytes = trace->header.frame_bytes + CT_SKIPPABLE_PREFIX_BYTES;
    struct ct_output held;
    if (!copy_records(packer, trace, &copied_bytes, copy) ||
        !ct_output_reopen(&held, trace_path, trace->header.recording))
        return false;
    bool filled = copy_records(packer, &held, &copied_bytes, copy) &&
                  ct_seal_copy_spools(packer, copy, spool_folder.chars) &&
                  ct_output_add_loss(copy, held.header.lost_calls, held.header.flags);
    ct_output_close(&held);
    return filled;
}

static int create_snapshot(const char *path, int trace_fd)
{
    struct stat trace;
    struct stat existing;
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &existing, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(existing.st_mode) &&
        ct_output_is_replaceable(path) && ct_sys_stat(trace_fd, &trace) &&
        (trace.st_dev != existing.st_dev || trace.st_ino != existing.st_ino))
        syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    return ct_sys_open(path, O_RDWR | O_CREAT | O_EXCL);
}

bool ct_seal_snapshot(struct ct_packer *packer, const char *trace_path, uint64_t recording, const char *path,
                      struct ct_packed first_record)
{
    struct ct_output trace = {.fd = ct_broker_open_trace(trace_path, O_RDONLY | O_NOFOLLOW)};
    if (trace.fd < 0)
        return false;
    struct ct_output copy = {.fd = -1};
    errno = ESTALE;
    if (ct_output_peek(trace.fd, &trace.header) && trace.header.recording == recording)
        copy.fd = create_snapshot(path, trace.fd);
    bool written = copy.fd >= 0 && ct_output_begin(&copy, recording, "") &&
                   (!first_record.bytes || ct_output_append(&copy, first_record)) &&
                   fill_snapshot(packer, trace_path, &trace, &copy);
    int cause = errno;
    if (copy.fd >= 0 && !written)
        syscall(SYS_unlinkat, AT_FDCWD, path, 0);
    if (copy.fd >= 0)
        ct_sys_close(copy.fd);
    ct_sys_close(trace.fd);
    errno = cause;
    return written;
}
