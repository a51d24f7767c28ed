/* Every call, mark and user event, in the order in which they began on their thread.
 *
 * A call is listed at its entry with what is known only at its end. Rows therefore wait in a window, and a first
 * replay notes the ends of the few calls that outlast it. */
#include "report/escape.h"
#include "report/view/table.h"
#include "report/view/wording.h"

#include <inttypes.h>

enum {
    WINDOW_ROWS = 1 << 16,
};

typedef struct call_item {
    const char *kind;
    struct ct_identity who;
    uint64_t fiber;
    uint64_t depth;
    uint64_t start_ns;
    struct ct_function_row *row;
    uint64_t elapsed_ns;
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t cpu_total_ns;
    uint64_t cpu_self_ns;
    const char *ended;
    bool began_earlier;
    char *text;
    uint64_t type;
    char *data;
    const char *what; /* a mark or event, in words */
    const char *remark;
    struct ct_wording wording;
} column_item;

static struct ct_cell read_what(const void *item)
{
    const struct call_item *it = item;
    if (it->wording.call)
        return ct_read_call(&it->wording);
    return it->row ? ct_read_name(&it->row) : ct_read_text(&it->what);
}

static const struct ct_column columns[] = {
    CT_TEXT("kind", NULL, kind, 0),
    CT_NUMBER("pid", NULL, ID, who.pid),
    CT_NUMBER("tid", NULL, ID, who.tid),
    CT_NUMBER("fiber", NULL, ID, fiber),
    CT_NUMBER("depth", NULL, ID, depth),
    CT_NUMBER("start_ns", "start", INSTANT, start_ns),
    CT_FUNCTION_COLUMNS(row, CT_INDENTED, CT_ON_REQUEST),
    CT_NUMBER("total_ns", "total", DURATION, total_ns),
    CT_NUMBER("self_ns", "self", DURATION, self_ns),
    CT_TEXT("ended", NULL, ended, 0),
    CT_COLUMN("began_earlier", NULL, FLAG, ct_read_flag, began_earlier, 0),
    CT_TEXT("text", NULL, text, 0),
    CT_NUMBER("type", NULL, ID, type),
    CT_TEXT("data", NULL, data, 0),
    CT_NUMBER("cpu_total_ns", "total cpu", DURATION, cpu_total_ns),
    CT_NUMBER("cpu_self_ns", "self cpu", DURATION, cpu_self_ns),
    CT_NUMBER("elapsed_ns", "elapsed", DURATION, elapsed_ns),
    CT_PROCESS_NUMBER_COLUMN,
    {"what", "call", CT_TYPE_TEXT, CT_ELASTIC | CT_INDENTED | CT_ON_REQUEST, read_what, 0},
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    CT_VALUE_COLUMNS,
    {0},
};

/* Rows are numbered as they begin, and get the same numbers in both replays. */
struct calls {
    struct ct_sink sink;
    struct ct_table *table;
    GHashTable *long_calls; /* struct ct_call, by row number */
    uint64_t begun;

    /* Only the second replay uses these. */
    struct waiting *window;
    uint64_t flushed;
    uint64_t listed;
    ct_item_taker *take;
    void *context;
};

struct waiting {
    struct ct_event_place place;
    struct ct_call call;           /* holds its values */
    struct ct_happening happening; /* its code is 0 for a call; its bytes are owned */
};

static bool is_picked(const struct ct_sink *sink, const struct ct_event_place *place)
{
    return ct_query_picks(((const struct calls *)sink)->table->analysis->query, place->row);
}

static bool is_listed(const struct ct_sink *sink, const struct ct_event_place *place,
                      const struct ct_happening *happening)
{
    return (happening->code == CT_OP_MARK || happening->code == CT_OP_USER_EVENT) && is_picked(sink, place);
}

static uint64_t number_call(struct ct_sink *sink, const struct ct_event_place *place G_GNUC_UNUSED,
                            uint64_t caller G_GNUC_UNUSED)
{
    return ((struct calls *)sink)->begun++;
}

