/* One row for each function, with its time here and in the base runs. Under --weight cpu, every time is CPU time. */
#include "common/base/text.h"
#include "report/compare.h"
#include "report/symbols/lasting.h"
#include "report/view/table.h"
#include "report/words.h"

struct amounts {
    uint64_t calls;
    uint64_t self_ns;
    uint64_t total_ns;
};

typedef struct change_item {
    struct ct_function_row *row;
    const char *status;
    struct amounts now;
    struct amounts base; /* the mean */
    uint64_t base_min_ns;
    uint64_t base_max_ns;
    int64_t change_ns;
    int64_t change_share;
    int64_t total_change_ns;
    uint64_t beyond_spread_ns;
    const char *remark;
} column_item;

static const struct ct_column columns[] = {
    CT_FUNCTION_COLUMNS(row, 0, 0),
    CT_TEXT("status", NULL, status, 0),
    CT_COLUMN("change_ns", "change", CHANGE, ct_read_signed, change_ns, 0),
    CT_COLUMN("change_percent", "change%", PERCENT, ct_read_signed, change_share, 0),
    CT_NUMBER("base_self_ns", "base self", DURATION, base.self_ns),
    CT_NUMBER("self_ns", "self", DURATION, now.self_ns),
    CT_NUMBER("base_min_ns", "base min", DURATION, base_min_ns),
    CT_NUMBER("base_max_ns", "base max", DURATION, base_max_ns),
    CT_NUMBER("beyond_spread_ns", "beyond spread", DURATION, beyond_spread_ns),
    CT_NUMBER("base_total_ns", "base total", DURATION, base.total_ns),
    CT_NUMBER("total_ns", "total", DURATION, now.total_ns),
    CT_COLUMN("total_change_ns", "total change", CHANGE, ct_read_signed, total_change_ns, 0),
    CT_NUMBER("base_calls", "base calls", COUNT, base.calls),
    CT_NUMBER("calls", NULL, COUNT, now.calls),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

/* One function in one run. Run 0 is the present one, and the bases follow. */
struct run_function {
    const char *name;
    struct ct_function_row *row;
    size_t run;
    struct amounts amounts;
};

static void name_entries(GArray *entries, struct ct_table *table)
{
    g_autofree struct ct_lasting_name *names = g_new(struct ct_lasting_name, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        struct run_function *entry = &g_array_index(entries, struct run_function, i);
        names[i] = (struct ct_lasting_name){entry->row, entry->run, &entry->name};
    }
    ct_lasting_names_find(names, entries->len, table->strings);
}

static void add_entries(GArray *entries, const struct ct_analysis *analysis, size_t run)
{
    for (uint32_t id = CT_UNKNOWN_ROW; id < analysis->totals.row_count; id++) {
        const struct ct_tally *tally = &analysis->totals.tallies[id];
        if ((!ct_tally_calls(tally) && !tally->total_ns) || !ct_query_picks(analysis->query, id))
            continue;
        struct ct_function_row *row = ct_query_row(analysis->query, id);
        bool by_cpu = ct_analysis_by_cpu(analysis);
        struct run_function entry = {
            NULL, row, run, {ct_tally_calls(tally), ct_tally_self_ns(tally, by_cpu), ct_tally_total_ns(tally, by_cpu)}};
        g_array_append_val(entries, entry);
    }
}

static int64_t difference(uint64_t now, uint64_t base)
{
    return (int64_t)(now - base);
}

static void judge(struct change_item *item, bool is_here, bool is_in_base)
{
    uint64_t self_ns = item->now.self_ns;
    item->change_ns = difference(self_ns, item->base.self_ns);
    item->total_change_ns = difference(item->now.total_ns, item->base.total_ns);
    double share = item->base.self_ns ? 1e5 * (double)item->change_ns / (double)item->base.self_ns : 0;
    item->change_share = item->base.self_ns ? (int64_t)CLAMP(share, -1e18, 1e18) : INT64_MIN;
    uint64_t nearest_ns = CLAMP(self_ns, item->base_min_ns, item->base_max_ns);
    item->beyond_spread_ns = MAX(self_ns, nearest_ns) - MIN(self_ns, nearest_ns);
    if (!is_here || !is_in_base)
        item->remark = item->status = is_here ? "new" : "vanished";
    else if (item->beyond_spread_ns)
        item->status = self_ns > nearest_ns ? "slower" : "faster";
    else
        item->status = "same";
}

/* Makes one row of entries that are sorted by run. */
static void add_item(struct ct_table *table, const struct run_function *entries, size_t count)
{
    size_t base_count = table->analysis->base_count;
    struct change_item item = {.row = entries[0].row, .base_min_ns = UINT64_MAX};
    for (size_t run = 0, i = 0; run <= base_count; run++) {
        struct amounts *sum = run ? &item.base : &item.now;
        uint64_t before_ns = sum->self_ns;
        for (; i < count && entries[i].run == run; i++) {
            sum->calls += entries[i].amounts.calls;
            sum->self_ns += entries[i].amounts.self_ns;
            sum->total_ns += entries[i].amounts.total_ns;
        }
        if (run) {
            item.base_min_ns = MIN(item.base_min_ns, sum->self_ns - before_ns);
            item.base_max_ns = MAX(item.base_max_ns, sum->self_ns - before_ns);
        }
    }
    size_t divisor = MAX(base_count, 1);
    item.base = (struct amounts){(item.base.calls + divisor / 2) / divisor, item.base.self_ns / divisor,
                                 item.base.total_ns / divisor};
    judge(&item, entries[0].run == 0, entries[count - 1].run != 0);
    g_array_append_val(table->items, item);
}

/* Programs get renamed and sources move, so a key is used only on the namesakes that the earlier keys leave. */
enum match_key {
    NAME,
    MODULE,
    SOURCE_FILE,
    KEYS
};

static const char *key_of(const struct run_function *entry, enum match_key key)
{
    if (key != SOURCE_FILE)
        return key == NAME ? entry->name : ct_row_module(entry->row);
    return ct_row_file(entry->row) ? ct_path_file_name(ct_row_file(entry->row)) : NULL;
}

static int compare_entries(const void *left, const void *right, void *key)
{
    const struct run_function *a = left;
    const struct run_function *b = right;
    enum match_key by = *(enum match_key *)key;
    return g_strcmp0(key_of(a, by), key_of(b, by)) ?: CT_COMPARE(a->run, b->run);
}

/* Whether every entry has the key, and it tells two of one run apart. They are sorted by run. */
static bool tells_apart(const struct run_function *entries, size_t count, enum match_key key)
{
    bool differs = false;
    for (size_t i = 1; i < count; i++)
        if (entries[i].run == entries[i - 1].run)
            differs |= g_strcmp0(key_of(&entries[i], key), key_of(&entries[i - 1], key)) != 0;
    for (size_t i = 0; differs && i < count; i++)
        differs = key_of(&entries[i], key) != NULL;
    return differs;
}

/* Namesakes that no key tells apart in every run are added up. */
static void match(struct ct_table *table, struct run_function *entries, size_t count,
                  enum match_key key) // NOLINT(misc-no-recursion)
{
    while (key != NAME && key != KEYS && !tells_apart(entries, count, key))
        key++;
    if (key == KEYS) {
        add_item(table, entries, count);
        return;
    }
    qsort_r(entries, count, sizeof *entries, compare_entries, &key);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(key_of(&entries[first], key), key_of(&entries[end], key)) == 0)
            end++;
        match(table, entries + first, end - first, key + 1);
    }
}

