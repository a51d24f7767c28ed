/* Finds the frame of a stack that is to pay for a sample, and what the selection keeps of its chain. */
#include "report/reduce/samples.h"
#include "report/reduce/stack.h"

enum {
    SAMPLE_OPERANDS = 2, /* before the frames */
};

/* A sample whose frame may yet prove too short to keep. Its caller would then have the time, and so must pay. */
struct pending_sample {
    uint32_t depth;
    uint64_t ns;
    GArray *chain;
    struct ct_sample_trail *trail; /* NULL unless a sink wants it */
};

static bool starts_with(const GArray *chain, uint32_t row)
{
    return chain->len && g_array_index(chain, uint32_t, 0) == row;
}

static void claim(struct ct_call_stack *stack, uint32_t depth, const GArray *chain, uint64_t ns)
{
    struct ct_ledger *ledger = stack->ledger;
    struct ct_claims *claims = &ledger->samples->claims;
    if (depth) {
        ct_claims_add(claims, stack->tokens[depth * ledger->sink_count + CT_TREE_SINK], chain, ns);
    } else if (starts_with(chain, CT_PROFILER_ROW)) {
        ledger->summary.profiler_ns += ns;
    } else if (chain->len) {
        struct ct_summed_path root = {.row = ct_row_of_stream(stack->stream)};
        ct_claims_add(claims, ct_paths_add(&claims->tree, 0, &root), chain, ns);
        stack->visit_sampled_ns += ns;
    }
}

static void give_trail(const struct ct_call_stack *stack, const struct pending_sample *sample)
{
    const GArray *chain = sample->chain;
    uint32_t row = chain->len ? g_array_index(chain, uint32_t, chain->len - 1) : stack->frames[sample->depth].row;
    sample->trail->row = row;
    for (struct ct_sink *const *sink = stack->ledger->sinks; row && row != CT_PROFILER_ROW && *sink; sink++)
        if ((*sink)->add_sample)
            (*sink)->add_sample(*sink, sample->trail, sample->ns);
}

/* The frame at or beneath this depth that has the present moment in its self time, or 0. */
static uint32_t payer_from(const struct ct_call_stack *stack, uint32_t depth)
{
    const struct ct_ledger *ledger = stack->ledger;
    if (ledger->cuts_stacks && !stack->focus_depth)
        return 0;
    while (depth && (stack->frames[depth].is_hidden ||
                     ct_image_restart_ns(ledger->image, stack->frames[depth].function) > stack->now_ns))
        depth--;
    return depth;
}

/* Files the pending samples from this one on, whose frames will be kept. */
static void file_pending(struct ct_call_stack *stack, guint first)
{
    for (guint i = first; i < stack->pending_samples->len; i++) {
        struct pending_sample *sample = &g_array_index(stack->pending_samples, struct pending_sample, i);
        claim(stack, sample->depth, sample->chain, sample->ns);
        if (sample->trail)
            give_trail(stack, sample);
        g_array_unref(sample->chain);
        g_free(sample->trail);
    }
    if (!g_array_set_size(stack->pending_samples, first)->len)
        g_clear_pointer(&stack->pending_samples, g_array_unref);
}

/* A frame's callers are older still, so they will be kept too. */
static bool is_old_enough(const struct ct_call_stack *stack, uint32_t depth)
{
    const struct ct_ledger *ledger = stack->ledger;
    return !depth || ct_stack_clocks(stack).wall_ns - stack->frames[depth].start.wall_ns >=
                         MAX(ledger->image->info.min_duration_ns, ledger->selection->min_duration_ns);
}

void ct_stack_end_samples(struct ct_call_stack *stack, const struct ct_call *call)
{
    struct pending_sample *samples = (struct pending_sample *)stack->pending_samples->data;
    guint first = stack->pending_samples->len;
    while (first && samples[first - 1].depth == stack->depth)
        first--;
    if (call->kept) {
        file_pending(stack, first);
        return;
    }
    uint32_t payer = payer_from(stack, stack->depth - 1);
    bool is_counted = call->ending == CT_END_DROPPED && !stack->ledger->selection->min_duration_ns;
    for (guint i = first; i < stack->pending_samples->len; i++) {
        samples[i].depth = payer;
        if (is_counted && !starts_with(samples[i].chain, CT_PROFILER_ROW))
            g_array_prepend_val(samples[i].chain, stack->frames[stack->depth].row);
    }
    if (is_old_enough(stack, payer))
        file_pending(stack, 0);
}

/* Leaves what the selection and restarts keep of a chain. No counted call is known to reach --min-duration. */
static void select_rows(struct ct_call_stack *stack, GArray *chain)
{
    struct ct_ledger *ledger = stack->ledger;
    bool is_in_focus = stack->focus_depth || !ct_selection_has_focus(ledger->selection);
    guint kept = 0;
    for (guint i = 0; i < chain->len && !ledger->selection->min_duration_ns; i++) {
        uint32_t row = g_array_index(chain, uint32_t, i);
        is_in_focus = is_in_focus || ct_query_picks(ledger->query, row);
        if (is_in_focus && !ct_query_hides(ledger->query, row) &&
            ct_image_restart_ns(ledger->image, ledger->accounts[row].function) <= stack->now_ns)
            g_array_index(chain, uint32_t, kept++) = row;
    }
    g_array_set_size(chain, kept == 1 && starts_with(chain, CT_UNKNOWN_ROW) ? 0 : kept);
}

