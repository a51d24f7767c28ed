#include "report/reduce/totals.h"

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
    if (!spread->image)
        return;
    spread->total.latest_ns = MAX(spread->total.latest_ns, spread->self.latest_ns);
    widen(&spread->self, !spread->processes);
    widen(&spread->total, !spread->processes);
    spread->processes++;
}

void ct_totals_add_tally(struct ct_totals *totals, const struct ct_traced_image *image, uint32_t row,
                         const struct ct_tally *tally)
{
    if (!ct_tally_calls(tally) && !tally->self_ns && !tally->total_ns)
        return;
    ct_tally_add(&totals->tallies[row], tally);
    totals->hooks_ps += 2 * image->hook_ps * ct_tally_timed_calls(tally);
    totals->processes += totals->image != image;
    totals->image = image;

    struct ct_spread *spread = &totals->spreads[row];
    if (spread->image != image)
        end_process(spread);
    spread->image = image;
    spread->self.latest_ns += tally->self_ns;
    spread->total.latest_ns += tally->total_ns;
}

void ct_totals_add_summary(struct ct_totals *totals, const struct ct_summary *summary)
{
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
    sum->unsampled_ns += summary->unsampled_ns;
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
