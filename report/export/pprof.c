/* A gzipped profile.proto, with a sample for each call path. A row's id is that of its function and its location. */
#include "report/escape.h"
#include "report/export/labels.h"
#include "report/export/protobuf.h"
#include "report/export/short_paths.h"
#include "report/render/format.h"

#include <zlib.h>

enum pprof_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION_NS = 10,
    PROFILE_COMMENT = 13,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
    FUNCTION_LINE = 5,
};

enum {
    ONLY_MAPPING = 1,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    BLOCK_BYTES = 1 << 16,
};

struct pprof_writer {
    FILE *file;
    z_stream gzip;
    GString *profile; /* fields that are yet to be compressed */
    GString *message; /* a field of the profile */
    GString *inner;   /* a field of the message */
    GHashTable *string_indexes;
};

static void compress_profile(struct pprof_writer *writer, int flush)
{
    Bytef block[BLOCK_BYTES];
    writer->gzip.next_in = (Bytef *)writer->profile->str;
    writer->gzip.avail_in = writer->profile->len;
    do {
        writer->gzip.next_out = block;
        writer->gzip.avail_out = sizeof block;
        deflate(&writer->gzip, flush);
        fwrite(block, 1, sizeof block - writer->gzip.avail_out, writer->file);
    } while (!writer->gzip.avail_out);
    g_string_truncate(writer->profile, 0);
}

static void end_message(struct pprof_writer *writer, enum pprof_field field)
{
    ct_proto_nest(writer->profile, field, writer->message);
    if (writer->profile->len >= BLOCK_BYTES)
        compress_profile(writer, Z_NO_FLUSH);
}

/* The text must outlive the writer. */
static uint64_t string_index(struct pprof_writer *writer, const char *text)
{
    void *index;
    text = text ?: "";
    if (!g_hash_table_lookup_extended(writer->string_indexes, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(writer->string_indexes));
        g_hash_table_insert(writer->string_indexes, (void *)text, index);
        g_autofree char *printable = ct_printable(text);
        ct_proto_text(writer->profile, PROFILE_STRING, printable);
    }
    return GPOINTER_TO_UINT(index);
}

static void write_sample_type(struct pprof_writer *writer, const char *name, const char *unit)
{
    ct_proto_number(writer->message, TYPE_NAME, string_index(writer, name));
    ct_proto_number(writer->message, TYPE_UNIT, string_index(writer, unit));
    end_message(writer, PROFILE_SAMPLE_TYPE);
}

/* The last type is the one that pprof shows by default. */
static void write_samples(struct pprof_writer *writer, const struct ct_paths *paths, bool by_cpu)
{
    write_sample_type(writer, "calls", "count");
    write_sample_type(writer, by_cpu ? "wall" : "cpu", "nanoseconds");
    write_sample_type(writer, by_cpu ? "cpu" : "wall", "nanoseconds");
    const struct ct_path *nodes = paths->nodes;
    for (guint i = 1; i < paths->count && !ferror(writer->file); i++) {
        for (guint frame = i; frame; frame = nodes[frame].parent)
            ct_proto_varint(writer->inner, nodes[frame].row);
        ct_proto_nest(writer->message, SAMPLE_LOCATIONS, writer->inner);
        ct_proto_varint(writer->inner, nodes[i].calls);
        ct_proto_varint(writer->inner, by_cpu ? nodes[i].self_ns : nodes[i].cpu_self_ns);
        ct_proto_varint(writer->inner, by_cpu ? nodes[i].cpu_self_ns : nodes[i].self_ns);
        ct_proto_nest(writer->message, SAMPLE_VALUES, writer->inner);
        end_message(writer, PROFILE_SAMPLE);
    }
}

static void write_function(struct pprof_writer *writer, struct ct_function_row *row, const char *label)
{
    ct_proto_number(writer->message, FUNCTION_ID, row->id);
    ct_proto_number(writer->message, FUNCTION_NAME, string_index(writer, label));
    /* pprof cuts brackets out of a name that equals its system name. */
    if (g_strcmp0(ct_row_symbol(row), ct_row_name(row)) != 0)
        ct_proto_number(writer->message, FUNCTION_SYSTEM_NAME, string_index(writer, ct_row_symbol(row)));
    ct_proto_number(writer->message, FUNCTION_FILE, string_index(writer, ct_row_file(row)));
    ct_proto_number(writer->message, FUNCTION_LINE, ct_row_line(row));
    end_message(writer, PROFILE_FUNCTION);

    ct_proto_number(writer->message, LOCATION_ID, row->id);
    ct_proto_number(writer->message, LOCATION_MAPPING, ONLY_MAPPING);
    ct_proto_number(writer->inner, LINE_FUNCTION, row->id);
    ct_proto_number(writer->inner, LINE_NUMBER, ct_row_line(row));
    ct_proto_nest(writer->message, LOCATION_LINE, writer->inner);
    end_message(writer, PROFILE_LOCATION);
}

/* The mapping gives the profile a title, and keeps pprof from looking for a binary to name the functions. */
static void write_mapping(struct pprof_writer *writer, const struct ct_trace *trace)
{
    ct_proto_number(writer->message, MAPPING_ID, ONLY_MAPPING);
    ct_proto_number(writer->message, MAPPING_FILE, string_index(writer, ct_program_name(trace)));
    ct_proto_number(writer->message, MAPPING_HAS_FUNCTIONS, true);
    end_message(writer, PROFILE_MAPPING);
}

static void write_comments(struct pprof_writer *writer, const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        ct_proto_number(writer->profile, PROFILE_COMMENT, string_index(writer, sentences->pdata[i]));
}

static void write_profile(FILE *file, struct ct_analysis *analysis, const struct ct_paths *paths)
{
    const struct ct_trace *trace = analysis->query->trace;
    g_autoptr(GPtrArray) labels = ct_labels_make(analysis->query);
    g_autoptr(GString) profile = g_string_new(NULL);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GHashTable) string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    struct pprof_writer writer = {file, {0}, profile, message, inner, string_indexes};
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY))
        g_error("out of memory");

    string_index(&writer, ""); /* must be the first */
    write_samples(&writer, paths, ct_analysis_by_cpu(analysis));
    write_mapping(&writer, trace);
    for (uint32_t id = CT_UNKNOWN_ROW; id < labels->len; id++)
        write_function(&writer, ct_query_row(analysis->query, id), labels->pdata[id]);
    ct_proto_number(profile, PROFILE_DURATION_NS, ct_trace_elapsed_ns(trace, analysis->totals.summary.end_ns));
    write_comments(&writer, analysis->findings.warnings);
    write_comments(&writer, analysis->findings.notes);
    compress_profile(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    g_auto(CtPaths) paths = ct_paths_make(analysis->query);
    if (!ct_takes_binary(destination, error) || !ct_analysis_run_levels(analysis, &paths, true, error) ||
        !ct_paths_shorten(&paths, &analysis->findings, error))
        return false;
    write_profile(destination->file, analysis, &paths);
    return true;
}

const struct ct_format ct_pprof_format = {
    .name = "pprof",
    .purpose = "calls and times of every call path, for go tool pprof",
    .takes_depth = true,
    .export = export,
};
