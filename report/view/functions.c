/* One row for each function, or under --by for each function and thread or process. */
#include "common/base/text.h"
#include "report/reduce/idle.h"
#include "report/reduce/sums.h"
#include "report/view/table.h"
#include "report/words.h"

enum {
    /* Less overhead than this is not pointed out, whatever share of the time it is. */
    LEAST_OVERHEAD_NS = 100000,
};

struct time_range {
    uint64_t min_ns;
    uint64_t mean_ns;
    uint64_t max_ns;
};

typedef struct function_item {
    struct ct_function_row *row;
    struct ct_identity who;
    struct ct_tally tally; /* without its durations */
    uint64_t calls;
    uint64_t timed_calls;
    struct ct_figure total;
    struct ct_figure self;
    struct ct_figure cpu_total;
    struct ct_figure cpu_self;
    uint64_t total_weight_ns; /* the total and self time that --weight chooses */
    uint64_t self_weight_ns;
    uint64_t overhead_ns;
    uint64_t overhead_total_ns;
    struct time_range call;
    uint64_t p50_ns;
    uint64_t p90_ns;
    uint64_t p99_ns;
    uint64_t processes;
    struct time_range process_self;
    struct time_range process_total;
    bool distorted;
    bool throttled;
    const char *remark;
} column_item;

#define OF_CALLS(name, heading, member) CT_COLUMN(name, heading, DURATION, ct_read_number, member, CT_FROM_DURATIONS)
#define ON_REQUEST(name, heading, type, member) CT_COLUMN(name, heading, type, ct_read_number, member, CT_ON_REQUEST)

