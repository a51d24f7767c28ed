/* Takes a run of entries and endings, fast. */
#include "report/reduce/stack.h"

/* A time and its overhead lie side by side, and are worked out together. */
typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

#define ARE_PAIR(type, time, overhead) (offsetof(struct type, overhead) == offsetof(struct type, time) + 8)
_Static_assert(ARE_PAIR(ct_clocks, wall_ns, overhead_ps) && ARE_PAIR(ct_tally, self_ns, overhead_self_ps) &&
                   ARE_PAIR(ct_tally, total_ns, overhead_total_ps),
               "pair_at() relies on it");

static inline pair *pair_at(uint64_t *time_ns)
{
    return (pair *)time_ns;
}

/* Nearly every event of a trace goes through here. It does what push and pop do, for as long as nothing is unusual.
 * frames[0] and a function's first use both meet the account of CT_NO_ROW, which belongs to no stack. */
__attribute__((always_inline)) static inline uint32_t
run_plain_calls(struct ct_stack *stack, const struct ct_events *events, uint32_t first, bool with_durations)
{
    const uint32_t *codes = events->codes;
    const uint64_t *times_ns = events->times_ns;
    const uint32_t *rows = stack->ledger->rows;
    struct ct_account *accounts = stack->ledger->accounts;
    struct ct_frame *top = stack->frames + stack->depth;
    const struct ct_frame *last = stack->frames + stack->room - 1;
    uint32_t row_room = stack->ledger->row_room;
    uint64_t hook_ps = stack->ledger->image->hook_ps;
    uint64_t off_cpu_ns = stack->off_cpu_ns;
    pair offset = {-stack->idle_ns, stack->overhead_ps};
    size_t index = first;
    for (size_t end = events->count; index < end; index++) {
        uint32_t code = codes[index];
        offset += (pair){0, hook_ps};
        pair now = offset + (pair){times_ns[index], 0};
        if (code < CT_END_KINDS) {
            struct ct_account *account = &accounts[top->row];
            if (G_UNLIKELY(account->stack != stack || top->origin != CT_ORIGIN_ENTERED ||
                           top->start.off_cpu_ns != off_cpu_ns))
                break;
            struct ct_tally *tally = &account->tally;
            pair total = now - *pair_at(&top->start.wall_ns);
            *pair_at(&tally->self_ns) += total - *pair_at(&top->callees.wall_ns);
            *pair_at(&tally->total_ns) += total & -(uint64_t)(--account->open_frames == 0);
            *pair_at(&(--top)->callees.wall_ns) += total;
            tally->ended[code]++;
            if (with_durations)
                ct_histogram_add(&tally->durations, total[0]);
        } else {
            uint32_t function = code - CT_CODE_FIRST_FUNCTION;
            if (G_UNLIKELY(function >= row_room || top == last || accounts[rows[function]].stack != stack))
                break;
            uint32_t row = rows[function];
            accounts[row].open_frames++;
            /* Only a restart asks for the function. */
            *++top = (struct ct_frame){.row = row, .start.off_cpu_ns = off_cpu_ns};
            *pair_at(&top->start.wall_ns) = now;
            *pair_at(&top->callees.wall_ns) = (pair){0};
        }
    }
    if (index > first) {
        uint32_t depth = top - stack->frames;
        stack->visit_calls += (index - first + stack->depth - depth) / 2;
        stack->overhead_ps += (index - first) * hook_ps;
        stack->depth = depth;
        stack->now_ns = times_ns[index - 1];
    }
    return index;
}

uint32_t ct_stack_run(struct ct_stack *stack, const struct ct_events *events, uint32_t index)
{
    const struct ct_ledger *ledger = stack->ledger;
    bool is_plain = !ledger->sinks_follow_frames && !ledger->cuts_stacks && !ledger->image->restart_times_ns->len;
    for (; index < events->count; index++) {
        if (is_plain && ledger->selection->skips_durations)
            index = run_plain_calls(stack, events, index, false);
        else if (is_plain)
            index = run_plain_calls(stack, events, index, true);
        if (index == events->count)
            break;
        uint32_t code = events->codes[index];
        if (code > CT_END_DROPPED && (code < CT_CODE_FIRST_FUNCTION || code >= CT_CODE_OPERAND))
            break;
        ct_stack_advance(stack, events->times_ns[index]);
        if (code <= CT_END_DROPPED)
            ct_stack_pop(stack, code);
        else
            ct_stack_push(stack, code - CT_CODE_FIRST_FUNCTION, CT_ORIGIN_ENTERED);
    }
    return index;
}
