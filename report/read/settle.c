/* Finishes the index: works out the facts that need every record to have been read. */
#include "common/format/spool/spool.h"
#include "report/compare.h"
#include "report/hash.h"
#include "report/read/notes.h"
#include "report/read/processes.h"

static int compare_streams(const void *left, const void *right)
{
    return CT_COMPARE((*(struct ct_stream *const *)left)->number, (*(struct ct_stream *const *)right)->number);
}

/* Two chunks that start at the same event are copies of one buffer. The longer is the later, and comes first. */
static int compare_chunks(const void *left, const void *right)
{
    const struct ct_chunk *a = left;
    const struct ct_chunk *b = right;
    return CT_COMPARE(a->first_event, b->first_event) ?: CT_COMPARE(b->event_count, a->event_count);
}

static uint64_t entries_of(const struct ct_stream_info *info)
{
    uint64_t entries = 0;
    for (int outcome = 0; outcome < CT_OUTCOMES; outcome++)
        entries += info->outcomes[outcome];
    return entries;
}

int ct_stream_info_compare(const struct ct_stream_info *a, const struct ct_stream_info *b)
{
    return CT_COMPARE(entries_of(a), entries_of(b)) ?: CT_COMPARE(a->at_ns ?: UINT64_MAX, b->at_ns ?: UINT64_MAX);
}

static int compare_checkpoints(const void *left, const void *right)
{
    const struct ct_checkpoint *a = left;
    const struct ct_checkpoint *b = right;
    return ct_stream_info_compare(&a->info, &b->info);
}

