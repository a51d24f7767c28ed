#include "report/reduce/player.h"

#include "report/reduce/samples.h"

enum {
    STACK_OPERANDS = 3, /* before the functions */
};

static void forget_early_samples(const struct ct_player *player)
{
    if (player->ledger->samples)
        g_array_set_size(player->ledger->samples->early, 0);
}

/* Leaves the current stack. Returns true if it was a fiber's and has been parked. */
static bool leave_current(struct ct_player *player, bool still_running)
{
    struct ct_call_stack *stack = g_steal_pointer(&player->current);
    forget_early_samples(player);
    if (!stack)
        return false;
    if (stack != player->own && !stack->depth) {
        ct_stack_close(stack);
        return false;
    }
    ct_stack_suspend(stack);
    if (stack == player->own)
        return false;
    player->visit_key = ct_visit_key(stack->fiber, player->visit + 1);
    ct_fibers_park(player->fibers, stack, player->visit, still_running);
    return true;
}

/* If the replay has followed the stack up to here, a STACK event changes it only when their depths disagree. */
static void match_stack(struct ct_player *player, struct ct_operands operands, bool followed, enum ct_origin origin)
{
    uint32_t depth = ct_operand(operands, 2);
    if (followed && depth == player->current->depth)
        return;
    player->ledger->summary.imbalances += followed;
    ct_stack_match(player->current, depth, operands.codes + STACK_OPERANDS, operands.count - STACK_OPERANDS, origin);
}

/* Whether frames that the stream has not entered came through a fork. A flight recording may not name the parent. */
static bool inherits_frames(const struct ct_player *player)
{
    const struct ct_image_info *info = &player->ledger->image->info;
    return (info->parent_image || info->ring_bytes) && !player->has_missed_events;
}

static void enter_own_stack(struct ct_player *player, struct ct_operands operands)
{
    const struct ct_image_info *info = &player->ledger->image->info;
    bool followed = player->own && !player->own_is_stale;
    bool inherited = !player->own && inherits_frames(player);
    bool from_fork = inherited && !player->has_begun && ct_operand(operands, 2);
    player->current = player->own = player->own ?: ct_stack_open(player->ledger, 0);
    player->own_is_stale = false;
    ct_stack_resume(player->own, player->cursor.stream, from_fork ? info->start.ns : player->now_ns);
    match_stack(player, operands, followed, inherited ? CT_ORIGIN_INHERITED : CT_ORIGIN_EARLIER);
    ct_stack_advance(player->own, player->now_ns);
}

/* Returns false if the previous visit has yet to be played. */
static bool enter_fiber(struct ct_player *player, struct ct_operands operands, bool insist)
{
    uint32_t fiber = ct_operand(operands, 0);
    uint32_t visit = ct_operand(operands, 1);
    bool has_frames = ct_operand(operands, 2) != 0;
    struct ct_call_stack *stack = has_frames ? ct_fibers_take(player->fibers, fiber, visit) : NULL;
    bool followed = stack && !stack->may_lack_events && !player->is_after_gap;
    if (!stack && has_frames && visit != 1 && !insist) {
        player->visit_key = ct_visit_key(fiber, visit);
        return false;
    }
    if (!stack && has_frames)
        stack = ct_fibers_take_older(player->fibers, fiber, visit);
    bool inherited = !stack && visit == 1 && inherits_frames(player);
    player->current = stack ?: ct_stack_open(player->ledger, fiber);
    player->current->may_lack_events = false;
    player->visit = visit;
    ct_stack_resume(player->current, player->cursor.stream, player->now_ns);
    match_stack(player, operands, followed, inherited ? CT_ORIGIN_INHERITED : CT_ORIGIN_EARLIER);
    return true;
}

/* Returns false, with the reason, if the event must be played again. */
static bool switch_stack(struct ct_player *player, struct ct_operands operands, bool insist, enum ct_play *reason)
{
    uint32_t fiber = ct_operand(operands, 0);
    if (player->current && player->current->fiber == fiber && (!fiber || player->visit == ct_operand(operands, 1))) {
        match_stack(player, operands, true, CT_ORIGIN_EARLIER);
        return true;
    }
    if (player->current)
        ct_stack_charge_hook(player->current);
    *reason = leave_current(player, false) ? CT_PLAY_PARKED : CT_PLAY_WAITING;
    if (*reason == CT_PLAY_PARKED || (fiber && !enter_fiber(player, operands, insist)))
        return false;
    if (!fiber)
        enter_own_stack(player, operands);
    player->has_begun = true;
    player->is_after_gap = false;
    return true;
}

