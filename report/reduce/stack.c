#include "report/reduce/stack.h"

#include "report/error.h"

enum {
    FIRST_ROOM = 8,
};

static inline uint64_t age_ns(const struct ct_call_stack *stack)
{
    return stack->now_ns - stack->idle_ns;
}

static inline struct ct_event_place place_of(const struct ct_call_stack *stack)
{
    const GArray *shown = stack->shown_rows;
    return (struct ct_event_place){
        .stream = stack->stream,
        .stack = stack->number,
        .fiber = stack->fiber,
        .depth = ct_stack_shown_depth(stack),
        .row = shown ? g_array_index(shown, uint32_t, shown->len - 1) : stack->frames[stack->depth].row,
        .time_ns = shown ? stack->watched_until_ns : stack->now_ns,
        .age_ns = age_ns(stack),
        .cpu_age_ns = age_ns(stack) - stack->off_cpu_ns,
    };
}

struct ct_call_stack *ct_stack_open(struct ct_ledger *ledger, uint32_t fiber)
{
    struct ct_call_stack *stack = g_new(struct ct_call_stack, 1);
    *stack = (struct ct_call_stack){
        .ledger = ledger,
        .number = ++ledger->stacks_opened,
        .fiber = fiber,
        .frames = g_new0(struct ct_call_frame, FIRST_ROOM),
        .tokens = ledger->sinks_follow_frames ? g_new0(uint64_t, FIRST_ROOM * ledger->sink_count) : NULL,
        .room = FIRST_ROOM,
        .pairing = ledger->follows_values ? ct_pairing_open(ledger) : NULL,
    };
    if (ledger->cuts_stacks)
        stack->shown_rows = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    ledger->frame_room += FIRST_ROOM;
    if (ledger->frame_room > 2 * (uint64_t)ledger->trace->limits.depth)
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.depth, "calls open at once");
    return stack;
}

static bool resize(struct ct_call_stack *stack, uint32_t room)
{
    struct ct_call_frame *frames = g_try_realloc_n(stack->frames, room, sizeof *frames);
    if (!frames)
        return false;
    stack->frames = frames;
    if (!stack->tokens)
        return true;
    uint64_t *tokens = g_try_realloc_n(stack->tokens, room * stack->ledger->sink_count, sizeof *tokens);
    stack->tokens = tokens ?: stack->tokens;
    return tokens;
}

static bool make_room(struct ct_call_stack *stack)
{
    struct ct_ledger *ledger = stack->ledger;
    uint32_t limit = ledger->trace->limits.depth;
    uint32_t room = MIN(2 * stack->room, limit + 1);
    if (room <= stack->room || ledger->frame_room + room - stack->room > 2 * (uint64_t)limit)
        return ct_refuse_past_limit(&ledger->error, limit, "calls open at once");

    if (!resize(stack, room)) {
        if (!ledger->error)
            g_set_error(&ledger->error, CT_ERROR, CT_ERROR_INPUT, "out of memory, %u calls deep", stack->depth);
        return false;
    }
    ledger->frame_room += room - stack->room;
    stack->room = room;
    return true;
}

void ct_stack_take_account(struct ct_call_stack *stack, uint32_t row)
{
    struct ct_account *account = ct_ledger_use(stack->ledger, row);
    ct_account_release(account, row);
    void *count = NULL;
    if (stack->open_frames)
        g_hash_table_steal_extended(stack->open_frames, GUINT_TO_POINTER(row), NULL, &count);
    account->holder = &stack->open_frames;
    account->open_frames = GPOINTER_TO_SIZE(count);
}

static inline uint64_t restart_ns_of(const struct ct_traced_image *image, const struct ct_call_frame *frame)
{
    return image->restart_times_ns->len ? ct_image_restart_ns(image, frame->function) : 0;
}

/* A hidden frame passes its caller's tokens on to its callees. */
static inline void begin_call(struct ct_call_stack *stack, uint32_t depth)
{
    struct ct_ledger *ledger = stack->ledger;
    const struct ct_call_frame *frame = &stack->frames[depth];
    if (!frame->is_hidden)
        ct_stack_account(stack, frame->row)->open_frames++;
    size_t count = stack->tokens ? ledger->sink_count : 0;
    struct ct_event_place place = place_of(stack);
    place.restart_ns = restart_ns_of(ledger->image, frame);
    for (size_t i = 0, at = depth * count; i < count; i++, at++) {
        struct ct_sink *sink = ledger->sinks[i];
        uint64_t caller = stack->tokens[at - count];
        stack->tokens[at] = sink->enter && !frame->is_hidden ? sink->enter(sink, &place, caller) : caller;
    }
}

