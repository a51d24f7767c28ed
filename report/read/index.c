/* The first pass over a file: keeps what its small records say, and where its chunks are. */
#include "report/compare.h"
#include "report/error.h"
#include "report/read/notes.h"

static struct ct_traced_recording *recording_for(struct ct_trace *trace, uint64_t id)
{
    struct ct_traced_recording *recording = g_hash_table_lookup(trace->recordings, &id);
    if (!recording) {
        recording = g_new0(struct ct_traced_recording, 1);
        recording->id = id;
        g_hash_table_insert(trace->recordings, &recording->id, recording);
    }
    return recording;
}

/* Two files can hold the same recording and report the same losses, so the losses are not added up. */
static struct ct_traced_recording *add_header(struct ct_trace *trace, const struct ct_file_header *header)
{
    struct ct_traced_recording *recording = recording_for(trace, header->recording);
    recording->lost_calls = MAX(recording->lost_calls, header->lost_calls);
    recording->flags |= header->flags;
    return recording;
}

static struct ct_traced_image *image_for(struct ct_trace *trace, struct ct_traced_recording *recording, uint64_t id)
{
    struct ct_traced_image *image = g_hash_table_lookup(trace->images_by_id, &id);
    if (image)
        return image;
    image = g_new(struct ct_traced_image, 1);
    *image = (struct ct_traced_image){
        .id = id,
        .recording = recording,
        .streams = g_ptr_array_new(),
        .restart_times_ns = g_array_new(false, false, sizeof(uint64_t)),
        .streams_by_number = g_hash_table_new(NULL, NULL),
        .notebook = ct_notebook_for(trace->notebooks, id),
        .restarts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_ptr_array_add(trace->images, image);
    g_hash_table_insert(trace->images_by_id, &image->id, image);
    return image;
}

static struct ct_stream *stream_for(struct ct_trace *trace, struct ct_traced_image *image, uint32_t number)
{
    struct ct_stream *stream = g_hash_table_lookup(image->streams_by_number, GUINT_TO_POINTER(number));
    if (stream)
        return stream;
    stream = g_new(struct ct_stream, 1);
    *stream = (struct ct_stream){
        .image = image,
        .number = number,
        .chunks = g_array_new(false, false, sizeof(struct ct_chunk)),
        .checkpoints = g_array_new(false, false, sizeof(struct ct_checkpoint)),
    };
    g_ptr_array_add(image->streams, stream);
    g_hash_table_insert(image->streams_by_number, GUINT_TO_POINTER(number), stream);
    g_ptr_array_add(trace->streams, stream);
    return stream;
}

/* Processors agree far better than this, so only a reset of the counter explains it. */
static bool goes_back(struct ct_clock_pair earlier, struct ct_clock_pair later)
{
    const uint64_t slack_ns = 100000000;
    return earlier.ns && later.ns > earlier.ns + slack_ns && later.counter < earlier.counter;
}

static void add_clock(struct ct_traced_image *image, struct ct_clock_pair clock)
{
    if (clock.ns > CT_MAX_TIME_NS)
        return;
    image->has_counter_reset |= goes_back(image->info.start, clock) || goes_back(image->latest_clock, clock) ||
                                goes_back(clock, image->latest_clock);
    if (clock.counter > image->latest_clock.counter)
        image->latest_clock = clock;
}

static bool add_description(struct ct_traced_image *image, const void *body, size_t size_bytes)
{
    struct ct_image_info info;
    if (size_bytes < sizeof info)
        return false;
    memcpy(&info, body, sizeof info);
    if (info.tick_shift >= 64 || info.start.ns > CT_MAX_TIME_NS || info.end.ns > CT_MAX_TIME_NS)
        return false;
    info.host[sizeof info.host - 1] = '\0';
    info.program[sizeof info.program - 1] = '\0';
    struct ct_image_extra extra = {0};
    if (size_bytes >= sizeof info + sizeof extra)
        memcpy(&extra, (const char *)body + sizeof info, sizeof extra);
    if (extra.window_start_ns <= CT_MAX_TIME_NS)
        image->recording->window_start_ns = MAX(image->recording->window_start_ns, extra.window_start_ns);
    if (info.state > image->info.state || (info.state == image->info.state && info.end.ns >= image->info.end.ns)) {
        image->info = info;
        image->extra = extra;
    }
    add_clock(image, info.end);
    ct_notebook_describe(image->notebook, &image->info);
    image->described = true;
    return true;
}

static bool add_stream_info(struct ct_stream *stream, const void *body, size_t size_bytes, struct ct_stream_info *info)
{
    if (size_bytes < sizeof *info)
        return false;
    memcpy(info, body, sizeof *info);
    if (!stream->info.tid || ct_stream_info_compare(info, &stream->info) >= 0) {
        stream->info = *info;
        memcpy(stream->name, info->name, sizeof info->name);
    }
    return true;
}

static bool add_checkpoint(struct ct_stream *stream, struct ct_extent extent, const void *body, size_t size_bytes)
{
    struct ct_stream_info info;
    if (!add_stream_info(stream, body, size_bytes, &info))
        return false;
    stream->promised_events = MAX(stream->promised_events, info.event_count);
    struct ct_checkpoint checkpoint = {extent, info};
    g_array_append_val(stream->checkpoints, checkpoint);
    return true;
}

/* If the inputs hold several reductions of one image, the one that saw the most events, or the latest, is kept. */
static bool add_summary(struct ct_traced_image *image, const void *body, size_t size_bytes)
{
    struct ct_summary summary = {0};
    if (size_bytes < offsetof(struct ct_summary, samples))
        return false;
    memcpy(&summary, body, MIN(size_bytes, sizeof summary));
    const struct ct_summary *known = image->reduction ? &image->reduction->summary : NULL;
    if (known && (CT_COMPARE(known->events, summary.events) ?: CT_COMPARE(known->end_ns, summary.end_ns)) >= 0) {
        image->reduction->is_being_read = false;
        return true;
    }
    ct_reduction_free(image->reduction);
    image->reduction = g_new(struct ct_reduction, 1);
    *image->reduction =
        (struct ct_reduction){image->input, summary, g_array_new(false, false, sizeof(struct ct_reduced_record)), true};
    return true;
}

static void add_reduced(struct ct_trace *trace, struct ct_traced_image *image, const struct ct_record *record,
                        struct ct_extent extent)
{
    struct ct_reduction *reduction = image->reduction;
    if (!reduction || !reduction->is_being_read || reduction->input != image->input)
        return;
    bool is_paths = record->kind == CT_RECORD_PATHS || record->kind == CT_RECORD_SAMPLED_PATHS;
    struct ct_stream *stream = is_paths ? NULL : stream_for(trace, image, record->stream);
    struct ct_reduced_record kept = {record->kind, extent, stream, record->first_event};
    g_array_append_val(reduction->records, kept);
    /* Damage is not counted here, because the replay reads the record again and counts it. */
    size_t size_bytes;
    const void *body = record->kind == CT_RECORD_THREAD ? ct_fetch_body(trace->fetcher, extent, &size_bytes) : NULL;
    if (body)
        add_stream_info(stream, body, size_bytes, &(struct ct_stream_info){0});
}

/* Returns false if the record is damaged. */
static bool add_record(struct ct_trace *trace, struct ct_traced_recording *recording, const struct ct_reader *reader)
{
    const struct ct_record *record = &reader->record;
    if (record->kind < CT_RECORD_IMAGE || record->kind > CT_RECORD_SAMPLED_PATHS)
        return true;
    struct ct_traced_image *image = image_for(trace, recording, record->image);
    struct ct_extent extent = reader->body;
    image->input = trace->inputs->pdata[trace->inputs->len - 1];
    add_clock(image, record->clock);
    if (record->kind == CT_RECORD_EVENTS) {
        struct ct_chunk chunk = {extent, record->first_event, record->event_count};
        g_array_append_val(stream_for(trace, image, record->stream)->chunks, chunk);
        image->has_chunks = true;
        trace->stored_events += record->event_count;
        return true;
    }
    if (record->kind > CT_RECORD_SUMMARY) {
        add_reduced(trace, image, record, extent);
        return true;
    }
    size_t size_bytes;
    const void *body = ct_fetch_body(trace->fetcher, extent, &size_bytes);
    if (!body)
        return false;
    if (record->kind == CT_RECORD_IMAGE)
        return add_description(image, body, size_bytes);
    if (record->kind == CT_RECORD_SUMMARY)
        return add_summary(image, body, size_bytes);
    if (record->kind == CT_RECORD_NOTES)
        return ct_notes_add(trace, image, body, size_bytes);
    return add_checkpoint(stream_for(trace, image, record->stream), extent, body, size_bytes);
}

static bool is_within_limits(const struct ct_trace *trace, GError **error)
{
    const struct ct_limits *limits = &trace->limits;
    if (trace->images->len > limits->images)
        return ct_refuse_past_limit(error, limits->images, "processes");
    if (trace->streams->len > limits->streams)
        return ct_refuse_past_limit(error, limits->streams, "threads");
    return trace->note_bytes <= limits->note_bytes || ct_refuse_past_limit(error, limits->note_bytes, "bytes of names");
}

static bool explain(enum ct_read result, const struct ct_reader *reader, GError **error)
{
    if (result == CT_READ_NEWER)
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT,
                    "format version %u is newer than this reader's version %d; use a newer calltime-report",
                    reader->header.version, CT_FORMAT_VERSION);
    else if (result == CT_READ_FAILED)
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT, g_strerror(reader->error));
    else if (result == CT_READ_EMPTY)
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT, "the file is empty. " CT_NO_TRACE_ADVICE);
    else if (result == CT_READ_FOREIGN)
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT, "not a calltime trace");
    else
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT, "the trace is cut or damaged, and no part is intact");
    return false;
}

