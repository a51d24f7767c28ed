#include "report/read/trace.h"

#include "report/error.h"
#include "report/hash.h"
#include "report/symbols/sources.h"

#include <inttypes.h>
#include <unistd.h>

const struct ct_limits ct_default_limits = {
    .images = 1 << 20,
    .streams = 1 << 22,
    .depth = 1 << 24,
    .paths = 1 << 25,
    .functions = 1 << 23,
    .note_bytes = 1 << 30,
    .value_bytes = 1 << 30,
};

bool ct_refuse_past_limit(GError **error, uint64_t limit, const char *what)
{
    if (!*error)
        g_set_error(error, CT_ERROR, CT_ERROR_INPUT, "the trace is past the reader's limit of %" PRIu64 " %s", limit,
                    what);
    return false;
}

static void close_input(void *input)
{
    close(((struct ct_input *)input)->fd);
    g_free(input);
}

static void free_recording(void *recording)
{
    g_free(((struct ct_traced_recording *)recording)->spool_folder);
    g_free(recording);
}

void ct_reduction_free(struct ct_reduction *reduction)
{
    if (reduction)
        g_array_unref(reduction->records);
    g_free(reduction);
}

static void free_stream(void *pointer)
{
    struct ct_stream *stream = pointer;
    g_array_unref(stream->chunks);
    g_array_unref(stream->checkpoints);
    g_free(stream);
}

static void free_image(void *pointer)
{
    struct ct_traced_image *image = pointer;
    g_ptr_array_unref(image->streams);
    g_array_unref(image->restart_times_ns);
    g_hash_table_unref(image->streams_by_number);
    g_hash_table_unref(image->restarts);
    ct_reduction_free(image->reduction);
    g_free(image);
}

struct ct_trace *ct_trace_new(const struct ct_limits *limits)
{
    struct ct_trace *trace = g_new(struct ct_trace, 1);
    *trace = (struct ct_trace){
        .limits = *limits,
        .catalog = ct_catalog_open(ct_sources_find),
        .images = g_ptr_array_new_with_free_func(free_image),
        .streams = g_ptr_array_new_with_free_func(free_stream),
        .unmatched_rules = g_ptr_array_new(),
        .unrecorded_children = g_ptr_array_new(),
        .unrecorded_libraries = g_ptr_array_new(),
        .spikes = g_array_new(false, false, sizeof(struct ct_noted_spike)),
        .skipped_imports = g_array_new(false, false, sizeof(struct ct_skipped_import)),
        .patched_modules = g_ptr_array_new_with_free_func(g_free),
        .inputs = g_ptr_array_new_with_free_func(close_input),
        .recordings = ct_u64_table_new(free_recording),
        .images_by_id = ct_u64_table_new(NULL),
        .notebooks = ct_notebooks_new(),
        .signatures = g_ptr_array_new_with_free_func(g_free),
        .fetcher = ct_fetcher_open(),
    };
    if (!trace->fetcher)
        g_error("out of memory");
    return trace;
}

void ct_trace_close(struct ct_trace *trace)
{
    g_ptr_array_unref(trace->inputs);
    ct_fetcher_close(trace->fetcher);
    g_ptr_array_unref(trace->signatures);
    g_hash_table_unref(trace->images_by_id);
    g_hash_table_unref(trace->notebooks);
    g_hash_table_unref(trace->recordings);
    for (guint i = 0; i < trace->skipped_imports->len; i++)
        g_free(g_array_index(trace->skipped_imports, struct ct_skipped_import, i).name);
    g_array_unref(trace->skipped_imports);
    g_array_unref(trace->spikes);
    g_ptr_array_unref(trace->patched_modules);
    g_ptr_array_unref(trace->unrecorded_libraries);
    g_ptr_array_unref(trace->unrecorded_children);
    g_ptr_array_unref(trace->unmatched_rules);
    g_ptr_array_unref(trace->streams);
    g_ptr_array_unref(trace->images);
    ct_catalog_close(trace->catalog);
    g_free(trace);
}
