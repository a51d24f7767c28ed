/* The longest single calls. Once there are enough of them, the replay sums up all that are too short to matter. */
#include "report/compare.h"
#include "report/view/spending.h"
#include "report/view/table.h"
#include "report/view/wording.h"
#include "report/words.h"

enum {
    MAX_PATH_NAMES = 256,
};

typedef struct slow_call_item {
    struct ct_function_row *row;
    struct ct_identity who;
    uint64_t fiber;
    uint64_t start_ns;
    struct ct_call call; /* holds its values */
    const char *ended;
    bool began_earlier;
    const char *path;
    const char *spent;
    const char *remark;
    struct ct_wording wording;

    uint64_t weight_ns; /* its elapsed time, or under --weight cpu its CPU time */
    uint64_t number;    /* calls are numbered as they begin */
    uint32_t depth;
    uint32_t *path_rows; /* the last MAX_PATH_NAMES at most */
    struct ct_spending spending;
} column_item;

static struct ct_cell read_what(const void *item)
{
    const struct slow_call_item *it = item;
    return it->wording.call ? ct_read_call(&it->wording) : ct_read_name(&it->row);
}

static void clear_item(void *item)
{
    ct_wording_clear(&((struct slow_call_item *)item)->wording);
    ct_values_unref(((struct slow_call_item *)item)->call.values);
    g_free(((struct slow_call_item *)item)->path_rows);
}

static const struct ct_column columns[] = {
    CT_FUNCTION_COLUMNS(row, 0, 0),
    CT_NUMBER("pid", NULL, ID, who.pid),
    CT_NUMBER("tid", NULL, ID, who.tid),
    CT_TEXT("thread", NULL, who.thread, 0),
    CT_NUMBER("fiber", NULL, ID, fiber),
    CT_NUMBER("start_ns", "start", INSTANT, start_ns),
    CT_NUMBER("total_ns", "total", DURATION, call.total_ns),
    CT_NUMBER("self_ns", "self", DURATION, call.self_ns),
    CT_NUMBER("cpu_total_ns", "total cpu", DURATION, call.cpu_total_ns),
    CT_NUMBER("cpu_self_ns", "self cpu", DURATION, call.cpu_self_ns),
    CT_TEXT("ended", NULL, ended, 0),
    CT_COLUMN("began_earlier", NULL, FLAG, ct_read_flag, began_earlier, 0),
    CT_TEXT("path", NULL, path, CT_DETAIL),
    CT_TEXT("spent", NULL, spent, CT_DETAIL),
    CT_NUMBER("elapsed_ns", "elapsed", DURATION, call.elapsed_ns),
    CT_PROCESS_NUMBER_COLUMN,
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {"what", "call", CT_TYPE_TEXT, CT_ELASTIC | CT_ON_REQUEST, read_what, 0},
    CT_VALUE_COLUMNS,
    {0},
};

/* An open call. Its token is its index in frames, where 0 is above the roots. */
struct slowest_frame {
    const struct ct_stream *stream;
    uint64_t start_ns;
    uint64_t restart_ns;
    uint64_t number;
    uint32_t row;
    uint32_t caller; /* or the next free frame */
    struct ct_callees callees;
};

struct slowest {
    struct ct_sink sink;
    struct ct_table *table;
    uint64_t begun;
    GArray *frames;
    uint32_t free_frame;
};

static struct slowest_frame *frame_at(const struct slowest *slowest, uint64_t token)
{
    return &g_array_index(slowest->frames, struct slowest_frame, token);
}

static void clear_frame(void *frame)
{
    g_free(((struct slowest_frame *)frame)->callees.list);
}

static uint64_t enter(struct ct_sink *sink, const struct ct_event_place *place, uint64_t caller)
{
    struct slowest *slowest = (struct slowest *)sink;
    uint32_t token = slowest->free_frame;
    if (token)
        slowest->free_frame = frame_at(slowest, token)->caller;
    else
        token = g_array_set_size(slowest->frames, slowest->frames->len + 1)->len - 1;
    struct slowest_frame *frame = frame_at(slowest, token);
    *frame = (struct slowest_frame){
        .stream = place->stream,
        .start_ns = MAX(place->time_ns, place->restart_ns),
        .restart_ns = place->restart_ns,
        .number = slowest->begun++,
        .row = place->row,
        .caller = caller,
        .callees = {frame->callees.list, 0, frame->callees.room},
    };
    return token;
}

