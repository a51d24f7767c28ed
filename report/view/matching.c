#include "report/view/matching.h"

#include "common/base/text.h"
#include "report/compare.h"
#include "report/symbols/lasting.h"

static void add_entries(GArray *entries, const struct ct_analysis *analysis, size_t run, bool wants_all)
{
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++) {
        const struct ct_tally *tally = &analysis->totals.tallies[id];
        struct ct_run_function entry = {.row = ct_query_row(analysis->query, id), .run = run};
        if ((ct_tally_calls(tally) || tally->total_ns) && (wants_all || ct_query_picks(analysis->query, id)))
            g_array_append_val(entries, entry);
    }
}

static void name_entries(GArray *entries, GStringChunk *strings)
{
    g_autofree struct ct_lasting_name *names = g_new(struct ct_lasting_name, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        struct ct_run_function *entry = &g_array_index(entries, struct ct_run_function, i);
        names[i] = (struct ct_lasting_name){entry->row, entry->run, &entry->name};
    }
    ct_lasting_names_find(names, entries->len, strings);
}

/* Programs get renamed and sources move, so a key is used only on the namesakes that the earlier keys leave. */
enum match_key {
    NAME,
    MODULE,
    SOURCE_FILE,
    KEYS
};

static const char *key_of(const struct ct_run_function *entry, enum match_key key)
{
    if (key != SOURCE_FILE)
        return key == NAME ? entry->name : ct_row_module(entry->row);
    return ct_row_file(entry->row) ? ct_path_file_name(ct_row_file(entry->row)) : NULL;
}

static int compare_entries(const void *left, const void *right, void *key)
{
    const struct ct_run_function *a = left;
    const struct ct_run_function *b = right;
    enum match_key by = *(enum match_key *)key;
    return g_strcmp0(key_of(a, by), key_of(b, by)) ?: CT_COMPARE(a->run, b->run);
}

/* Whether every entry has the key, and it tells two of one run apart. They are sorted by run. */
static bool tells_apart(const struct ct_run_function *entries, size_t count, enum match_key key)
{
    bool differs = false;
    for (size_t i = 1; i < count; i++)
        if (entries[i].run == entries[i - 1].run)
            differs |= g_strcmp0(key_of(&entries[i], key), key_of(&entries[i - 1], key)) != 0;
    for (size_t i = 0; differs && i < count; i++)
        differs = key_of(&entries[i], key) != NULL;
    return differs;
}

/* Namesakes that no key tells apart in every run become one match. */
// NOLINTNEXTLINE(misc-no-recursion)
static void match(uint32_t *matches, struct ct_run_function *entries, size_t count, enum match_key key)
{
    while (key != NAME && key != KEYS && !tells_apart(entries, count, key))
        key++;
    if (key == KEYS) {
        for (size_t i = 0; i < count; i++)
            entries[i].match = *matches;
        ++*matches;
        return;
    }
    qsort_r(entries, count, sizeof *entries, compare_entries, &key);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(key_of(&entries[first], key), key_of(&entries[end], key)) == 0)
            end++;
        match(matches, entries + first, end - first, key + 1);
    }
}

GArray *ct_match_functions(struct ct_analysis *analysis, bool wants_all, GStringChunk *strings)
{
    GArray *entries = g_array_new(false, false, sizeof(struct ct_run_function));
    for (size_t run = 0; run <= analysis->base_count; run++)
        add_entries(entries, ct_analysis_of_run(analysis, run), run, wants_all);
    name_entries(entries, strings);
    if (entries->len)
        match(&(uint32_t){0}, (struct ct_run_function *)entries->data, entries->len, NAME);
    return entries;
}
