#include "report/reduce/selection.h"

#include "common/base/glob.h"
#include "report/error.h"

#include <inttypes.h>
#include <stdio.h>

typedef bool matcher(const char *glob, const void *subject);

static bool matches_id(const char *glob, uint32_t id)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%" PRIu32, id);
    return ct_glob_matches(ct_span_of(glob), digits);
}

static bool matches_image(const char *glob, const void *image)
{
    return matches_id(glob, ((const struct ct_image *)image)->info.pid);
}

static bool matches_stream(const char *glob, const void *subject)
{
    const struct ct_stream *stream = subject;
    return matches_id(glob, stream->info.tid) || ct_glob_matches(ct_span_of(glob), stream->name);
}

static bool matches_row(const char *glob, const void *subject)
{
    struct ct_row *row = (struct ct_row *)subject;
    return ct_selector_matches(ct_span_of(glob), ct_row_name(row), ct_row_module(row) ?: "");
}

static bool any_matches(const GPtrArray *globs, matcher *matches, const void *subject)
{
    for (guint i = 0; i < globs->len; i++)
        if (matches(globs->pdata[i], subject))
            return true;
    return false;
}

bool ct_selection_has_image(const struct ct_selection *selection, const struct ct_image *image)
{
    return !selection->pids || any_matches(selection->pids, matches_image, image);
}

bool ct_selection_has_stream(const struct ct_selection *selection, const struct ct_stream *stream)
{
    return !selection->threads || any_matches(selection->threads, matches_stream, stream);
}

static bool recall(const GPtrArray *globs, struct ct_row *row, enum ct_verdict *verdict)
{
    if (*verdict == CT_NOT_ASKED)
        *verdict = any_matches(globs, matches_row, row) ? CT_MATCHED : CT_UNMATCHED;
    return *verdict == CT_MATCHED;
}

bool ct_selection_picks(const struct ct_trace *trace, uint32_t id)
{
    struct ct_row *row = ct_catalog_row(trace->catalog, id);
    return !trace->selection->functions || (row && recall(trace->selection->functions, row, &row->picked));
}

bool ct_selection_hides(const struct ct_trace *trace, uint32_t id)
{
    struct ct_row *row = ct_catalog_row(trace->catalog, id);
    return trace->selection->hidden && row && recall(trace->selection->hidden, row, &row->hidden);
}

void ct_selection_clear(struct ct_selection *selection)
{
    g_clear_pointer(&selection->functions, g_ptr_array_unref);
    g_clear_pointer(&selection->hidden, g_ptr_array_unref);
    g_clear_pointer(&selection->threads, g_ptr_array_unref);
    g_clear_pointer(&selection->pids, g_ptr_array_unref);
}

static uint32_t group_row(struct ct_trace *trace, const struct ct_stream *stream, enum ct_grouping by)
{
    const struct ct_image_info *info = &stream->image->info;
    bool by_thread = by == CT_BY_THREAD;
    g_autofree char *name =
        g_strdup_printf("(%s %" PRIu32 " %s%s%s)", by_thread ? "thread" : "process",
                        by_thread ? stream->info.tid : info->pid, by_thread ? stream->name : info->program,
                        trace->has_several_hosts ? " on " : "", trace->has_several_hosts ? info->host : "");
    return ct_catalog_label_row(trace->catalog, name);
}

bool ct_selection_apply(const struct ct_selection *selection, struct ct_trace *trace, GError **error)
{
    if (trace->has_several_hosts && (selection->from_ns || selection->to_ns)) {
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT,
                            "--from and --to need the files of one host, since hosts share no clock");
        return false;
    }
    trace->selection = selection;
    for (guint i = 0; selection->by && i < trace->images->len; i++) {
        const struct ct_image *image = trace->images->pdata[i];
        for (guint k = 0; k < image->streams->len; k++) {
            struct ct_stream *stream = image->streams->pdata[k];
            stream->group_row = group_row(trace, stream, selection->by);
        }
    }
    return true;
}

static void name_misses(GPtrArray *sentences, const char *option, const GPtrArray *globs, matcher *matches,
                        const GPtrArray *subjects)
{
    for (guint i = 0; globs && i < globs->len; i++) {
        guint k = 0;
        while (k < subjects->len && !matches(globs->pdata[i], subjects->pdata[k]))
            k++;
        if (k == subjects->len)
            g_ptr_array_add(sentences, g_strdup_printf("%s %s matches nothing", option, (char *)globs->pdata[i]));
    }
}

void ct_selection_name_misses(const struct ct_trace *trace, GPtrArray *sentences)
{
    const struct ct_selection *selection = trace->selection;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (uint32_t id = CT_UNKNOWN_ROW + 1; id < ct_catalog_row_count(trace->catalog); id++)
        g_ptr_array_add(rows, ct_catalog_row(trace->catalog, id));
    g_autoptr(GPtrArray) streams = g_ptr_array_new();
    for (guint i = 0; i < trace->images->len; i++)
        g_ptr_array_extend(streams, ((struct ct_image *)trace->images->pdata[i])->streams, NULL, NULL);
    name_misses(sentences, "--function", selection->functions, matches_row, rows);
    name_misses(sentences, "--hide", selection->hidden, matches_row, rows);
    name_misses(sentences, "--thread", selection->threads, matches_stream, streams);
    name_misses(sentences, "--pid", selection->pids, matches_image, trace->images);
}
