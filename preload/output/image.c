#include "preload/output/image.h"

#include "common/base/system.h"
#include "common/format/spool/mail.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/output/claim.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

enum {
    /* A thread that finds every packer taken waits for one, so memory does not grow with the number of threads. */
    MOST_PACKERS = 64,
    LITTLE_BYTES = 64 << 10,
    FEW_BLOCKS = 8,
};

struct ct_image ct_image;

static struct ct_text wanted_path; /* the trace's, before any clash with another recording */
static struct ct_text spool_folder;
static struct ct_text spool_path;
static struct ct_notes_block *notes;
static struct {
    struct ct_packer *packer;
    bool taken;
} packers[MOST_PACKERS];

struct ct_drain ct_image_take_drain(void)
{
    for (unsigned attempt = 0;; attempt++) {
        for (size_t i = 0; i < MOST_PACKERS; i++) {
            /* Pairs with the release in ct_image_return_drain(). */
            if (__atomic_exchange_n(&packers[i].taken, true, __ATOMIC_ACQUIRE))
                continue;
            struct ct_packer *packer = packers[i].packer ? packers[i].packer : ct_packer_open();
            packers[i].packer = packer;
            __atomic_store_n(&packers[i].taken, packer != NULL, __ATOMIC_RELAXED);
            return (struct ct_drain){
                .packer = packer, .spool = &ct_image.spool, .trace_path = ct_image.trace_path.chars};
        }
        ct_sys_back_off(attempt);
    }
}

void ct_image_return_drain(const struct ct_drain *drain)
{
    for (size_t i = 0; drain->packer && i < MOST_PACKERS; i++)
        if (packers[i].packer == drain->packer)
            __atomic_store_n(&packers[i].taken, false, __ATOMIC_RELEASE);
}

/* A hook that a signal interrupted, and whose handler forked, may still store to a lane: leave memory there. */
static void forget_parent(struct ct_spool *spool)
{
    for (uint32_t i = 0; i < spool->block_count; i++)
        ct_sys_detach(spool->blocks[i].memory, spool->blocks[i].size_bytes);
    spool->block_count = 0;
    spool->life = NULL;
    notes = NULL;
    for (size_t i = 0; i < MOST_PACKERS; i++) {
        if (packers[i].taken)
            packers[i].packer = NULL; /* another thread was in the middle of using it */
        packers[i].taken = false;
    }
}

static void copy_name(char *field, size_t size_bytes, const char *name)
{
    size_t length = strlen(name);
    memcpy(field, name, length < size_bytes ? length : size_bytes - 1);
}

static void describe(struct ct_image_info *info, const struct ct_spool_header *parent)
{
    info->pid = ct_live.pid;
    info->parent_pid = syscall(SYS_getppid);
    info->min_duration_ns = ct_environment.settings.min_duration_ns;
    info->ring_bytes = ct_environment.settings.ring_bytes;
    ct_clock_describe(info);
    struct utsname names = {0};
    syscall(SYS_uname, &names);
    copy_name(info->host, sizeof info->host, names.nodename);
    if (parent && parent->magic) {
        memcpy(info->program, parent->info.program, sizeof info->program);
        return;
    }
    char program[CT_MAX_PATH_BYTES] = "";
    bool has_link = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1) > 0;
    copy_name(info->program, sizeof info->program,
              has_link ? ct_path_file_name(program) : program_invocation_short_name);
}

