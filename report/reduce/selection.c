#include "report/reduce/selection.h"

#include "common/base/glob.h"
#include "common/base/names/near.h"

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
    return ct_row_matches((struct ct_function_row *)subject, ct_span_of(glob));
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

static struct ct_text ask_about(struct ct_span selector, const struct ct_catalog *catalog)
{
    struct ct_near_names near = {.selector = selector};
    for (uint32_t id = CT_UNKNOWN_ROW + 1; id < ct_catalog_row_count(catalog); id++) {
        struct ct_function_row *row = ct_catalog_row(catalog, id);
        ct_near_consider(&near, ct_row_spellings(row), ct_row_module(row) ?: "");
    }
    return ct_near_question(&near);
}

struct ct_text ct_rule_near_names(const char *rule, const struct ct_catalog *catalog)
{
    struct ct_span glob = ct_span_of(rule);
    ct_span_split(&glob, '=');
    return ask_about(ct_span_trim(glob), catalog);
}

/* With a catalog the subjects are rows, and near names are offered. */
static void name_misses(GPtrArray *sentences, const char *option, const GPtrArray *globs, matcher *matches,
                        const GPtrArray *subjects, const struct ct_catalog *catalog)
{
    for (guint i = 0; globs && i < globs->len; i++) {
        const char *glob = globs->pdata[i];
        guint k = catalog ? CT_UNKNOWN_ROW + 1 : 0;
        while (k < subjects->len && !matches(glob, subjects->pdata[k]))
            k++;
        if (k == subjects->len)
            g_ptr_array_add(sentences, g_strdup_printf("%s %s matches nothing%s", option, glob,
                                                       catalog ? ask_about(ct_span_of(glob), catalog).chars : ""));
    }
}

void ct_selection_name_misses(const struct ct_selection *selection, const struct ct_trace *trace, const GPtrArray *rows,
                              GPtrArray *sentences)
{
    name_misses(sentences, "--function", selection->functions, matches_row, rows, trace->catalog);
    name_misses(sentences, "--hide", selection->hidden, matches_row, rows, trace->catalog);
    name_misses(sentences, "--thread", selection->threads, matches_stream, trace->streams, NULL);
    name_misses(sentences, "--pid", selection->pids, matches_image, trace->images, NULL);
}
