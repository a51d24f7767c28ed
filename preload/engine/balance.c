#include "preload/engine/balance.h"

#include "preload/code/callees.h"
#include "preload/code/sites.h"
#include "preload/host/lock.h"
#include "preload/host/sandbox.h"
#include "preload/output/spool.h"
#include "preload/record/fibers.h"
#include "preload/record/log.h"
#include "preload/record/measure.h"
#include "preload/record/results.h"

#include <signal.h>

/* A stolen fiber's frames are another thread's now, so that walk has none to meet. */
static struct ct_walk walk_current(const struct ct_thread *thread, const struct ct_subject *subject, bool is_stolen)
{
    struct ct_walker walker = ct_thread_walker(thread);
    walker.learn = ct_sites_learn;
    struct ct_walk walk;
    if (is_stolen)
        ct_walk(&walker, subject, &(struct ct_stack){0}, thread->own.stack.frames, 0, &walk);
    else
        ct_walk(&walker, subject, &thread->fiber->stack, thread->frames, thread->log.depth, &walk);
    return walk;
}

/* A handler's alternate stack is no fiber. */
static bool ends_in_handler(const struct ct_thread *thread, struct ct_walk *walk)
{
    stack_t alternate = {0};
    CT_SYSCALL(SYS_sigaltstack, 0, (long)&alternate);
    struct ct_range range = {(uintptr_t)alternate.ss_sp, (uintptr_t)alternate.ss_sp + alternate.ss_size};
    if (!(alternate.ss_size && ct_range_holds(range, walk->root)))
        return false;
    walk->handler_stack = range;
    walk->depth = thread->log.depth;
    range.high = walk->root;
    while (ct_range_holds(range, thread->frames->at[walk->depth].cfa))
        walk->depth--;
    return true;
}

struct ct_located ct_balance_locate(struct ct_thread *thread, const struct ct_subject *subject, bool is_resuming)
{
    bool is_stolen = ct_fibers_is_stolen(thread);
    struct ct_located located = {walk_current(thread, subject, is_stolen), false};
    struct ct_walk *walk = &located.walk;
    bool is_elsewhere =
        walk->end == CT_WALK_ROOT && (is_stolen || !ct_fibers_is_current(thread, thread->log.depth, walk));
    if (walk->end == CT_WALK_ROOT && walk->root_kind == CT_CFI_UNKNOWN && !is_stolen &&
        (is_elsewhere || ct_balance_may_end_in_handler(walk, thread->log.depth)) && ends_in_handler(thread, walk))
        return located;
    if (is_elsewhere) {
        struct ct_fiber *fiber = ct_fibers_identify(thread, walk, is_resuming);
        if (fiber && (is_stolen || fiber != thread->fiber)) {
            if (ct_balance_switch_is_late(thread->log.depth) && !is_stolen)
                ct_log_catch_up(thread);
            ct_fibers_switch(thread, fiber);
            located.has_switched = true;
            *walk = walk_current(thread, subject, false);
        }
    }
    if (walk->end == CT_WALK_UNLEARNED) /* out of memory */
        walk->depth = thread->log.depth;
    ct_balance_accept(thread, thread->fiber, thread->frames, walk);
    ct_fibers_note_place(thread, walk->low);
    return located;
}

void ct_balance_end_unwound(struct ct_thread *thread, uint32_t depth)
{
    if (thread->balance.doomed_depth > depth) {
        ct_log_end_frames(thread, thread->balance.doomed_depth, CT_END_EXCEPTION);
        ct_log_end_frames(thread, depth, CT_END_THREAD_EXIT);
        thread->balance.doomed_depth = depth;
    }
    ct_log_end_frames(thread, depth, CT_END_EXCEPTION);
}

static void end_unseen(struct ct_thread *thread, uint32_t depth)
{
    while (thread->log.depth > depth) {
        if (thread->log.depth <= thread->balance.doomed_depth || thread->balance.has_caught_unseen ||
            ct_frame_is_unwinding(&thread->frames->at[thread->log.depth]))
            ct_balance_end_unwound(thread, thread->log.depth - 1);
        else
            ct_log_end_frames(thread, thread->log.depth - 1, CT_END_INFERRED);
    }
    thread->balance.has_caught_unseen = false;
}

