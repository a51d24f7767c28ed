#include "report/reduce/selection.h"

#include "common/base/glob.h"
#include "common/base/names/near.h"
#include "report/words.h"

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

/* Returns what follows "matches nothing" for a selector of functions. The caller frees it. */
static char *explain_miss(struct ct_span selector, const struct ct_catalog *catalog)
{
    struct ct_span glob;
    if (!ct_selector_is_file(selector, &glob))
        return g_strdup(ask_about(selector, catalog).chars);
    struct ct_near_names near = {.selector = selector};
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL); /* those that have debug info or are listed */
    g_autoptr(GPtrArray) bare_modules = g_ptr_array_new();
    for (uint32_t id = CT_UNKNOWN_ROW + 1; id < ct_catalog_row_count(catalog); id++) {
        struct ct_function_row *row = ct_catalog_row(catalog, id);
        if (!ct_row_file(row))
            continue;
        g_hash_table_add(modules, (void *)ct_row_module(row));
        if (g_hash_table_add(files, (void *)ct_row_file(row)))
            ct_near_consider_file(&near, ct_row_file(row));
    }
    for (uint32_t id = CT_UNKNOWN_ROW + 1; id < ct_catalog_row_count(catalog); id++) {
        const char *module = ct_row_module(ct_catalog_row(catalog, id));
        if (module && g_hash_table_add(modules, (void *)module))
            g_ptr_array_add(bare_modules, (void *)module);
    }
    g_autofree char *list = ct_words_list(bare_modules, "");
    if (!bare_modules->len)
        return g_strdup(ct_near_question(&near).chars);
    return g_strdup_printf("; there is no debug info for %s (not built with -g, or stripped, moved or rebuilt since)%s",
                           list, ct_near_question(&near).chars);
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
        if (k < subjects->len)
            continue;
        g_autofree char *explanation = catalog ? explain_miss(ct_span_of(glob), catalog) : NULL;
        g_ptr_array_add(sentences, g_strdup_printf("%s %s matches nothing%s", option, glob, explanation ?: ""));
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