static const struct ct_column columns[] = {
    CT_FUNCTION_COLUMNS(row, 0, 0),
    CT_NUMBER("calls", NULL, COUNT, calls),
    CT_NUMBER("timed_calls", "timed", COUNT, timed_calls),
    CT_FIGURE("total_ns", "total", DURATION, total),
    CT_FIGURE("self_ns", "self", DURATION, self),
    CT_SHARE("total_percent", "total%", total_weight_ns),
    CT_SHARE("self_percent", "self%", self_weight_ns),
    CT_FIGURE("cpu_total_ns", "total cpu", DURATION, cpu_total),
    CT_FIGURE("cpu_self_ns", "self cpu", DURATION, cpu_self),
    CT_NUMBER("overhead_ns", "overhead", DURATION, overhead_ns),
    OF_CALLS("min_ns", "min", call.min_ns),
    OF_CALLS("mean_ns", "mean", call.mean_ns),
    OF_CALLS("p50_ns", "p50", p50_ns),
    OF_CALLS("p90_ns", "p90", p90_ns),
    OF_CALLS("p99_ns", "p99", p99_ns),
    OF_CALLS("max_ns", "max", call.max_ns),
    CT_NUMBER("ended.return", "return", COUNT, tally.ended[CT_END_RETURN]),
    CT_NUMBER("ended.exception", "exception", COUNT, tally.ended[CT_END_EXCEPTION]),
    CT_NUMBER("ended.longjmp", "longjmp", COUNT, tally.ended[CT_END_LONGJMP]),
    CT_NUMBER("ended.thread_exit", "thread_exit", COUNT, tally.ended[CT_END_THREAD_EXIT]),
    CT_NUMBER("ended.inferred", "inferred", COUNT, tally.ended[CT_END_INFERRED]),
    CT_NUMBER("ended.unfinished", "unfinished", COUNT, tally.ended[CT_END_UNFINISHED]),
    CT_NUMBER("began_earlier", NULL, COUNT, tally.earlier_calls),
    CT_COLUMN("throttled", NULL, FLAG, ct_read_flag, throttled, 0),
    CT_NUMBER("overhead_total_ns", "total overhead", DURATION, overhead_total_ns),
    CT_COLUMN("distorted", NULL, FLAG, ct_read_flag, distorted, 0),
    ON_REQUEST("sampled_ns", "sampled", DURATION, tally.sampled_ns),
    ON_REQUEST("sampled_total_ns", "total sampled", DURATION, tally.sampled_total_ns),
    ON_REQUEST("processes", NULL, COUNT, processes),
    ON_REQUEST("process_self.min_ns", "min self", DURATION, process_self.min_ns),
    ON_REQUEST("process_self.mean_ns", "mean self", DURATION, process_self.mean_ns),
    ON_REQUEST("process_self.max_ns", "max self", DURATION, process_self.max_ns),
    ON_REQUEST("process_total.min_ns", "min total", DURATION, process_total.min_ns),
    ON_REQUEST("process_total.mean_ns", "mean total", DURATION, process_total.mean_ns),
    ON_REQUEST("process_total.max_ns", "max total", DURATION, process_total.max_ns),
    CT_TEXT("host", NULL, who.host, CT_ON_REQUEST),
    ON_REQUEST("pid", NULL, ID, who.pid),
    CT_TEXT("process", NULL, who.process, CT_ON_REQUEST),
    CT_PROCESS_NUMBER_COLUMN,
    ON_REQUEST("tid", NULL, ID, who.tid),
    CT_TEXT("thread", NULL, who.thread, CT_ON_REQUEST),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

static bool is_mostly_overhead(uint64_t overhead_ns, uint64_t time_ns)
{
    return overhead_ns >= LEAST_OVERHEAD_NS && overhead_ns > time_ns / 2;
}

static void add_remark(GString *remarks, uint64_t count, const char *what)
{
    if (count)
        g_string_append_printf(remarks, "%s%s %s", remarks->len ? ", " : "", ct_words_count(count).chars, what);
}

/* Says what sets a row apart from another of the same name. */
static void add_distinction(GString *remarks, struct ct_function_row *row, struct ct_function_row *namesake)
{
    const char *name = ct_row_name(row);
    const char *signature = ct_row_signature(row) ?: name;
    if (g_strcmp0(ct_row_module(row), ct_row_module(namesake)) != 0)
        g_string_append(remarks, ct_row_module(row) ?: "?");
    else if (strcmp(signature, ct_row_signature(namesake) ?: name) != 0)
        g_string_append(remarks, signature + (g_str_has_prefix(signature, name) ? strlen(name) : 0));
    else if (g_strcmp0(ct_row_symbol(row), ct_row_symbol(namesake)) != 0)
        g_string_append(remarks, ct_row_symbol(row) ?: "");
    else if (ct_row_file(row))
        g_string_append_printf(remarks, "%s:%u", ct_path_file_name(ct_row_file(row)), ct_row_line(row));
    else if (row->function)
        g_string_append_printf(remarks, "at 0x%" G_GINT64_MODIFIER "x", row->function->address);
}

static const char *distorted_figure(const struct function_item *item)
{
    if (is_mostly_overhead(item->overhead_ns, item->self.number))
        return "";
    return is_mostly_overhead(item->overhead_total_ns, item->total.number) ? "total " : "cpu ";
}

static const char *remark_on(struct ct_table *table, const struct function_item *item, struct ct_function_row *namesake)
{
    g_autoptr(GString) remarks = g_string_new(NULL);
    if (namesake && !table->names)
        add_distinction(remarks, item->row, namesake);
    if (item->distorted)
        g_string_append_printf(remarks, "%s%smostly overhead", remarks->len ? ", " : "", distorted_figure(item));
    for (int ending = CT_END_RETURN + 1; ending < CT_END_KINDS; ending++)
        add_remark(remarks, item->tally.ended[ending] - (ending == CT_END_UNFINISHED ? item->tally.open_at_exit : 0),
                   ct_ending_names[ending]);
    add_remark(remarks, item->tally.earlier_calls, "began earlier");
    if (!item->self.mark || !table->brief)
        add_remark(remarks, item->tally.counted_calls, item->throttled ? "throttled" : "not timed");
    return remarks->len ? g_string_chunk_insert(table->strings, remarks->str) : NULL;
}

static void add_remarks(struct ct_table *table)
{
    g_autoptr(GHashTable) first_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < table->items->len; i++) {
        struct function_item *item = &g_array_index(table->items, struct function_item, i);
        struct function_item *first = g_hash_table_lookup(first_by_name, ct_row_name(item->row));
        bool has_namesake = first && first->row != item->row;
        item->remark = remark_on(table, item, has_namesake ? first->row : NULL);
        if (has_namesake)
            first->remark = remark_on(table, first, item->row);
        else if (!first)
            g_hash_table_insert(first_by_name, (void *)ct_row_name(item->row), item);
    }
}