static void select_next_frame(struct ct_call_stack *stack)
{
    uint32_t depth = ++stack->watched_depth;
    struct ct_call_frame *frame = &stack->frames[depth];
    struct ct_query *query = stack->ledger->query;
    if (!stack->focus_depth && (!ct_selection_has_focus(&query->selection) || ct_query_picks(query, frame->row)))
        stack->focus_depth = depth;
    frame->is_hidden = !stack->focus_depth || ct_query_hides(query, frame->row);
    if (!frame->is_hidden)
        g_array_append_val(stack->shown_rows, frame->row);
    begin_call(stack, depth);
}

bool ct_stack_watch(struct ct_call_stack *stack)
{
    const struct ct_ledger *ledger = stack->ledger;
    if (!ledger->cuts_stacks)
        return true;
    if (!stack->is_on_selected_stream || stack->now_ns < ledger->from_ns || stack->now_ns >= ledger->to_ns)
        return false;
    stack->was_watched = true;
    stack->watched_until_ns = stack->now_ns;
    while (stack->watched_depth < stack->depth) {
        struct ct_call_frame *frame = &stack->frames[stack->watched_depth + 1];
        frame->origin = frame->origin == CT_ORIGIN_ENTERED ? CT_ORIGIN_EARLIER : frame->origin;
        select_next_frame(stack);
    }
    return true;
}

void ct_stack_charge_hook(struct ct_call_stack *stack)
{
    stack->overhead_ps += ct_stack_watch(stack) ? stack->ledger->image->hook_ps : 0;
}

void ct_stack_push(struct ct_call_stack *stack, uint32_t function, enum ct_origin origin)
{
    struct ct_ledger *ledger = stack->ledger;
    if (stack->depth + 1 == stack->room && !make_room(stack))
        return;
    bool is_watched = ct_stack_watch(stack);
    stack->overhead_ps += is_watched ? ledger->image->hook_ps : 0;
    uint32_t row = ct_ledger_row(ledger, function);
    stack->frames[++stack->depth] = (struct ct_call_frame){
        row, MIN(function, CT_UNLISTED_FUNCTION), !is_watched, origin, stack->now_ns, .start = ct_stack_clocks(stack)};
    if (stack->pairing)
        ct_pairing_enter(stack->pairing, stack->depth, function);
    if (!ledger->cuts_stacks)
        begin_call(stack, stack->depth);
    else if (is_watched)
        select_next_frame(stack);
}

static inline uint64_t less_callees(uint64_t total, uint64_t callees)
{
    return total - ((int64_t)callees < 0 ? 0 : MIN(callees, total));
}

/* It is never below the total, though the clocks of two threads that ran a fiber may disagree. */
static uint64_t elapsed_ns(const struct ct_call_stack *stack, const struct ct_call_frame *frame,
                           const struct ct_call *call)
{
    uint64_t start_ns = MAX(frame->entered_ns, stack->ledger->from_ns);
    uint64_t end_ns = MAX(stack->now_ns, stack->suspended_until_ns);
    start_ns = MAX(start_ns, call->restart_ns);
    end_ns = MIN(end_ns, stack->ledger->to_ns);
    return end_ns > start_ns + call->total_ns ? end_ns - start_ns : call->total_ns;
}

static struct ct_call call_of(const struct ct_call_stack *stack, const struct ct_call_frame *frame, enum ct_code ending)
{
    struct ct_clocks total = ct_clocks_minus(ct_stack_clocks(stack), frame->start);
    struct ct_call call = {
        .origin = frame->origin,
        .ending = ending,
        .restart_ns = restart_ns_of(stack->ledger->image, frame),
        .total_ns = total.wall_ns,
        .self_ns = less_callees(total.wall_ns, frame->callees.wall_ns),
        .cpu_total_ns = total.wall_ns - MIN(total.off_cpu_ns, total.wall_ns),
    };
    call.cpu_self_ns = call.self_ns - MIN(less_callees(total.off_cpu_ns, frame->callees.off_cpu_ns), call.self_ns);
    call.kept = ending != CT_END_DROPPED && stack->now_ns >= call.restart_ns &&
                call.total_ns >= stack->ledger->selection->min_duration_ns;
    return call;
}

