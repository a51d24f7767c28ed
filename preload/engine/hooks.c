/* The fast path takes no lock, allocates nothing and makes no system call. */
#include "preload/engine/hooks.h"

#include "preload/engine/attention.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/engine/walking.h"
#include "preload/host/sandbox.h"
#include "preload/output/spool.h"
#include "preload/record/append.h"
#include "preload/record/fibers.h"
#include "preload/record/measure.h"
#include "preload/record/results.h"
#include "preload/record/throttle.h"
#include "preload/record/triggers.h"

#define OUT_OF_LINE static __attribute__((noinline))

bool ct_hook_saves_registers;

CT_INLINE bool append_event(struct ct_append append, uint32_t code, uint64_t now, int depth_change)
{
    return !CT_UNLIKELY(!ct_append_is_routine(append, now) ||
                        !ct_append_write(append, ct_append_next_index(append), ct_event_make(code, now))) &&
           ct_append_commit(append, append.cursor + CT_CURSOR_EVENT + depth_change * CT_CURSOR_FRAME, now);
}

/* The arguments are read before the clock, and committed with the entry. */
OUT_OF_LINE bool append_with_arguments(struct ct_append append, const struct ct_site *site, uintptr_t cfa,
                                       const struct ct_hook_call *call, struct ct_frame *frame)
{
    const struct ct_site_plan *plan = ct_site_plan_of(site);
    uint8_t bytes[320]; /* of the program's stack: four strings, or any number of scalars */
    struct ct_capture capture = {.thread = append.thread, .bytes = bytes};
    if (plan->most_bytes > sizeof bytes)
        return false;
    ct_capture_arguments(&capture, plan, call, cfa);
    if (capture.stalled_ticks && !ct_append_stall(&append, capture.stalled_ticks))
        return false;
    if (plan->result_kind != CT_VALUE_VOID)
        frame->function |= CT_FRAME_WATCHED;
    uint32_t index = ct_append_next_index(append);
    uint32_t events = 1 + CT_LOG_EVENTS_FOR(capture.size_bytes);
    uint64_t now = ct_append_clock(append);
    ct_measure_enter(append.thread, frame, now);
    return ct_append_is_routine(append, now) && ct_append_has_room(append, events) &&
           ct_append_write(append, index, ct_event_make(CT_CODE_FIRST_FUNCTION + site->id, now)) &&
           ct_append_write_bytes(append, index + 1, CT_OP_ARGUMENTS, bytes, capture.size_bytes, now) &&
           ct_append_commit(append, append.cursor + events * CT_CURSOR_EVENT + CT_CURSOR_FRAME, now);
}

CT_INLINE bool append_entry(struct ct_append append, const struct ct_site *site, struct ct_frame *frame)
{
    uint64_t now = ct_append_clock(append);
    ct_measure_enter(append.thread, frame, now);
    return append_event(append, CT_CODE_FIRST_FUNCTION + site->id, now, +1);
}

CT_INLINE bool push(struct ct_append append, const struct ct_site *site, uintptr_t cfa, const struct ct_hook_call *call,
                    enum ct_outcome outcome)
{
    struct ct_frame *top = &append.frames->at[append.depth];
    ct_frame_fill(top, site, cfa, call->position.sp, call->return_address);
    bool has_arguments = call->registers && ct_site_plan_of(site);
    if (!(has_arguments ? append_with_arguments(append, site, cfa, call, top + 1)
                        : append_entry(append, site, top + 1)))
        return false;
    ct_cpu_add(&append.lane->info.outcomes[outcome], 1);
    return true;
}

