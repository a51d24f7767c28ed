/* The two hooks, behind their entry points in assembly. Context: hook: the fast path takes no lock, allocates nothing
 * and makes no system call. */
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/output/image.h"
#include "preload/record/append.h"
#include "preload/record/fibers.h"
#include "preload/record/measure.h"
#include "preload/record/results.h"

#include <sys/syscall.h>

#define OUT_OF_LINE static __attribute__((noinline))

CT_INLINE bool append(struct ct_view view, uint32_t code, uint64_t now, int depth_change)
{
    return !CT_UNLIKELY(!ct_view_is_routine(view, now) ||
                        !ct_view_write(view, ct_view_next_index(view), ct_event_make(code, now))) &&
           ct_view_commit(view, view.cursor + CT_CURSOR_EVENT + depth_change * CT_CURSOR_FRAME, now);
}

/* The arguments are read before the clock, and committed with the entry. */
OUT_OF_LINE bool append_with_arguments(struct ct_view view, const struct ct_site *site, uintptr_t cfa,
                                       const struct ct_hook_call *call, struct ct_frame *frame)
{
    const struct ct_site_plan *plan = ct_values_plan_of(site);
    uint8_t bytes[320]; /* of the program's stack: four strings, or any number of scalars */
    struct ct_capture capture = {.thread = view.thread, .bytes = bytes};
    if (plan->most_bytes > sizeof bytes)
        return false;
    ct_capture_arguments(&capture, plan, call, cfa);
    if (capture.paused_ticks && !ct_view_pause(&view, capture.paused_ticks))
        return false;
    if (plan->result_kind != CT_VALUE_VOID)
        frame->function |= CT_FRAME_WATCHED;
    uint32_t index = ct_view_next_index(view);
    uint32_t events = 1 + CT_LOG_EVENTS_FOR(capture.size_bytes);
    uint64_t now = ct_view_clock(view);
    frame->entered_ticks = ct_measure_clock(view.thread, now);
    return ct_view_is_routine(view, now) && ct_view_has_room(view, events) &&
           ct_view_write(view, index, ct_event_make(CT_CODE_FIRST_FUNCTION + site->id, now)) &&
           ct_view_write_bytes(view, index + 1, CT_OP_ARGUMENTS, bytes, capture.size_bytes, now) &&
           ct_view_commit(view, view.cursor + events * CT_CURSOR_EVENT + CT_CURSOR_FRAME, now);
}

CT_INLINE bool append_entry(struct ct_view view, const struct ct_site *site, struct ct_frame *frame)
{
    uint64_t now = ct_view_clock(view);
    if (view.variant & CT_GATE_MEASURING)
        frame->entered_ticks = ct_measure_clock(view.thread, now);
    return append(view, CT_CODE_FIRST_FUNCTION + site->id, now, +1);
}

CT_INLINE bool push(struct ct_view view, const struct ct_site *site, uintptr_t cfa, const struct ct_hook_call *call,
                    enum ct_outcome outcome)
{
    struct ct_frame *top = &view.frames->at[view.depth];
    ct_frame_fill(top, site, cfa, call->position.sp, call->return_address);
    bool has_arguments = call->registers && ct_values_plan_of(site);
    if (!(has_arguments ? append_with_arguments(view, site, cfa, call, top + 1) : append_entry(view, site, top + 1)))
        return false;
    ct_cpu_add(&view.lane->info.outcomes[outcome], 1);
    return true;
}

/* How many events the buffer ends with that are this function's entry and its arguments; 0 if it ends otherwise. */
CT_INLINE uint32_t events_of_entry(struct ct_view view, uint32_t id)
{
    const uint64_t *buffer = view.thread->buffer;
    uint32_t index = ct_view_next_index(view) - 1;
    if (ct_event_code(buffer[index]) == CT_CODE_FIRST_FUNCTION + id)
        return 1;
    if (ct_event_code(buffer[index]) != CT_OP_ARGUMENTS)
        return 0;
    while (index && ct_event_code(buffer[--index]) & CT_CODE_OPERAND)
        continue;
    return ct_event_code(buffer[index]) == CT_CODE_FIRST_FUNCTION + id ? ct_view_next_index(view) - index : 0;
}

/* Takes a short call back out of the buffer, if nothing was kept since its entry. */
CT_INLINE bool retract(struct ct_view view, const struct ct_frame *top, uint64_t now)
{
    if (!ct_view_is_routine(view, now))
        return false;
    uint32_t id = top->site->id;
    uint64_t *counter = ct_measure_counter(view.lane, id);
    uint64_t retractions = (view.cursor + CT_CURSOR_RETRACTION) & (CT_CURSOR_EVENT - CT_CURSOR_RETRACTION);
    uint32_t events = events_of_entry(view, id);
    /* If their count wrapped within a handler, the interrupted hook could find its cursor unchanged. */
    if (!counter || (!retractions && view.is_nested) || !events)
        return append(view, CT_END_DROPPED, now, -1);
    uint64_t count = (view.cursor & -CT_CURSOR_EVENT) - events * CT_CURSOR_EVENT;
    if (!ct_view_commit(view, count | retractions | (view.depth - 1) * CT_CURSOR_FRAME, now))
        return false;
    ct_cpu_add(counter, CT_COUNTER_CALL);
    return true;
}

