#include "preload/output/image.h"

#include "common/base/machine.h"
#include "common/base/system.h"
#include "common/format/spool/broker.h"
#include "common/format/spool/life.h"
#include "common/format/spool/mail.h"
#include "common/format/spool/shelf.h"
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
    const struct ct_file_header *trace = &drain->output->header;
    bool is_first = trace->committed_bytes == trace->frame_bytes + (uint64_t)CT_SKIPPABLE_PREFIX_BYTES;
    ct_image.id = ct_random_id();
    ct_image.start_ticks = info->start.counter >> info->tick_shift;
    if (!ct_image_create_spool(drain->output))
        return false;
    struct ct_spool_header *header = ct_image.spool.header;
    header->recording = ct_environment.recording;
    header->image = ct_image.id;
    header->max_output_bytes = ct_environment.settings.max_size_bytes;
    header->info = *info;
    header->info.flags = ct_image.spool.life ? 0 : CT_IMAGE_UNSPOOLED;
    header->extra.pid_namespace = ct_machine_pid_namespace(0);
    header->cpu_at_start_ns = ct_live.cpu_at_start_ns;
    header->is_expendable = info->ring_bytes && !is_first && ct_image.spool.life;
    ct_life_prove(&ct_image.spool, ct_image.spool_path.chars);
    ct_spool_publish(&ct_image.spool);
    ct_live.has_spool = true;
    /* Without this record a trace whose spool has gone would pass for whole. */
    if (!header->is_expendable && !ct_drain_image(drain, CT_IMAGE_STARTED))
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
    /* An expendable parent may be dropped, so the child relies only on what that one had inherited. */
    const struct ct_image_info *elder = shares_trace && ct_image.spool.header && ct_image.spool.header->is_expendable
                                            ? &ct_image.spool.header->info
                                            : NULL;
    if (elder) {
        heritage->functions = elder->inherited_functions;
        heritage->modules = elder->inherited_modules;
    }
    ct_broker.trace_path = ct_image.trace_path.chars;
    struct ct_image_info info = {
        .parent_image = elder && elder->parent_image ? elder->parent_image : ct_image.id,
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
        if (!ct_environment.is_launched)
            ct_warn_failure("cannot write", ct_image.trace_path.chars, error, "the latest calls stay in its spool");
        return;
    }
    ct_drains_warn_of_loss(error);
    for (uint32_t i = 0; i < spool->block_count; i++)
        if (spool->blocks[i].kind == CT_BLOCK_LANE && spool->blocks[i].is_private)
            ct_drain_abandon(drain, &spool->blocks[i]);
    ct_image_forget_end();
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
            bytes += block->kind != CT_BLOCK_LANE || lane->begun > 1 ? block->size_bytes
                                                                     : ct_cursor_count(lane->cursor) * sizeof(uint64_t);
    }
    return bytes <= LITTLE_BYTES && ct_image.spool.block_count <= FEW_BLOCKS;
}

static bool hold_trace(struct ct_drain *drain, struct ct_output *output)
{
    if (!drain->output && ct_output_reopen(output, drain->trace_path, ct_environment.recording))
        drain->output = output;
    return drain->output;
}

static bool shelve(void)
{
    struct ct_text folder = ct_image.spool_path;
    const char *name = ct_path_file_name(ct_image.spool_path.chars);
    folder.chars[name - ct_image.spool_path.chars] = '\0';
    struct ct_spool_file file = {ct_sys_open(folder.chars, O_RDONLY | O_DIRECTORY), name, -1};
    if (file.folder_fd < 0)
        return false;
    file.fd = ct_sys_open_at(file.folder_fd, name, O_RDWR | O_NOFOLLOW);
    bool is_shelved = file.fd >= 0 && ct_shelf_add(&file);
    if (file.fd >= 0)
        ct_sys_close(file.fd);
    ct_sys_close(file.folder_fd);
    return is_shelved;
}

void ct_image_finish(void)
{
    const struct ct_spool_header *header = ct_image.spool.header;
    ct_image_forget_end();
    ct_image_note_end();
    struct ct_present present = ct_present_of(header, true);
    struct ct_output output;
    struct ct_drain drain = ct_drains_take();
    drain.present = &present;
    bool is_expendable = header->is_expendable && !(header->info.flags & CT_IMAGE_UNSPOOLED);
    if (is_expendable || has_recorded_little())
        hold_trace(&drain, &output);
    errno = ENOMEM;
    if (!drain.packer || !((is_expendable && drain.output && shelve()) || ct_drain_image(&drain, CT_IMAGE_EXITED))) {
        give_up(&drain, errno);
    } else if (hold_trace(&drain, &output)) {
        syscall(SYS_unlinkat, AT_FDCWD, ct_image.spool_path.chars, 0);
        ct_seal_dead_images(drain.packer, &output, drain.trace_path, NULL);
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
    if (packer)
        ct_seal_dead_images(packer, &output, path.chars, NULL);
    ct_packer_close(packer);
    ct_output_close(&output);
}