/* How many events the buffer ends with that are this function's entry and its arguments; 0 if it ends otherwise. */
CT_INLINE uint32_t events_of_entry(struct ct_append append, uint32_t id)
{
    const uint64_t *buffer = append.thread->buffer;
    uint32_t index = ct_append_next_index(append) - 1;
    if (ct_event_code(buffer[index]) == CT_CODE_FIRST_FUNCTION + id)
        return 1;
    if (ct_event_code(buffer[index]) != CT_OP_ARGUMENTS)
        return 0;
    while (index && ct_event_code(buffer[--index]) & CT_CODE_OPERAND)
        continue;
    return ct_event_code(buffer[index]) == CT_CODE_FIRST_FUNCTION + id ? ct_append_next_index(append) - index : 0;
}

/* Takes a short call back out of the buffer, if nothing was kept since its entry. */
CT_INLINE bool retract(struct ct_append append, const struct ct_frame *top, uint64_t now)
{
    if (!ct_append_is_routine(append, now))
        return false;
    uint32_t id = top->site->id;
    uint64_t *counter = ct_measure_counter(append.lane, id);
    uint64_t retractions = (append.cursor + CT_CURSOR_RETRACTION) & (CT_CURSOR_EVENT - CT_CURSOR_RETRACTION);
    uint32_t events = events_of_entry(append, id);
    /* If their count wrapped within a handler, the interrupted hook could find its cursor unchanged. */
    if (!counter || (!retractions && append.is_nested) || !events)
        return append_event(append, CT_END_DROPPED, now, -1);
    uint64_t count = (append.cursor & -CT_CURSOR_EVENT) - events * CT_CURSOR_EVENT;
    if (!ct_append_commit(append, count | retractions | (append.depth - 1) * CT_CURSOR_FRAME, now))
        return false;
    ct_cpu_add(counter, CT_COUNTER_CALL);
    return true;
}

CT_INLINE bool pop_as(struct ct_append append, enum ct_code how)
{
    uint64_t now = ct_append_clock(append);
    if (ct_triggers_may_fire(&append.frames->at[append.depth], now))
        return false;
    if (!(append.variant & CT_LANE_MEASURING))
        return append_event(append, how, now, -1);
    struct ct_frame top = append.frames->at[append.depth];
    uint64_t age_ticks = ct_measure_age(append.thread, &top, now);
    if (!(ct_measure_is_short(age_ticks) ? retract(append, &top, now) : append_event(append, how, now, -1)))
        return false;
    ct_throttle_tally(append.thread, top.site, age_ticks);
    return true;
}

CT_INLINE bool pop(struct ct_append append)
{
    return pop_as(append, CT_END_RETURN);
}

OUT_OF_LINE bool pop_watched(struct ct_append append, const struct ct_hook_call *call)
{
    struct ct_frame frame = append.frames->at[append.depth];
    CT_FENCE();
    if (__atomic_load_n(&append.lane->cursor, __ATOMIC_RELAXED) != append.cursor)
        return false;
    enum ct_way_out way_out = ct_results_way_out(&frame, call);
    if (way_out == CT_WAY_OUT_UNKNOWN || !ct_append_has_room(append, 1 + CT_RESULT_EVENTS) || !pop(append))
        return false;
    /* A call that was taken back leaves another cursor, whatever is in the buffer beyond it. */
    uint64_t cursor = append.cursor + CT_CURSOR_EVENT - CT_CURSOR_FRAME;
    if (way_out == CT_WAY_OUT_CLEAR && __atomic_load_n(&append.lane->cursor, __ATOMIC_RELAXED) == cursor &&
        ct_event_code(append.thread->buffer[ct_append_next_index(append)]) == CT_END_RETURN)
        ct_results_await(append.thread, &frame, cursor);
    return true;
}

/* For a function without a counter: two events at the time of the last. */
static bool append_counted(struct ct_append append, uint32_t id)
{
    uint32_t index = ct_append_next_index(append);
    if (!index || index == append.thread->index_mask)
        return false;
    uint32_t stamp = ct_event_stamp(append.thread->buffer[index - 1]);
    return ct_append_write(append, index, ct_event_make(CT_CODE_OPERAND | id, stamp)) &&
           ct_append_write(append, index + 1, ct_event_make(CT_OP_COUNTED, stamp)) &&
           ct_cpu_swap_if(&append.lane->cursor, append.cursor, append.cursor + 2 * CT_CURSOR_EVENT);
}

