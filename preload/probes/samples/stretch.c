#include "preload/probes/samples/stretch.h"

#include "preload/host/clock.h"
#include "preload/probes/samples/donors.h"

enum {
    /* A few addresses in a library always lack a deeper sample to place them. */
    NEGLIGIBLE_PART = 8
};

struct cover {
    const struct ct_long_stretch *stretch;
    const struct ct_frame *top;
    uint64_t after_ns; /* when the ring filled up */
    uint64_t until_ns; /* the end of the time that is left for the present depth to place */
    uint64_t logged_ns;
    uint64_t guessed_ns;
    struct ct_donors donors;
};

/* Time that one depth could not place, and the time that the samples of the next stand for, which are to divide it. */
struct debt {
    uint64_t owed_ns;
    uint64_t weight_ns;
};

static void log_unwound(struct cover *cover, struct ct_unwound *unwound, uint32_t flags, uint64_t ns)
{
    unwound->flags |= flags;
    ct_unwound_log(unwound, cover->stretch->thread, ns);
    cover->logged_ns += ns;
    if (unwound->flags & CT_SAMPLE_GUESSED && ct_unwound_is_beneath(unwound, cover->top->site->id))
        cover->guessed_ns += ns;
}

static struct ct_series series_at(const struct cover *cover, unsigned depth)
{
    return (struct ct_series){.rings = cover->stretch->reserves->rings[depth], .after_ns = cover->after_ns};
}

/* A sample in a counted function has found whose time it is, and on which line. It lacks only callers. */
static bool is_placed(const struct ct_unwound *unwound)
{
    return ct_unwound_is_whole(unwound) ||
           (!(unwound->flags & CT_SAMPLE_IN_LIBRARY) && ct_unwound_innermost_function(unwound));
}

/* Whether the depth before this one would have failed to place the sample. */
static bool needs_depth(const struct cover *cover, const struct ct_ring *ring, struct ct_sample sample, unsigned depth)
{
    if (!depth)
        return true;
    if (ct_sample_is_in_stall(&sample, cover->stretch->thread))
        return false;
    uint32_t stack_bytes = cover->stretch->reserves->rings[depth - 1][0].stack_bytes;
    if (!stack_bytes)
        sample = (struct ct_sample){.position.pc = sample.position.pc};
    if (sample.stack_bytes > stack_bytes)
        sample.stack_bytes = stack_bytes;
    struct ct_unwound unwound;
    ct_unwind_sample(ring, &sample, cover->top, &unwound);
    return !is_placed(&unwound);
}

static uint64_t weigh_depth(const struct cover *cover, unsigned depth, uint64_t until_ns)
{
    uint64_t weight_ns = 0;
    struct ct_series series = series_at(cover, depth);
    for (struct ct_sample sample; ct_series_next(&series, &sample) && sample.time_ns <= until_ns;)
        weight_ns += needs_depth(cover, series.ring, sample, depth) ? series.ring->period_ns : 0;
    return weight_ns;
}

/* Offers the series as donors, up to its first sample after this time. */
static void offer_until(struct cover *cover, struct ct_series *series, uint64_t time_ns)
{
    for (struct ct_sample sample; series->after_ns < time_ns && ct_series_next(series, &sample);)
        ct_donors_offer(&cover->donors, series->ring, &sample, cover->top);
}