/* gcc's exit hooks run whether a frame returns or is unwound. Where a static runtime hides the landing or the catch,
 * only the code that follows pc tells which. */
static void follow_unseen_unwinding(struct ct_thread *thread, uint32_t depth, uintptr_t pc, bool was_unwound)
{
    const struct ct_frame *top = &thread->frames->at[depth];
    if (!(was_unwound || ct_frame_is_unwinding_unseen(top)) || top->site->skips_exit_hooks || top->site->is_diverted)
        return;
    if (pc && ct_callees_is_cleanup(top->site, pc))
        ct_frames_begin_unwinding(thread->frames, depth, CT_UNSEEN_EXCEPTION);
    else
        ct_frames_end_unwinding(thread->frames, depth, CT_UNSEEN_EXCEPTION);
}

/* The machine stack cannot say which inlined frames of the top group are still open; the way that control came
 * back to their container can. */
static uint32_t depth_within_group(struct ct_thread *thread, const struct ct_walk *walk, uint32_t depth)
{
    const struct ct_frames *frames = thread->frames;
    bool was_unwound = ct_thread_lower_flag(thread, CT_LANE_UNWOUND);
    bool is_cleaning = ct_thread_lower_flag(thread, CT_LANE_CLEANING);
    if (!depth || walk->end != CT_WALK_MET)
        return depth;
    follow_unseen_unwinding(thread, depth, walk->met_pc, was_unwound);
    if (was_unwound || ct_frame_is_unwinding(&frames->at[depth]))
        return ct_callees_landing_depth(frames, depth, walk->met_pc,
                                        was_unwound ? CT_ARRIVAL_CAUGHT : CT_ARRIVAL_UNWINDING);
    bool lost_its_callee =
        depth < thread->log.depth && depth == walk->depth && frames->at[depth + 1].cfa == frames->at[depth].sp;
    if (lost_its_callee && !is_cleaning && frames->at[depth].site->skips_exit_hooks)
        return ct_callees_landing_depth(frames, depth, walk->met_pc, CT_ARRIVAL_JUMPED);
    return is_cleaning || lost_its_callee ? ct_frames_after_jump(frames, depth) : depth;
}

static void end_frames_left(struct ct_thread *thread, const struct ct_subject *subject)
{
    struct ct_walk walk = ct_balance_locate(thread, subject, false).walk;
    end_unseen(thread, depth_within_group(thread, &walk, walk.depth));
}

static void note_handler_stack(struct ct_thread *thread, const struct ct_walk *walk)
{
    const struct ct_frame *top = &thread->frames->at[thread->log.depth];
    if (walk->handler_stack.high && !(thread->log.depth && ct_range_holds(walk->handler_stack, top->cfa)))
        thread->fiber->stack.handler =
            (struct ct_handler_frames){walk->handler_stack, walk->cfa, thread->log.depth + 1};
}

static bool make_room_for_frame(struct ct_thread *thread)
{
    if (ct_frames_have_room(thread->frames, thread->log.depth + 1))
        return true;
    ct_lock();
    bool grown = ct_stack_grow(&thread->fiber->stack, thread->log.depth);
    ct_unlock();
    thread->frames = thread->fiber->stack.frames;
    return grown;
}

static void count_call(struct ct_thread *thread, uint32_t function)
{
    uint64_t *counter = ct_measure_counter(thread->lane, function);
    if (counter)
        *counter += CT_COUNTER_CALL;
    else
        ct_log_counted(thread, function);
}