static void number_happening(struct ct_sink *sink, const struct ct_event_place *place,
                             const struct ct_happening *happening)
{
    ((struct calls *)sink)->begun += is_listed(sink, place, happening);
    ((struct calls *)sink)->table->left_out += is_listed(sink, place, happening);
}

static struct ct_call hold_call(const struct ct_call *call)
{
    ct_values_ref(call->values);
    return *call;
}

static void free_call(void *call)
{
    ct_values_unref(((struct ct_call *)call)->values);
    g_free(call);
}

static void note_if_long(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call,
                         uint64_t number)
{
    struct calls *calls = (struct calls *)sink;
    if (!is_picked(sink, place))
        return;
    calls->table->left_out += call->kept;
    if (call->kept && calls->begun - number > WINDOW_ROWS) {
        struct ct_call held = hold_call(call);
        g_hash_table_insert(calls->long_calls, GSIZE_TO_POINTER(number), g_memdup2(&held, sizeof held));
    }
}

static bool fill(struct ct_table *table, GError **error)
{
    if (table->analysis->query->trace->has_values && !table->brief)
        ct_table_default_also(table, CT_VALUE_COLUMN_NAMES);
    table->state = g_hash_table_new_full(NULL, NULL, NULL, free_call);
    table->free_state = (GDestroyNotify)g_hash_table_unref;
    struct calls calls = {
        .sink = {.enter = number_call, .leave = note_if_long, .happen = number_happening, .wants_values = true},
        .table = table,
        .long_calls = table->state,
    };
    bool replayed = ct_analysis_run_calls(table->analysis, &calls.sink, error);
    table->left_out -= MIN(table->left_out, table->top);
    return replayed;
}

/* These two return text that the item points to, for the caller to free. */
static char *describe_call(struct call_item *item, const struct ct_query *query, const struct waiting *waiting)
{
    const struct ct_call *call = &waiting->call;
    item->kind = call->origin == CT_ORIGIN_INHERITED ? "inherited" : "call";
    item->depth--;
    item->start_ns = ct_trace_elapsed_ns(query->trace, MAX(waiting->place.time_ns, call->restart_ns));
    item->row = ct_query_row(query, waiting->place.row);
    item->elapsed_ns = call->elapsed_ns;
    item->total_ns = call->total_ns;
    item->self_ns = call->self_ns;
    item->cpu_total_ns = call->cpu_total_ns;
    item->cpu_self_ns = call->cpu_self_ns;
    item->ended = ct_ending_names[call->ending];
    item->began_earlier = call->origin == CT_ORIGIN_EARLIER;
    if (call->values)
        item->wording = ct_wording_of(ct_row_name(item->row), call->values, call->ending);
    item->remark =
        call->ending == CT_END_RETURN || call->is_open_at_exit || item->wording.tells_ending ? NULL : item->ended;
    if (call->origin == CT_ORIGIN_ENTERED)
        return NULL;
    const char *origin = item->began_earlier ? "began earlier" : "inherited";
    char *remark = g_strjoin(", ", origin, item->remark, NULL);
    item->remark = remark;
    return remark;
}

static char *describe_happening(struct call_item *item, const struct ct_happening *happening)
{
    char *what;
    if (happening->code == CT_OP_MARK) {
        item->kind = "mark";
        item->text = g_strndup((const char *)happening->bytes, happening->size_bytes) ?: g_strdup("");
        what = g_strconcat("mark: ", item->text, NULL);
    } else {
        item->kind = "event";
        item->type = happening->type;
        item->data = ct_hex_of(happening->bytes, happening->size_bytes);
        what = g_strdup_printf("event %" PRIu64 ": %s", item->type, item->data);
    }
    item->what = what;
    return what;
}