static struct ct_input *add_input(struct ct_trace *trace, int fd, const char *name)
{
    size_t name_bytes = strlen(name) + 1;
    struct ct_input *input = g_malloc0(sizeof *input + name_bytes);
    input->fd = fd;
    memcpy(input->name, name, name_bytes);
    g_ptr_array_add(trace->inputs, input);
    return input;
}

bool ct_trace_add_records(struct ct_trace *trace, int fd, const char *name, GError **error)
{
    struct ct_input *input = add_input(trace, fd, name);
    uint64_t earlier_harm = trace->damage.records + trace->damage.cut_files;
    struct ct_reader reader = {.fd = fd};
    struct ct_traced_recording *recording = NULL;
    while (is_within_limits(trace, error)) {
        enum ct_read result = ct_reader_next(&reader);
        switch (result) {
        case CT_READ_HEADER:
            recording = add_header(trace, &reader.header);
            input->is_flawed |= reader.header.flags || reader.header.lost_calls;
            break;
        case CT_READ_RECORD:
            recording = recording ?: recording_for(trace, 0);
            trace->damage.records += !add_record(trace, recording, &reader);
            break;
        case CT_READ_CORRUPT:
            trace->damage.records++;
            trace->damage.skipped_bytes += reader.skipped_bytes;
            break;
        case CT_READ_CUT:
            trace->damage.cut_files++;
            break;
        default:
            input->is_flawed |= trace->damage.records + trace->damage.cut_files > earlier_harm;
            return (result == CT_READ_END && recording) || explain(result, &reader, error);
        }
    }
    return false;
}
