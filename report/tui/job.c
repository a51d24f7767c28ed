#include "report/tui/job.h"

#include "report/error.h"
#include "report/escape.h"
#include "report/report.h"

#include <sys/eventfd.h>

enum {
    SLOWEST_CALLS = 100,
    LISTED_FUNCTIONS = 20,
};

const struct ct_view *ct_view_called(const char *name)
{
    const struct ct_view *const *view = ct_views;
    while (*view && strcmp((*view)->name, name) != 0)
        view++;
    return *view;
}

/* Source counts functions, and a diff keeps all its news but leaves out what is the same unless the top is 0. */
static uint64_t top_for(const struct ct_topic *topic)
{
    if (topic->view == ct_view_called("slowest"))
        return SLOWEST_CALLS;
    if (topic->view == ct_view_called("source") && !topic->function_key)
        return LISTED_FUNCTIONS;
    return topic->view == &ct_diff_view ? UINT32_MAX : 0;
}

/* The command line that would print this topic. --sort, --columns and --top are of the view that the user named. */
static struct ct_options options_for(const struct ct_job *job, GPtrArray *every_function)
{
    struct ct_options options = *job->options;
    const struct ct_topic *topic = &job->topic;
    if (topic->view != options.view || topic->is_graph) {
        options.layout = (struct ct_layout){.top = CT_UNKNOWN, .brief = true, .by_cpu = options.layout.by_cpu};
        options.bases = NULL;
        options.view = topic->view;
    }
    if (options.layout.top == CT_UNKNOWN)
        options.layout.top = top_for(topic);
    if (!topic->view->takes_by)
        options.selection.by = CT_BY_NOTHING;
    /* The user can walk to a function that --function does not match, and must then see all its callers. */
    if (topic->function_key || (topic->is_graph && options.selection.functions))
        options.selection.functions = every_function;
    return options;
}

static bool pick_function(struct ct_query *query, uint64_t key, GError **error)
{
    for (uint32_t id = CT_UNKNOWN_ROW; key && !query->sole_pick && id < ct_query_row_count(query); id++)
        if (ct_function_key(ct_query_row(query, id)) == key)
            query->sole_pick = id;
    if (key && !query->sole_pick)
        g_set_error_literal(error, CT_ERROR, CT_ERROR_INPUT, "the trace has no such function");
    return !key || query->sole_pick;
}

/* With columns of its own the functions view reuses the replay, and leaves in the waiting that the pairs have too. */
static struct ct_sheet *copy_graph(struct ct_inquiry *inquiry, GError **error)
{
    struct ct_layout layout = {.columns = "name", .by_cpu = inquiry->options->layout.by_cpu};
    struct ct_table own;
    bool filled = ct_table_init(&own, ct_view_called("functions"), &layout, error) &&
                  ct_table_fill(&own, &inquiry->analysis, error);
    struct ct_sheet *sheet = filled ? ct_sheet_copy(&inquiry->table, &own) : NULL;
    ct_table_clear(&own);
    return sheet;
}

static void keep_place(struct ct_table *table, const struct ct_job *job)
{
    const struct ct_column *column =
        ct_view_column(table->view, job->options->places == &ct_files_view ? "file" : "module");
    size_t item_bytes = table->view->item_bytes;
    guint kept = 0;
    for (size_t i = 0; i < table->items->len; i++) {
        const char *item = table->items->data + i * item_bytes;
        g_autofree char *place = ct_printable(ct_column_read(column, item).text);
        if (strcmp(place, job->topic.place) == 0)
            memmove(table->items->data + kept++ * item_bytes, item, item_bytes);
    }
    g_array_set_size(table->items, kept);
}

static void make_sheet(struct ct_job *job)
{
    g_autoptr(GPtrArray) every_function = g_ptr_array_new();
    g_ptr_array_add(every_function, "*");
    struct ct_options options = options_for(job, every_function);
    struct ct_inquiry inquiry = {.options = &options, .watch = &job->watch};
    if (ct_inquiry_open(&inquiry, job->trace, &job->error) &&
        pick_function(inquiry.analysis.query, job->topic.function_key, &job->error) &&
        ct_table_fill(&inquiry.table, &inquiry.analysis, &job->error)) {
        if (job->topic.place)
            keep_place(&inquiry.table, job);
        job->sheet = job->topic.is_graph ? copy_graph(&inquiry, &job->error) : ct_sheet_copy(&inquiry.table, NULL);
    }
    ct_inquiry_close(&inquiry);
}

static void *work(void *context)
{
    struct ct_job *job = context;
    job->trace = job->trace ?: ct_trace_read(job->options->inputs, &job->options->limits, &job->error);
    if (job->trace)
        make_sheet(job);
    eventfd_write(job->done_fd, 1);
    return NULL;
}

void ct_job_start(struct ct_job *job)
{
    if (!(job->thread = g_thread_try_new("job", work, job, NULL))) {
        g_set_error_literal(&job->error, CT_ERROR, CT_ERROR_INPUT, "the system refused a thread to read the trace on");
        eventfd_write(job->done_fd, 1);
    }
}

void ct_job_finish(struct ct_job *job)
{
    eventfd_read(job->done_fd, &(eventfd_t){0});
    if (job->thread)
        g_thread_join(job->thread);
}
