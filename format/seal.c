#include "format/seal.h"

#include "format/system.h"

void ct_seal_find_spool(struct ct_text *spool_folder, const char *trace_path, int fd,
                        const struct ct_file_header *header)
{
    char folder[CT_MAX_PATH_BYTES] = "";
    size_t folder_bytes = header->frame_bytes + CT_SKIPPABLE_PREFIX_BYTES - sizeof *header;
    if (folder_bytes < sizeof folder)
        ct_sys_read_at(fd, folder, folder_bytes, sizeof *header);
    ct_spool_folder_path(spool_folder, trace_path, folder, header->recording);
}

struct sweep {
    struct ct_drain drain;
    unsigned living;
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
    bool drained = ct_drain_image(&drain, lives ? CT_IMAGE_RUNNING : state_at_death(&spool));
    int cause = errno;
    ct_spool_close(&spool);
    errno = cause;
    return drained;
}

static void seal_if_dead(const struct ct_spool_file *file, void *context)
{
    struct sweep *sweep = context;
    /* Spools are created under the trace's lock, which the caller holds: an unlocked one is not just being born. */
    if (ct_spool_owner_lives(file->fd))
        sweep->living++;
    else if (drain_file(sweep->drain, file->fd, false))
        syscall(SYS_unlinkat, file->folder_fd, file->name, 0);
    else
        sweep->error = errno;
}

static bool sweep_folder(struct sweep *sweep, const char *spool_folder, ct_spool_visitor *visit)
{
    if (!ct_spool_visit(spool_folder, !sweep->drain.copying, visit, sweep))
        return false;
    errno = sweep->error;
    return !sweep->error;
}

bool ct_seal_dead_images(struct ct_packer *packer, struct ct_output *output, const char *spool_folder, unsigned *living)
{
    struct sweep sweep = {.drain = {.packer = packer, .output = output}};
    bool sealed = sweep_folder(&sweep, spool_folder, seal_if_dead);
    if (sealed && !sweep.living)
        syscall(SYS_unlinkat, AT_FDCWD, spool_folder, AT_REMOVEDIR);
    *living = sweep.living;
    return sealed;
}

static void copy_file(const struct ct_spool_file *file, void *context)
{
    struct sweep *sweep = context;
    if (!drain_file(sweep->drain, file->fd, ct_spool_owner_lives(file->fd)))
        sweep->error = errno;
}

bool ct_seal_copy_spools(struct ct_packer *packer, struct ct_output *copy, const char *spool_folder)
{
    struct sweep sweep = {.drain = {.packer = packer, .output = copy, .copying = true}};
    return sweep_folder(&sweep, spool_folder, copy_file);
}