static void book_call(struct ct_call_stack *stack, struct ct_call_frame *frame, const struct ct_call *call)
{
    struct ct_account *account = ct_stack_account(stack, frame->row);
    struct ct_tally *tally = &account->tally;
    bool is_call = call->origin != CT_ORIGIN_INHERITED;
    account->open_frames--;
    if (!call->kept) {
        if (is_call && call->ending == CT_END_DROPPED && stack->now_ns >= call->restart_ns)
            ct_ledger_count_row(stack->ledger, frame->row, 1);
        frame[-1].callees = ct_clocks_plus(frame[-1].callees, frame->callees);
        return;
    }
    struct ct_clocks total = ct_clocks_minus(ct_stack_clocks(stack), frame->start);
    tally->self_ns += call->self_ns;
    tally->off_cpu_self_ns += call->self_ns - call->cpu_self_ns;
    tally->overhead_self_ps += less_callees(total.overhead_ps, frame->callees.overhead_ps);
    if (!account->open_frames) {
        tally->total_ns += call->total_ns;
        tally->off_cpu_total_ns += call->total_ns - call->cpu_total_ns;
        tally->overhead_total_ps += total.overhead_ps;
    }
    if (is_call && !stack->ledger->selection->skips_durations)
        ct_histogram_add(&tally->durations, call->total_ns);
    tally->ended[call->ending] += is_call;
    tally->earlier_calls += call->origin == CT_ORIGIN_EARLIER;
    stack->visit_calls += is_call;
    frame[-1].callees = ct_clocks_plus(frame[-1].callees, total);
}

static void end_call(struct ct_call_stack *stack, struct ct_call_frame *frame, enum ct_code ending,
                     struct ct_values *values)
{
    struct ct_ledger *ledger = stack->ledger;
    struct ct_call call = call_of(stack, frame, ending);
    call.values = values;
    book_call(stack, frame, &call);
    if (stack->pending_samples)
        ct_stack_end_samples(stack, &call);

    call.elapsed_ns = elapsed_ns(stack, frame, &call);
    call.is_open_at_exit = ending == CT_END_UNFINISHED && ct_ledger_saw_exit(ledger);
    size_t count = stack->tokens ? ledger->sink_count : 0;
    struct ct_event_place place = place_of(stack);
    for (size_t i = 0; i < count; i++)
        if (ledger->sinks[i]->leave)
            ledger->sinks[i]->leave(ledger->sinks[i], &place, &call, stack->tokens[stack->depth * count + i]);
    if (stack->shown_rows)
        g_array_set_size(stack->shown_rows, place.depth);
}

void ct_stack_pop(struct ct_call_stack *stack, enum ct_code ending)
{
    struct ct_ledger *ledger = stack->ledger;
    if (!stack->depth) {
        ledger->summary.imbalances++;
        if (stack->pairing)
            ct_pairing_interrupt(stack->pairing);
        return;
    }
    struct ct_call_frame *frame = &stack->frames[stack->depth];
    if (!ledger->cuts_stacks || (stack->watched_depth == stack->depth && ct_stack_watch(stack)))
        stack->overhead_ps += ledger->image->hook_ps;
    struct ct_values *values = stack->pairing ? ct_pairing_end(stack->pairing, stack->depth, ending) : NULL;
    if (frame->is_hidden)
        frame[-1].callees = ct_clocks_plus(frame[-1].callees, frame->callees);
    else
        end_call(stack, frame, ending, values);
    stack->depth--;
    stack->watched_depth = MIN(stack->watched_depth, stack->depth);
    stack->focus_depth = stack->focus_depth > stack->depth ? 0 : stack->focus_depth;
}

/* Returns the time so far of the frame's visible callees, including one that is still open. */
static struct ct_clocks callees_so_far(const struct ct_call_stack *stack, uint32_t depth)
{
    struct ct_clocks sum = stack->frames[depth].callees;
    for (depth++; depth <= stack->depth && stack->frames[depth].is_hidden; depth++)
        sum = ct_clocks_plus(sum, stack->frames[depth].callees);
    return depth <= stack->depth
               ? ct_clocks_plus(sum, ct_clocks_minus(ct_stack_clocks(stack), stack->frames[depth].start))
               : sum;
}

