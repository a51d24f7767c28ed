/* A Perfetto trace of track events. It names no clock: with one, Perfetto would want clock snapshots too. */
#include "common/base/text.h"
#include "report/escape.h"
#include "report/export/labels.h"
#include "report/export/protobuf.h"
#include "report/export/timeline.h"
#include "report/render/format.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum perfetto_field {
    TRACE_PACKET = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    ANNOTATION_NUMBER = 3,
    ANNOTATION_TEXT = 6,
    ANNOTATION_NAME = 10,
    INTERNED_EVENT_NAME = 2,
    NAME_ID = 1,
    NAME_TEXT = 2,
    TRACK_ID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
};

enum event_type {
    BEGIN = 1,
    END = 2,
    INSTANT = 3,
};

enum packet_flag {
    CLEARS_NAMES = 1,
    NEEDS_NAMES = 2,
};

enum {
    ONLY_SEQUENCE = 1, /* Perfetto drops events that belong to no sequence */
    /* Perfetto merges whatever shares an id, so an id that is taken is replaced by one that the kernel never gives. */
    FIRST_SPARE_PID = 1 << 22,
    FIRST_SPARE_TID = 1 << 23,
};

static const struct ct_timeline_limits limits = {
    .calls = 1000000,
    .instants = 100000,
    .depth = 250, /* Perfetto draws the levels past 255 in wrong places */
    .instant_bytes = 256,
    .value_bytes = 256 << 20,
};

struct perfetto_writer {
    FILE *file;
    const struct ct_query *query;
    GPtrArray *labels; /* a label becomes NULL once it has been written */
    GString *output;
    GString *packet;
    GString *message; /* a field of the packet */
    GString *inner;   /* a field of the message */
    uint64_t track;   /* the track that was described last; events go to it */
    uint64_t process_track;
    uint32_t pid;       /* as Perfetto knows the process that was described last */
    GHashTable *owners; /* by pid or tid, the first image that had it */
    bool by_cpu;
};

static void end_packet(struct perfetto_writer *writer, enum packet_flag flag)
{
    ct_proto_number(writer->packet, PACKET_SEQUENCE, ONLY_SEQUENCE);
    ct_proto_number(writer->packet, PACKET_FLAGS, flag);
    ct_proto_nest(writer->output, TRACE_PACKET, writer->packet);
    ct_write(writer->file, writer->output);
}

static void append_printable(GString *message, enum perfetto_field field, const char *text)
{
    g_autofree char *printable = ct_printable(text);
    ct_proto_text(message, field, printable);
}

static void end_track(struct perfetto_writer *writer)
{
    ct_proto_number(writer->message, TRACK_ID, ++writer->track);
    ct_proto_nest(writer->packet, PACKET_TRACK, writer->message);
    end_packet(writer, NEEDS_NAMES);
}

/* Returns false if another process has the id. */
static bool claim_id(struct perfetto_writer *writer, const struct ct_traced_image *image, uint32_t id)
{
    const struct ct_traced_image *owner = g_hash_table_lookup(writer->owners, GUINT_TO_POINTER(id));
    if (!owner)
        g_hash_table_insert(writer->owners, GUINT_TO_POINTER(id), (void *)image);
    return !owner || ct_images_share_ids(owner, image);
}

/* If the id had to be replaced, the name gives the real one. */
static void append_name(GString *message, enum perfetto_field field, const char *name, uint32_t id, uint32_t given_id)
{
    g_autofree char *text = id == given_id ? g_strdup(name) : g_strdup_printf("%s (%" PRIu32 ")", name, id);
    append_printable(message, field, text);
}

static void describe_process(struct perfetto_writer *writer, const struct ct_traced_image *image)
{
    const struct ct_image_info *info = &image->info;
    writer->pid = claim_id(writer, image, info->pid) ? info->pid : FIRST_SPARE_PID + image->process;
    ct_proto_number(writer->inner, PROCESS_PID, writer->pid);
    append_name(writer->inner, PROCESS_NAME, ct_path_file_name(info->program), info->pid, writer->pid);
    ct_proto_nest(writer->message, TRACK_PROCESS, writer->inner);
    end_track(writer);
    writer->process_track = writer->track;
}

