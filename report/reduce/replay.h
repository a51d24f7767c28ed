/* The second pass: turns a trace's events into calls, in memory that does not grow with their number. */
#pragma once

#include "report/reduce/sink.h"

/* One row's calls. */
struct ct_tally {
    /* Private to reduce/: how many of the row's frames are open on one stack. Other stacks keep their own count. */
    struct ct_stack *stack;
    uint64_t open_frames;

    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t ended[CT_END_KINDS]; /* the timed calls */
    uint64_t counted_calls;       /* those that were not kept */
    uint64_t earlier_calls;       /* timed calls of CT_ORIGIN_EARLIER */
};

/* What every replay adds up, whoever listens. */
struct ct_totals {
    struct ct_tally *tallies; /* by row */
    uint32_t row_count;
    struct ct_tally sum;      /* of all rows, apart from total_ns */
    uint64_t end_ns;          /* the latest time known */
    uint64_t window_start_ns; /* the latest time at which a flight recorder's kept events start, or 0 */
    uint64_t events;
    uint64_t jumps;
    uint64_t pauses;
    uint64_t paused_ns;
    uint64_t longest_pause_ns;
    uint64_t damaged_chunks;
    uint64_t gaps;       /* places where a stream lacks events */
    uint64_t imbalances; /* events that contradict the stack, or lack their operands */
};

/* sinks ends with NULL. Replaying a trace again tells the same story. Clear totals afterwards, whatever the result. */
bool ct_replay(struct ct_trace *trace, struct ct_sink *const *sinks, struct ct_totals *totals, GError **error);
void ct_totals_clear(struct ct_totals *totals);

static inline uint64_t ct_tally_timed_calls(const struct ct_tally *tally)
{
    uint64_t calls = 0;
    for (int i = 0; i < CT_END_KINDS; i++)
        calls += tally->ended[i];
    return calls;
}

static inline uint64_t ct_tally_calls(const struct ct_tally *tally)
{
    return ct_tally_timed_calls(tally) + tally->counted_calls;
}

/* "return", "exception" and so on. */
extern const char *const ct_ending_names[CT_END_KINDS];
