#include "report/reduce/stack.h"

#include "report/error.h"

enum {
    FIRST_ROOM = 8,
};

static inline uint64_t age_ns(const struct ct_stack *stack)
{
    return stack->now_ns - stack->idle_ns;
}

static inline struct ct_place place_of(const struct ct_stack *stack)
{
    return (struct ct_place){
        .stream = stack->stream,
        .stack = stack->number,
        .fiber = stack->fiber,
        .depth = stack->depth,
        .row = stack->frames[stack->depth].row,
        .time_ns = stack->now_ns,
        .age_ns = age_ns(stack),
    };
}

struct ct_stack *ct_stack_open(struct ct_ledger *ledger, uint32_t fiber)
{
    struct ct_stack *stack = g_new(struct ct_stack, 1);
    *stack = (struct ct_stack){
        .ledger = ledger,
        .number = ++ledger->stacks_opened,
        .fiber = fiber,
        .frames = g_new0(struct ct_frame, FIRST_ROOM),
        .tokens = ledger->sinks_follow_frames ? g_new0(uint64_t, FIRST_ROOM * ledger->sink_count) : NULL,
        .room = FIRST_ROOM,
    };
    ledger->frame_room += FIRST_ROOM;
    if (ledger->frame_room > 2 * (uint64_t)ledger->trace->limits.depth)
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.depth, "calls open at once");
    return stack;
}

static bool resize(struct ct_stack *stack, uint32_t room)
{
    struct ct_frame *frames = g_try_realloc_n(stack->frames, room, sizeof *frames);
    if (!frames)
        return false;
    stack->frames = frames;
    if (!stack->tokens)
        return true;
    uint64_t *tokens = g_try_realloc_n(stack->tokens, room * stack->ledger->sink_count, sizeof *tokens);
    stack->tokens = tokens ?: stack->tokens;
    return tokens;
}

static bool make_room(struct ct_stack *stack)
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

/* Recursion is counted for each stack. A tally holds the count of the stack that used it last, which spares the hot
 * loop a look-up, and a switch of stacks any work that grows with their depth. */
static void take_tally(struct ct_stack *stack, struct ct_tally *tally, uint32_t row)
{
    void *key = GUINT_TO_POINTER(row);
    if (tally->open_frames) {
        struct ct_stack *other = tally->stack;
        other->open_frames = other->open_frames ?: g_hash_table_new(NULL, NULL);
        g_hash_table_insert(other->open_frames, key, GSIZE_TO_POINTER(tally->open_frames));
    }
    void *count = NULL;
    if (stack->open_frames)
        g_hash_table_steal_extended(stack->open_frames, key, NULL, &count);
    tally->stack = stack;
    tally->open_frames = GPOINTER_TO_SIZE(count);
}

static inline struct ct_tally *tally_of(struct ct_stack *stack, uint32_t row)
{
    struct ct_tally *tally = &stack->ledger->totals->tallies[row];
    if (tally->stack != stack)
        take_tally(stack, tally, row);
    return tally;
}

void ct_stack_push(struct ct_stack *stack, uint32_t function, enum ct_origin origin)
{
    struct ct_ledger *ledger = stack->ledger;
    if (stack->depth + 1 == stack->room && !make_room(stack))
        return;
    uint32_t row = ct_ledger_row(ledger, function);
    tally_of(stack, row)->open_frames++;
    stack->frames[++stack->depth] =
        (struct ct_frame){row, MIN(function, CT_UNLISTED_FUNCTION), origin, .start_ns = age_ns(stack)};

    size_t count = stack->tokens ? ledger->sink_count : 0;
    struct ct_place place = place_of(stack);
    for (size_t i = 0, at = stack->depth * count; i < count; i++, at++) {
        struct ct_sink *sink = ledger->sinks[i];
        /* NOLINTNEXTLINE(clang-analyzer-*): it supposes that there can be tokens and no sinks. */
        stack->tokens[at] = sink->enter ? sink->enter(sink, &place, stack->tokens[at - count]) : 0;
    }
}