static uint32_t tid_for(struct perfetto_writer *writer, const struct ct_stream *stream)
{
    if (stream->info.tid == stream->image->info.pid)
        return writer->pid;
    return claim_id(writer, stream->image, stream->info.tid) ? stream->info.tid : FIRST_SPARE_TID + stream->index;
}

static void describe_stack(struct perfetto_writer *writer, const struct ct_stream *stream, uint32_t fiber)
{
    if (fiber || !stream->info.tid) {
        g_autofree char *name = fiber ? g_strdup_printf("fiber %u", fiber) : g_strdup("unknown thread");
        ct_proto_text(writer->message, TRACK_NAME, name);
        ct_proto_number(writer->message, TRACK_PARENT, writer->process_track);
    } else {
        uint32_t tid = tid_for(writer, stream);
        ct_proto_number(writer->inner, THREAD_PID, writer->pid);
        ct_proto_number(writer->inner, THREAD_TID, tid);
        append_name(writer->inner, THREAD_NAME, stream->name, stream->info.tid, tid);
        ct_proto_nest(writer->message, TRACK_THREAD, writer->inner);
    }
    end_track(writer);
}

static void end_event(struct perfetto_writer *writer, enum event_type type, uint64_t time_ns)
{
    ct_proto_number(writer->message, EVENT_TYPE, type);
    ct_proto_number(writer->message, EVENT_TRACK, writer->track);
    ct_proto_number(writer->packet, PACKET_TIMESTAMP, ct_trace_elapsed_ns(writer->query->trace, time_ns));
    ct_proto_nest(writer->packet, PACKET_EVENT, writer->message);
    end_packet(writer, NEEDS_NAMES);
}

static void annotate_with_text(struct perfetto_writer *writer, const char *name, const char *text)
{
    ct_proto_text(writer->inner, ANNOTATION_NAME, name);
    ct_proto_text(writer->inner, ANNOTATION_TEXT, text);
    ct_proto_nest(writer->message, EVENT_ANNOTATION, writer->inner);
}

static void annotate_with_number(struct perfetto_writer *writer, const char *name, uint64_t number)
{
    ct_proto_text(writer->inner, ANNOTATION_NAME, name);
    ct_proto_number(writer->inner, ANNOTATION_NUMBER, number);
    ct_proto_nest(writer->message, EVENT_ANNOTATION, writer->inner);
}

static void intern_name(struct perfetto_writer *writer, uint32_t row)
{
    g_autofree char *label = g_steal_pointer(&writer->labels->pdata[row]);
    if (!label)
        return;
    ct_proto_number(writer->inner, NAME_ID, row);
    ct_proto_text(writer->inner, NAME_TEXT, label);
    ct_proto_nest(writer->message, INTERNED_EVENT_NAME, writer->inner);
    ct_proto_nest(writer->packet, PACKET_INTERNED, writer->message);
}

/* Values go in an annotation, because Perfetto colours and sums slices by their names. */
static void annotate_with_values(struct perfetto_writer *writer, const struct ct_slice *call)
{
    g_autofree char *name = ct_printable(ct_row_name(ct_query_row(writer->query, call->row)));
    struct ct_wording wording = ct_wording_of(name, call->values, call->ending);
    annotate_with_text(writer, "call", wording.call);
    ct_wording_clear(&wording);
}

static void begin_call(struct perfetto_writer *writer, const struct ct_slice *call)
{
    intern_name(writer, call->row);
    ct_proto_number(writer->message, EVENT_NAME_ID, call->row);
    if (call->values)
        annotate_with_values(writer, call);
    if (call->ending != CT_END_RETURN)
        annotate_with_text(writer, "ended", ct_ending_names[call->ending]);
    if (call->origin != CT_ORIGIN_ENTERED)
        annotate_with_text(writer, "began", call->origin == CT_ORIGIN_INHERITED ? "before the fork" : "earlier");
    if (call->total_ns != call->end_ns - call->start_ns)
        annotate_with_number(writer, "total_ns", call->total_ns);
    if (writer->by_cpu)
        annotate_with_number(writer, "cpu_total_ns", call->weight_ns);
    end_event(writer, BEGIN, call->start_ns);
}

