#include "control/tender.h"

#include "common/base/machine.h"
#include "common/base/system.h"
#include "common/format/spool/spikes.h"
#include "common/settings/pattern.h"
#include "control/say.h"

#include <errno.h>
#include <glob.h>

enum {
    SHORTEST_LOOK_INTERVAL_US = 1000,
    LOOK_INTERVAL_PER_COST = 50, /* looking for new processes takes about 2% of a core */
    LONGEST_LOOK_INTERVAL_US = 200000
};

void ct_tender_open(struct ct_tender *tender, uint64_t recording_id, struct ct_span output_pattern, bool is_quiet)
{
    *tender = (struct ct_tender){
        .recording_id = recording_id,
        .is_quiet = is_quiet,
        .recordings = g_ptr_array_new_with_free_func((GDestroyNotify)ct_recording_close),
    };
    GString *glob = g_string_new(NULL);
    struct ct_pattern_piece piece;
    while (output_pattern.length && ct_pattern_next(&output_pattern, &piece)) {
        const char *value = NULL;
        if (piece.kind == CT_PIECE_VARIABLE) {
            g_autofree char *name = g_strndup(piece.text.chars, piece.text.length);
            value = g_getenv(name);
        }
        /* A variable may hold folders, which a star does not cross. */
        struct ct_span text =
            piece.kind == CT_PIECE_TEXT ? piece.text : ct_span_of(value && strchr(value, '/') ? value : "");
        for (size_t i = 0; i < text.length; i++)
            g_string_append_printf(glob, strchr("*?[\\", text.chars[i]) ? "\\%c" : "%c", text.chars[i]);
        if (!text.length) {
            g_string_append_c(glob, '*');
            tender->has_many_traces = true;
        }
    }
    /* A trace whose name is taken gets a few digits before its ending. */
    g_string_insert_c(glob, (gssize)(glob->len - (g_str_has_suffix(glob->str, ".zst") ? strlen(".zst") : 0)), '*');
    tender->glob = g_string_free(glob, FALSE);
}

void ct_tender_close(struct ct_tender *tender)
{
    g_ptr_array_unref(tender->recordings);
    g_free(tender->glob);
}

void ct_tender_close_files(struct ct_tender *tender)
{
    for (guint i = 0; i < tender->recordings->len; i++)
        g_ptr_array_set_size(((struct ct_recording *)tender->recordings->pdata[i])->processes, 0);
}

static gboolean has_same_trace(const void *left, const void *right)
{
    return g_str_equal(((const struct ct_recording *)left)->trace_path,
                       ((const struct ct_recording *)right)->trace_path);
}

static bool is_spike(const struct ct_tender *tender, const char *path)
{
    return strstr(ct_path_file_name(path), CT_SPIKE_INFIX) && !strstr(ct_path_file_name(tender->glob), CT_SPIKE_INFIX);
}