CT_INLINE bool pop(struct ct_view view)
{
    uint64_t now = ct_view_clock(view);
    if (!(view.variant & CT_GATE_MEASURING))
        return append(view, CT_END_RETURN, now, -1);
    struct ct_frame top = view.frames->at[view.depth];
    uint64_t age_ticks = ct_measure_age(view.thread, &top, now);
    if (ct_measure_throttle_is_due(&top) ||
        !(ct_measure_is_short(age_ticks) ? retract(view, &top, now) : append(view, CT_END_RETURN, now, -1)))
        return false;
    ct_measure_for_throttle(&top, age_ticks);
    return true;
}

OUT_OF_LINE bool pop_watched(struct ct_view view, const struct ct_hook_call *call)
{
    struct ct_frame frame = view.frames->at[view.depth];
    CT_FENCE();
    if (__atomic_load_n(&view.lane->cursor, __ATOMIC_RELAXED) != view.cursor)
        return false;
    enum ct_way_out way_out = ct_results_way_out(&frame, call);
    if (way_out == CT_WAY_OUT_UNKNOWN || !ct_view_has_room(view, 1 + CT_RESULT_EVENTS) || !pop(view))
        return false;
    /* A call that was taken back leaves another cursor, whatever is in the buffer beyond it. */
    uint64_t cursor = view.cursor + CT_CURSOR_EVENT - CT_CURSOR_FRAME;
    if (way_out == CT_WAY_OUT_CLEAR && __atomic_load_n(&view.lane->cursor, __ATOMIC_RELAXED) == cursor &&
        ct_event_code(view.thread->buffer[ct_view_next_index(view)]) == CT_END_RETURN)
        ct_results_await(view.thread, &frame, cursor);
    return true;
}

/* For a function without a counter: two events at the time of the last. */
static bool append_counted(struct ct_view view, uint32_t id)
{
    uint32_t index = ct_view_next_index(view);
    if (!index || index == view.thread->index_mask)
        return false;
    uint32_t stamp = ct_event_stamp(view.thread->buffer[index - 1]);
    return ct_view_write(view, index, ct_event_make(CT_CODE_OPERAND | id, stamp)) &&
           ct_view_write(view, index + 1, ct_event_make(CT_OP_COUNTED, stamp)) &&
           ct_cpu_swap_if(&view.lane->cursor, view.cursor, view.cursor + 2 * CT_CURSOR_EVENT);
}

static bool count(struct ct_view view, uint32_t id)
{
    uint64_t *counter = ct_measure_counter(view.lane, id);
    if (counter)
        ct_cpu_add(counter, CT_COUNTER_CALL);
    else if (!append_counted(view, id))
        return false;
    ct_cpu_add(&view.lane->info.outcomes[CT_OUTCOME_TABLE], 1);
    return true;
}

CT_INLINE bool enter_quickly(struct ct_view view, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_rule_cfa(site->rule, call->position);
    return !CT_UNLIKELY(!ct_frame_is_parent(&view.frames->at[view.depth], site, cfa)) &&
           push(view, site, cfa, call, CT_OUTCOME_TABLE);
}

/* An untimed call has no frame. Its exit is known by lying within the top frame's calls, and being none of its own. */
CT_INLINE bool is_untimed_exit(struct ct_view view, const struct ct_hook_call *call)
{
    const struct ct_frame *top = &view.frames->at[view.depth];
    return ct_levels.any_untimed && ct_frame_function(top) != call->function && call->position.sp <= top->sp &&
           (!ct_fibers_exist || ct_range_holds(view.thread->fiber->stack.range, call->position.sp));
}

CT_INLINE bool is_leaving_top(struct ct_view view, const struct ct_hook_call *call)
{
    return ct_frame_is_leaving(&view.frames->at[view.depth], call->function, call->return_address, call->position);
}

/* Under gcc, a frame that an exception is unwinding stays open until its own exit hook. */
CT_INLINE bool is_unwinding_unseen(struct ct_view view)
{
    const struct ct_frame *top = &view.frames->at[view.depth];
    return ct_frame_is_marked(top) && (top->site->skips_exit_hooks || view.thread->doomed_depth);
}

/* Between the quick checks and the slow path: the caller is not instrumented, or has moved its stack pointer, and a
 * walk through known sites shows that nothing is amiss. */