static void write_instant(struct perfetto_writer *writer, const struct ct_slice *instant)
{
    const struct ct_happening *happening = instant->happening;
    size_t kept_bytes = MIN(happening->size_bytes, limits.instant_bytes);
    g_autofree char *name = happening->code == CT_OP_MARK ? g_strndup((const char *)happening->bytes, kept_bytes)
                                                          : g_strdup_printf("event %" PRIu64, happening->type);
    append_printable(writer->message, EVENT_NAME, name);
    if (happening->code == CT_OP_USER_EVENT) {
        g_autofree char *data = ct_hex_of(happening->bytes, kept_bytes);
        annotate_with_text(writer, "data", data);
    }
    if (kept_bytes < happening->size_bytes)
        annotate_with_number(writer, "cut_from_bytes", happening->size_bytes);
    end_event(writer, INSTANT, instant->start_ns);
}

/* Ends the open calls that do not hold the slice with this number. */
static void end_calls(struct perfetto_writer *writer, GPtrArray *open_calls, uint64_t number)
{
    while (open_calls->len) {
        const struct ct_slice *call = open_calls->pdata[open_calls->len - 1];
        if (number <= call->last_inner_number)
            break;
        end_event(writer, END, call->end_ns);
        g_ptr_array_remove_index(open_calls, open_calls->len - 1);
    }
}

static void write_slices(struct perfetto_writer *writer, const GArray *slices)
{
    g_autoptr(GPtrArray) open_calls = g_ptr_array_new();
    for (guint i = 0; i < slices->len && !ferror(writer->file); i++) {
        const struct ct_slice *slice = &g_array_index(slices, struct ct_slice, i);
        bool starts_track = !i || ct_slice_compare_tracks(slice - 1, slice) != 0;
        end_calls(writer, open_calls, starts_track ? UINT64_MAX : slice->number);
        if (!i || slice[-1].stream->image != slice->stream->image)
            describe_process(writer, slice->stream->image);
        if (starts_track)
            describe_stack(writer, slice->stream, slice->fiber);
        if (slice->row == CT_NO_ROW) {
            write_instant(writer, slice);
        } else {
            begin_call(writer, slice);
            g_ptr_array_add(open_calls, (void *)slice);
        }
    }
    end_calls(writer, open_calls, UINT64_MAX);
}

/* Warnings and notes go in the file too, because someone who is sent the file has not seen stderr. */
static void write_sentences(struct perfetto_writer *writer, const char *track_name, const GPtrArray *sentences)
{
    if (!sentences->len)
        return;
    ct_proto_text(writer->message, TRACK_NAME, track_name);
    end_track(writer);
    for (guint i = 0; i < sentences->len; i++) {
        append_printable(writer->message, EVENT_NAME, sentences->pdata[i]);
        end_event(writer, INSTANT, 0);
    }
}

static void write_trace(FILE *file, const struct ct_analysis *analysis, const GArray *slices)
{
    g_autoptr(GPtrArray) labels = ct_labels_make(analysis->query);
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(GString) packet = g_string_new(NULL);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    struct perfetto_writer writer = {file,   analysis->query,  labels,
                                     output, packet,           message,
                                     inner,  .owners = owners, .by_cpu = ct_analysis_by_cpu(analysis)};
    end_packet(&writer, CLEARS_NAMES);
    write_sentences(&writer, "calltime warnings", analysis->findings.warnings);
    write_sentences(&writer, "calltime notes", analysis->findings.notes);
    write_slices(&writer, slices);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    struct ct_timeline timeline;
    ct_timeline_init(&timeline, limits, ct_analysis_by_cpu(analysis));
    bool made = ct_takes_binary(destination, error) && ct_analysis_run_calls(analysis, &timeline.sink, error);
    if (made) {
        ct_timeline_finish(&timeline, &analysis->findings);
        write_trace(destination->file, analysis, timeline.slices);
    }
    ct_timeline_clear(&timeline);
    return made;
}

const struct ct_format ct_perfetto_format = {
    .name = "perfetto",
    .purpose = "a timeline of the longest calls, for ui.perfetto.dev",
    .export = export,
};