static void find_traces(struct ct_tender *tender)
{
    glob_t found;
    if ((tender->recordings->len && !tender->has_many_traces) || glob(tender->glob, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (is_spike(tender, found.gl_pathv[i]))
            continue;
        g_autofree char *fault = NULL;
        g_autoptr(CtRecording) recording = ct_recording_open(found.gl_pathv[i], &fault);
        if (recording && recording->header.recording == tender->recording_id &&
            !g_ptr_array_find_with_equal_func(tender->recordings, recording, has_same_trace, NULL))
            g_ptr_array_add(tender->recordings, g_steal_pointer(&recording));
    }
    globfree(&found);
}

static bool drain_process(const struct ct_recording *recording, struct ct_process *process)
{
    bool has_drained = false;
    struct ct_drain drain = ct_recording_drain(recording, process);
    if (process->spool.header->info.ring_bytes || !ct_spool_map_new_blocks(&process->spool, process->fd, true))
        return false;
    for (uint32_t i = 0; i < process->spool.block_count; i++) {
        const struct ct_mapped_block *block = &process->spool.blocks[i];
        const struct ct_lane *lane = block->memory;
        if (block->kind != CT_BLOCK_LANE || block->buffer_count == 1)
            continue;
        uint64_t drained = ct_lane_drained(lane);
        has_drained |=
            lane->begun > drained + 1 && ct_drain_oldest_buffer(&drain, block) && ct_lane_drained(lane) != drained;
    }
    return has_drained;
}

static void write_spikes_of(const struct ct_tender *tender, const struct ct_recording *recording,
                            struct ct_spool_header *header)
{
    for (struct ct_spike *spike = header->spikes; spike < header->spikes + CT_MOST_SPIKES; spike++) {
        struct ct_text path;
        if (!ct_spike_take(spike))
            continue;
        if (!ct_spike_write(spike, header, recording->packer, recording->trace_path, &path)) {
            if (errno)
                ct_fail(0, "cannot write the snapshot %s: %s", path.chars, g_strerror(errno));
        } else if (!tender->is_quiet) {
            ct_fail(0, "a call lasted %.3f ms; its snapshot is %s", (double)spike->elapsed_ns / 1e6, path.chars);
        }
    }
}

static void write_spikes(const struct ct_tender *tender)
{
    uint64_t now_ns = ct_machine_now_ns();
    for (guint i = 0; i < tender->recordings->len; i++) {
        const struct ct_recording *recording = tender->recordings->pdata[i];
        for (guint j = 0; j < recording->processes->len; j++) {
            struct ct_spool_header *header = ((struct ct_process *)recording->processes->pdata[j])->spool.header;
            __atomic_store_n(&header->tended_ns, now_ns, __ATOMIC_RELAXED);
            write_spikes_of(tender, recording, header);
        }
    }
}

struct spike_search {
    const struct ct_tender *tender;
    const struct ct_recording *recording;
};

static bool write_spikes_of_file(const struct ct_spool_file *file, void *context)
{
    const struct spike_search *search = context;
    struct ct_spool spool;
    if (ct_spool_wants_snapshot(file->fd) &&
        ct_spool_open(&spool, file->fd, search->recording->header.recording, true)) {
        write_spikes_of(search->tender, search->recording, spool.header);
        ct_spool_close(&spool);
    }
    return true;
}

/* A process may be killed just after its spike, even before any look has found it. Sealing would remove its spool. */
static void write_spikes_of_ended(const struct ct_tender *tender, const struct ct_recording *recording)
{
    ct_spool_visit(recording->spool_folder.chars, true, write_spikes_of_file,
                   &(struct spike_search){tender, recording});
}

static void look(struct ct_tender *tender)
{
    find_traces(tender);
    for (guint i = 0; i < tender->recordings->len; i++) {
        struct ct_recording *recording = tender->recordings->pdata[i];
        if (!ct_recording_look(recording))
            continue;
        if (recording->dead_count || recording->has_shelf)
            write_spikes_of_ended(tender, recording);
        if (recording->dead_count)
            ct_recording_seal(recording, false);
    }
}

bool ct_tender_work(struct ct_tender *tender)
{
    write_spikes(tender);
    int64_t now_us = g_get_monotonic_time();
    if (now_us >= tender->next_look_us) {
        uint64_t started_ns = ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        look(tender);
        int64_t cost_us = (int64_t)(ct_sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started_ns) / 1000;
        int64_t interval_us = MIN(tender->look_interval_us * 3 / 2, cost_us * LOOK_INTERVAL_PER_COST);
        tender->look_interval_us = CLAMP(interval_us, SHORTEST_LOOK_INTERVAL_US, LONGEST_LOOK_INTERVAL_US);
        tender->next_look_us = now_us + tender->look_interval_us;
    }
    bool has_worked = false;
    for (guint i = 0; i < tender->recordings->len; i++) {
        const struct ct_recording *recording = tender->recordings->pdata[i];
        for (guint j = 0; j < recording->processes->len; j++)
            has_worked |= drain_process(recording, recording->processes->pdata[j]);
    }
    return has_worked;
}

void ct_tender_seal(struct ct_tender *tender)
{
    write_spikes(tender);
    find_traces(tender);
    for (guint i = 0; i < tender->recordings->len; i++) {
        struct ct_recording *recording = tender->recordings->pdata[i];
        write_spikes_of_ended(tender, recording);
        if (!ct_recording_seal(recording, true))
            ct_fail(0, "cannot seal %s: %s; the spool is kept", recording->trace_path, g_strerror(errno));
    }
}