static void set_aside_unchanged(struct ct_table *table)
{
    struct change_item *items = (struct change_item *)table->items->data;
    guint kept = 0;
    for (guint i = 0; i < table->items->len; i++)
        if (items[i].beyond_spread_ns || items[i].remark || items[i].now.calls != items[i].base.calls)
            items[kept++] = items[i];
    if (kept < table->items->len)
        CT_SAY(table->analysis->findings.notes, "%s within the spread of the bases; --top 0 shows all",
               ct_words_quantity(table->items->len - kept, "function is", "functions are").chars);
    g_array_set_size(table->items, kept);
}

static void adopt_findings(struct ct_findings *findings, const struct ct_findings *base, size_t number)
{
    findings->complete &= base->complete;
    for (guint i = 0; i < base->warnings->len; i++)
        CT_SAY(findings->warnings, "base %zu: %s", number, (char *)base->warnings->pdata[i]);
}

static bool fill(struct ct_table *table, GError **error)
{
    struct ct_analysis *analysis = table->analysis;
    if (!ct_analysis_run(analysis, NULL, error))
        return false;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct run_function));
    add_entries(entries, analysis, 0);
    for (size_t i = 0; i < analysis->base_count; i++) {
        add_entries(entries, &analysis->bases[i], i + 1);
        adopt_findings(&analysis->findings, &analysis->bases[i].findings, i + 1);
    }
    name_entries(entries, table);
    if (entries->len)
        match(table, (struct run_function *)entries->data, entries->len, NAME);

    g_ptr_array_add(analysis->findings.notes, ct_analysis_describe_change(analysis));
    if (table->brief && table->top != UINT64_MAX)
        set_aside_unchanged(table);
    ct_table_rank(table);
    return true;
}

const struct ct_view ct_diff_view = {
    .name = "diff",
    .purpose = "how each function's time has changed",
    .columns = columns,
    .brief_columns = "change,change_percent,base_self,self,base_calls,calls,name,remark",
    .brief_top = 30,
    .order = "beyond_spread,self,name",
    .item_bytes = sizeof(struct change_item),
    .picks_functions = true,
    .sums_threads = true,
    .fill = fill,
};
