#include "preload/output/image.h"

#include "common/base/system.h"
#include "common/format/spool/mail.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/host/warn.h"
#include "preload/output/claim.h"
#include "preload/output/drains.h"
#include "preload/output/notes.h"
#include "preload/output/spool.h"

#include <sys/utsname.h>

enum {
    LITTLE_BYTES = 64 << 10,
    FEW_BLOCKS = 8,
};

static struct ct_text wanted_path; /* the trace's, before any clash with another recording */

/* A hook that a signal interrupted, and whose handler forked, may still store to a lane: leave memory there. */
static void forget_parent(struct ct_spool *spool)
{
    for (uint32_t i = 0; i < spool->block_count; i++)
        ct_sys_detach(spool->blocks[i].memory, spool->blocks[i].size_bytes);
    spool->block_count = 0;
    spool->life = NULL;
    ct_notes_forget_parent();
    ct_drains_forget_parent();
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

static bool start_in(struct ct_drain *drain, const struct ct_image_info *info)
{
    ct_image.id = ct_random_id();
    if (!ct_image_create_spool(drain->output))
        return false;
    struct ct_spool_header *header = ct_image.spool.header;
    header->recording = ct_environment.recording;
    header->image = ct_image.id;
    header->max_output_bytes = ct_environment.settings.max_size_bytes;
    header->info = *info;
    header->info.flags = ct_image.spool.life ? 0 : CT_IMAGE_UNSPOOLED;
    ct_spool_publish(&ct_image.spool);
    ct_live.has_spool = true;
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
    struct ct_drain drain = ct_drains_take();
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
    ct_drains_return(&drain);
    return started;
}

/* What is in the spool's file stays there for the report. What is only in memory goes with the process. */
static void give_up(const struct ct_drain *drain, int error)
{
    struct ct_spool *spool = &ct_image.spool;
    if (!(spool->header->info.flags & CT_IMAGE_UNSPOOLED)) {
        ct_warn_failure("cannot write", ct_image.trace_path.chars, error, "the latest calls stay in its spool");
        return;
    }
    ct_drains_warn_of_loss(error);
    for (uint32_t i = 0; i < spool->block_count; i++)
        if (spool->blocks[i].kind == CT_BLOCK_LANE && spool->blocks[i].is_private)
            ct_drain_abandon(drain, &spool->blocks[i]);
    spool->header->info.end = (struct ct_clock_pair){0};
}

/* With little to write, it is quicker to hold the trace throughout than to open it for each record, and nobody waits
 * long for its lock. */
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
    struct ct_drain drain = ct_drains_take();
    if (has_recorded_little())
        hold_trace(&drain, &output);
    errno = ENOMEM;
    if (!drain.packer || !ct_drain_image(&drain, CT_IMAGE_EXITED)) {
        give_up(&drain, errno);
    } else if (hold_trace(&drain, &output)) {
        unsigned living;
        syscall(SYS_unlinkat, AT_FDCWD, ct_image.spool_path.chars, 0);
        ct_seal_dead_images(drain.packer, &output, drain.trace_path, &living);
    }
    if (drain.output)
        ct_output_close(&output);
    ct_drains_return(&drain);
}

void ct_image_seal_relatives(void)
{
    struct ct_text path = {0};
    struct ct_output output;
    ct_environment_output(&path);
    if (!ct_claim_existing_trace(&output, &path))
        return;
    struct ct_packer *packer = ct_packer_open();
    unsigned living;
    if (packer)
        ct_seal_dead_images(packer, &output, path.chars, &living);
    ct_packer_close(packer);
    ct_output_close(&output);
}