/* In a stall the profiler held the thread up, so no frame ages. */
static void take_stall(struct ct_player *player)
{
    struct ct_summary *summary = &player->ledger->summary;
    uint64_t stall_ns = player->now_ns - player->current->now_ns;
    summary->stalls++;
    summary->stalled_ns += stall_ns;
    summary->longest_stall_ns = MAX(summary->longest_stall_ns, stall_ns);
    ct_stack_skip(player->current, player->now_ns);
    forget_early_samples(player);
}

static void pass_time(struct ct_player *player, enum ct_code code, struct ct_operands operands)
{
    bool has_waited = code == CT_OP_OFF_CPU && operands.count >= 2;
    uint64_t off_cpu_ns = has_waited ? ct_wide_operand(operands, operands.count - 2) : 0;
    off_cpu_ns = ct_samples_take_early(player->current, player->now_ns, off_cpu_ns);
    if (has_waited)
        ct_stack_wait(player->current, player->now_ns, off_cpu_ns);
    else
        ct_stack_advance(player->current, player->now_ns);
}

static bool pair(struct ct_player *player, const struct ct_happening *happening)
{
    struct ct_call_stack *stack = player->current;
    return !stack->pairing || ct_pairing_take(stack->pairing, stack->depth, happening);
}

static bool take_bytes(struct ct_player *player, enum ct_code code, struct ct_operands operands)
{
    uint32_t first = code == CT_OP_USER_EVENT ? 3 : 1;
    if (operands.count < first || ct_operand(operands, first - 1) > (operands.count - first) * CT_BYTES_PER_OPERAND)
        return false;
    bool is_announced = code == CT_OP_MARK || code == CT_OP_USER_EVENT;
    if (is_announced ? !player->ledger->sink_count : !player->current->pairing)
        return true;
    size_t size_bytes = ct_operand(operands, first - 1);
    g_autofree uint8_t *bytes = g_malloc(size_bytes + 1);
    for (size_t i = 0; i < size_bytes; i++)
        bytes[i] = ct_operand(operands, first + i / CT_BYTES_PER_OPERAND) >> (i % CT_BYTES_PER_OPERAND * 8);
    struct ct_happening happening = {.code = code, .bytes = bytes, .size_bytes = size_bytes};
    if (code == CT_OP_USER_EVENT)
        happening.type = ct_wide_operand(operands, 0);
    if (is_announced)
        ct_stack_announce(player->current, &happening);
    return pair(player, &happening);
}

static bool take_transfer(struct ct_player *player, enum ct_code code)
{
    struct ct_happening happening = ct_raised_transfer(&player->raised, code);
    player->ledger->summary.jumps += code == CT_OP_JUMP;
    if (code == CT_OP_JUMP || code == CT_OP_THROW)
        ct_stack_charge_hook(player->current);
    ct_stack_announce(player->current, &happening);
    return pair(player, &happening);
}

static bool take_raised(struct ct_player *player, struct ct_operands operands)
{
    struct ct_happening happening;
    return ct_raised_take(&player->raised, operands, &happening) && pair(player, &happening);
}

/* Returns false if the operation is malformed. Unknown ones only let time pass. */
static bool take_operation(struct ct_player *player, enum ct_code code, struct ct_operands operands)
{
    switch (code) {
    case CT_OP_JUMP:
    case CT_OP_LANDED:
    case CT_OP_THROW:
    case CT_OP_CATCH:
        return take_transfer(player, code);
    case CT_OP_RAISED:
        return take_raised(player, operands);
    case CT_OP_COUNTED:
        if (operands.count && player->current->is_on_selected_stream)
            ct_ledger_count_call(player->ledger, ct_operand(operands, operands.count - 1), player->now_ns);
        return pair(player, &(struct ct_happening){.code = code}) && operands.count;
    case CT_OP_SAMPLE:
        return ct_stack_take_sample(player->current, operands);
    case CT_OP_JUMP_VALUE:
        return operands.count >= 2 &&
               pair(player,
                    &(struct ct_happening){.code = code, .type = ct_wide_operand(operands, operands.count - 2)});
    case CT_OP_MARK:
    case CT_OP_USER_EVENT:
    case CT_OP_ARGUMENTS:
    case CT_OP_RESULT:
        return take_bytes(player, code, operands);
    default:
        return code != CT_OP_STACK;
    }
}