static void describe_durations(struct function_item *item, const struct ct_histogram *durations)
{
    uint64_t calls = ct_histogram_calls(durations);
    if (!calls)
        return;
    item->call = (struct time_range){durations->min_ns, (durations->sum_ns + calls / 2) / calls, durations->max_ns};
    item->p50_ns = ct_histogram_percentile_ns(durations, 50);
    item->p90_ns = ct_histogram_percentile_ns(durations, 90);
    item->p99_ns = ct_histogram_percentile_ns(durations, 99);
}

/* A function's first calls say little about the rest. Under CALLTIME_MIN_DURATION the long ones are what was asked for.
 */
static bool has_only_first_calls(const struct ct_analysis *analysis, const struct ct_function_row *row,
                                 const struct ct_tally *tally)
{
    bool has_counted = tally->counted_calls || ct_tally_has_samples(tally);
    if (row->throttled)
        return has_counted || analysis->totals.unplaced_calls;
    return has_counted && !analysis->findings.min_duration_ns;
}

/* Returns NULL if the function has no row. */
static struct function_item *add_item(struct ct_table *table, uint32_t id, const struct ct_tally *tally)
{
    static const struct time_range unknown = {CT_UNKNOWN, CT_UNKNOWN, CT_UNKNOWN};
    struct ct_query *query = table->analysis->query;
    struct ct_function_row *row = ct_query_row(query, id);
    bool is_picked = !query->selection.view_picks_functions || ct_query_picks(query, id);
    if ((!ct_tally_calls(tally) && !tally->total_ns) || !is_picked)
        return NULL;
    /* A counted function that caught no sample has an estimate too, which is 0. */
    bool is_estimate = ct_tally_has_samples(tally) || (tally->counted_calls && table->analysis->findings.has_samples);
    struct function_item item = {
        .row = row,
        .who = {.pid = CT_UNKNOWN, .process_number = CT_UNKNOWN, .tid = CT_UNKNOWN},
        .tally = *tally,
        .calls = ct_tally_calls(tally),
        .timed_calls = ct_tally_timed_calls(tally),
        .total = ct_time_figure(tally->total_ns, is_estimate),
        .self = ct_time_figure(tally->self_ns, is_estimate),
        .cpu_total = ct_time_figure(ct_tally_cpu_total_ns(tally), is_estimate),
        .cpu_self = ct_time_figure(ct_tally_cpu_self_ns(tally), is_estimate),
        .total_weight_ns = ct_tally_total_ns(tally, ct_analysis_by_cpu(table->analysis)),
        .self_weight_ns = ct_tally_self_ns(tally, ct_analysis_by_cpu(table->analysis)),
        .overhead_ns = ct_tally_overhead_self_ns(tally),
        .overhead_total_ns = ct_tally_overhead_total_ns(tally),
        .call = unknown,
        .p50_ns = CT_UNKNOWN,
        .p90_ns = CT_UNKNOWN,
        .p99_ns = CT_UNKNOWN,
        .processes = CT_UNKNOWN,
        .process_self = unknown,
        .process_total = unknown,
        .throttled = row->throttled,
    };
    item.tally.durations = (struct ct_histogram){0};
    item.distorted = is_mostly_overhead(item.overhead_ns, item.cpu_self.number) ||
                     is_mostly_overhead(item.overhead_total_ns, item.cpu_total.number);
    if (!has_only_first_calls(table->analysis, row, tally))
        describe_durations(&item, &tally->durations);
    g_array_append_val(table->items, item);
    return &g_array_index(table->items, struct function_item, table->items->len - 1);
}

