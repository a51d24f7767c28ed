#include "report/reduce/selection.h"

#include "common/base/glob.h"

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
    return matches_id(glob, ((const struct ct_traced_image *)image)->info.pid);
}

static bool matches_stream(const char *glob, const void *subject)
{
    const struct ct_stream *stream = subject;
    return matches_id(glob, stream->info.tid) || ct_glob_matches(ct_span_of(glob), stream->name);
}

static bool matches_row(const char *glob, const void *subject)
{
    struct ct_function_row *row = (struct ct_function_row *)subject;
    return ct_selector_matches(ct_span_of(glob), ct_row_name(row), ct_row_module(row) ?: "");
}

static bool any_matches(const GPtrArray *globs, matcher *matches, const void *subject)
{
    for (guint i = 0; i < globs->len; i++)
        if (matches(globs->pdata[i], subject))
            return true;
    return false;
}

bool ct_selection_has_image(const struct ct_selection *selection, const struct ct_traced_image *image)
{
    return !selection->pids || any_matches(selection->pids, matches_image, image);
}

bool ct_selection_has_stream(const struct ct_selection *selection, const struct ct_stream *stream)
{
    return !selection->threads || any_matches(selection->threads, matches_stream, stream);
}

bool ct_globs_match_row(const GPtrArray *globs, struct ct_function_row *row)
{
    return any_matches(globs, matches_row, row);
}

void ct_selection_clear(struct ct_selection *selection)
{
    g_clear_pointer(&selection->functions, g_ptr_array_unref);
    g_clear_pointer(&selection->hidden, g_ptr_array_unref);
    g_clear_pointer(&selection->threads, g_ptr_array_unref);
    g_clear_pointer(&selection->pids, g_ptr_array_unref);
}

static void name_misses(GPtrArray *sentences, const char *option, const GPtrArray *globs, matcher *matches,
                        const GPtrArray *subjects, guint first)
{
    for (guint i = 0; globs && i < globs->len; i++) {
        guint k = first;
        while (k < subjects->len && !matches(globs->pdata[i], subjects->pdata[k]))
            k++;
        if (k == subjects->len)
            g_ptr_array_add(sentences, g_strdup_printf("%s %s matches nothing", option, (char *)globs->pdata[i]));
    }
}

void ct_selection_name_misses(const struct ct_selection *selection, const struct ct_trace *trace, const GPtrArray *rows,
                              GPtrArray *sentences)
{
    name_misses(sentences, "--function", selection->functions, matches_row, rows, CT_UNKNOWN_ROW + 1);
    name_misses(sentences, "--hide", selection->hidden, matches_row, rows, CT_UNKNOWN_ROW + 1);
    name_misses(sentences, "--thread", selection->threads, matches_stream, trace->streams, 0);
    name_misses(sentences, "--pid", selection->pids, matches_image, trace->images, 0);
}
