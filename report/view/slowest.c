/* The longest single calls. A first replay finds them, and a second tells where they were and what they called. */
#include "report/compare.h"
#include "report/view/table.h"
#include "report/view/wording.h"
#include "report/words.h"

enum {
    MAX_PATH_NAMES = 256,
    MAX_CALLEES_NAMED = 5,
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

    uint64_t weight_ns;  /* its elapsed time, or under --weight cpu its CPU time */
    uint64_t number;     /* calls are numbered as they begin, alike in both replays */
    GHashTable *callees; /* struct callee, by row, while the call is open */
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

struct callee {
    uint32_t row;
    uint64_t calls;
    uint64_t total_ns;
};

struct path_frame {
    uint32_t row;
    struct slow_call_item *item; /* NULL unless it is one of the slowest */
};

struct slowest {
    struct ct_sink sink;
    struct ct_table *table;
    uint64_t begun;

    /* Only the first replay uses these. */
    uint64_t candidates;
    uint64_t least_ns; /* a shorter call cannot be among the slowest */

    /* Only the second replay uses this. The items are then sorted by number. */
    guint next_item;
};

static uint64_t number_call(struct ct_sink *sink, const struct ct_event_place *place G_GNUC_UNUSED,
                            uint64_t caller G_GNUC_UNUSED)
{
    return ((struct slowest *)sink)->begun++;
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
    slowest->least_ns = g_array_index(items, struct slow_call_item, items->len - 1).weight_ns + 1;
}

static void consider(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call,
                     uint64_t number)
{
    struct slowest *slowest = (struct slowest *)sink;
    struct ct_table *table = slowest->table;
    if (!call->kept || call->origin == CT_ORIGIN_INHERITED || !ct_query_picks(table->analysis->query, place->row))
        return;
    slowest->candidates++;
    uint64_t weight_ns = ct_analysis_by_cpu(table->analysis) ? call->cpu_total_ns : call->elapsed_ns;
    if (weight_ns < slowest->least_ns)
        return;
    struct slow_call_item item = {
        .row = ct_query_row(table->analysis->query, place->row),
        .call = *call,
        .ended = ct_ending_names[call->ending],
        .began_earlier = call->origin == CT_ORIGIN_EARLIER,
        .weight_ns = weight_ns,
        .number = number,
    };
    ct_values_ref(call->values);
    if (g_array_append_val(table->items, item)->len / 2 > table->top)
        keep_slowest(slowest);
}

static const char *name_of(const struct ct_table *table, uint32_t row)
{
    return ct_row_name(ct_query_row(table->analysis->query, row));
}

static void describe_call(struct slow_call_item *item)
{
    item->wording = ct_wording_of(ct_row_name(item->row), item->call.values, item->call.ending);
    if (item->call.ending != CT_END_RETURN && !item->call.is_open_at_exit && !item->wording.tells_ending)
        item->remark = item->ended;
    else if (item->began_earlier)
        item->remark = "began earlier";
}

static void describe_start(struct ct_table *table, struct slow_call_item *item, const struct ct_event_place *place,
                           const GArray *frames)
{
    guint first = frames->len - MIN(frames->len, MAX_PATH_NAMES);
    g_autoptr(GString) path = g_string_new(first ? "..." : "");
    for (guint i = first; i < frames->len; i++)
        g_string_append_printf(path, "%s%s",
                               !i             ? ""
                               : table->brief ? " / "
                                              : ";",
                               name_of(table, g_array_index(frames, struct path_frame, i).row));
    item->path = g_string_chunk_insert_const(table->strings, path->str);
    item->who = ct_identity_of(place->stream);
    item->fiber = place->fiber;
    item->start_ns = ct_trace_elapsed_ns(table->analysis->query->trace, MAX(place->time_ns, item->call.restart_ns));
    item->callees = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static int compare_callees(const void *left, const void *right)
{
    const struct callee *a = left;
    const struct callee *b = right;
    return CT_COMPARE(b->total_ns, a->total_ns) ?: CT_COMPARE(a->row, b->row);
}

static void describe_spending(struct ct_table *table, struct slow_call_item *item)
{
    g_autoptr(GString) spent = g_string_new(NULL);
    g_autoptr(GList) callees = g_list_sort(g_hash_table_get_values(item->callees), compare_callees);
    uint64_t others_ns = 0;
    guint count = 0;
    for (const GList *link = callees; link; link = link->next) {
        const struct callee *callee = link->data;
        if (++count > MAX_CALLEES_NAMED)
            others_ns += callee->total_ns;
        else
            g_string_append_printf(spent, "%s in %s (%s), ", ct_words_duration(callee->total_ns).chars,
                                   name_of(table, callee->row),
                                   ct_words_quantity(callee->calls, "call", "calls").chars);
    }
    if (count > MAX_CALLEES_NAMED)
        g_string_append_printf(spent, "%s in %s, ", ct_words_duration(others_ns).chars,
                               ct_words_quantity(count - MAX_CALLEES_NAMED, "other", "others").chars);
    bool by_cpu = ct_analysis_by_cpu(table->analysis);
    const struct ct_call *call = &item->call;
    g_string_append_printf(spent, "%s in itself", ct_words_duration(by_cpu ? call->cpu_self_ns : call->self_ns).chars);
    if (!by_cpu && call->elapsed_ns > call->total_ns)
        g_string_append_printf(spent, ", %s suspended or in the profiler",
                               ct_words_duration(call->elapsed_ns - call->total_ns).chars);
    item->spent = g_string_chunk_insert(table->strings, spent->str);
    g_clear_pointer(&item->callees, g_hash_table_unref);
}

/* The token is the array of open frames, which a root makes and frees. */
static uint64_t push_frame(struct ct_sink *sink, const struct ct_event_place *place, uint64_t caller)
{
    struct slowest *slowest = (struct slowest *)sink;
    GArray *items = slowest->table->items;
    GArray *frames = GSIZE_TO_POINTER(caller) ?: g_array_new(false, false, sizeof(struct path_frame));
    struct path_frame frame = {place->row, NULL};
    if (slowest->next_item < items->len &&
        g_array_index(items, struct slow_call_item, slowest->next_item).number == slowest->begun)
        frame.item = &g_array_index(items, struct slow_call_item, slowest->next_item++);
    slowest->begun++;
    g_array_append_val(frames, frame);
    if (frame.item)
        describe_start(slowest->table, frame.item, place, frames);
    return GPOINTER_TO_SIZE(frames);
}

static void add_callee(struct slow_call_item *caller, const struct ct_event_place *place, uint64_t total_ns)
{
    struct callee *callee = g_hash_table_lookup(caller->callees, GUINT_TO_POINTER(place->row));
    if (!callee)
        g_hash_table_insert(caller->callees, GUINT_TO_POINTER(place->row), callee = g_new0(struct callee, 1));
    callee->row = place->row;
    callee->calls++;
    callee->total_ns += MIN(total_ns, place->time_ns - caller->call.restart_ns);
}

static void pop_frame(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call,
                      uint64_t token)
{
    GArray *frames = GSIZE_TO_POINTER(token);
    struct path_frame *frame = &g_array_index(frames, struct path_frame, frames->len - 1);
    struct ct_table *table = ((struct slowest *)sink)->table;
    if (frame->item)
        describe_spending(table, frame->item);
    struct slow_call_item *caller = frames->len > 1 ? frame[-1].item : NULL;
    if (caller && call->kept && place->time_ns >= caller->call.restart_ns)
        add_callee(caller, place, ct_analysis_by_cpu(table->analysis) ? call->cpu_total_ns : call->total_ns);
    if (!g_array_set_size(frames, frames->len - 1)->len)
        g_array_unref(frames);
}

static bool fill(struct ct_table *table, GError **error)
{
    if (table->analysis->query->trace->has_values && table->brief)
        ct_table_default_to(table, "elapsed,total,cpu_total,start,tid,thread,what,remark,path,spent");
    else if (table->analysis->query->trace->has_values)
        ct_table_default_also(table, CT_VALUE_COLUMN_NAMES);
    g_array_set_clear_func(table->items, clear_item);
    struct slowest slowest = {{.enter = number_call, .leave = consider, .wants_values = true}, .table = table};
    if (!ct_analysis_run_calls(table->analysis, &slowest.sink, error))
        return false;
    keep_slowest(&slowest);
    table->left_out = slowest.candidates - table->items->len;
    for (guint i = 0; i < table->items->len; i++)
        describe_call(&g_array_index(table->items, struct slow_call_item, i));

    g_array_sort(table->items, compare_numbers);
    slowest = (struct slowest){{.enter = push_frame, .leave = pop_frame}, .table = table};
    struct ct_totals totals;
    bool replayed = ct_replay(table->analysis->query, (struct ct_sink *[]){&slowest.sink, NULL}, NULL, &totals, error);
    ct_totals_clear(&totals);
    g_array_sort_with_data(table->items, ct_table_compare, table);
    return replayed;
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