/* Takes entries and endings from index on, and returns the index of the first event that is neither. */
static uint32_t take_calls(struct ct_call_stack *stack, const struct ct_events *events, uint32_t index)
{
    for (; index < events->count; index++) {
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

/* Returns false if the event at the cursor stands for no stretch. */
static bool take_stretch(struct ct_player *player)
{
    const struct ct_stretch *stretch = ct_cursor_take_stretch(&player->cursor);
    if (stretch && player->current)
        ct_stack_take_stretch(player->current, &player->cursor.batch->digest, stretch, player->now_ns);
    else if (stretch)
        player->ledger->summary.imbalances += stretch->events;
    return stretch;
}

/* Returns false, with the reason, if it stopped before the end of the chunk. */
static bool play_chunk(struct ct_player *player, bool insist, enum ct_play *reason)
{
    struct ct_cursor *cursor = &player->cursor;
    const struct ct_events *events = &cursor->events;
    for (; cursor->index < events->count && !player->ledger->error; cursor->index++) {
        if (player->current && (cursor->index = take_calls(player->current, events, cursor->index)) == events->count)
            break;
        uint32_t code = events->codes[cursor->index];
        if (code >= CT_CODE_OPERAND)
            continue;
        player->now_ns = events->times_ns[cursor->index];
        if (code == CT_OP_NOTHING && take_stretch(player))
            continue;
        struct ct_operands operands = ct_cursor_operands(cursor);
        if (player->current && code == CT_OP_STALL)
            take_stall(player);
        else if (player->current)
            pass_time(player, code, operands);

        if (code == CT_OP_STACK && operands.count >= STACK_OPERANDS) {
            if (!switch_stack(player, operands, insist, reason))
                return false;
            insist = false;
        } else if (player->current ? !take_operation(player, code, operands) : code != CT_OP_TIME) {
            player->ledger->summary.imbalances++;
        }
    }
    return true;
}

/* No frame ages across a gap, because the trace does not say which function ran during it. */
static void step_over_gap(struct ct_player *player)
{
    struct ct_summary *summary = &player->ledger->summary;
    const struct ct_events *events = &player->cursor.events;
    if (player->ledger->image->info.ring_bytes)
        summary->window_start_ns = MAX(summary->window_start_ns, events->times_ns[MIN(2, events->count - 1)]);
    else
        summary->gaps++;
    ct_raised_doubt(&player->raised);
    player->has_missed_events = player->is_after_gap = player->own_is_stale = true;
    /* The rest of this visit is lost. An older visit number keeps the next visit from resuming the stack as is. */
    if (player->current && player->current != player->own)
        player->visit -= 2;
    leave_current(player, false);
}

static void finish_stream(struct ct_player *player)
{
    const struct ct_stream *stream = player->cursor.stream;
    bool is_short = player->cursor.end_event < stream->promised_events;
    /* A flight recorder can overwrite all of a busy thread's buffers before any is copied. */
    player->ledger->summary.gaps += is_short && !stream->image->info.ring_bytes;
    player->is_cut_short = is_short || stream->image->info.state == CT_IMAGE_STARTED;
    player->is_finished = true;
    forget_early_samples(player);
    if (player->current)
        player->current->may_lack_events = true;
    player->now_ns = player->cursor.floor_ns;
    ct_cursor_put_away(&player->cursor, player->ledger);
    player->cursor.events.count = player->cursor.index = 0;
}

enum ct_play ct_player_play(struct ct_player *player, bool insist)
{
    ct_cursor_bring_back(&player->cursor, player->ledger);
    for (enum ct_play reason; !ct_ledger_is_stopped(player->ledger); insist = false) {
        if (!play_chunk(player, insist, &reason))
            return reason;
        enum ct_step step = ct_cursor_next_chunk(&player->cursor, player->ledger);
        if (step == CT_STEP_END)
            break;
        if (step == CT_STEP_OVER_GAP)
            step_over_gap(player);
    }
    if (!player->is_finished)
        finish_stream(player);
    /* If the stream ends on a fiber, another stream may still resume that fiber. */
    if (player->current != player->own && leave_current(player, !player->is_cut_short))
        return CT_PLAY_PARKED;
    return CT_PLAY_DONE;
}

void ct_player_close(struct ct_player *player, uint64_t end_ns)
{
    if (player->current != player->own)
        leave_current(player, false);
    if (player->current && player->current->depth && !player->is_cut_short)
        ct_stack_outlast(player->current, end_ns);
    else if (player->own && !player->own_is_stale && !player->is_cut_short)
        ct_stack_stay_suspended(player->own, end_ns);
    if (player->own)
        ct_stack_close(player->own);
    ct_raised_clear(&player->raised);
    ct_cursor_put_away(&player->cursor, player->ledger);
}
