/* One row for each pair of a thrower and its catcher and each type thrown, or of a longjmp's source and its target. */
#include "report/view/table.h"
#include "report/view/wording.h"

enum {
    /* Real throws nest only a few deep. If more than this are in flight, the oldest was caught by untraced code. */
    MAX_IN_FLIGHT = 64,
};

#define WITH_TYPE "unwind_percent,count,frames_left,kind,from,to,type,remark"

typedef struct exit_item {
    const char *kind;
    struct ct_function_row *from; /* NULL if only the arrival was seen, or no timed function was running */
    struct ct_function_row *to;   /* NULL if only the departure was seen, or no timed function was running */
    const char *type;             /* interned; NULL if it is not known */
    bool arrived;
    uint64_t count;
    uint64_t frames_left;
    uint64_t unwind_ns;
    uint64_t cpu_unwind_ns;
    uint64_t weight_ns; /* the one of those that --weight chooses */
    const char *remark;
} column_item;

static const struct ct_column columns[] = {
    CT_TEXT("kind", NULL, kind, 0),
    CT_COLUMN("from", NULL, TEXT, ct_read_name, from, CT_ELASTIC),
    CT_COLUMN("to", NULL, TEXT, ct_read_name, to, CT_ELASTIC),
    CT_COLUMN("arrived", NULL, FLAG, ct_read_flag, arrived, 0),
    CT_NUMBER("count", NULL, COUNT, count),
    CT_NUMBER("frames_left", "frames", COUNT, frames_left),
    CT_NUMBER("unwind_ns", "unwinding", DURATION, unwind_ns),
    CT_NUMBER("cpu_unwind_ns", "unwinding cpu", DURATION, cpu_unwind_ns),
    CT_SHARE("unwind_percent", "time%", weight_ns),
    CT_COLUMN("type", NULL, TEXT, ct_read_lasting_text, type, CT_ELASTIC | CT_SPILLS),
    CT_TEXT("remark", NULL, remark, CT_REMARK | CT_ON_REQUEST),
    {0},
};

struct departure {
    struct ct_event_place place;
    const char *type;
    uint64_t gaps; /* how many its stream had had */
};

/* An exception stays on its stack. A longjmp stays on its thread, but can land on another of its stacks. */
struct exit_kind {
    const char *name;
    const char *if_lost;
    GHashTable *in_flight; /* a GArray of departures, the latest last, for each stack or stream */
};

struct exits {
    struct ct_sink sink;
    struct ct_query *query;
    GStringChunk *strings;
    GHashTable *types; /* demangled, by their mangled names */
    struct exit_kind throws;
    struct exit_kind jumps;
    GHashTable *items;
};

static guint hash_item(const void *key)
{
    const struct exit_item *item = key;
    return (item->from ? item->from->id : 0) * 0x9E3779B1 + (item->to ? item->to->id : 0) + g_direct_hash(item->type);
}

static gboolean is_same_item(const void *left, const void *right)
{
    const struct exit_item *a = left;
    const struct exit_item *b = right;
    return a->kind == b->kind && a->from == b->from && a->to == b->to && a->arrived == b->arrived &&
           a->type == b->type && a->remark == b->remark;
}

static void add_exit(struct exits *exits, const struct exit_kind *kind, const struct departure *departure,
                     const struct ct_event_place *to)
{
    const struct ct_event_place *from = departure ? &departure->place : NULL;
    if (!(from && ct_query_picks(exits->query, from->row)) && !(to && ct_query_picks(exits->query, to->row)))
        return;
    struct exit_item key = {
        .kind = kind->name,
        .from = ct_query_row(exits->query, from ? from->row : CT_NO_ROW),
        .to = ct_query_row(exits->query, to ? to->row : CT_NO_ROW),
        .type = departure ? departure->type : NULL,
        .arrived = to != NULL,
        .frames_left = from && to ? 0 : CT_UNKNOWN,
        .unwind_ns = from && to ? 0 : CT_UNKNOWN,
        .cpu_unwind_ns = from && to ? 0 : CT_UNKNOWN,
    };
    if (!from || !to)
        key.remark = to ? "start not seen" : kind->if_lost;
    struct exit_item *item = g_hash_table_lookup(exits->items, &key);
    if (!item)
        g_hash_table_add(exits->items, item = g_memdup2(&key, sizeof key));
    item->count++;
    if (!from || !to)
        return;
    bool same_stack = from->stack == to->stack;
    item->frames_left += same_stack && from->depth > to->depth ? from->depth - to->depth : 0;
    item->unwind_ns += same_stack ? to->age_ns - from->age_ns : to->time_ns - from->time_ns;
    item->cpu_unwind_ns += same_stack ? to->cpu_age_ns - from->cpu_age_ns : to->time_ns - from->time_ns;
}