static void add_callee(struct ct_sink *sink, uint32_t row, uint64_t calls, uint64_t total_ns, uint64_t caller)
{
    if (caller)
        ct_callees_add(&frame_at((struct slowest *)sink, caller)->callees, (struct ct_callee){row, calls, total_ns});
}

static int compare_numbers(const void *left, const void *right)
{
    const struct slow_call_item *a = left;
    const struct slow_call_item *b = right;
    return CT_COMPARE(a->number, b->number);
}

static int compare_weights(const void *left, const void *right)
{
    const struct slow_call_item *a = left;
    const struct slow_call_item *b = right;
    return CT_COMPARE(b->weight_ns, a->weight_ns) ?: compare_numbers(a, b);
}

static void keep_slowest(struct slowest *slowest)
{
    GArray *items = slowest->table->items;
    g_array_sort(items, compare_weights);
    if (items->len <= slowest->table->top)
        return;
    g_array_set_size(items, slowest->table->top);
    slowest->sink.least_ns = g_array_index(items, struct slow_call_item, items->len - 1).weight_ns + 1;
}

static uint32_t *path_rows_of(const struct slowest *slowest, const struct slowest_frame *frame, uint32_t depth)
{
    uint32_t count = MIN(depth, MAX_PATH_NAMES);
    uint32_t *rows = g_new(uint32_t, count);
    for (; count; frame = frame_at(slowest, frame->caller))
        rows[--count] = frame->row;
    return rows;
}

static void consider(struct slowest *slowest, const struct ct_event_place *place, const struct ct_call *call,
                     struct slowest_frame *frame)
{
    struct ct_table *table = slowest->table;
    struct ct_query *query = table->analysis->query;
    uint64_t weight_ns = ct_analysis_by_cpu(table->analysis) ? call->cpu_total_ns : call->elapsed_ns;
    if (weight_ns < slowest->sink.least_ns || call->origin == CT_ORIGIN_INHERITED || !ct_query_picks(query, place->row))
        return;
    struct slow_call_item item = {
        .row = ct_query_row(query, place->row),
        .who = ct_identity_of(frame->stream),
        .fiber = place->fiber,
        .start_ns = ct_trace_elapsed_ns(query->trace, frame->start_ns),
        .call = *call,
        .ended = ct_ending_names[call->ending],
        .began_earlier = call->origin == CT_ORIGIN_EARLIER,
        .weight_ns = weight_ns,
        .number = frame->number,
        .depth = place->depth,
        .path_rows = path_rows_of(slowest, frame, place->depth),
        .spending = ct_spending_of(&frame->callees),
    };
    ct_values_ref(call->values);
    if (g_array_append_val(table->items, item)->len / 2 > table->top)
        keep_slowest(slowest);
}

static void leave(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call, uint64_t token)
{
    struct slowest *slowest = (struct slowest *)sink;
    struct slowest_frame *frame = frame_at(slowest, token);
    if (call->kept)
        consider(slowest, place, call, frame);
    uint64_t restart_ns = frame_at(slowest, frame->caller)->restart_ns;
    uint64_t total_ns = ct_analysis_by_cpu(slowest->table->analysis) ? call->cpu_total_ns : call->total_ns;
    if (call->kept && place->time_ns >= restart_ns)
        add_callee(sink, place->row, 1, MIN(total_ns, place->time_ns - restart_ns), frame->caller);
    frame->caller = slowest->free_frame;
    slowest->free_frame = token;
}

static const char *name_of(const struct ct_table *table, uint32_t row)
{
    if (table->names && row < table->names->len)
        return table->names->pdata[row];
    return ct_row_name(ct_query_row(table->analysis->query, row));
}

static void describe_call(const struct ct_table *table, struct slow_call_item *item)
{
    item->wording = ct_wording_of(name_of(table, item->row->id), item->call.values, item->call.ending);
    if (item->call.ending != CT_END_RETURN && !item->call.is_open_at_exit && !item->wording.tells_ending)
        item->remark = item->ended;
    else if (item->began_earlier)
        item->remark = "began earlier";
}

