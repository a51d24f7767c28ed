#include "report/reduce/totals.h"

enum {
    /* Generous bounds on the CPU time that loading a program, or starting and ending a thread, takes outside calls. */
    IMAGE_START_UP_NS = 5000000,
    THREAD_START_UP_NS = 500000,
    /* What a counted call costs once its sites are patched. */
    COUNTED_CALL_PS = 1500,
};

void ct_totals_clear(struct ct_totals *totals)
{
    for (uint32_t row = 0; row < totals->row_count; row++)
        ct_tally_clear(&totals->tallies[row]);
    g_free(totals->tallies);
    g_free(totals->spreads);
    g_clear_pointer(&totals->flawed_inputs, g_hash_table_unref);
    *totals = (struct ct_totals){0};
}

static void widen(struct ct_extremes *range, bool is_first)
{
    range->min_ns = is_first ? range->latest_ns : MIN(range->min_ns, range->latest_ns);
    range->max_ns = MAX(range->max_ns, range->latest_ns);
    range->latest_ns = 0;
}

static void end_process(struct ct_spread *spread)
{
    if (!spread->process)
        return;
    spread->total.latest_ns = MAX(spread->total.latest_ns, spread->self.latest_ns);
    widen(&spread->self, !spread->processes);
    widen(&spread->total, !spread->processes);
    spread->processes++;
}

void ct_totals_add_tally(struct ct_totals *totals, const struct ct_traced_image *image, uint32_t row,
                         const struct ct_tally *tally)
{
    ct_tally_add(&totals->tallies[row], tally);
    if (!ct_tally_calls(tally) && !tally->self_ns && !tally->total_ns)
        return;
    totals->hooks_ps += 2 * image->hook_ps * ct_tally_timed_calls(tally);
    totals->image_cpu_ns += ct_tally_cpu_self_ns(tally);
    totals->image_counted_calls += tally->counted_calls;
    totals->processes += totals->process != image->process;
    totals->process = image->process;

    struct ct_spread *spread = &totals->spreads[row];
    if (spread->process != image->process) {
        end_process(spread);
        spread->childless_processes += !image->is_parent;
        totals->has_peers |= spread->childless_processes > 1;
    }
    spread->process = image->process;
    spread->self.latest_ns += tally->self_ns;
    spread->total.latest_ns += tally->total_ns;
}

void ct_totals_add_unplaced(struct ct_totals *totals, uint64_t calls)
{
    totals->unplaced_calls += calls;
    totals->image_counted_calls += calls;
}

static void add_unsampled_calls(struct ct_totals *totals, const struct ct_traced_image *image,
                                const struct ct_summary *summary)
{
    bool is_sampled = summary->samples || image->info.flags & CT_IMAGE_SAMPLED;
    if (!is_sampled || image->info.flags & CT_IMAGE_SAMPLING_REFUSED)
        totals->unsampled_calls += totals->image_counted_calls;
    if (!is_sampled)
        totals->counting_ps += totals->image_counted_calls * COUNTED_CALL_PS;
}

/* The process's CPU time can be set against its calls only if they are all there, with their own CPU times. */
static bool knows_unseen_cpu(const struct ct_traced_image *image, const struct ct_summary *summary)
{
    return image->extra.cpu_ns && !(image->info.flags & CT_IMAGE_NO_CPU_CLOCK) && !image->info.ring_bytes &&
           !image->restart_times_ns->len && image->timebase.tick_ns && !summary->gaps && !summary->damaged_chunks &&
           !image->info.lost_calls && !image->recording->lost_calls;
}

static void add_unseen_cpu(struct ct_totals *totals, const struct ct_traced_image *image,
                           const struct ct_summary *summary)
{
    if (!knows_unseen_cpu(image, summary)) {
        totals->unseen.unknown_images++;
        return;
    }
    uint64_t seen_ns = totals->image_cpu_ns + summary->stalled_ns + summary->profiler_ns;
    uint64_t unseen_ns = image->extra.cpu_ns - MIN(seen_ns, image->extra.cpu_ns);
    uint64_t start_up_ns = IMAGE_START_UP_NS + (uint64_t)THREAD_START_UP_NS * image->streams->len;
    totals->unseen.ns += unseen_ns;
    totals->unseen.beyond_start_up_ns += unseen_ns - MIN(start_up_ns, unseen_ns);
}

void ct_totals_end_image(struct ct_totals *totals, const struct ct_traced_image *image,
                         const struct ct_summary *summary)
{
    if (image->process)
        add_unseen_cpu(totals, image, summary);
    add_unsampled_calls(totals, image, summary);
    totals->image_cpu_ns = totals->image_counted_calls = 0;

    struct ct_summary *sum = &totals->summary;
    sum->end_ns = MAX(sum->end_ns, summary->end_ns);
    sum->window_start_ns = MAX(sum->window_start_ns, summary->window_start_ns);
    sum->longest_stall_ns = MAX(sum->longest_stall_ns, summary->longest_stall_ns);
    sum->events += summary->events;
    sum->jumps += summary->jumps;
    sum->stalls += summary->stalls;
    sum->stalled_ns += summary->stalled_ns;
    sum->damaged_chunks += summary->damaged_chunks;
    sum->gaps += summary->gaps;
    sum->imbalances += summary->imbalances;
    sum->found_calls += summary->found_calls;
    sum->trailing_ns += summary->trailing_ns;
    sum->samples += summary->samples;
    sum->sampled_ns += summary->sampled_ns;
    sum->unreached_ns += summary->unreached_ns;
    sum->unexpanded_ns += summary->unexpanded_ns;
    sum->profiler_ns += summary->profiler_ns;
}

void ct_totals_finish(struct ct_totals *totals)
{
    for (uint32_t row = CT_UNKNOWN_ROW; row < totals->row_count; row++) {
        struct ct_spread *spread = &totals->spreads[row];
        end_process(spread);
        if (spread->processes < totals->processes)
            spread->self.min_ns = spread->total.min_ns = 0;

        ct_tally_finish(&totals->tallies[row]);
        struct ct_tally amounts = totals->tallies[row];
        amounts.durations = (struct ct_histogram){0};
        ct_tally_add(&totals->sum, &amounts);
    }
}