/* Returns what it leaves to the next depth. */
static struct debt log_depth(struct cover *cover, unsigned depth, struct debt debt)
{
    bool is_last = depth + 1 == CT_DEPTHS;
    uint64_t next_until_ns = is_last ? 0 : ct_reserves_reach_ns(cover->stretch->reserves, depth + 1);
    next_until_ns = next_until_ns < cover->until_ns ? next_until_ns : cover->until_ns;
    struct debt next = {0, is_last ? 0 : weigh_depth(cover, depth + 1, next_until_ns)};
    struct ct_series series = series_at(cover, depth);
    struct ct_series deeper = series_at(cover, is_last ? depth : depth + 1);
    for (struct ct_sample sample; ct_series_next(&series, &sample) && sample.time_ns <= cover->until_ns;) {
        if (!needs_depth(cover, series.ring, sample, depth))
            continue;
        uint64_t ns = (unsigned __int128)series.ring->period_ns * debt.owed_ns / debt.weight_ns;
        struct ct_unwound unwound;
        ct_unwind_sample(series.ring, &sample, cover->top, &unwound);
        if (!is_placed(&unwound) && next.weight_ns && sample.time_ns <= next_until_ns) {
            next.owed_ns += ns;
            continue;
        }
        if (!ct_unwound_is_whole(&unwound)) {
            offer_until(cover, &deeper, sample.time_ns);
            ct_donors_complete(&cover->donors, &sample, cover->top, &unwound);
        }
        log_unwound(cover, &unwound, ct_sample_date(sample.time_ns), ns);
    }
    cover->until_ns = next_until_ns;
    return next;
}

/* The ring's later samples are the best guess at which functions had the rest. They say nothing of its lines. */
static void guess_the_rest(struct cover *cover, size_t count, uint64_t missed_ns)
{
    const struct ct_long_stretch *stretch = cover->stretch;
    uint64_t at = stretch->tail;
    struct ct_sample sample;
    for (size_t i = 0; ct_ring_next(stretch->ring, &at, stretch->head, &sample); i++) {
        if (i < count / 2 || ct_sample_is_in_stall(&sample, stretch->thread))
            continue;
        struct ct_unwound unwound;
        ct_unwind_sample(stretch->ring, &sample, cover->top, &unwound);
        log_unwound(cover, &unwound, CT_SAMPLE_GUESSED, missed_ns / (count - count / 2));
    }
}

/* Returns how many samples the ring has. */
static size_t log_ring(struct cover *cover, struct ct_sample *last)
{
    const struct ct_long_stretch *stretch = cover->stretch;
    size_t count = 0;
    uint64_t at = stretch->tail;
    for (struct ct_sample sample; ct_ring_next(stretch->ring, &at, stretch->head, &sample); count++) {
        *last = sample;
        if (ct_sample_is_in_stall(&sample, stretch->thread))
            continue;
        struct ct_unwound unwound;
        ct_unwind_sample(stretch->ring, &sample, cover->top, &unwound);
        log_unwound(cover, &unwound, ct_sample_date(sample.time_ns), stretch->ring->period_ns);
        ct_donors_offer(&cover->donors, stretch->ring, &sample, cover->top);
    }
    return count;
}

uint64_t ct_stretch_log(const struct ct_long_stretch *stretch)
{
    const struct ct_thread *thread = stretch->thread;
    /* Later samples are of this work itself. */
    uint64_t now_ns = ct_clock_monotonic_ns();
    uint64_t reach_ns = ct_reserves_reach_ns(stretch->reserves, 0);
    struct cover cover = {stretch, &thread->frames->at[thread->log.depth],
                          .until_ns = reach_ns < now_ns ? reach_ns : now_ns};
    struct ct_sample last = {0};
    size_t count = log_ring(&cover, &last);
    if (!count)
        return 0;
    cover.after_ns = last.time_ns;
    cover.logged_ns = 0;
    for (unsigned depth = 1; depth < CT_DEPTHS; depth++) {
        struct ct_series series = series_at(&cover, depth);
        offer_until(&cover, &series, now_ns);
    }
    struct debt debt = {1, 1};
    for (unsigned depth = 0; depth < CT_DEPTHS && debt.owed_ns; depth++)
        debt = log_depth(&cover, depth, debt);
    int64_t missed_ns = (int64_t)(stretch->cpu_ns - last.cpu_ns - cover.logged_ns);
    if (reach_ns != UINT64_MAX && missed_ns > 0)
        guess_the_rest(&cover, count, missed_ns);
    return cover.guessed_ns > cover.logged_ns / NEGLIGIBLE_PART ? cover.guessed_ns : 0;
}
