/* The two hooks, behind their entry points in assembly. Context: hook: the fast path takes no lock, allocates nothing
 * and makes no system call.
 *
 * A signal can land anywhere in here, and its handler may record calls of its own, or never return. So a hook only
 * writes beyond what is committed, and commits by one compare-and-swap of the cursor. If a handler got in between, the
 * swap fails and the slow path takes over; if the hook is abandoned, it has left nothing half done. */
#include "preload/balance.h"
#include "preload/clock.h"
#include "preload/fibers.h"
#include "preload/image.h"
#include "preload/log.h"
#include "preload/measure.h"
#include "preload/slow.h"

#include <sys/syscall.h>

#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* A thread as one hook found it. */
struct view {
    struct ct_thread *thread;
    struct ct_lane *lane;
    uint32_t variant;
    uint64_t cursor;
    struct ct_frames *frames;
    uint32_t depth;
    bool is_nested; /* in a signal handler that interrupted one of these hooks */
};

INLINE struct view view_of(struct ct_thread *thread, struct ct_lane *lane, uint32_t variant)
{
    bool is_nested = thread->is_in_hook;
    thread->is_in_hook = true;
    FENCE();
    uint64_t cursor = __atomic_load_n(&lane->cursor, __ATOMIC_RELAXED);
    FENCE();
    return (struct view){thread, lane, variant, cursor, thread->frames, ct_cursor_depth(cursor), is_nested};
}

INLINE uint64_t read_clock(struct view view)
{
    return ct_clock_ticks_of(view.variant & CT_GATE_MONOTONIC ? CT_CLOCK_MONOTONIC : CT_CLOCK_CYCLES);
}

INLINE uint32_t next_index(struct view view)
{
    return ct_cursor_count(view.cursor) & view.thread->index_mask;
}

/* The slot is swapped too: a plain store could land on an event that a handler has committed there meanwhile. */
INLINE bool write_event(struct view view, uint32_t index, uint64_t event)
{
    uint64_t *slot = &view.thread->buffer[index];
    uint64_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    FENCE();
    return __atomic_load_n(&view.lane->cursor, __ATOMIC_RELAXED) == view.cursor && ct_arch_swap_if(slot, old, event);
}

INLINE bool is_routine(struct view view, uint64_t now)
{
    return next_index(view) && now - view.thread->last_ticks <= CT_LONG_GAP_TICKS &&
           !(view.variant & CT_GATE_MEASURING && now - view.thread->anchor_ticks > CT_MAX_STEP_TICKS);
}

INLINE bool commit(struct view view, uint64_t cursor, uint64_t now)
{
    if (CT_UNLIKELY(!ct_arch_swap_if(&view.lane->cursor, view.cursor, cursor)))
        return false;
    view.thread->last_ticks = now;
    view.thread->top = (uint32_t)cursor;
    return true;
}

INLINE bool append(struct view view, uint32_t code, uint64_t now, int depth_change)
{
    return !CT_UNLIKELY(!is_routine(view, now) || !write_event(view, next_index(view), ct_event_make(code, now))) &&
           commit(view, view.cursor + CT_CURSOR_EVENT + depth_change * CT_CURSOR_FRAME, now);
}

INLINE bool push(struct view view, const struct ct_site *site, uintptr_t cfa, const struct ct_hook_call *call,
                 enum ct_outcome outcome)
{
    struct ct_frame *top = &view.frames->at[view.depth];
    ct_frame_fill(top, site, cfa, call->position.sp, call->return_address);
    uint64_t now = read_clock(view);
    if (view.variant & CT_GATE_MEASURING)
        top[1].entered_ticks = ct_measure_clock(view.thread, now);
    if (!append(view, CT_CODE_FIRST_FUNCTION + site->id, now, +1))
        return false;
    ct_arch_add(&view.lane->info.outcomes[outcome], 1);
    return true;
}

/* Takes a short call back out of the buffer, if nothing was kept since its entry. */
INLINE bool retract(struct view view, const struct ct_frame *top, uint64_t now)
{
    if (!is_routine(view, now))
        return false;
    uint32_t id = top->site->id;
    uint64_t *counter = ct_measure_counter(view.lane, id);
    uint64_t retractions = (view.cursor + CT_CURSOR_RETRACTION) & (CT_CURSOR_EVENT - CT_CURSOR_RETRACTION);
    /* If their count wrapped within a handler, the interrupted hook could find its cursor unchanged. */
    if (!counter || (!retractions && view.is_nested) ||
        ct_event_code(view.thread->buffer[next_index(view) - 1]) != CT_CODE_FIRST_FUNCTION + id)
        return append(view, CT_END_DROPPED, now, -1);
    if (!commit(view,
                ((view.cursor & -CT_CURSOR_EVENT) - CT_CURSOR_EVENT) | retractions | (view.depth - 1) * CT_CURSOR_FRAME,
                now))
        return false;
    ct_arch_add(counter, CT_COUNTER_CALL);
    return true;
}