static void log_entry_with_arguments(struct ct_thread *thread, const struct ct_hook_call *call, struct ct_frame *frame)
{
    const struct ct_site_plan *plan = ct_site_plan_of(frame->site);
    uint8_t bytes[CT_MAX_PARAMETERS * CT_MOST_VALUE_BYTES];
    _Static_assert(sizeof bytes <= CT_LOG_MOST_VALUES_BYTES, "any arguments can be logged");
    struct ct_capture capture = {.thread = thread, .bytes = bytes};
    ct_capture_arguments(&capture, plan, call, frame->cfa);
    if (plan->result_kind != CT_VALUE_VOID)
        frame->function |= CT_FRAME_WATCHED;
    ct_log_resume(thread, 1 + CT_LOG_EVENTS_FOR(capture.size_bytes));
    ct_log_enter(thread, frame->site->id);
    ct_log_values(thread, CT_OP_ARGUMENTS, bytes, capture.size_bytes);
}

static void enter_timed(struct ct_thread *thread, const struct ct_hook_call *call, const struct ct_site *site,
                        bool is_new)
{
    struct ct_subject subject = ct_hook_entry_subject(call);
    struct ct_located located = ct_balance_locate(thread, &subject, !ct_cfi_has_frame(site->cfi));
    const struct ct_walk *walk = &located.walk;
    uint32_t depth = ct_balance_entering_depth(thread->frames, walk, site);
    if (ct_balance_is_new_fiber(thread, thread->fiber, &located, thread->log.depth, depth)) {
        ct_log_end_frames(thread, 0, CT_END_UNFINISHED);
        ct_fibers_renew(thread);
    }
    if (depth && depth < walk->depth && depth < ct_frames_group_start(thread->frames, walk->depth)) {
        /* Its whole machine frame is a new one, so it is the caller that a jump came back to. */
        end_unseen(thread, walk->depth);
        struct ct_walk caller = {.end = CT_WALK_MET, .depth = depth, .met_pc = call->return_address};
        depth = depth_within_group(thread, &caller, depth);
    } else {
        depth = depth_within_group(thread, walk, depth);
    }
    if (depth < thread->log.depth && ct_frame_is_unwinding(&thread->frames->at[thread->log.depth]))
        ct_log_catch_up(thread);
    end_unseen(thread, depth);
    if (!make_room_for_frame(thread)) {
        ct_image_count_lost_call();
        return;
    }
    note_handler_stack(thread, walk);
    if (!depth && walk->end == CT_WALK_ROOT && !walk->handler_stack.high) /* every fiber has that stack */
        *ct_outermost_place(&thread->outermost, walk->cfa) = walk->cfa;
    enum ct_outcome outcome = ct_balance_outcome(site, walk);
    if (is_new && outcome == CT_OUTCOME_TABLE)
        outcome = site->cfi.kind == CT_CFI_FRAME ? CT_OUTCOME_DWARF : CT_OUTCOME_HEURISTIC;
    thread->lane->info.outcomes[outcome]++;
    CT_ASSERT(depth == thread->log.depth);
    ct_frame_fill(&thread->frames->at[depth], site, walk->cfa, call->position.sp, call->return_address);
    if (call->registers && ct_site_plan_of(site)) {
        log_entry_with_arguments(thread, call, &thread->frames->at[depth + 1]);
        return;
    }
    ct_log_resume(thread, 1);
    ct_log_enter(thread, site->id);
}

void ct_balance_enter(struct ct_thread *thread, void *argument)
{
    const struct ct_hook_call *call = argument;
    const struct ct_site *known = ct_site_find(call->position.pc, call->function);
    const struct ct_site *site =
        known ? known : ct_sites_learn_entry(call->position, call->function, call->return_address);
    uint8_t level = site ? ct_balance_level(site, call) : CT_LEVEL_OFF;
    if (ct_level_is_timed(level)) {
        enter_timed(thread, call, site, !known);
        return;
    }
    /* Time is about to be recorded, so frames that have been left must end first. */
    if (site && thread->log.depth) {
        struct ct_subject subject = ct_hook_entry_subject(call);
        end_frames_left(thread, &subject);
    }
    if (!site)
        ct_image_count_lost_call();
    if (level == CT_LEVEL_COUNT) {
        thread->lane->info.outcomes[known ? CT_OUTCOME_TABLE : CT_OUTCOME_DWARF]++;
        count_call(thread, site->id);
    }
}

