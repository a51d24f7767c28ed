#include "report/reduce/idle.h"

enum {
    /* An idle thread ran for less than this share of its time, which leaves room for a timer every millisecond, */
    IDLE_PERCENT = 5,
    /* and for less than this share of what the busiest thread ran. */
    OF_BUSIEST_PERCENT = 10,
    /* The busiest thread worked if it ran for this long, or for this share of the idle one's time. If it did not, the
     * program does little but wait, and the waiting is what its user wants to see. */
    WORK_NS = 10000000,
    WORK_PERCENT = 10,
};

/* One thread's time in calls. */
struct effort {
    uint64_t wall_ns;
    uint64_t cpu_ns;
};

static void add_part(struct ct_sink *sink, const struct ct_part *part)
{
    struct ct_idle *idle = (struct ct_idle *)sink;
    struct effort *effort = &g_array_index(idle->efforts, struct effort, part->stream->index);
    effort->wall_ns += part->tally.self_ns;
    effort->cpu_ns += ct_tally_cpu_self_ns(&part->tally);
    /* Few functions ever wait, so keeping only those spares memory for every pair of a thread and a function. */
    if (!part->tally.off_cpu_self_ns && !part->tally.off_cpu_total_ns)
        return;
    struct ct_part wait = *part;
    wait.tally.durations = (struct ct_histogram){0};
    idle->waits.sink.add_part(&idle->waits.sink, &wait);
}

struct ct_idle ct_idle_make(const struct ct_trace *trace)
{
    return (struct ct_idle){
        .sink = {.add_part = add_part},
        .efforts = g_array_set_size(g_array_new(false, true, sizeof(struct effort)), trace->streams->len),
        .waits = ct_sums_of_parts(CT_BY_THREAD),
    };
}

static bool is_idle(struct effort thread, uint64_t busiest_ns)
{
    bool others_worked = busiest_ns >= MIN(WORK_NS, thread.wall_ns / 100 * WORK_PERCENT);
    return others_worked && thread.cpu_ns < thread.wall_ns / 100 * IDLE_PERCENT &&
           thread.cpu_ns < busiest_ns / 100 * OF_BUSIEST_PERCENT;
}

void ct_idle_finish(struct ct_idle *idle, uint32_t row_count)
{
    const struct effort *efforts = (const struct effort *)idle->efforts->data;
    uint64_t busiest_ns = 0;
    for (guint i = 0; i < idle->efforts->len; i++)
        busiest_ns = MAX(busiest_ns, efforts[i].cpu_ns);
    for (guint i = 0; i < idle->efforts->len; i++)
        idle->threads += is_idle(efforts[i], busiest_ns);

    idle->by_row = g_new0(struct ct_waiting, row_count);
    for (guint i = 0; i < idle->waits.list->len; i++) {
        const struct ct_part *part = idle->waits.list->pdata[i];
        if (!is_idle(efforts[part->stream->index], busiest_ns))
            continue;
        idle->waiting_ns += part->tally.off_cpu_self_ns;
        idle->by_row[part->row].self_ns += part->tally.off_cpu_self_ns;
        idle->by_row[part->row].total_ns += part->tally.off_cpu_total_ns;
        if (idle->by_row[part->row].self_ns > idle->by_row[idle->longest_row].self_ns)
            idle->longest_row = part->row;
    }
}

void ct_idle_clear(struct ct_idle *idle)
{
    g_free(idle->by_row);
    ct_sums_clear(&idle->waits);
    g_array_unref(idle->efforts);
}