static struct ct_tally less_waiting(struct ct_tally tally, struct ct_waiting waiting)
{
    uint64_t self_ns = MIN(waiting.self_ns, tally.off_cpu_self_ns);
    uint64_t total_ns = MIN(waiting.total_ns, tally.off_cpu_total_ns);
    tally.self_ns -= self_ns;
    tally.off_cpu_self_ns -= self_ns;
    tally.total_ns -= total_ns;
    tally.off_cpu_total_ns -= total_ns;
    ct_tally_finish(&tally);
    return tally;
}

/* waits is what to leave out of each row, or NULL. */
static void add_functions(struct ct_table *table, const struct ct_waiting *waits)
{
    const struct ct_totals *totals = &table->analysis->totals;
    for (uint32_t id = CT_UNKNOWN_ROW; id < totals->row_count; id++) {
        struct ct_tally tally = waits ? less_waiting(totals->tallies[id], waits[id]) : totals->tallies[id];
        table->left_out_ns += totals->tallies[id].self_ns - tally.self_ns;
        struct function_item *item = add_item(table, id, &tally);
        /* A spread has the waiting in it, and would contradict a row that has not. */
        if (!item || tally.self_ns != totals->tallies[id].self_ns)
            continue;
        const struct ct_spread *spread = &totals->spreads[id];
        item->processes = spread->processes;
        item->process_self =
            (struct time_range){spread->self.min_ns, item->tally.self_ns / totals->processes, spread->self.max_ns};
        item->process_total =
            (struct time_range){spread->total.min_ns, item->tally.total_ns / totals->processes, spread->total.max_ns};
    }
    if (totals->has_peers && table->brief && !ct_analysis_by_cpu(table->analysis))
        ct_table_default_to(table, "self,self_percent,cpu_self,process_self,total,calls,name,remark");
    else if (!table->brief)
        ct_table_default_also(table, "processes,process_self,process_total");
}

static void add_parts(struct ct_table *table, const GPtrArray *parts, bool by_thread)
{
    for (guint i = 0; i < parts->len; i++) {
        struct ct_part *part = parts->pdata[i];
        ct_tally_finish(&part->tally);
        struct function_item *item = add_item(table, part->row, &part->tally);
        if (!item)
            continue;
        item->who = ct_identity_of(part->stream);
        item->who.tid = by_thread ? item->who.tid : CT_UNKNOWN;
        item->who.thread = by_thread ? item->who.thread : NULL;
    }
    if (!table->brief) {
        ct_table_default_also(table, by_thread ? "host,pid,process,tid,thread" : "host,pid,process");
        return;
    }
    ct_table_default_to(table, ct_analysis_by_cpu(table->analysis) ? "cpu_self,self_percent,self,cpu_total"
                                                                   : "self,self_percent,cpu_self,total");
    ct_table_default_also(table, by_thread ? "calls,tid,thread,name,remark" : "calls,host,pid,name,remark");
}

static void note_overhead(struct ct_table *table)
{
    const struct ct_totals *totals = &table->analysis->totals;
    uint64_t overhead_ns = totals->counting_ps / 1000;
    uint64_t avoidable_ns = 0;
    for (uint32_t id = CT_UNKNOWN_ROW; id < totals->row_count; id++) {
        overhead_ns += ct_tally_overhead_self_ns(&totals->tallies[id]);
        if (!ct_query_row(table->analysis->query, id)->throttled)
            avoidable_ns += ct_tally_overhead_self_ns(&totals->tallies[id]);
    }
    const char *cause = ", chiefly from timing the first calls of throttled functions";
    if (totals->counting_ps / 1000 > overhead_ns / 2)
        cause = ", chiefly from counting calls";
    else if (avoidable_ns > overhead_ns / 4 * 3)
        cause = "; --suggest-filter tells how to avoid it";
    uint64_t cpu_ns = ct_tally_cpu_self_ns(&totals->sum);
    overhead_ns = MIN(overhead_ns, cpu_ns);
    if (overhead_ns >= LEAST_OVERHEAD_NS && overhead_ns > cpu_ns / 10)
        CT_SAY(table->analysis->findings.notes, "about %s of these times is overhead (%.0f%% of their CPU time)%s",
               ct_words_duration(overhead_ns).chars, 100 * (double)overhead_ns / (double)cpu_ns, cause);
}