uint32_t ct_balance_exiting_depth(const struct ct_frames *frames, const struct ct_walk *walk, uintptr_t function)
{
    uint32_t depth = walk->depth;
    if (!depth)
        return 0;
    if (function == CT_ANY_DIVERTED)
        return walk->met_subject && frames->at[depth].site->is_diverted ? depth : 0;
    if (walk->met_subject) {
        for (uint32_t start = ct_frames_group_start(frames, depth); depth >= start; depth--)
            if (ct_frame_function(&frames->at[depth]) == function)
                return depth;
        return 0;
    }
    /* gcc can move a function's exit hook into a part that it has split off, which has a machine frame of its own. */
    const struct ct_frame *top = &frames->at[depth];
    return ct_frame_function(top) == function && !top->site->callee->was_ever_untimed ? depth : 0;
}

static void log_return(struct ct_thread *thread, const struct ct_hook_call *call, const struct ct_frame *frame)
{
    bool has_result = frame->function & CT_FRAME_WATCHED && ct_results_learn_way_out(frame, call) == CT_WAY_OUT_CLEAR &&
                      !ct_measure_is_short(ct_measure_age(thread, frame, thread->log.stamp_ticks));
    ct_log_end_frames(thread, thread->log.depth - 1, CT_END_RETURN);
    if (has_result) {
        ct_log_resume(thread, CT_RESULT_EVENTS);
        ct_results_await(thread, frame, thread->lane->cursor);
    }
}

void ct_balance_exit(struct ct_thread *thread, void *argument)
{
    const struct ct_hook_call *call = argument;
    struct ct_subject subject = ct_hook_exit_subject(call);
    struct ct_walk walk = ct_balance_locate(thread, &subject, true).walk;
    uint32_t depth = ct_balance_exiting_depth(thread->frames, &walk, call->function);
    if (!depth) {
        thread->lane->info.stray_exits += !ct_levels.any_untimed && call->function != CT_ANY_DIVERTED;
        end_unseen(thread, depth_within_group(thread, &walk, walk.depth));
        return;
    }
    follow_unseen_unwinding(thread, depth, walk.met_pc, ct_thread_lower_flag(thread, CT_LANE_UNWOUND));
    ct_thread_lower_flag(thread, CT_LANE_CLEANING);
    end_unseen(thread, depth);
    ct_log_catch_up(thread);
    const struct ct_frame *frame = &thread->frames->at[depth];
    if (ct_frame_is_unwinding(frame))
        ct_balance_end_unwound(thread, depth - 1);
    else
        log_return(thread, call, frame);
}

void ct_balance_settle_at(struct ct_thread *thread, const struct ct_subject *subject)
{
    end_frames_left(thread, subject);
    ct_log_catch_up(thread);
}

void ct_balance_settle(struct ct_thread *thread, struct ct_position position)
{
    ct_balance_settle_at(thread, &(struct ct_subject){.position = position, .site_key = CT_SITE_RETURN_ADDRESS});
}

void ct_balance_after_child(struct ct_thread *thread)
{
    if (ct_thread_lower_flag(thread, CT_LANE_EXECUTING))
        ct_image_forget_end();
    if (thread->lane->flags & CT_LANE_VFORKED && CT_SYSCALL(SYS_gettid, 0) == thread->tid) {
        ct_thread_lower_flag(thread, CT_LANE_VFORKED);
        ct_log_end_frames(thread, thread->balance.vfork_depth, CT_END_UNFINISHED);
    }
}

void ct_balance_end_thread(struct ct_thread *thread)
{
    bool is_stolen = ct_fibers_is_stolen(thread);
    if (thread->fiber != &thread->own) {
        /* A thread whose own stack is empty may simply have returned, leaving a suspended fiber for another. */
        if (thread->balance.doomed_depth && !is_stolen)
            ct_log_end_frames(thread, 0, CT_END_THREAD_EXIT);
        ct_fibers_switch(thread, &thread->own);
        thread->balance.doomed_depth = thread->log.depth;
    }
    end_unseen(thread, 0);
    ct_thread_lower_flag(thread, CT_LANE_UNWOUND | CT_LANE_CLEANING);
    thread->balance.doomed_depth = 0;
}