static void list(struct calls *calls, const struct waiting *waiting)
{
    const struct ct_query *query = calls->table->analysis->query;
    const struct ct_event_place *place = &waiting->place;
    struct call_item item = {
        .who = ct_identity_of(place->stream),
        .fiber = place->fiber,
        .depth = place->depth,
        .start_ns = ct_trace_elapsed_ns(query->trace, place->time_ns),
        .elapsed_ns = CT_UNKNOWN,
        .total_ns = CT_UNKNOWN,
        .self_ns = CT_UNKNOWN,
        .cpu_total_ns = CT_UNKNOWN,
        .cpu_self_ns = CT_UNKNOWN,
        .type = CT_UNKNOWN,
        .wording.jump_value = CT_NO_JUMP_VALUE,
    };
    char *owned =
        waiting->happening.code ? describe_happening(&item, &waiting->happening) : describe_call(&item, query, waiting);
    calls->sink.satisfied = !calls->take(&item, calls->context) || ++calls->listed == calls->table->top;
    g_free(owned);
    g_free(item.text);
    g_free(item.data);
    ct_wording_clear(&item.wording);
}

static void flush_oldest(struct calls *calls)
{
    uint64_t number = calls->flushed++;
    struct waiting *waiting = &calls->window[number % WINDOW_ROWS];
    const struct ct_call *call =
        waiting->call.kept ? NULL : g_hash_table_lookup(calls->long_calls, GSIZE_TO_POINTER(number));
    if (call)
        waiting->call = hold_call(call);
    if (!calls->sink.satisfied && (waiting->call.kept || waiting->happening.code))
        list(calls, waiting);
    g_free((void *)waiting->happening.bytes);
    ct_values_unref(waiting->call.values);
}

static uint64_t begin_row(struct ct_sink *sink, const struct ct_event_place *place, uint64_t caller G_GNUC_UNUSED)
{
    struct calls *calls = (struct calls *)sink;
    if (calls->begun - calls->flushed == WINDOW_ROWS)
        flush_oldest(calls);
    calls->window[calls->begun % WINDOW_ROWS] = (struct waiting){.place = *place};
    return calls->begun++;
}

static void end_call(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call,
                     uint64_t number)
{
    struct calls *calls = (struct calls *)sink;
    if (call->kept && number >= calls->flushed && is_picked(sink, place))
        calls->window[number % WINDOW_ROWS].call = hold_call(call);
}

static void add_happening(struct ct_sink *sink, const struct ct_event_place *place,
                          const struct ct_happening *happening)
{
    if (!is_listed(sink, place, happening))
        return;
    struct waiting *waiting = &((struct calls *)sink)->window[begin_row(sink, place, 0) % WINDOW_ROWS];
    waiting->happening = *happening;
    waiting->happening.bytes = g_memdup2(happening->bytes, happening->size_bytes);
}

static bool stream(struct ct_table *table, ct_item_taker *take, void *context, GError **error)
{
    g_autofree struct waiting *window = g_new(struct waiting, WINDOW_ROWS);
    struct calls calls = {
        .sink = {.enter = begin_row, .leave = end_call, .happen = add_happening, .wants_values = true},
        .table = table,
        .long_calls = table->state,
        .window = window,
        .take = take,
        .context = context,
    };
    struct ct_totals totals;
    bool replayed = ct_replay(table->analysis->query, (struct ct_sink *[]){&calls.sink, NULL}, NULL, &totals, error);
    ct_totals_clear(&totals);
    while (calls.flushed < calls.begun)
        flush_oldest(&calls);
    return replayed;
}

const struct ct_view ct_calls_view = {
    .name = "calls",
    .purpose = "every call, mark and event, in order",
    .columns = columns,
    .brief_columns = "start,total,tid,fiber,what,remark",
    .cpu_brief_columns = "start,cpu_total,tid,fiber,what,remark",
    .nested_columns = CT_VALUE_COLUMN_NAMES,
    .item_bytes = sizeof(struct call_item),
    .depth_offset = offsetof(struct call_item, depth),
    .picks_functions = true,
    .takes_by = true,
    .fill = fill,
    .stream = stream,
};
