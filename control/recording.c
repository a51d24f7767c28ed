#include "control/recording.h"

#include "common/base/system.h"
#include "common/format/spool/life.h"
#include "common/format/spool/shelf.h"
#include "control/say.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void close_process(void *item)
{
    struct ct_process *process = item;
    ct_spool_close(&process->spool);
    close(process->fd);
    g_free(process->file_name);
    g_free(process);
}

static const char *read_header(struct ct_recording *recording)
{
    int fd = open(recording->trace_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return g_strerror(errno);
    const char *fault = NULL;
    if (!ct_output_peek(fd, &recording->header))
        fault = "not a calltime trace";
    else if (!ct_format_is_known(recording->header.version))
        fault = "written by another version of calltime";
    else
        ct_seal_find_spool(&recording->spool_folder, recording->trace_path, fd, &recording->header);
    close(fd);
    return fault;
}

struct ct_recording *ct_recording_open(const char *trace_path, char **fault)
{
    g_autoptr(CtRecording) recording = g_new0(struct ct_recording, 1);
    /* The spool lies beside the file itself, and not beside a link to it. */
    char *real_path = realpath(trace_path, NULL);
    recording->trace_path = real_path ? real_path : g_strdup(trace_path);
    recording->processes = g_ptr_array_new_with_free_func(close_process);
    const char *cause = read_header(recording);
    if (!cause && !(recording->packer = ct_packer_open()))
        cause = g_strerror(errno);
    if (!cause)
        return g_steal_pointer(&recording);
    *fault = g_strdup_printf("%s: %s", trace_path, cause);
    return NULL;
}

void ct_recording_close(struct ct_recording *recording)
{
    g_ptr_array_unref(recording->processes);
    ct_packer_close(recording->packer);
    g_free(recording->trace_path);
    g_free(recording);
}

struct spool_scan {
    struct ct_recording *recording;
    GHashTable *known; /* file names */
    int error;
};

static bool add_if_living(const struct ct_spool_file *file, void *context)
{
    struct spool_scan *look = context;
    struct ct_recording *recording = look->recording;
    struct ct_process process = {0};
    if (g_hash_table_contains(look->known, file->name))
        return true;
    if (ct_shelf_holds(file->name)) {
        recording->has_shelf = true;
    } else if (!ct_spool_owner_lives(file->fd)) {
        recording->dead_count++;
    } else if (ct_spool_open(&process.spool, file->fd, recording->header.recording, true)) {
        process.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
        look->error = process.fd < 0 ? errno : look->error;
        process.file_name = g_strdup(file->name);
        g_ptr_array_add(recording->processes, g_memdup2(&process, sizeof process));
    }
    return true;
}

bool ct_recording_look(struct ct_recording *recording)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = recording->processes->len; i--;) {
        struct ct_process *process = recording->processes->pdata[i];
        if (process->fd >= 0 && ct_spool_owner_lives(process->fd))
            g_hash_table_add(known, process->file_name);
        else
            g_ptr_array_remove_index(recording->processes, i);
    }
    recording->dead_count = 0;
    recording->has_shelf = false;
    struct spool_scan look = {recording, known, 0};
    if (!ct_spool_visit(recording->spool_folder.chars, true, add_if_living, &look))
        return false;
    errno = look.error;
    return !look.error;
}

bool ct_recording_hold(const struct ct_recording *recording, struct ct_output *output)
{
    return ct_output_reopen(output, recording->trace_path, recording->header.recording);
}

bool ct_recording_seal(struct ct_recording *recording, bool is_thorough)
{
    struct ct_output output;
    if (!ct_recording_hold(recording, &output))
        return false;
    unsigned living;
    bool sealed = ct_seal_dead_images(recording->packer, &output, recording->trace_path, is_thorough ? &living : NULL);
    ct_output_close(&output);
    return sealed;
}

struct ct_drain ct_recording_drain(const struct ct_recording *recording, struct ct_process *process)
{
    return (struct ct_drain){
        .packer = recording->packer, .spool = &process->spool, .trace_path = recording->trace_path};
}

struct ct_recording *ct_recording_open_or_say(const char *trace_path)
{
    ct_sys_allow_many_files(); /* each process takes a descriptor */
    g_autofree char *fault = NULL;
    g_autoptr(CtRecording) recording = ct_recording_open(trace_path, &fault);
    if (recording && !ct_recording_look(recording))
        fault = g_strdup_printf("%s: %s", recording->spool_folder.chars, g_strerror(errno));
    if (!fault)
        return g_steal_pointer(&recording);
    ct_fail(0, "%s", fault);
    return NULL;
}
