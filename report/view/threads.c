/* One row for each thread, and one for each fiber that it ran. */
#include "report/view/table.h"

struct key {
    const struct ct_stream *stream;
    uint32_t fiber;
};

struct item {
    struct key key;
    const char *host;
    const char *process;
    const char *thread;
    uint64_t pid;
    uint64_t tid;
    uint64_t fiber;
    uint64_t start_ns;
    uint64_t calls;
    uint64_t total_ns; /* signed until the replay is over */
};

static const struct ct_column columns[] = {
    CT_TEXT("host", NULL, host, 0),
    CT_NUMBER("pid", NULL, ID, pid),
    CT_TEXT("process", NULL, process, 0),
    CT_NUMBER("tid", NULL, ID, tid),
    CT_TEXT("thread", NULL, thread, 0),
    CT_NUMBER("fiber", NULL, ID, fiber),
    CT_NUMBER("start_ns", "start", INSTANT, start_ns),
    CT_NUMBER("calls", NULL, COUNT, calls),
    CT_NUMBER("total_ns", "total", DURATION, total_ns),
    CT_SHARE("total_percent", "total%", total_ns),
    {0},
};

struct threads {
    struct ct_sink sink;
    const struct ct_trace *trace;
    GHashTable *by_key;
    GPtrArray *items;
};

static guint hash_key(const void *key)
{
    return g_direct_hash(((const struct key *)key)->stream) * 31 + ((const struct key *)key)->fiber;
}

static gboolean is_same_key(const void *left, const void *right)
{
    const struct key *a = left;
    const struct key *b = right;
    return a->stream == b->stream && a->fiber == b->fiber;
}

static struct item *add_item(struct threads *threads, struct key key, uint64_t start_ns)
{
    const struct ct_image *image = key.stream->image;
    struct item *item = g_new(struct item, 1);
    *item = (struct item){
        .key = key,
        .host = image->described ? image->info.host : NULL,
        .process = image->described ? image->info.program : NULL,
        .thread = *key.stream->name ? key.stream->name : NULL,
        .pid = image->info.pid ?: CT_UNKNOWN,
        .tid = key.stream->info.tid ?: CT_UNKNOWN,
        .fiber = key.fiber,
        .start_ns = ct_trace_elapsed_ns(threads->trace, start_ns),
    };
    g_hash_table_add(threads->by_key, item);
    g_ptr_array_add(threads->items, item);
    return item;
}

static void take_visit(struct ct_sink *sink, const struct ct_place *place, const struct ct_visit *visit)
{
    struct threads *threads = (struct threads *)sink;
    struct key key = {place->stream, place->fiber};
    struct item *item = g_hash_table_lookup(threads->by_key, &key) ?: add_item(threads, key, visit->start_ns);
    item->calls += visit->calls;
    item->total_ns += visit->busy_ns;
}

static bool fill(struct ct_table *table, GError **error)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(hash_key, is_same_key);
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    struct threads threads = {{.visit = take_visit}, table->analysis->trace, by_key, items};
    if (!ct_analysis_run(table->analysis, &threads.sink, error))
        return false;
    for (guint i = 0; i < items->len; i++) {
        struct item *item = items->pdata[i];
        item->total_ns = MAX((int64_t)item->total_ns, 0);
        g_array_append_vals(table->items, item, 1);
    }
    ct_table_rank(table);
    return true;
}

const struct ct_view ct_threads_view = {
    .name = "threads",
    .purpose = "calls and time of each thread and fiber",
    .columns = columns,
    .brief_columns = "total,total_percent,calls,pid,tid,fiber,process,thread",
    .brief_top = 50,
    .order = "total,start",
    .item_bytes = sizeof(struct item),
    .fill = fill,
};