/* Others must not be able to swap the folder for one of their own. */
static bool make_spool_folder(void)
{
    struct stat status;
    errno = ENAMETOOLONG;
    if (spool_path.overflowed || (syscall(SYS_mkdirat, AT_FDCWD, spool_folder.chars, 0700) != 0 && errno != EEXIST) ||
        syscall(SYS_newfstatat, AT_FDCWD, spool_folder.chars, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == (uid_t)syscall(SYS_geteuid);
}

static bool create_spool(const struct ct_output *output)
{
    spool_folder = spool_path = (struct ct_text){0};
    ct_seal_find_spool(&spool_folder, ct_image.trace_path.chars, output->fd, &output->header);
    ct_spool_file_path(&spool_path, spool_folder.chars, ct_image.id);
    if (make_spool_folder() && ct_spool_create(&ct_image.spool, spool_path.chars))
        return true;
    /* On a full disk the trace is about to fail too, and that is the warning that matters. */
    if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG)
        ct_warn_failure("cannot create the spool", spool_folder.chars, errno, "a crash would lose the latest calls");
    syscall(SYS_unlinkat, AT_FDCWD, spool_folder.chars, AT_REMOVEDIR);
    return ct_spool_create(&ct_image.spool, NULL);
}

static bool start_in(struct ct_drain *drain, const struct ct_image_info *info)
{
    ct_image.id = ct_random_id();
    if (!create_spool(drain->output))
        return false;
    struct ct_spool_header *header = ct_image.spool.header;
    header->recording = ct_environment.recording;
    header->image = ct_image.id;
    header->max_output_bytes = ct_environment.settings.max_size_bytes;
    header->info = *info;
    header->info.flags = ct_image.spool.life ? 0 : CT_IMAGE_UNSPOOLED;
    ct_spool_publish(&ct_image.spool);
    /* Without this record a trace whose spool has gone would pass for whole. */
    if (!ct_drain_image(drain, CT_IMAGE_STARTED))
        ct_output_add_loss(drain->output, 0, CT_FILE_WRITE_FAILED);
    return true;
}

bool ct_image_start(struct ct_heritage *heritage)
{
    struct ct_text path = {0};
    ct_environment_output(&path);
    bool shares_trace = ct_image.id && strcmp(path.chars, wanted_path.chars) == 0;
    if (!shares_trace) {
        wanted_path = ct_image.trace_path = path;
        heritage->functions = heritage->modules = 0;
    }
    struct ct_image_info info = {
        .parent_image = ct_image.id,
        .inherited_functions = heritage->functions,
        .inherited_modules = heritage->modules,
        .start = heritage->forked.ns ? heritage->forked : ct_clock_pair(),
    };
    describe(&info, ct_image.spool.header);
    struct ct_spool parent = ct_image.spool;
    ct_image.spool = (struct ct_spool){0};
    forget_parent(&parent);
    struct ct_output output;
    struct ct_drain drain = ct_image_take_drain();
    drain.output = &output;
    bool held = drain.packer && (shares_trace ? ct_output_reopen(&output, drain.trace_path, ct_environment.recording)
                                              : ct_claim_trace(&output, &ct_image.trace_path, drain.packer));
    if (!held && shares_trace)
        ct_warn_failure("cannot write", drain.trace_path, errno, "a forked process's calls count as lost");
    bool started = held && start_in(&drain, &info);
    if (started && shares_trace && parent.header)
        ct_mail_inherit(&ct_image.spool, &parent);
    if (held)
        ct_output_close(&output);
    /* A child that has lost its way to the trace still has its parent's spool mapped, and counts its calls there. */
    ct_image.is_locked_out = !started && shares_trace && parent.header;
    if (ct_image.is_locked_out)
        ct_image.spool = parent;
    else
        ct_spool_close(&parent);
    ct_image_return_drain(&drain);
    return started;
}

static void warn_of_loss(int error)
{
    ct_warn_failure("cannot write", ct_image.trace_path.chars, error, "the trace counts the calls that it misses");
}

void ct_image_drain_early(const struct ct_mapped_block *lane)
{
    struct ct_drain drain = ct_image_take_drain();
    if (drain.packer)
        ct_drain_oldest_buffer(&drain, lane);
    ct_image_return_drain(&drain);
}

void ct_image_free_buffer(const struct ct_mapped_block *block)
{
    struct ct_drain drain = ct_image_take_drain();
    errno = ENOMEM;
    if (!drain.packer || !ct_drain_oldest_buffer(&drain, block)) {
        warn_of_loss(errno);
        ct_drain_discard(&drain, block);
    }
    ct_image_return_drain(&drain);
}

void ct_image_end_stream(const struct ct_mapped_block *lane)
{
    struct ct_drain drain = ct_image_take_drain();
    errno = ENOMEM;
    if (!drain.packer || !ct_drain_stream(&drain, lane)) {
        warn_of_loss(errno);
        ct_drain_abandon(&drain, lane);
    }
    ct_image_return_drain(&drain);
}

void ct_image_count_lost_call(void)
{
    __atomic_add_fetch(&ct_image.spool.header->info.lost_calls, 1, __ATOMIC_RELAXED);
}

/* What is in the spool's file stays there for the report. What is only in memory goes with the process. */
static void give_up(const struct ct_drain *drain, int error)
{
    struct ct_spool *spool = &ct_image.spool;
    if (!(spool->header->info.flags & CT_IMAGE_UNSPOOLED)) {
        ct_warn_failure("cannot write", ct_image.trace_path.chars, error, "the latest calls stay in its spool");
        return;
    }
    warn_of_loss(error);
    for (uint32_t i = 0; i < spool->block_count; i++)
        if (spool->blocks[i].kind == CT_BLOCK_LANE && spool->blocks[i].is_private)
            ct_drain_abandon(drain, &spool->blocks[i]);
    spool->header->info.end = (struct ct_clock_pair){0};
}

/* Then opening the trace for each record would take longer than packing them all, and nobody waits long for its lock.
 */
static bool has_recorded_little(void)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < ct_image.spool.block_count; i++) {
        const struct ct_mapped_block *block = &ct_image.spool.blocks[i];
        const struct ct_lane *lane = block->memory;
        if (block->kind == CT_BLOCK_NOTES)
            bytes += ((const struct ct_notes_block *)block->memory)->written_bytes;
        else
            bytes += lane->begun > 1 ? block->size_bytes : ct_cursor_count(lane->cursor) * sizeof *lane->events;
    }
    return bytes <= LITTLE_BYTES && ct_image.spool.block_count <= FEW_BLOCKS;
}

