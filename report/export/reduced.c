/* Each recording becomes a trace of its own. Concatenated traces read as one. */
#include "common/format/codec/pack.h"
#include "report/compare.h"
#include "report/error.h"
#include "report/reduce/sums.h"
#include "report/render/format.h"

enum {
    /* A body is written once it reaches this size. The rest is room for the largest item and for zstd's worst case. */
    FULL_BODY_BYTES = CT_MAX_BODY_BYTES / 2,
};

struct reduced_writer {
    struct ct_sink sink;
    const struct ct_query *query;
    struct ct_packer *packer;
    struct ct_sums parts;
    struct ct_paths paths;
    struct ct_sums visits;
    bool has_told_damage;

    GHashTable *records;     /* a GString for each recording, since its header must tell its length */
    GString *output;         /* the records of the current image's recording */
    struct ct_record record; /* the one being filled */
    GString *body;
};

static void end_record(struct reduced_writer *writer)
{
    if (!writer->body->len)
        return;
    struct ct_packed packed = ct_pack_body(writer->packer, writer->record, writer->body->str, writer->body->len);
    if (packed.bytes)
        g_string_append_len(writer->output, packed.bytes, (gssize)packed.size_bytes);
    else if (!writer->sink.error)
        g_set_error_literal(&writer->sink.error, CT_ERROR, CT_ERROR_INPUT, "cannot compress the reduced trace");
    g_string_truncate(writer->body, 0);
}

/* Call this before writing each item. Returns true if the item is the first of its record. */
static bool begin_item(struct reduced_writer *writer, enum ct_record_kind kind, uint32_t stream)
{
    if (kind != writer->record.kind || stream != writer->record.stream || writer->body->len >= FULL_BODY_BYTES)
        end_record(writer);
    writer->record.kind = kind;
    writer->record.stream = stream;
    return !writer->body->len;
}

static void put(struct reduced_writer *writer, const void *bytes, size_t size_bytes)
{
    g_string_append_len(writer->body, bytes, (gssize)size_bytes);
}

static void put_note(const struct ct_note *note, const void *payload, void *writer)
{
    if (note->kind == CT_NOTE_SIGNATURE)
        return;
    begin_item(writer, CT_RECORD_NOTES, 0);
    put(writer, note, sizeof *note);
    put(writer, payload, note->payload_bytes);
}

static void put_summary(struct reduced_writer *writer, struct ct_summary summary)
{
    if (!writer->has_told_damage) {
        summary.damaged_chunks += writer->query->trace->damage.records;
        summary.cut_files = writer->query->trace->damage.cut_files;
        summary.unreadable_spools = writer->query->trace->damage.unreadable_spools;
    }
    writer->has_told_damage = true;
    begin_item(writer, CT_RECORD_SUMMARY, 0);
    put(writer, &summary, sizeof summary);
}

/* Orders parts or visits. Both begin with a pointer to their stream. */
static int compare_streams(const void *left, const void *right)
{
    const struct ct_stream *const *a = *(void *const *)left;
    const struct ct_stream *const *b = *(void *const *)right;
    return CT_COMPARE((*a)->number, (*b)->number);
}

static void put_threads(struct reduced_writer *writer, const struct ct_traced_image *image)
{
    GPtrArray *visits = writer->visits.list;
    g_ptr_array_sort(visits, compare_streams);
    for (guint i = 0, next = 0; i < image->streams->len; i++) {
        const struct ct_stream *stream = image->streams->pdata[i];
        begin_item(writer, CT_RECORD_THREAD, stream->number);
        put(writer, &stream->info, sizeof stream->info);
        for (const struct ct_summed_visit *visit; next < visits->len && (visit = visits->pdata[next])->stream == stream;
             next++) {
            if (begin_item(writer, CT_RECORD_THREAD, stream->number))
                put(writer, &stream->info, sizeof stream->info);
            put(writer, &visit->sum, sizeof visit->sum);
        }
    }
}

static void put_tally(struct reduced_writer *writer, const struct ct_part *part)
{
    const struct ct_tally *tally = &part->tally;
    const struct ct_histogram *durations = &tally->durations;
    struct ct_stored_tally stored = {
        .function = part->function,
        .self_ns = tally->self_ns,
        .total_ns = tally->total_ns,
        .off_cpu_self_ns = tally->off_cpu_self_ns,
        .off_cpu_total_ns = tally->off_cpu_total_ns,
        .overhead_self_ps = tally->overhead_self_ps,
        .overhead_total_ps = tally->overhead_total_ps,
        .counted_calls = tally->counted_calls,
        .earlier_calls = tally->earlier_calls,
        .min_ns = durations->min_ns,
        .max_ns = durations->max_ns,
        .sum_ns = durations->sum_ns,
    };
    memcpy(stored.ended, tally->ended, sizeof stored.ended);
    for (uint32_t i = 0; i < durations->length; i++)
        stored.bucket_count += durations->counts[i] != 0;
    begin_item(writer, CT_RECORD_TALLIES, part->stream->number);
    put(writer, &stored, sizeof stored);
    for (uint32_t i = 0; i < durations->length; i++)
        if (durations->counts[i])
            put(writer, &(struct ct_stored_bucket){durations->first + i, durations->counts[i]},
                sizeof(struct ct_stored_bucket));
}