static void describe_path(struct ct_table *table, struct slow_call_item *item)
{
    g_autoptr(GString) path = g_string_new(item->depth > MAX_PATH_NAMES ? "..." : "");
    for (uint32_t i = 0; i < MIN(item->depth, MAX_PATH_NAMES); i++) {
        if (i || path->len)
            g_string_append(path, table->brief ? " / " : ";");
        g_string_append(path, name_of(table, item->path_rows[i]));
    }
    item->path = g_string_chunk_insert_const(table->strings, path->str);
}

static void describe_spending(struct ct_table *table, struct slow_call_item *item)
{
    g_autoptr(GString) spent = g_string_new(NULL);
    const struct ct_spending *spending = &item->spending;
    for (uint32_t i = 0; i < MIN(spending->count, CT_MAX_CALLEES_NAMED); i++) {
        const struct ct_callee *callee = &spending->named[i];
        g_string_append_printf(spent, "%s in %s (%s), ", ct_words_duration(callee->total_ns).chars,
                               name_of(table, callee->row), ct_words_quantity(callee->calls, "call", "calls").chars);
    }
    if (spending->count > CT_MAX_CALLEES_NAMED)
        g_string_append_printf(spent, "%s in %s, ", ct_words_duration(spending->others_ns).chars,
                               ct_words_quantity(spending->count - CT_MAX_CALLEES_NAMED, "other", "others").chars);
    bool by_cpu = ct_analysis_by_cpu(table->analysis);
    const struct ct_call *call = &item->call;
    g_string_append_printf(spent, "%s in itself", ct_words_duration(by_cpu ? call->cpu_self_ns : call->self_ns).chars);
    if (!by_cpu && call->elapsed_ns > call->total_ns)
        g_string_append_printf(spent, ", %s suspended or in the profiler",
                               ct_words_duration(call->elapsed_ns - call->total_ns).chars);
    item->spent = g_string_chunk_insert(table->strings, spent->str);
}

static uint64_t picked_calls(const struct ct_analysis *analysis)
{
    uint64_t calls = 0;
    for (uint32_t row = 0; row < analysis->totals.row_count; row++)
        if (ct_query_picks(analysis->query, row))
            calls += ct_tally_timed_calls(&analysis->totals.tallies[row]);
    return calls;
}

static bool fill(struct ct_table *table, GError **error)
{
    if (table->analysis->query->trace->has_values && table->brief)
        ct_table_default_to(table, "elapsed,total,cpu_total,start,tid,thread,what,remark,path,spent");
    else if (table->analysis->query->trace->has_values)
        ct_table_default_also(table, CT_VALUE_COLUMN_NAMES);
    g_array_set_clear_func(table->items, clear_item);
    g_autoptr(GArray) frames = g_array_set_size(g_array_new(false, true, sizeof(struct slowest_frame)), 1);
    g_array_set_clear_func(frames, clear_frame);
    struct slowest slowest = {
        .sink = {.enter = enter, .leave = leave, .add_callee = add_callee, .wants_values = true},
        .table = table,
        .frames = frames,
    };
    if (!ct_analysis_run_calls(table->analysis, &slowest.sink, error))
        return false;
    keep_slowest(&slowest);
    table->left_out = picked_calls(table->analysis) - table->items->len;
    for (guint i = 0; i < table->items->len; i++) {
        struct slow_call_item *item = &g_array_index(table->items, struct slow_call_item, i);
        describe_call(table, item);
        describe_path(table, item);
        describe_spending(table, item);
    }
    g_array_sort(table->items, compare_numbers);
    g_array_sort_with_data(table->items, ct_table_compare, table);
    return true;
}

const struct ct_view ct_slowest_view = {
    .name = "slowest",
    .purpose = "the longest single calls: where, when, and what they did",
    .columns = columns,
    .brief_columns = "elapsed,total,cpu_total,start,tid,thread,name,remark,path,spent",
    .nested_columns = CT_VALUE_COLUMN_NAMES,
    .brief_top = 10,
    .top = 1000,
    .order = "elapsed,start",
    .cpu_order = "cpu_total,start",
    .item_bytes = sizeof(struct slow_call_item),
    .picks_functions = true,
    .takes_by = true,
    .fill = fill,
};
