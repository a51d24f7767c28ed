/* One row for each function, with its time here and in the base runs. Under --weight cpu, every time is CPU time. */
#include "report/view/comparison.h"
#include "report/view/table.h"
#include "report/words.h"

typedef struct change_item {
    struct ct_function_row *row;
    const char *status;
    struct ct_amounts now;
    struct ct_amounts base; /* the mean */
    uint64_t base_min_ns;
    uint64_t base_max_ns;
    int64_t change_ns;
    int64_t change_share;
    int64_t total_change_ns;
    uint64_t beyond_spread_ns;
    uint64_t allowance_ns;
    bool is_news; /* a table for people keeps it */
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
    CT_NUMBER("allowance_ns", "allowance", DURATION, allowance_ns),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

static int64_t difference(uint64_t now, uint64_t base)
{
    return (int64_t)(now - base);
}

static void judge(struct change_item *item, struct ct_change change)
{
    uint64_t self_ns = item->now.self_ns;
    item->change_ns = difference(self_ns, item->base.self_ns);
    item->total_change_ns = difference(item->now.total_ns, item->base.total_ns);
    double share = item->base.self_ns ? 1e5 * (double)item->change_ns / (double)item->base.self_ns : 0;
    item->change_share = item->base.self_ns ? (int64_t)CLAMP(share, -1e18, 1e18) : INT64_MIN;
    uint64_t nearest_ns = CLAMP(self_ns, item->base_min_ns, item->base_max_ns);
    uint64_t distance_ns = MAX(self_ns, nearest_ns) - MIN(self_ns, nearest_ns);
    item->allowance_ns = change.hooks_ns + change.chance_ns;
    item->beyond_spread_ns = distance_ns - MIN(item->allowance_ns, distance_ns);
    item->status = !item->beyond_spread_ns ? "same" : self_ns > nearest_ns ? "slower" : "faster";
}

/* What was measured of a folded function is only the part of its time that each run happened to see. */
static void leave_unjudged(struct change_item *item)
{
    item->status = "counted";
    item->change_ns = item->total_change_ns = item->change_share = INT64_MIN;
    item->now.self_ns = item->now.total_ns = item->base.self_ns = item->base.total_ns = CT_UNKNOWN;
    item->base_min_ns = item->base_max_ns = item->allowance_ns = CT_UNKNOWN;
}

static void add_item(struct ct_table *table, const struct ct_comparison *comparison, const struct ct_match *match)
{
    size_t base_count = MAX(table->analysis->base_count, 1);
    struct change_item item = {.row = match->row, .now = match->by_run[0], .base_min_ns = UINT64_MAX};
    item.now.total_ns = MAX(item.now.total_ns, item.now.self_ns);
    for (const struct ct_amounts *base = match->by_run + 1; base <= match->by_run + base_count; base++) {
        item.base.is_present |= base->is_present;
        item.base.calls += base->calls;
        item.base.self_ns += base->self_ns;
        item.base.total_ns += MAX(base->total_ns, base->self_ns);
        item.base_min_ns = MIN(item.base_min_ns, base->self_ns);
        item.base_max_ns = MAX(item.base_max_ns, base->self_ns);
    }
    item.base.calls = (item.base.calls + base_count / 2) / base_count;
    item.base.self_ns /= base_count;
    item.base.total_ns /= base_count;
    if (comparison->is_folded && match->is_counted)
        leave_unjudged(&item);
    else
        judge(&item, ct_comparison_weigh(comparison, match->by_run));
    item.remark = match->is_holder ? "with counted callees" : NULL;
    if (item.now.is_present != item.base.is_present)
        item.remark = item.status = item.now.is_present ? "new" : "vanished";
    item.is_news =
        item.beyond_spread_ns || item.now.is_present != item.base.is_present || item.now.calls != item.base.calls;
    g_array_append_val(table->items, item);
}

static void set_aside_unchanged(struct ct_table *table)
{
    struct change_item *items = (struct change_item *)table->items->data;
    guint kept = 0;
    for (guint i = 0; i < table->items->len; i++)
        if (items[i].is_news)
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
    struct ct_comparison comparison;
    bool compared = ct_comparison_make(&comparison, analysis, error);
    for (uint32_t i = 0; compared && i < comparison.count; i++)
        if (comparison.matches[i].is_picked || comparison.matches[i].is_judged)
            add_item(table, &comparison, &comparison.matches[i]);
    ct_comparison_clear(&comparison);
    if (!compared)
        return false;
    for (size_t i = 0; i < analysis->base_count; i++)
        adopt_findings(&analysis->findings, &analysis->bases[i].findings, i + 1);
    if (comparison.is_folded)
        CT_SAY(analysis->findings.notes, "not every run has samples, so a function that was counted in any run is "
                                         "compared as part of its nearest caller that was always timed");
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