INLINE bool pop(struct view view)
{
    uint64_t now = read_clock(view);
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

/* For a function without a counter: two events at the time of the last. */
static bool append_counted(struct view view, uint32_t id)
{
    uint32_t index = next_index(view);
    if (!index || index == view.thread->index_mask)
        return false;
    uint32_t stamp = ct_event_stamp(view.thread->buffer[index - 1]);
    return write_event(view, index, ct_event_make(CT_CODE_OPERAND | id, stamp)) &&
           write_event(view, index + 1, ct_event_make(CT_OP_COUNTED, stamp)) &&
           ct_arch_swap_if(&view.lane->cursor, view.cursor, view.cursor + 2 * CT_CURSOR_EVENT);
}

static bool count(struct view view, uint32_t id)
{
    uint64_t *counter = ct_measure_counter(view.lane, id);
    if (counter)
        ct_arch_add(counter, CT_COUNTER_CALL);
    else if (!append_counted(view, id))
        return false;
    ct_arch_add(&view.lane->info.outcomes[CT_OUTCOME_TABLE], 1);
    return true;
}

INLINE bool enter_quickly(struct view view, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_rule_cfa(site->rule, call->position);
    return !CT_UNLIKELY(!ct_frame_is_parent(&view.frames->at[view.depth], site, cfa)) &&
           push(view, site, cfa, call, CT_OUTCOME_TABLE);
}

/* An untimed call has no frame. Its exit is known by lying within the top frame's calls, and being none of its own. */
INLINE bool is_untimed_exit(struct view view, const struct ct_hook_call *call)
{
    const struct ct_frame *top = &view.frames->at[view.depth];
    return ct_levels.any_untimed && ct_frame_function(top) != call->function && call->position.sp <= top->sp &&
           (!ct_fibers_exist || ct_range_holds(view.thread->fiber->stack.range, call->position.sp));
}

INLINE bool is_leaving_top(struct view view, const struct ct_hook_call *call)
{
    return ct_frame_is_leaving(&view.frames->at[view.depth], call->function, call->return_address, call->position);
}

/* Between the quick checks and the slow path: the caller is not instrumented, or has moved its stack pointer, and a
 * walk through known sites shows that nothing is amiss. */
OUT_OF_LINE bool walk_finds_all_alive(struct view view, const struct ct_subject *subject, struct ct_walk *walk)
{
    struct ct_walker walker = ct_thread_walker(view.thread);
    struct ct_stack *stack = &view.thread->fiber->stack;
    *walk = ct_walk(&walker, subject, stack, view.frames, view.depth);
    if (walk->end == CT_WALK_UNLEARNED || walk->depth != view.depth || walk->handler_stack.high ||
        ct_frame_is_marked(&view.frames->at[view.depth]))
        return false;
    if (walk->end == CT_WALK_ROOT && !(ct_fibers_is_current(view.thread, view.depth, walk) &&
                                       ct_walk_intact_depth(view.frames, view.depth, stack->range) == view.depth))
        return false;
    return walk->low >= stack->range.low; /* or else the slow path has to extend it */
}

static bool enter_by_walking(struct view view, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_rule_cfa(site->rule, call->position);
    if (!view.depth && cfa == view.thread->outermost_cfa)
        return push(view, site, cfa, call, CT_OUTCOME_TABLE);
    struct ct_subject subject = ct_hook_entry_subject(call);
    struct ct_walk walk;
    return walk_finds_all_alive(view, &subject, &walk) &&
           !(walk.met_subject && ct_frames_after_reentry(view.frames, view.depth, site) != view.depth) &&
           push(view, site, walk.cfa, call, ct_balance_outcome(site, &walk));
}

static bool exit_by_walking(struct view view, const struct ct_hook_call *call)
{
    struct ct_subject subject = ct_hook_exit_subject(call);
    struct ct_walk walk;
    if (!walk_finds_all_alive(view, &subject, &walk))
        return false;
    uint32_t depth = ct_balance_exiting_depth(view.frames, &walk, call->function);
    return depth ? depth == view.depth && pop(view) : ct_levels.any_untimed;
}

/* Returns false if only the slow path will do. */
INLINE bool open_view(struct view *view)
{
    if (!ct_live.recording)
        return false;
    struct ct_thread *thread = ct_self;
    struct ct_lane *lane = thread->lane;
    uint32_t gate = __atomic_load_n(&lane->gate, __ATOMIC_RELAXED);
    if (gate & ~CT_GATE_VARIANTS)
        return false;
    *view = view_of(thread, lane, gate);
    return ct_frames_have_room(view->frames, view->depth);
}

/* A hook that fails goes on to the slow path, which moves the cursor for good. */
INLINE bool close_view(struct view view, bool succeeded)
{
    FENCE();
    view.thread->is_in_hook = succeeded && view.is_nested;
    return succeeded;
}

INLINE bool enter_in(struct view view, const struct ct_hook_call *call)
{
    const struct ct_site *site = ct_site_find(call->position.pc, call->function);
    if (!site)
        return false;
    uint8_t level = __atomic_load_n(&site->level, __ATOMIC_ACQUIRE);
    if (level == CT_LEVEL_TIME)
        return enter_quickly(view, site, call) || enter_by_walking(view, site, call);
    return level == CT_LEVEL_OFF || count(view, site->id);
}

INLINE bool exit_in(struct view view, const struct ct_hook_call *call)
{
    return is_leaving_top(view, call) ? pop(view) : is_untimed_exit(view, call) || exit_by_walking(view, call);
}

/* A task that shares a thread's storage and runs beside it can have no lane. */
static bool is_foreign_task(void)
{
    if (!ct_live.recording)
        return false;
    const struct ct_thread *thread = ct_self;
    return thread->lane->gate & CT_GATE_SHARED_TLS && ct_arch_syscall(SYS_gettid, 0, 0, 0, 0) != thread->tid;
}

void ct_hook_enter(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct ct_hook_call call = {{pc, sp, fp}, function, return_address};
    struct view view;
    if (open_view(&view) && close_view(view, enter_in(view, &call)))
        return;
    if (is_foreign_task() || (!ct_slow_run(ct_balance_enter, &call) && ct_image.is_locked_out))
        ct_image_count_lost_call();
}

void ct_hook_exit(uintptr_t function, uintptr_t return_address, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct ct_hook_call call = {{pc, sp, fp}, function, return_address};
    struct view view;
    if (open_view(&view) && close_view(view, exit_in(view, &call)))
        return;
    if (!is_foreign_task())
        ct_slow_run(ct_balance_exit, &call);
}