static void put_sampled(struct reduced_writer *writer)
{
    for (guint i = 0; i < writer->parts.list->len; i++) {
        const struct ct_part *part = writer->parts.list->pdata[i];
        struct ct_stored_sampled_tally stored = {part->function, part->tally.sampled_ns, part->tally.sampled_total_ns,
                                                 part->tally.lent_ns, part->tally.profiler_ns};
        if (!stored.sampled_ns && !stored.sampled_total_ns && !stored.lent_ns && !stored.profiler_ns)
            continue;
        begin_item(writer, CT_RECORD_SAMPLED_TALLIES, part->stream->number);
        put(writer, &stored, sizeof stored);
    }
    for (uint32_t index = 1; index < writer->paths.count; index++) {
        struct ct_stored_sampled_path stored = {index, writer->paths.nodes[index].sampled_ns};
        if (!stored.sampled_ns)
            continue;
        begin_item(writer, CT_RECORD_SAMPLED_PATHS, 0);
        put(writer, &stored, sizeof stored);
    }
}

static void put_calls(struct reduced_writer *writer)
{
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL); /* by row */
    g_ptr_array_sort(writer->parts.list, compare_streams);
    for (guint i = 0; i < writer->parts.list->len; i++) {
        const struct ct_part *part = writer->parts.list->pdata[i];
        put_tally(writer, part);
        g_hash_table_insert(functions, GUINT_TO_POINTER(part->row), GUINT_TO_POINTER(part->function));
    }
    put_sampled(writer);
    for (uint32_t index = 1; index < writer->paths.count; index++) {
        const struct ct_path *node = &writer->paths.nodes[index];
        void *function = GUINT_TO_POINTER(CT_MAX_FUNCTIONS);
        g_hash_table_lookup_extended(functions, GUINT_TO_POINTER(node->row), NULL, &function);
        if (begin_item(writer, CT_RECORD_PATHS, 0))
            writer->record.first_event = index - 1;
        struct ct_stored_path stored = {node->parent, GPOINTER_TO_UINT(function), node->calls, node->self_ns,
                                        node->cpu_self_ns};
        put(writer, &stored, sizeof stored);
    }
}

static void init_sums(struct reduced_writer *writer)
{
    writer->parts = ct_sums_of_parts(CT_BY_THREAD);
    writer->paths = ct_paths_make(writer->query);
    writer->visits = ct_sums_of_visits();
}

static void clear_sums(struct reduced_writer *writer)
{
    ct_sums_clear(&writer->visits);
    ct_paths_clear(&writer->paths);
    ct_sums_clear(&writer->parts);
}

static void add_image(struct ct_sink *sink, const struct ct_traced_image *image, const struct ct_summary *summary)
{
    struct reduced_writer *writer = (struct reduced_writer *)sink;
    if (writer->paths.sink.error)
        return;
    writer->output = g_hash_table_lookup(writer->records, image->recording);
    if (!writer->output)
        g_hash_table_insert(writer->records, image->recording, writer->output = g_string_new(NULL));
    writer->record = (struct ct_record){.image = image->id, .clock = image->latest_clock};
    begin_item(writer, CT_RECORD_IMAGE, 0);
    if (image->described) {
        put(writer, &image->info, sizeof image->info);
        put(writer, &image->extra, sizeof image->extra);
    }
    ct_image_each_note(image, put_note, writer);
    put_summary(writer, *summary);
    put_threads(writer, image);
    put_calls(writer);
    end_record(writer);
    clear_sums(writer);
    init_sums(writer);
}

static void write_recording(FILE *file, const struct ct_traced_recording *recording, GString *records)
{
    struct ct_file_header header = {
        .magic = CT_FILE_MAGIC,
        .frame_bytes = sizeof header - CT_SKIPPABLE_PREFIX_BYTES,
        .signature = CT_SIGNATURE,
        .version = CT_FORMAT_VERSION,
        .flags = recording->flags,
        .recording = recording->id,
        .committed_bytes = sizeof header + (records ? records->len : 0),
        .lost_calls = recording->lost_calls,
    };
    header.check = ct_file_header_check(&header);
    fwrite(&header, sizeof header, 1, file);
    if (records)
        ct_write(file, records);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    if (!ct_takes_binary(destination, error))
        return false;
    g_autoptr(GHashTable) records = g_hash_table_new_full(NULL, NULL, NULL, free_string);
    g_autoptr(GString) body = g_string_new(NULL);
    struct reduced_writer writer = {
        .sink = {.end_image = add_image},
        .query = analysis->query,
        .packer = ct_packer_open(),
        .records = records,
        .body = body,
    };
    if (!writer.packer)
        g_error("out of memory");
    init_sums(&writer);
    struct ct_sink *sinks[] = {&writer.paths.sink, &writer.parts.sink, &writer.visits.sink, &writer.sink, NULL};
    bool replayed = ct_analysis_run_all(analysis, sinks, error);
    clear_sums(&writer);
    ct_packer_close(writer.packer);
    GHashTableIter recordings;
    g_hash_table_iter_init(&recordings, analysis->query->trace->recordings);
    for (void *recording; replayed && g_hash_table_iter_next(&recordings, NULL, &recording);)
        write_recording(destination->file, recording, g_hash_table_lookup(records, recording));
    return replayed;
}

const struct ct_format ct_reduced_format = {
    .name = "reduced",
    .purpose = "a small trace of totals, paths and histograms, to merge with others",
    .exports_durations = true,
    .export = export,
};
