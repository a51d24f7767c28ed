/* One row for each thread, and one for each fiber that it ran. */
#include "report/reduce/sums.h"
#include "report/view/table.h"

typedef struct thread_item {
    struct ct_identity who;
    uint64_t fiber;
    uint64_t start_ns;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t cpu_total_ns;
    uint64_t weight_ns; /* the one of those that --weight chooses */
} column_item;

static const struct ct_column columns[] = {
    CT_TEXT("host", NULL, who.host, 0),
    CT_NUMBER("pid", NULL, ID, who.pid),
    CT_TEXT("process", NULL, who.process, 0),
    CT_NUMBER("tid", NULL, ID, who.tid),
    CT_TEXT("thread", NULL, who.thread, 0),
    CT_NUMBER("fiber", NULL, ID, fiber),
    CT_NUMBER("start_ns", "start", INSTANT, start_ns),
    CT_NUMBER("calls", NULL, COUNT, calls),
    CT_NUMBER("total_ns", "total", DURATION, total_ns),
    CT_NUMBER("cpu_total_ns", "cpu", DURATION, cpu_total_ns),
    CT_SHARE("total_percent", "total%", weight_ns),
    CT_PROCESS_NUMBER_COLUMN,
    {0},
};

static void add_item(struct ct_table *table, const struct ct_stream *stream, const struct ct_stored_visit *sum)
{
    struct thread_item item = {
        .who = ct_identity_of(stream),
        .fiber = sum->fiber,
        .start_ns = ct_trace_elapsed_ns(table->analysis->query->trace, sum->start_ns),
        .calls = sum->calls,
        .total_ns = MAX(sum->busy_ns, 0),
        .cpu_total_ns = MAX(MIN(sum->cpu_ns, sum->busy_ns), 0),
    };
    item.weight_ns = ct_analysis_by_cpu(table->analysis) ? item.cpu_total_ns : item.total_ns;
    g_array_append_val(table->items, item);
}

static bool fill(struct ct_table *table, GError **error)
{
    struct ct_sums visits = ct_sums_of_visits();
    bool replayed = ct_analysis_run(table->analysis, &visits.sink, error);
    for (guint i = 0; i < visits.list->len; i++) {
        const struct ct_summed_visit *visit = visits.list->pdata[i];
        add_item(table, visit->stream, &visit->sum);
    }
    ct_sums_clear(&visits);
    ct_table_rank(table);
    return replayed;
}

const struct ct_view ct_threads_view = {
    .name = "threads",
    .purpose = "calls and time of each thread and fiber",
    .columns = columns,
    .brief_columns = "total,total_percent,cpu_total,calls,pid,tid,fiber,process,thread",
    .brief_top = 50,
    .order = "total,start",
    .cpu_brief_columns = "cpu_total,total_percent,total,calls,pid,tid,fiber,process,thread",
    .cpu_order = "cpu_total,start",
    .item_bytes = sizeof(struct thread_item),
    .takes_by = true,
    .fill = fill,
};