static int compare_times(const void *left, const void *right)
{
    return CT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct ct_timebase timebase_of(const struct ct_traced_image *image)
{
    const struct ct_image_info *info = &image->info;
    struct ct_clock_pair latest = image->latest_clock;
    double counter_ns = 0;
    if (image->described && info->clock == CT_CLOCK_MONOTONIC)
        counter_ns = 1;
    else if (image->described && latest.counter > info->start.counter && latest.ns > info->start.ns)
        counter_ns = (double)(latest.ns - info->start.ns) / (double)(latest.counter - info->start.counter);
    double tick_ns = counter_ns * (double)((uint64_t)1 << info->tick_shift);
    return (struct ct_timebase){
        .origin_ticks = info->start.counter >> info->tick_shift,
        .origin_ns = info->start.ns,
        .tick_ns = tick_ns <= CT_MAX_TICK_NS ? (uint64_t)(tick_ns * CT_TIMEBASE_ONE_NS) : 0,
    };
}

/* A hook reads the counter once. Measured with the rest of its work, it costs about as much as this many reads. */
static const double READS_PER_HOOK = 2;

static uint64_t hook_ps_of(const struct ct_traced_image *image)
{
    double tick_ns = (double)image->timebase.tick_ns / CT_TIMEBASE_ONE_NS;
    double read_ticks = (double)image->info.counter_per_64_reads / 64 / (double)((uint64_t)1 << image->info.tick_shift);
    return (uint64_t)MIN(READS_PER_HOOK * read_ticks * tick_ns * 1000, 1e9);
}

/* A flight recorder can overwrite old buffers while they are being copied. Drops the chunks before the last gap. */
static void start_after_overwritten(GArray *chunks)
{
    guint first = 0;
    uint64_t end_event = 0;
    for (guint i = 0; i < chunks->len; i++) {
        const struct ct_chunk *chunk = &g_array_index(chunks, struct ct_chunk, i);
        if (i && chunk->first_event > end_event && chunk->body.fd == chunk[-1].body.fd)
            first = i;
        end_event = MAX(end_event, chunk->first_event + chunk->event_count);
    }
    g_array_remove_range(chunks, 0, first);
}

static void list_restart_times(struct ct_traced_image *image)
{
    g_autoptr(GHashTable) listed = ct_u64_table_new(NULL);
    GHashTableIter restarts;
    g_hash_table_iter_init(&restarts, image->restarts);
    for (void *time_ns; g_hash_table_iter_next(&restarts, NULL, &time_ns);)
        if (g_hash_table_add(listed, time_ns))
            g_array_append_vals(image->restart_times_ns, time_ns, 1);
    g_array_sort(image->restart_times_ns, compare_times);
}

/* An image whose spool appeared after the spools were copied has only just started. */
static bool has_spool_now(const struct ct_traced_image *image)
{
    if (!image->recording->spool_folder)
        return false;
    struct ct_text path = {0};
    ct_spool_file_path(&path, image->recording->spool_folder, image->id);
    return g_file_test(path.chars, G_FILE_TEST_EXISTS);
}

static bool lacks_spool(const struct ct_traced_image *image)
{
    if (image->info.state == CT_IMAGE_STARTED)
        return !has_spool_now(image);
    return image->info.flags & CT_IMAGE_UNSPOOLED && image->info.state != CT_IMAGE_EXITED;
}

/* The inputs can hold an image both in full and reduced. The full events are used unless they stop earlier. */
static void choose_source(struct ct_trace *trace, struct ct_traced_image *image, uint64_t events)
{
    const struct ct_summary *summary = &image->reduction->summary;
    if (events && events >= summary->events) {
        g_clear_pointer(&image->reduction, ct_reduction_free);
        return;
    }
    trace->damage.cut_files += summary->cut_files;
    trace->damage.unreadable_spools += summary->unreadable_spools;
    image->input->is_flawed |= summary->cut_files || summary->unreadable_spools;
}

/* Puts the image's streams in their places in the trace's list, from *stream_count on. */
static void settle_image(struct ct_trace *trace, struct ct_traced_image *image, uint32_t *stream_count)
{
    ct_notebook_link(trace->notebooks, image->notebook);
    image->timebase = timebase_of(image);
    image->info.flags |= image->has_counter_reset ? CT_IMAGE_COUNTER_RESET : 0;
    image->hook_ps = hook_ps_of(image);
    list_restart_times(image);
    g_ptr_array_sort(image->streams, compare_streams);
    uint64_t events = 0;
    for (guint i = 0; i < image->streams->len; i++) {
        struct ct_stream *stream = image->streams->pdata[i];
        stream->index = (*stream_count)++;
        trace->streams->pdata[stream->index] = stream;
        g_array_sort(stream->chunks, compare_chunks);
        g_array_sort(stream->checkpoints, compare_checkpoints);
        if (image->info.ring_bytes && !trace->damage.records)
            start_after_overwritten(stream->chunks);
        const struct ct_chunk *last =
            stream->chunks->len ? &g_array_index(stream->chunks, struct ct_chunk, stream->chunks->len - 1) : NULL;
        uint64_t end_event = last ? last->first_event + last->event_count : 0;
        stream->promised_events = MAX(stream->promised_events, end_event);
        events += end_event;
        image->input->is_flawed |= stream->info.stray_exits != 0;
    }
    if (image->reduction)
        choose_source(trace, image, events);
    trace->unwritten_calls += image->info.lost_calls;
    bool is_spool_missing = lacks_spool(image);
    trace->damage.missing_spools += is_spool_missing;
    image->input->is_flawed |=
        is_spool_missing || image->info.lost_calls ||
        image->info.flags & (CT_IMAGE_OUT_OF_MEMORY | CT_IMAGE_LOST_CHILD | CT_IMAGE_COUNTER_RESET);
    trace->is_flight_recording |= image->info.ring_bytes != 0;
    if (!trace->start_ns)
        trace->start_ns = image->info.start.ns;
}

static bool has_several_hosts(const struct ct_trace *trace)
{
    const char *host = NULL;
    for (guint i = 0; i < trace->images->len; i++) {
        const struct ct_traced_image *image = trace->images->pdata[i];
        if (image->described && host && strcmp(image->info.host, host) != 0)
            return true;
        host = image->described ? image->info.host : host;
    }
    return false;
}

bool ct_trace_settle(struct ct_trace *trace, GError **error)
{
    ct_processes_settle(trace);
    for (uint32_t i = 0, stream_count = 0; i < trace->images->len; i++)
        settle_image(trace, trace->images->pdata[i], &stream_count);
    trace->has_several_hosts = has_several_hosts(trace);
    GHashTableIter recordings;
    g_hash_table_iter_init(&recordings, trace->recordings);
    for (void *value; g_hash_table_iter_next(&recordings, NULL, &value);) {
        const struct ct_traced_recording *recording = value;
        trace->unwritten_calls += recording->lost_calls;
        trace->flags |= recording->flags;
    }
    return ct_notes_settle(trace, error);
}