static struct ct_call call_of(const struct ct_stack *stack, const struct ct_frame *frame, enum ct_code ending)
{
    const struct ct_image *image = stack->ledger->image;
    struct ct_call call = {
        .origin = frame->origin,
        .ending = ending,
        .restart_ns = image->restart_times_ns->len ? ct_image_restart_ns(image, frame->function) : 0,
        .total_ns = age_ns(stack) - frame->start_ns,
    };
    call.kept = ending != CT_END_DROPPED && stack->now_ns >= call.restart_ns;
    call.self_ns = call.total_ns - ((int64_t)frame->callees_ns < 0 ? 0 : MIN(frame->callees_ns, call.total_ns));
    return call;
}

static void book_call(struct ct_stack *stack, struct ct_frame *frame, const struct ct_call *call)
{
    struct ct_tally *tally = tally_of(stack, frame->row);
    bool is_call = call->origin != CT_ORIGIN_INHERITED;
    tally->open_frames--;
    if (!call->kept) {
        tally->counted_calls += is_call && stack->now_ns >= call->restart_ns;
        frame[-1].callees_ns += frame->callees_ns;
        return;
    }
    tally->self_ns += call->self_ns;
    tally->total_ns += tally->open_frames ? 0 : call->total_ns;
    tally->ended[call->ending] += is_call;
    tally->earlier_calls += call->origin == CT_ORIGIN_EARLIER;
    stack->visit_calls += is_call;
    frame[-1].callees_ns += call->total_ns;
}

void ct_stack_pop(struct ct_stack *stack, enum ct_code ending)
{
    struct ct_ledger *ledger = stack->ledger;
    if (!stack->depth) {
        ledger->totals->imbalances++;
        return;
    }
    struct ct_frame *frame = &stack->frames[stack->depth];
    struct ct_call call = call_of(stack, frame, ending);
    book_call(stack, frame, &call);

    size_t count = stack->tokens ? ledger->sink_count : 0;
    struct ct_place place = place_of(stack);
    for (size_t i = 0; i < count; i++)
        if (ledger->sinks[i]->leave)
            ledger->sinks[i]->leave(ledger->sinks[i], &place, &call, stack->tokens[stack->depth * count + i]);
    stack->depth--;
}

/* Makes the open frames of the functions that restart at this time start now. What their callees have had so far
 * passes to their caller, so that no time is counted twice. */
static void restart_frames(struct ct_stack *stack, uint64_t restart_ns)
{
    for (uint32_t depth = stack->depth; depth; depth--) {
        struct ct_frame *frame = &stack->frames[depth];
        if (ct_image_restart_ns(stack->ledger->image, frame->function) != restart_ns)
            continue;
        uint64_t so_far_ns = frame->callees_ns + (depth < stack->depth ? age_ns(stack) - frame[1].start_ns : 0);
        frame->start_ns = age_ns(stack);
        frame->callees_ns -= so_far_ns;
        frame[-1].callees_ns += so_far_ns;
    }
}

void ct_stack_advance(struct ct_stack *stack, uint64_t time_ns)
{
    const GArray *restarts = stack->ledger->image->restart_times_ns;
    for (; stack->next_restart < restarts->len; stack->next_restart++) {
        uint64_t restart_ns = g_array_index(restarts, uint64_t, stack->next_restart);
        if (restart_ns > time_ns)
            break;
        stack->now_ns = MAX(stack->now_ns, restart_ns);
        restart_frames(stack, restart_ns);
    }
    stack->now_ns = MAX(stack->now_ns, time_ns);
}

void ct_stack_skip(struct ct_stack *stack, uint64_t time_ns)
{
    stack->idle_ns += time_ns - stack->now_ns;
    stack->now_ns = time_ns;
    ct_stack_advance(stack, time_ns);
}

/* Nearly every event of a trace goes through here. It does what push and pop do, for as long as nothing is unusual.
 * frames[0] and a function's first use both meet the tally of CT_NO_ROW, which belongs to no stack. */