static void note_unsafe_to_time(struct ct_table *table)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < table->items->len; i++) {
        const struct function_item *item = &g_array_index(table->items, struct function_item, i);
        if (item->row->untimed_reasons && item->tally.counted_calls && g_hash_table_add(seen, item->row))
            g_ptr_array_add(names, (void *)ct_row_name(item->row));
    }
    g_autofree char *list = ct_words_list(names, "");
    if (names->len)
        CT_SAY(table->analysis->findings.notes,
               "some calls were counted, since they could not be timed safely (--view health says why): %s", list);
}

static bool fill_by(struct ct_table *table, enum ct_grouping by, GError **error)
{
    struct ct_sums parts = ct_sums_of_parts(by);
    bool replayed = ct_analysis_run(table->analysis, &parts.sink, error);
    if (replayed)
        add_parts(table, parts.list, by == CT_BY_THREAD);
    ct_sums_clear(&parts);
    return replayed;
}

static bool fill_without_idle_waiting(struct ct_table *table, GError **error)
{
    struct ct_analysis *analysis = table->analysis;
    struct ct_idle idle = ct_idle_make(analysis->query->trace);
    bool replayed = ct_analysis_run(analysis, &idle.sink, error);
    if (replayed) {
        ct_idle_finish(&idle, analysis->totals.row_count);
        add_functions(table, idle.by_row);
    }
    if (idle.waiting_ns)
        CT_SAY(analysis->findings.notes, "left out: %s of waiting by %s, chiefly in %s; --by thread shows it",
               ct_words_duration(idle.waiting_ns).chars,
               ct_words_quantity(idle.threads, "idle thread", "idle threads").chars,
               ct_row_name(ct_query_row(analysis->query, idle.longest_row)));
    ct_idle_clear(&idle);
    return replayed;
}

static bool fill_rows(struct ct_table *table, GError **error)
{
    /* As part of an export, the table has one row for each function of the export's paths. */
    const struct ct_selection *selection = &table->analysis->query->selection;
    if (selection->by && selection->view_picks_functions)
        return fill_by(table, selection->by, error);
    /* Whoever names functions or columns gets their whole figures. */
    if (table->brief && table->has_default_columns && !selection->functions && !ct_analysis_by_cpu(table->analysis))
        return fill_without_idle_waiting(table, error);
    if (!ct_analysis_run(table->analysis, NULL, error))
        return false;
    add_functions(table, NULL);
    return true;
}

static bool fill(struct ct_table *table, GError **error)
{
    if (!fill_rows(table, error))
        return false;
    ct_table_rank(table);
    if (ct_table_shows(table, "remark"))
        add_remarks(table);
    note_unsafe_to_time(table);
    note_overhead(table);
    if (!table->brief)
        ct_table_default_also(table, "sampled_ns");
    return true;
}

const struct ct_view ct_functions_view = {
    .name = "functions",
    .purpose = "calls and time of each function",
    .columns = columns,
    .brief_columns = "self,self_percent,cpu_self,total,total_percent,calls,name,remark",
    .brief_top = 30,
    .order = "self,total,calls,symbol",
    .cpu_brief_columns = "cpu_self,self_percent,self,cpu_total,total_percent,calls,name,remark",
    .cpu_order = "cpu_self,cpu_total,calls,symbol",
    .item_bytes = sizeof(struct function_item),
    .picks_functions = true,
    .takes_by = true,
    .sums_threads = true,
    .fill = fill,
};