static bool hold_trace(struct ct_drain *drain, struct ct_output *output)
{
    if (!drain->output && ct_output_reopen(output, drain->trace_path, ct_environment.recording))
        drain->output = output;
    return drain->output;
}

void ct_image_finish(void)
{
    ct_image.spool.header->info.end = ct_clock_pair();
    struct ct_output output;
    struct ct_drain drain = ct_image_take_drain();
    if (has_recorded_little())
        hold_trace(&drain, &output);
    errno = ENOMEM;
    if (!drain.packer || !ct_drain_image(&drain, CT_IMAGE_EXITED)) {
        give_up(&drain, errno);
    } else if (hold_trace(&drain, &output)) {
        unsigned living;
        syscall(SYS_unlinkat, AT_FDCWD, spool_path.chars, 0);
        ct_seal_dead_images(drain.packer, &output, spool_folder.chars, &living);
    }
    if (drain.output)
        ct_output_close(&output);
    ct_image_return_drain(&drain);
}

void ct_image_seal_relatives(void)
{
    struct ct_text path = {0};
    struct ct_output output;
    ct_environment_output(&path);
    if (!ct_claim_existing_trace(&output, &path))
        return;
    struct ct_text folder = {0};
    ct_seal_find_spool(&folder, path.chars, output.fd, &output.header);
    struct ct_packer *packer = ct_packer_open();
    unsigned living;
    if (packer)
        ct_seal_dead_images(packer, &output, folder.chars, &living);
    ct_packer_close(packer);
    ct_output_close(&output);
}

/* One buffer can need a megabyte of names, which would be a long pause. A failure is met again with that buffer. */
static void drain_notes_early(void)
{
    if (ct_environment.is_launched || ct_environment.settings.ring_bytes)
        return;
    struct ct_drain drain = ct_image_take_drain();
    if (drain.packer)
        ct_drain_notes(&drain);
    ct_image_return_drain(&drain);
}

void ct_image_note(struct ct_note note, struct ct_span first, struct ct_span second)
{
    note.payload_bytes = first.length + second.length;
    size_t size_bytes = sizeof note + note.payload_bytes;
    if (notes && sizeof *notes + notes->written_bytes + size_bytes > notes->block.size_bytes) {
        drain_notes_early();
        notes = NULL;
    }
    if (!notes)
        notes = ct_spool_add_notes(&ct_image.spool, spool_path.chars, size_bytes);
    if (!notes)
        return;
    uint8_t *end = notes->bytes + notes->written_bytes;
    memcpy(end, &note, sizeof note);
    memcpy(end + sizeof note, first.chars, first.length);
    memcpy(end + sizeof note + first.length, second.chars, second.length);
    /* Pairs with the acquire in the drain. */
    __atomic_store_n(&notes->written_bytes, notes->written_bytes + size_bytes, __ATOMIC_RELEASE);
}

const struct ct_mapped_block *ct_image_add_lane(uint32_t buffer_events, uint32_t buffer_count)
{
    struct ct_spool *spool = &ct_image.spool;
    return ct_spool_add_lane(spool, spool_path.chars, buffer_events, buffer_count)
               ? &spool->blocks[spool->block_count - 1]
               : NULL;
}