OUT_OF_LINE bool walk_finds_all_alive(struct ct_view view, const struct ct_subject *subject, struct ct_walk *walk)
{
    struct ct_walker walker = ct_thread_walker(view.thread);
    struct ct_stack *stack = &view.thread->fiber->stack;
    *walk = ct_walk(&walker, subject, stack, view.frames, view.depth);
    if (walk->end == CT_WALK_UNLEARNED || walk->depth != view.depth || walk->handler_stack.high ||
        is_unwinding_unseen(view))
        return false;
    if (walk->end == CT_WALK_ROOT && !(ct_fibers_is_current(view.thread, view.depth, walk) &&
                                       ct_walk_intact_depth(view.frames, view.depth, stack->range) == view.depth))
        return false;
    return walk->low >= stack->range.low; /* or else the slow path has to extend it */
}

static bool enter_by_walking(struct ct_view view, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_rule_cfa(site->rule, call->position);
    if (!view.depth && cfa == *ct_outermost_place(&view.thread->outermost, cfa))
        return push(view, site, cfa, call, CT_OUTCOME_TABLE);
    struct ct_subject subject = ct_hook_entry_subject(call);
    struct ct_walk walk;
    if (!walk_finds_all_alive(view, &subject, &walk) ||
        (walk.met_subject && ct_frames_after_reentry(view.frames, view.depth, site) != view.depth))
        return false;
    if (!view.depth)
        *ct_outermost_place(&view.thread->outermost, walk.cfa) = walk.cfa;
    return push(view, site, walk.cfa, call, ct_balance_outcome(site, &walk));
}

static bool exit_by_walking(struct ct_view view, const struct ct_hook_call *call)
{
    const struct ct_frame *top = &view.frames->at[view.depth];
    if (ct_frame_is_leaving(top, call->function | CT_FRAME_WATCHED, call->return_address, call->position))
        return pop_watched(view, call);
    struct ct_subject subject = ct_hook_exit_subject(call);
    struct ct_walk walk;
    if (!walk_finds_all_alive(view, &subject, &walk))
        return false;
    uint32_t depth = ct_balance_exiting_depth(view.frames, &walk, call->function);
    if (!depth)
        return ct_levels.any_untimed;
    if (depth != view.depth)
        return false;
    if (ct_frame_is_marked(top))
        return !(view.variant & CT_GATE_MEASURING) && append(view, CT_END_EXCEPTION, ct_view_clock(view), -1);
    return top->function & CT_FRAME_WATCHED ? pop_watched(view, call) : pop(view);
}

/* Returns false if only the slow path will do. */
CT_INLINE bool open_view(struct ct_view *view)
{
    if (!ct_live.recording)
        return false;
    struct ct_thread *thread = ct_self;
    struct ct_lane *lane = thread->lane;
    uint32_t gate = __atomic_load_n(&lane->gate, __ATOMIC_RELAXED);
    if (gate & ~CT_GATE_VARIANTS)
        return false;
    *view = ct_view_of(thread, lane, gate);
    return ct_frames_have_room(view->frames, view->depth);
}

CT_INLINE bool enter_in(struct ct_view view, const struct ct_hook_call *call)
{
    const struct ct_site *site = ct_site_find(call->position.pc, call->function);
    if (!site)
        return false;
    uint8_t level = __atomic_load_n(&site->route.level, __ATOMIC_ACQUIRE);
    if (ct_level_is_timed(level))
        return enter_quickly(view, site, call) || enter_by_walking(view, site, call);
    return level == CT_LEVEL_OFF || count(view, site->id);
}

CT_INLINE bool exit_in(struct ct_view view, const struct ct_hook_call *call)
{
    return is_leaving_top(view, call) ? pop(view) : is_untimed_exit(view, call) || exit_by_walking(view, call);
}

/* A task that shares a thread's storage and runs beside it can have no lane. */
static bool is_foreign_task(void)
{
    if (!ct_live.recording)
        return false;
    const struct ct_thread *thread = ct_self;
    return thread->lane->gate & CT_GATE_SHARED_TLS && ct_cpu_syscall(SYS_gettid, 0, 0, 0, 0) != thread->tid;
}

CT_INLINE void enter(struct ct_hook_call call)
{
    struct ct_view view;
    if (open_view(&view) && ct_view_close(view, enter_in(view, &call)))
        return;
    if (is_foreign_task() || (!ct_slow_run(ct_balance_enter, &call) && ct_image.is_locked_out))
        ct_image_count_lost_call();
}

void ct_hook_enter(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    enter((struct ct_hook_call){{pc, sp, fp}, function, return_address, NULL});
}

void ct_hook_enter_with_registers(uintptr_t function, uintptr_t return_address, uintptr_t pc,
                                  const uintptr_t *registers)
{
    struct ct_position position = {pc, registers[CT_DWARF_SP], registers[CT_DWARF_FP]};
    enter((struct ct_hook_call){position, function, return_address, registers});
}

void ct_hook_exit(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct ct_hook_call call = {{pc, sp, fp}, function, return_address, NULL};
    struct ct_view view;
    if (open_view(&view) && ct_view_close(view, exit_in(view, &call)))
        return;
    if (!is_foreign_task())
        ct_slow_run(ct_balance_exit, &call);
}
