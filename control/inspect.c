/* The commands that leave the program alone: status, snapshot and seal. */
#include "control/commands.h"
#include "control/recording.h"
#include "control/say.h"

#include <errno.h>
#include <inttypes.h>

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static void print_process(const struct ct_process *process)
{
    unsigned threads = 0;
    for (uint32_t i = 0; i < process->spool.block_count; i++) {
        const struct ct_mapped_block *block = &process->spool.blocks[i];
        const struct ct_lane *lane = block->memory;
        threads += block->kind == CT_BLOCK_LANE && lane->stream && !lane->has_ended;
    }
    const struct ct_image_info *info = &process->spool.header->info;
    ct_say("  pid %" PRIu32 "  %.*s  %u thread%s%s", info->pid, (int)sizeof info->program, info->program, threads,
           plural(threads, "s"), info->ring_bytes ? "  flight recorder" : "");
}

int ct_command_status(char **arguments)
{
    g_autoptr(CtRecording) recording = ct_recording_open_or_say(arguments[1]);
    if (!recording)
        return CT_EXIT_FAILED;
    guint living = recording->processes->len;
    g_autofree char *size = g_format_size_full(recording->header.committed_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *state = living ? g_strdup_printf("running, %u process%s", living, plural(living, "es")) : NULL;
    uint64_t lost_calls = recording->header.lost_calls;
    for (guint i = 0; i < living; i++)
        lost_calls += ((const struct ct_process *)recording->processes->pdata[i])->spool.header->info.lost_calls;
    ct_say("%s: %s, %s, %" PRIu64 " call%s lost", arguments[1], state ? state : "finished", size, lost_calls,
           plural(lost_calls, "s"));
    for (guint i = 0; i < living; i++)
        print_process(recording->processes->pdata[i]);
    if (recording->dead_count)
        ct_say("  %u ended process%s left calls in the spool; calltime seal folds them in", recording->dead_count,
               plural(recording->dead_count, "es"));
    return CT_EXIT_DONE;
}

int ct_command_snapshot(char **arguments)
{
    g_autoptr(CtRecording) recording = ct_recording_open_or_say(arguments[1]);
    if (!recording)
        return CT_EXIT_FAILED;
    if (!recording->processes->len && !recording->dead_count && !recording->has_shelf)
        return ct_fail(CT_EXIT_FAILED, "%s: the recording has finished; the trace itself has everything", arguments[1]);
    if (!ct_seal_snapshot(recording->packer, recording->trace_path, recording->header.recording, arguments[2],
                          (struct ct_packed){0}))
        return ct_fail(CT_EXIT_FAILED, "cannot write %s: %s", arguments[2],
                       errno == EEXIST ? "it is the trace itself, or a file that is not a trace" : g_strerror(errno));
    return CT_EXIT_DONE;
}

int ct_command_seal(char **arguments)
{
    g_autoptr(CtRecording) recording = ct_recording_open_or_say(arguments[1]);
    if (!recording)
        return CT_EXIT_FAILED;
    unsigned dead = recording->dead_count;
    guint living = recording->processes->len;
    if (!ct_recording_seal(recording, true))
        return ct_fail(CT_EXIT_FAILED, "cannot seal %s: %s; the spool is kept", arguments[1],
                       errno == EINVAL ? "a spool file is damaged" : g_strerror(errno));
    if (living)
        ct_say("%s: sealed %u process%s; %u still running", arguments[1], dead, plural(dead, "es"), living);
    else if (dead)
        ct_say("%s: sealed %u process%s", arguments[1], dead, plural(dead, "es"));
    else
        ct_say("%s: the recording has finished, and is already sealed", arguments[1]);
    return CT_EXIT_DONE;
}