static uint32_t run_plain_calls(struct ct_stack *stack, const struct ct_events *events, uint32_t first)
{
    const uint32_t *codes = events->codes;
    const uint64_t *times_ns = events->times_ns;
    const uint32_t *rows = stack->ledger->rows;
    struct ct_tally *tallies = stack->ledger->totals->tallies;
    struct ct_frame *top = stack->frames + stack->depth;
    const struct ct_frame *last = stack->frames + stack->room - 1;
    uint32_t row_room = stack->ledger->row_room;
    uint64_t idle_ns = stack->idle_ns;
    size_t index = first;
    for (size_t end = events->count; index < end; index++) {
        uint32_t code = codes[index];
        uint64_t now_ns = times_ns[index] - idle_ns;
        if (code < CT_END_KINDS) {
            struct ct_tally *tally = &tallies[top->row];
            if (G_UNLIKELY(tally->stack != stack || top->origin != CT_ORIGIN_ENTERED))
                break;
            uint64_t total_ns = now_ns - top->start_ns;
            tally->self_ns += total_ns - top->callees_ns;
            tally->total_ns += total_ns & -(uint64_t)(--tally->open_frames == 0);
            tally->ended[code]++;
            (--top)->callees_ns += total_ns;
        } else {
            uint32_t function = code - CT_CODE_FIRST_FUNCTION;
            if (G_UNLIKELY(function >= row_room || top == last || tallies[rows[function]].stack != stack))
                break;
            uint32_t row = rows[function];
            tallies[row].open_frames++;
            *++top = (struct ct_frame){.row = row, .start_ns = now_ns}; /* only a restart asks for the function */
        }
    }
    if (index > first) {
        uint32_t depth = top - stack->frames;
        stack->visit_calls += (index - first + stack->depth - depth) / 2;
        stack->depth = depth;
        stack->now_ns = times_ns[index - 1];
    }
    return index;
}

uint32_t ct_stack_run(struct ct_stack *stack, const struct ct_events *events, uint32_t index)
{
    const struct ct_ledger *ledger = stack->ledger;
    bool is_plain = !ledger->sinks_follow_frames && !ledger->image->restart_times_ns->len;
    for (; index < events->count; index++) {
        if (is_plain && (index = run_plain_calls(stack, events, index)) == events->count)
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

void ct_stack_match(struct ct_stack *stack, uint32_t depth, const uint32_t *listed, uint32_t listed_count,
                    enum ct_origin origin)
{
    struct ct_ledger *ledger = stack->ledger;
    if (depth > ledger->trace->limits.depth) {
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.depth, "calls open at once");
        return;
    }
    uint32_t common = MIN(stack->depth, depth);
    for (uint32_t i = 0; i < MIN(common, listed_count); i++)
        if (stack->frames[i + 1].row != ct_ledger_row(ledger, listed[i] - CT_CODE_OPERAND))
            common = i;
    while (stack->depth > common)
        ct_stack_pop(stack, CT_END_UNFINISHED);
    for (uint32_t i = common; i < depth && !ledger->error; i++)
        ct_stack_push(stack, i < listed_count ? listed[i] - CT_CODE_OPERAND : CT_UNLISTED_FUNCTION, origin);
}

void ct_stack_announce(const struct ct_stack *stack, const struct ct_happening *happening)
{
    struct ct_place place = place_of(stack);
    for (struct ct_sink *const *sink = stack->ledger->sinks; *sink; sink++)
        if ((*sink)->happen)
            (*sink)->happen(*sink, &place, happening);
}

void ct_stack_resume(struct ct_stack *stack, const struct ct_stream *stream, uint64_t time_ns)
{
    stack->stream = stream;
    stack->visit_start_ns = time_ns;
    ct_stack_skip(stack, time_ns);
}

void ct_stack_suspend(struct ct_stack *stack)
{
    uint64_t busy_ns = stack->frames[0].callees_ns + (stack->depth ? age_ns(stack) - stack->frames[1].start_ns : 0);
    struct ct_visit visit = {stack->visit_start_ns, stack->visit_calls, (int64_t)(busy_ns - stack->reported_busy_ns)};
    struct ct_place place = place_of(stack);
    for (struct ct_sink *const *sink = stack->ledger->sinks; *sink; sink++)
        if ((*sink)->visit)
            (*sink)->visit(*sink, &place, &visit);
    stack->visit_calls = 0;
    stack->reported_busy_ns = busy_ns;
}

void ct_stack_close(struct ct_stack *stack)
{
    while (stack->depth)
        ct_stack_pop(stack, CT_END_UNFINISHED);
    ct_stack_suspend(stack);
    stack->ledger->frame_room -= stack->room;
    g_clear_pointer(&stack->open_frames, g_hash_table_unref);
    g_free(stack->tokens);
    g_free(stack->frames);
    g_free(stack);
}
