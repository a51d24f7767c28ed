/* Suggests rules for CALLTIME_FILTER that stop timing the functions whose hooks cost most beside their own work. */
#include "report/render/format.h"
#include "report/words.h"

enum {
    /* A function gets a rule if its hooks add at least this share to its own time, and cost at least LEAST_COST_NS. */
    LEAST_ADDED_PERCENT = 20,
    LEAST_COST_NS = 100000,
    /* A function whose calls take this long is worth timing, though all its time be its callees'. */
    SLOW_CALL_NS = 10000,
    /* There are no rules unless they would save this share of the CPU time. */
    LEAST_SAVED_PERCENT = 2,
    /* No more rules are added once they cover this share of all timed calls. */
    ENOUGH_PERCENT = 95,
    /* What a counted call still costs, as a share of a timed one. */
    COUNTED_COST_PERCENT = 5,
};

/* A glob matches every overload of a name, so all overloads make one candidate. */
struct candidate {
    const char *name;
    uint64_t calls;
    uint64_t work_ns; /* CPU self time, less overhead */
    bool is_slow;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return (a->calls < b->calls) - (a->calls > b->calls) ?: strcmp(a->name, b->name);
}

static GHashTable *list_candidates(const struct ct_analysis *analysis)
{
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++) {
        const struct ct_tally *tally = &analysis->totals.tallies[id];
        struct ct_function_row *row = ct_query_row(analysis->query, id);
        if (!ct_tally_timed_calls(tally) || !ct_row_symbol(row) || row->throttled)
            continue;
        struct candidate *candidate = g_hash_table_lookup(by_name, ct_row_name(row));
        if (!candidate)
            g_hash_table_insert(by_name, (void *)ct_row_name(row), candidate = g_new0(struct candidate, 1));
        candidate->name = ct_row_name(row);
        candidate->calls += ct_tally_timed_calls(tally);
        candidate->work_ns += ct_tally_cpu_self_ns(tally) - ct_tally_overhead_self_ns(tally);
        candidate->is_slow |=
            (tally->total_ns - ct_tally_overhead_total_ns(tally)) / ct_tally_calls(tally) >= SLOW_CALL_NS;
    }
    return by_name;
}

/* A rule has no way to spell a semicolon or a control character, and loses the spaces at its ends. */
static void append_glob(GString *text, const char *name)
{
    if (g_ascii_strncasecmp(name, "module:", strlen("module:")) == 0)
        g_string_append_c(text, '\\');
    bool is_text = g_utf8_validate(name, -1, NULL);
    for (const char *c = name; *c; c++) {
        bool is_unspeakable = *c == ';' || g_ascii_iscntrl(*c) || (*c == ' ' && (c == name || !c[1])) ||
                              (*c & 0x80 && (!is_text || (unsigned char)*c == 0xC2 || (c > name && c[-1] == '\xC2')));
        if (strchr("*?[\\", *c))
            g_string_append_c(text, '\\');
        g_string_append_c(text, is_unspeakable ? '?' : *c);
    }
}

static bool export(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error)
{
    if (!ct_analysis_run(analysis, NULL, error))
        return false;
    const struct ct_totals *totals = &analysis->totals;
    double hooks_ns = (double)totals->hooks_ps / 1000;
    double call_ns = hooks_ns / (double)MAX(ct_tally_timed_calls(&totals->sum), 1);
    g_autoptr(GHashTable) by_name = list_candidates(analysis);
    g_autoptr(GList) candidates = g_list_sort(g_hash_table_get_values(by_name), compare_candidates);
    g_autoptr(GString) rules = g_string_new(NULL);
    uint64_t calls = 0;
    for (const GList *link = candidates; link && call_ns * (double)calls < hooks_ns * ENOUGH_PERCENT / 100;
         link = link->next) {
        const struct candidate *candidate = link->data;
        double cost_ns = call_ns * (double)candidate->calls;
        if (candidate->is_slow || cost_ns < LEAST_COST_NS ||
            cost_ns * 100 < (double)candidate->work_ns * LEAST_ADDED_PERCENT)
            continue;
        append_glob(g_string_append(rules, "count="), candidate->name);
        g_string_append_c(rules, '\n');
        calls += candidate->calls;
    }
    double saving_ns = call_ns * (double)calls * (100 - COUNTED_COST_PERCENT) / 100;
    uint64_t cpu_ns = ct_tally_cpu_self_ns(&totals->sum) + totals->summary.profiler_ns;
    if (!calls || saving_ns * 100 < (double)cpu_ns * LEAST_SAVED_PERCENT) {
        CT_SAY(analysis->findings.notes, "no function is worth a rule: timing costs about %s in %s of CPU time",
               ct_words_duration((uint64_t)hooks_ns).chars, ct_words_duration(cpu_ns).chars);
        return true;
    }
    fprintf(destination->file,
            "# Expected saving: about %s of %s of overhead (%.0f%%), by counting %s without timing them.\n"
            "# Their time then comes from samples, or without those goes to their callers.\n"
            "# Save this in a file, after any rules that were in force, and set CALLTIME_FILTER=@FILE.\n",
            ct_words_duration((uint64_t)saving_ns).chars, ct_words_duration((uint64_t)hooks_ns).chars,
            100 * saving_ns / hooks_ns, ct_words_quantity(calls, "call", "calls").chars);
    ct_write(destination->file, rules);
    return true;
}

const struct ct_format ct_suggested_filter = {.name = "--suggest-filter", .export = export};