static bool count(struct ct_append append, const struct ct_site *site)
{
    if (ct_measure_count_for_stub(append.lane, site->callee))
        return true;
    uint32_t id = site->id;
    uint64_t *counter = ct_measure_counter(append.lane, id);
    if (counter)
        ct_cpu_add(counter, CT_COUNTER_CALL);
    else if (!append_counted(append, id))
        return false;
    ct_cpu_add(&append.lane->info.outcomes[CT_OUTCOME_TABLE], 1);
    return true;
}

CT_INLINE bool enter_quickly(struct ct_append append, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_cfi_cfa(site->cfi, call->position);
    return !CT_UNLIKELY(!ct_frame_is_parent(&append.frames->at[append.depth], site, cfa)) &&
           push(append, site, cfa, call, CT_OUTCOME_TABLE);
}

/* A function can drop to counting in the middle of a recursion, whose outer calls still have frames. */
OUT_OF_LINE bool is_beneath_own_frame(const struct ct_frame *top, const struct ct_hook_call *call)
{
    if (!top->site->callee->was_ever_untimed || top->function != call->function)
        return false;
    if (call->position.pc == call->return_address)
        return true;
    const struct ct_site *site = ct_site_find(call->position.pc, CT_SITE_RETURN_ADDRESS);
    return site && site->cfi.kind == CT_CFI_FRAME && ct_cfi_cfa(site->cfi, call->position) <= top->sp;
}

/* An untimed call has no frame. Its exit is known by lying within the top frame's calls, and being none of its own. */
CT_INLINE bool is_untimed_exit(struct ct_append append, const struct ct_hook_call *call)
{
    const struct ct_frame *top = &append.frames->at[append.depth];
    return ct_levels.any_untimed && call->position.sp <= top->sp && call->function != CT_ANY_DIVERTED &&
           (ct_frame_function(top) != call->function || is_beneath_own_frame(top, call)) &&
           (!ct_fibers_exist || ct_range_holds(append.thread->fiber->stack.range, call->position.sp));
}

CT_INLINE bool is_leaving_top(struct ct_append append, const struct ct_hook_call *call)
{
    return ct_frame_is_leaving(&append.frames->at[append.depth], call->function, call->return_address, call->position);
}

static bool enter_by_walking(struct ct_append append, const struct ct_site *site, const struct ct_hook_call *call)
{
    uintptr_t cfa = ct_cfi_cfa(site->cfi, call->position);
    if (!append.depth && cfa == *ct_outermost_place(&append.thread->outermost, cfa))
        return push(append, site, cfa, call, CT_OUTCOME_TABLE);
    struct ct_walk walk;
    append.thread->throttle.epoch.walks++;
    if (!ct_walking_to_entry(&append, site, call, &walk))
        return false;
    if (!append.depth)
        *ct_outermost_place(&append.thread->outermost, walk.cfa) = walk.cfa;
    return push(append, site, walk.cfa, call, ct_balance_outcome(site, &walk));
}

static bool exit_by_walking(struct ct_append append, const struct ct_hook_call *call)
{
    const struct ct_frame *top = &append.frames->at[append.depth];
    uintptr_t function = call->function | (top->function & CT_FRAME_TRIGGERING);
    if (ct_frame_is_leaving(top, function, call->return_address, call->position))
        return pop(append);
    if (ct_frame_is_leaving(top, function | CT_FRAME_WATCHED, call->return_address, call->position))
        return pop_watched(append, call);
    if (ct_frame_is_unwinding_unseen(top))
        return false;
    /* Under gcc, a frame that an exception is unwinding stays open until its own exit hook. */
    if (ct_frame_is_leaving(top, function | CT_FRAME_UNWINDING, call->return_address, call->position))
        return !append.thread->balance.doomed_depth && pop_as(append, CT_END_EXCEPTION);
    struct ct_walk walk;
    if (!ct_walking_to_exit(&append, call, &walk))
        return false;
    top = &append.frames->at[append.depth];
    uint32_t depth = ct_balance_exiting_depth(append.frames, &walk, call->function);
    if (!depth)
        return ct_levels.any_untimed && ct_walking_finds_all_open(append.frames, append.depth, &walk);
    if (depth != append.depth)
        return false;
    if (ct_frame_is_unwinding(top))
        return !ct_frame_is_unwinding_unseen(top) && pop_as(append, CT_END_EXCEPTION);
    return top->function & CT_FRAME_WATCHED ? pop_watched(append, call) : pop(append);
}