static const char *type_of(struct exits *exits, const struct ct_happening *happening)
{
    if (!happening->size_bytes)
        return NULL;
    const char *mangled = (const char *)happening->bytes;
    const char *type = g_hash_table_lookup(exits->types, mangled);
    if (!type) {
        g_autofree char *spelled = ct_spell_type(mangled);
        type = g_string_chunk_insert_const(exits->strings, spelled);
        g_hash_table_insert(exits->types, g_strdup(mangled), (void *)type);
    }
    return type;
}

static void lose_oldest(struct exits *exits, const struct exit_kind *kind, GArray *departures)
{
    add_exit(exits, kind, &g_array_index(departures, struct departure, 0), NULL);
    g_array_remove_index(departures, 0);
}

static void depart(struct exits *exits, const struct exit_kind *kind, const void *owner,
                   const struct ct_event_place *place, const struct ct_happening *happening)
{
    struct departure departure = {*place, type_of(exits, happening), happening->type};
    GArray *departures = g_hash_table_lookup(kind->in_flight, owner);
    if (!departures)
        g_hash_table_insert(kind->in_flight, (void *)owner, departures = g_array_new(false, false, sizeof departure));
    if (departures->len == MAX_IN_FLIGHT)
        lose_oldest(exits, kind, departures);
    g_array_append_val(departures, departure);
}

/* What left before a gap may have arrived in it, so this arrival may be another's. */
static void arrive(struct exits *exits, const struct exit_kind *kind, const void *owner,
                   const struct ct_event_place *place, const struct ct_happening *happening)
{
    GArray *departures = g_hash_table_lookup(kind->in_flight, owner);
    while (departures && departures->len && g_array_index(departures, struct departure, 0).gaps != happening->type)
        lose_oldest(exits, kind, departures);
    guint count = departures ? departures->len : 0;
    add_exit(exits, kind, count ? &g_array_index(departures, struct departure, count - 1) : NULL, place);
    if (count > 1)
        g_array_set_size(departures, count - 1);
    else
        g_hash_table_remove(kind->in_flight, owner);
}

static void happen(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_happening *happening)
{
    struct exits *exits = (struct exits *)sink;
    if (happening->code == CT_OP_THROW)
        depart(exits, &exits->throws, GSIZE_TO_POINTER(place->stack), place, happening);
    else if (happening->code == CT_OP_CATCH)
        arrive(exits, &exits->throws, GSIZE_TO_POINTER(place->stack), place, happening);
    else if (happening->code == CT_OP_JUMP)
        depart(exits, &exits->jumps, place->stream, place, happening);
    else if (happening->code == CT_OP_LANDED)
        arrive(exits, &exits->jumps, place->stream, place, happening);
}

static struct exit_kind open_kind(const char *name, const char *if_lost)
{
    return (struct exit_kind){name, if_lost, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
}

static void close_kind(struct exits *exits, const struct exit_kind *kind)
{
    GHashTableIter in_flight;
    g_hash_table_iter_init(&in_flight, kind->in_flight);
    for (void *departures; g_hash_table_iter_next(&in_flight, NULL, &departures);)
        for (guint i = 0; i < ((GArray *)departures)->len; i++)
            add_exit(exits, kind, &g_array_index((GArray *)departures, struct departure, i), NULL);
    g_hash_table_unref(kind->in_flight);
}

static bool fill(struct ct_table *table, GError **error)
{
    g_autoptr(GHashTable) items = g_hash_table_new_full(hash_item, is_same_item, g_free, NULL);
    g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct exits exits = {
        .sink = {.happen = happen},
        .query = table->analysis->query,
        .strings = table->strings,
        .types = types,
        .throws = open_kind("exception", "no catch seen"),
        .jumps = open_kind("longjmp", "no landing seen"),
        .items = items,
    };
    bool replayed = ct_analysis_run(table->analysis, &exits.sink, error);
    close_kind(&exits, &exits.throws);
    close_kind(&exits, &exits.jumps);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, items);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct exit_item *item = key;
        item->weight_ns = ct_analysis_by_cpu(table->analysis) ? item->cpu_unwind_ns : item->unwind_ns;
        g_array_append_vals(table->items, item, 1);
    }
    ct_table_rank(table);
    if (table->brief && g_hash_table_size(types))
        ct_table_default_to(table, ct_analysis_by_cpu(table->analysis) ? "cpu_unwind," WITH_TYPE : "unwind," WITH_TYPE);
    return replayed;
}

const struct ct_view ct_exits_view = {
    .name = "exits",
    .purpose = "what exceptions and longjmps cost, by where they start and land",
    .columns = columns,
    .brief_columns = "unwind,unwind_percent,count,frames_left,kind,from,to,remark",
    .brief_top = 50,
    .order = "unwind,count,from,to,kind,type",
    .cpu_brief_columns = "cpu_unwind,unwind_percent,count,frames_left,kind,from,to,remark",
    .cpu_order = "cpu_unwind,count,from,to,kind,type",
    .item_bytes = sizeof(struct exit_item),
    .picks_functions = true,
    .sums_threads = true,
    .fill = fill,
};