/* Makes the open frames of the functions that restart at this time start now. What their callees have had so far
 * passes to their caller, so that no time is counted twice. */
static void restart_frames(struct ct_call_stack *stack, uint64_t restart_ns)
{
    for (uint32_t depth = stack->depth; depth; depth--) {
        struct ct_call_frame *frame = &stack->frames[depth];
        if (frame->is_hidden || ct_image_restart_ns(stack->ledger->image, frame->function) != restart_ns)
            continue;
        struct ct_clocks so_far = callees_so_far(stack, depth);
        frame->start = ct_stack_clocks(stack);
        frame->callees = ct_clocks_minus(frame->callees, so_far);
        frame[-1].callees = ct_clocks_plus(frame[-1].callees, so_far);
    }
}

static void idle_until(struct ct_call_stack *stack, uint64_t time_ns)
{
    stack->idle_ns += time_ns - stack->now_ns;
    stack->now_ns = time_ns;
}

static inline void age_until(struct ct_call_stack *stack, uint64_t time_ns)
{
    const struct ct_ledger *ledger = stack->ledger;
    if (time_ns <= stack->now_ns)
        return;
    if (!ledger->cuts_stacks) {
        stack->now_ns = time_ns;
        return;
    }
    if (time_ns > ledger->from_ns) {
        idle_until(stack, MAX(stack->now_ns, ledger->from_ns));
        if (ct_stack_watch(stack))
            stack->watched_until_ns = stack->now_ns = MIN(time_ns, ledger->to_ns);
    }
    idle_until(stack, time_ns);
}

void ct_stack_advance(struct ct_call_stack *stack, uint64_t time_ns)
{
    const GArray *restarts = stack->ledger->image->restart_times_ns;
    for (; stack->next_restart < restarts->len; stack->next_restart++) {
        uint64_t restart_ns = g_array_index(restarts, uint64_t, stack->next_restart);
        if (restart_ns > time_ns)
            break;
        age_until(stack, restart_ns);
        restart_frames(stack, restart_ns);
    }
    age_until(stack, time_ns);
}

void ct_stack_skip(struct ct_call_stack *stack, uint64_t time_ns)
{
    idle_until(stack, time_ns);
    ct_stack_advance(stack, time_ns);
}

/* Where the selection or a restart cuts the gap, each piece gets its share of the wait. */
void ct_stack_wait(struct ct_call_stack *stack, uint64_t time_ns, uint64_t off_cpu_ns)
{
    const GArray *restarts = stack->ledger->image->restart_times_ns;
    uint64_t gap_ns = time_ns - stack->now_ns;
    while (stack->now_ns < time_ns) {
        uint64_t until_ns = time_ns;
        if (stack->next_restart < restarts->len)
            until_ns = MIN(until_ns, g_array_index(restarts, uint64_t, stack->next_restart));
        uint64_t before_ns = age_ns(stack);
        age_until(stack, until_ns);
        stack->off_cpu_ns += (unsigned __int128)(age_ns(stack) - before_ns) * MIN(off_cpu_ns, gap_ns) / gap_ns;
        ct_stack_advance(stack, until_ns);
    }
}

void ct_stack_outlast(struct ct_call_stack *stack, uint64_t end_ns)
{
    const struct ct_stream *stream = stack->stream;
    ct_ledger_turn_to(stack->ledger, stream);
    if (stream->waited_until_ns > stack->now_ns && end_ns > stack->now_ns) {
        uint64_t noted_ns = stream->waited_until_ns - stack->now_ns;
        uint64_t until_ns = MIN(stream->waited_until_ns, end_ns);
        ct_stack_wait(stack, until_ns,
                      (unsigned __int128)MIN(stream->waited_ns, noted_ns) * (until_ns - stack->now_ns) / noted_ns);
    }
    uint64_t before_ns = age_ns(stack);
    ct_stack_wait(stack, end_ns, UINT64_MAX);
    stack->ledger->summary.trailing_ns += age_ns(stack) - before_ns;
}