enum outcome {
    NOT_DONE,
    DONE,
    DONE_UNTIMED
};

CT_INLINE enum outcome enter_in(struct ct_append append, const struct ct_hook_call *call)
{
    const struct ct_site *site = ct_site_find(call->position.pc, call->function);
    if (!site)
        return NOT_DONE;
    uint8_t level = ct_balance_level(site, call);
    if (ct_level_is_timed(level))
        return enter_quickly(append, site, call) || enter_by_walking(append, site, call);
    return level == CT_LEVEL_OFF ? DONE : count(append, site) ? DONE_UNTIMED : NOT_DONE;
}

CT_INLINE enum outcome exit_in(struct ct_append append, const struct ct_hook_call *call)
{
    if (is_leaving_top(append, call))
        return pop(append);
    return is_untimed_exit(append, call) ? DONE_UNTIMED : exit_by_walking(append, call);
}

/* Returns false if only the slow path will do. */
CT_INLINE bool close_append(struct ct_append append, enum outcome outcome, const struct ct_hook_call *call,
                            bool is_exit)
{
    ct_append_close(append, outcome != NOT_DONE);
    if (outcome == DONE_UNTIMED && ct_attention_is_due(append.thread))
        ct_attention_check(append.thread, call, is_exit);
    return outcome != NOT_DONE;
}

bool ct_hook_is_foreign_task(void)
{
    if (!ct_live.recording)
        return false;
    const struct ct_thread *thread = ct_self;
    return thread->lane->flags & CT_LANE_SHARED_TLS && CT_SYSCALL(SYS_gettid, 0) != thread->tid;
}

/* Returns what to set it back to. */
CT_INLINE uintptr_t begin_entering(struct ct_thread *thread, uintptr_t function, bool is_nested)
{
    uintptr_t interrupted = is_nested ? thread->entering : 0;
    thread->entering = interrupted ? CT_ENTERING_SEVERAL : function;
    CT_FENCE();
    return interrupted;
}

CT_INLINE void end_entering(struct ct_thread *thread, uintptr_t interrupted)
{
    /* Pairs with the acquire in the search for open frames. */
    __atomic_store_n(&thread->entering, interrupted, __ATOMIC_RELEASE);
}

static void enter_slowly(struct ct_thread *thread, void *call)
{
    uintptr_t interrupted = begin_entering(thread, ((const struct ct_hook_call *)call)->function, true);
    ct_balance_enter(thread, call);
    end_entering(thread, interrupted);
}

CT_INLINE void enter(struct ct_hook_call call)
{
    struct ct_append append;
    if (ct_append_open_own(&append)) {
        uintptr_t interrupted = begin_entering(append.thread, call.function, append.is_nested);
        enum outcome outcome = enter_in(append, &call);
        end_entering(append.thread, interrupted);
        if (close_append(append, outcome, &call, false))
            return;
    }
    if (ct_hook_is_foreign_task() || (!ct_slow_run(enter_slowly, &call) && ct_image.is_locked_out))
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
    struct ct_append append;
    if (ct_append_open_own(&append) && close_append(append, exit_in(append, &call), &call, true))
        return;
    if (!ct_hook_is_foreign_task())
        ct_slow_run(ct_balance_exit, &call);
}