/* The middle of the step that its date gives, and never before the stack's present. */
static uint64_t time_taken_ns(const struct ct_call_stack *stack, uint32_t flags)
{
    if (!(flags & CT_SAMPLE_DATED))
        return stack->now_ns;
    const uint32_t dates = CT_CODE_OPERAND >> CT_SAMPLE_FLAG_BITS;
    uint64_t now = stack->now_ns >> CT_SAMPLE_TIME_SHIFT;
    uint64_t ahead = ((flags >> CT_SAMPLE_FLAG_BITS) - now) % dates;
    return ahead && ahead < dates / 2 ? (2 * (now + ahead) + 1) << (CT_SAMPLE_TIME_SHIFT - 1) : stack->now_ns;
}

/* Returns whether the sample is to be taken now. */
static bool is_due(struct ct_call_stack *stack, struct ct_operands operands)
{
    const struct ct_ledger *ledger = stack->ledger;
    uint64_t taken_ns = time_taken_ns(stack, ct_operand(operands, 1));
    if (ledger->cuts_stacks && (taken_ns < ledger->from_ns || taken_ns >= ledger->to_ns))
        return false;
    if (ct_stack_watch(stack))
        return true;
    if (stack->is_on_selected_stream && stack->now_ns < ledger->from_ns)
        g_array_append_vals(g_array_append_val(ledger->samples->early, operands.count), operands.codes, operands.count);
    return false;
}

static void take_sample(struct ct_call_stack *stack, struct ct_operands operands)
{
    struct ct_ledger *ledger = stack->ledger;
    struct ct_operands frames = {operands.codes + SAMPLE_OPERANDS, operands.count - SAMPLE_OPERANDS};
    uint64_t ns = ct_operand(operands, 0);
    struct ct_chain *chain = &ledger->samples->chain;
    uint32_t top = stack->frames[stack->depth].row;
    uint32_t flags = ct_operand(operands, 1) & (CT_SAMPLE_DATED - 1);
    ct_chain_read(chain, ledger, top, flags, frames);
    ledger->summary.samples += !(flags & CT_SAMPLE_GUESSED);
    ledger->summary.sampled_ns += ns;
    ledger->summary.unreached_ns += starts_with(chain->rows, CT_UNKNOWN_ROW) ? ns : 0;
    ledger->summary.unexpanded_ns += chain->lacks_inlined ? ns : 0;
    if (!starts_with(chain->rows, CT_PROFILER_ROW))
        select_rows(stack, chain->rows);

    struct pending_sample sample = {payer_from(stack, stack->depth), ns, g_array_copy(chain->rows),
                                    ledger->samples->wants_trails ? ct_chain_trail(ledger, top, flags, frames) : NULL};
    stack->pending_samples = stack->pending_samples ?: g_array_new(false, false, sizeof sample);
    g_array_append_val(stack->pending_samples, sample);
    if (is_old_enough(stack, sample.depth))
        file_pending(stack, 0);
}

uint64_t ct_samples_take_early(struct ct_call_stack *stack, uint64_t time_ns, uint64_t off_cpu_ns)
{
    const struct ct_ledger *ledger = stack->ledger;
    if (!ledger->samples || !ledger->samples->early->len || stack->now_ns >= ledger->from_ns ||
        time_ns < ledger->from_ns)
        return off_cpu_ns;
    struct ct_shares waiting = {off_cpu_ns, time_ns - stack->now_ns};
    ct_stack_wait(stack, ledger->from_ns, ct_shares_take(&waiting, ledger->from_ns - stack->now_ns));
    GArray *early = ledger->samples->early;
    for (guint at = 0; at < early->len && ct_stack_watch(stack); at += 1 + g_array_index(early, uint32_t, at)) {
        const uint32_t *count = &g_array_index(early, uint32_t, at);
        take_sample(stack, (struct ct_operands){count + 1, *count});
    }
    g_array_set_size(early, 0);
    return waiting.amount;
}

bool ct_stack_take_sample(struct ct_call_stack *stack, struct ct_operands operands)
{
    uint32_t frame_operands = operands.count - SAMPLE_OPERANDS;
    if (operands.count < SAMPLE_OPERANDS || frame_operands % CT_SAMPLE_FRAME_OPERANDS ||
        frame_operands > CT_MAX_SAMPLE_FRAMES * CT_SAMPLE_FRAME_OPERANDS)
        return false;
    if (stack->ledger->samples && is_due(stack, operands))
        take_sample(stack, operands);
    return true;
}