/* If later events are missing, the stack may have been resumed in them. */
void ct_stack_stay_suspended(struct ct_call_stack *stack, uint64_t end_ns)
{
    const struct ct_summary *summary = &stack->ledger->summary;
    if (!summary->gaps && stack->now_ns >= summary->window_start_ns)
        stack->suspended_until_ns = end_ns;
}

void ct_stack_match(struct ct_call_stack *stack, uint32_t depth, const uint32_t *listed, uint32_t listed_count,
                    enum ct_origin origin)
{
    struct ct_ledger *ledger = stack->ledger;
    if (depth > ledger->trace->limits.depth) {
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.depth, "calls open at once");
        return;
    }
    if (stack->pairing)
        ct_pairing_doubt(stack->pairing, stack->depth);
    uint32_t common = MIN(stack->depth, depth);
    for (uint32_t i = 0; i < MIN(common, listed_count); i++)
        if (stack->frames[i + 1].row != ct_ledger_row(ledger, listed[i] - CT_CODE_OPERAND))
            common = i;
    while (stack->depth > common)
        ct_stack_pop(stack, CT_END_UNFINISHED);
    /* The recorder counted every entry in a lost chunk as a lost call, but these calls have now been found. */
    if (origin == CT_ORIGIN_EARLIER && (ledger->image->info.lost_calls || ledger->image->recording->lost_calls))
        ledger->summary.found_calls += ledger->image->info.ring_bytes ? 0 : depth - common;
    for (uint32_t i = common; i < depth && !ledger->error; i++)
        ct_stack_push(stack, i < listed_count ? listed[i] - CT_CODE_OPERAND : CT_UNLISTED_FUNCTION, origin);
}

void ct_stack_announce(struct ct_call_stack *stack, const struct ct_happening *happening)
{
    if (!ct_stack_watch(stack) || (!stack->focus_depth && ct_selection_has_focus(stack->ledger->selection)))
        return;
    struct ct_event_place place = place_of(stack);
    for (struct ct_sink *const *sink = stack->ledger->sinks; *sink; sink++)
        if ((*sink)->happen)
            (*sink)->happen(*sink, &place, happening);
}

void ct_stack_resume(struct ct_call_stack *stack, const struct ct_stream *stream, uint64_t time_ns)
{
    struct ct_ledger *ledger = stack->ledger;
    stack->is_on_selected_stream = ct_selection_has_stream(ledger->selection, stream);
    if (stack->is_on_selected_stream || !stack->stream) {
        stack->stream = stream;
        stack->visit_start_ns = MAX(time_ns, ledger->from_ns);
    }
    ct_ledger_turn_to(ledger, stack->stream);
    ct_stack_skip(stack, time_ns);
}

void ct_stack_suspend(struct ct_call_stack *stack)
{
    if (stack->pairing)
        ct_pairing_interrupt(stack->pairing);
    if (stack->ledger->cuts_stacks && !stack->was_watched)
        return;
    struct ct_clocks busy = ct_clocks_minus(callees_so_far(stack, 0), stack->reported_busy);
    uint64_t busy_ns = busy.wall_ns + stack->visit_sampled_ns;
    struct ct_stored_visit visit = {stack->fiber, stack->visit_start_ns, stack->visit_calls, (int64_t)busy_ns,
                                    (int64_t)(busy_ns - busy.off_cpu_ns)};
    for (struct ct_sink *const *sink = stack->ledger->sinks; *sink; sink++)
        if ((*sink)->visit)
            (*sink)->visit(*sink, stack->stream, &visit);
    stack->visit_calls = stack->visit_sampled_ns = 0;
    stack->reported_busy = ct_clocks_plus(stack->reported_busy, busy);
}

void ct_stack_close(struct ct_call_stack *stack)
{
    ct_ledger_turn_to(stack->ledger, stack->stream);
    while (stack->depth)
        ct_stack_pop(stack, CT_END_UNFINISHED);
    ct_stack_suspend(stack);
    stack->ledger->frame_room -= stack->room;
    g_clear_pointer(&stack->open_frames, g_hash_table_unref);
    g_clear_pointer(&stack->pairing, ct_pairing_close);
    g_clear_pointer(&stack->shown_rows, g_array_unref);
    g_free(stack->tokens);
    g_free(stack->frames);
    g_free(stack);
}
