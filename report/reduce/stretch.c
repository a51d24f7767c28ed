/* Books a stretch of a digest, as its entries and returns would have been one by one. */
#include "report/reduce/stack.h"

static struct ct_clocks clocks_of(struct ct_cost cost, uint64_t hook_ps)
{
    return (struct ct_clocks){cost.ns, cost.hooks * hook_ps, 0};
}

static void book_sums(struct ct_call_stack *stack, const struct ct_digest *digest, const struct ct_stretch *stretch)
{
    uint64_t hook_ps = stack->ledger->image->hook_ps;
    for (uint32_t i = 0; i < stretch->sum_count; i++) {
        const struct ct_stretch_sum *sum = &g_array_index(digest->sums, struct ct_stretch_sum, stretch->first_sum + i);
        struct ct_account *account = ct_stack_account(stack, sum->row);
        struct ct_tally *tally = &account->tally;
        account->function = sum->function;
        tally->ended[CT_END_RETURN] += sum->calls;
        tally->self_ns += sum->self.ns;
        tally->overhead_self_ps += sum->self.hooks * hook_ps;
        if (!account->open_frames) {
            tally->total_ns += sum->total.ns;
            tally->overhead_total_ps += sum->total.hooks * hook_ps;
        }
        stack->visit_calls += sum->calls;
    }
}

static void book_durations(struct ct_account *accounts, const struct ct_digest *digest,
                           const struct ct_stretch *stretch)
{
    const uint64_t *durations = (const uint64_t *)digest->durations->data;
    for (size_t i = stretch->first_duration, end = i + stretch->duration_count; i < end; i++)
        ct_histogram_add(&accounts[durations[i] >> CT_DURATION_BITS].tally.durations,
                         durations[i] & (((uint64_t)1 << CT_DURATION_BITS) - 1));
}

static void add_paths(const struct ct_call_stack *stack, const struct ct_digest *digest,
                      const struct ct_stretch *stretch)
{
    const struct ct_ledger *ledger = stack->ledger;
    g_autofree uint64_t *tokens = g_new(uint64_t, stretch->trail_count);
    for (size_t k = 0; k < ledger->sink_count; k++) {
        struct ct_sink *sink = ledger->sinks[k];
        tokens[0] = stack->tokens[stack->depth * ledger->sink_count + k];
        for (uint32_t i = 1; sink->add_path && i < stretch->trail_count; i++) {
            const struct ct_trail *trail = &g_array_index(digest->trails, struct ct_trail, stretch->first_trail + i);
            struct ct_summed_path path = {stack->stream, trail->row, trail->calls, trail->self_ns, trail->self_ns, 0};
            tokens[i] = sink->add_path(sink, &path, tokens[trail->parent - stretch->first_trail]);
        }
    }
}

static void count_calls(const struct ct_call_stack *stack, const struct ct_digest *digest,
                        const struct ct_stretch *stretch)
{
    uint32_t depth = ct_stack_shown_depth(stack);
    for (struct ct_sink *const *sink = stack->ledger->sinks; *sink; sink++)
        for (uint32_t i = 0; (*sink)->count_calls && i < stretch->depth_count; i++)
            (*sink)->count_calls(*sink, depth + i + 1,
                                 g_array_index(digest->depths, uint32_t, stretch->first_depth + i));
}

/* The stretch's frames have been pushed. Its callees know nothing of the hidden ones. */
static void add_callees(const struct ct_call_stack *stack, const struct ct_digest *digest,
                        const struct ct_stretch *stretch)
{
    const struct ct_ledger *ledger = stack->ledger;
    uint32_t depth = stack->depth;
    for (uint32_t i = 0, passed = 0; i < stretch->callee_count; i++) {
        const struct ct_stretch_callee *callee =
            &g_array_index(digest->callees, struct ct_stretch_callee, stretch->first_callee + i);
        while (passed < callee->caller)
            passed += !stack->frames[depth--].is_hidden;
        for (size_t k = 0; k < ledger->sink_count; k++)
            if (ledger->sinks[k]->add_callee)
                ledger->sinks[k]->add_callee(ledger->sinks[k], callee->row, callee->calls, callee->total_ns,
                                             stack->tokens[depth * ledger->sink_count + k]);
    }
}

static const struct ct_stretch_frame *frame_of(const struct ct_digest *digest, const struct ct_stretch *stretch,
                                               uint32_t index)
{
    return &g_array_index(digest->frames, struct ct_stretch_frame, stretch->first_frame + index);
}

static void take_watched(struct ct_call_stack *stack, const struct ct_digest *digest, const struct ct_stretch *stretch,
                         uint64_t end_ns)
{
    struct ct_ledger *ledger = stack->ledger;
    ct_stack_watch(stack);
    book_sums(stack, digest, stretch);
    book_durations(ledger->accounts, digest, stretch);
    if (stretch->trail_count && stack->tokens)
        add_paths(stack, digest, stretch);
    count_calls(stack, digest, stretch);

    uint64_t hook_ps = ledger->image->hook_ps;
    uint64_t start_ps = stack->overhead_ps;
    struct ct_clocks *callees = &stack->frames[stack->depth].callees;
    *callees = ct_clocks_plus(*callees, clocks_of(stretch->callees, hook_ps));
    for (uint32_t i = 0; i < stretch->frame_count; i++) {
        const struct ct_stretch_frame *frame = frame_of(digest, stretch, i);
        stack->now_ns = frame->start.ns;
        stack->overhead_ps = start_ps + frame->start.hooks * hook_ps;
        ct_stack_push(stack, frame->function, CT_ORIGIN_ENTERED);
        stack->frames[stack->depth].callees = clocks_of(frame->callees, hook_ps);
    }
    stack->now_ns = stack->watched_until_ns = end_ns;
    stack->overhead_ps = start_ps + stretch->events * hook_ps;
    if (!ledger->error)
        add_callees(stack, digest, stretch);
}

static void take_unwatched(struct ct_call_stack *stack, const struct ct_digest *digest,
                           const struct ct_stretch *stretch, uint64_t end_ns)
{
    for (uint32_t i = 0; i < stretch->frame_count; i++) {
        const struct ct_stretch_frame *frame = frame_of(digest, stretch, i);
        ct_stack_advance(stack, frame->start.ns);
        ct_stack_push(stack, frame->function, CT_ORIGIN_ENTERED);
    }
    ct_stack_advance(stack, end_ns);
}

void ct_stack_take_stretch(struct ct_call_stack *stack, const struct ct_digest *digest,
                           const struct ct_stretch *stretch, uint64_t end_ns)
{
    struct ct_ledger *ledger = stack->ledger;
    if (stack->depth + stretch->greatest_depth > ledger->trace->limits.depth) {
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.depth, "calls open at once");
        return;
    }
    if (stack->pairing)
        ct_pairing_interrupt(stack->pairing);
    ct_stack_advance(stack, stretch->start_ns);
    (stretch->is_watched ? take_watched : take_unwatched)(stack, digest, stretch, end_ns);
}
