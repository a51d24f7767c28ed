#include "preload/engine/walking.h"

#include "preload/record/fibers.h"

#define OUT_OF_LINE static __attribute__((noinline))

/* Returns false if the subject is on another stack, or may be. */
CT_INLINE bool walk_current(const struct ct_append *append, const struct ct_subject *subject, struct ct_walk *walk)
{
    struct ct_thread *thread = append->thread;
    struct ct_fiber *fiber = thread->fiber;
    if (!ct_append_is_undisturbed(*append)) /* or else the frames and the depth may be those of two stacks */
        return false;
    struct ct_walker walker = ct_thread_walker(thread);
    ct_walk(&walker, subject, &fiber->stack, append->frames, append->depth, walk);
    if (walk->end == CT_WALK_UNLEARNED ||
        (walk->end == CT_WALK_ROOT &&
         (!ct_fibers_is_current(thread, append->depth, walk) || ct_balance_may_end_in_handler(walk, append->depth))) ||
        !ct_append_is_undisturbed(*append))
        return false;
    ct_balance_accept(thread, fiber, append->frames, walk);
    return true;
}

/* With no frame to meet, it is enough to have been at the same place before. Hooks also need their cfa. */
static bool walk_outermost(const struct ct_append *append, const struct ct_subject *subject, struct ct_walk *walk)
{
    uintptr_t sp = subject->position.sp;
    uintptr_t *place = ct_outermost_place(&append->thread->outermost, sp);
    if (*place == sp || append->thread->fiber->parked.sp == sp) {
        *walk = (struct ct_walk){.end = CT_WALK_ROOT, .low = sp, .root = sp, .root_kind = CT_CFI_FRAME};
        return true;
    }
    if (!walk_current(append, subject, walk))
        return false;
    if (!walk->handler_stack.high)
        *place = sp;
    return true;
}

OUT_OF_LINE bool switch_if_on(struct ct_bundle *bundle, struct ct_fiber *fiber, const struct ct_subject *subject,
                              struct ct_walk *walk)
{
    struct ct_thread *thread = bundle->append->thread;
    if (!ct_fibers_claim(thread, fiber, subject, walk))
        return false;
    if (ct_balance_switch_is_late(bundle->depth))
        ct_bundle_catch_up(bundle);
    ct_bundle_switch(bundle, fiber);
    if (!bundle->has_failed)
        ct_balance_accept(thread, fiber, bundle->frames, walk);
    return true;
}

void ct_walking_locate(struct ct_bundle *bundle, const struct ct_subject *subject, struct ct_located *located)
{
    CT_ASSERT(bundle->has_failed || !bundle->has_switched);
    ct_bundle_begin_stall(bundle);
    struct ct_fiber *guess = ct_fibers_guess(bundle->append->thread, bundle->fiber, subject->position.sp);
    located->has_switched =
        guess != bundle->fiber && !bundle->has_failed && switch_if_on(bundle, guess, subject, &located->walk);
    if (!bundle->has_failed && !located->has_switched) {
        bool is_outermost = !bundle->depth && !subject->return_address && !subject->link;
        bundle->has_failed = !(is_outermost ? walk_outermost(bundle->append, subject, &located->walk)
                                            : walk_current(bundle->append, subject, &located->walk));
    }
    if (bundle->has_failed)
        located->walk = (struct ct_walk){.end = CT_WALK_UNLEARNED, .depth = bundle->depth};
}

/* The slow path notes where a handler's frames begin, and knows how a thread's last frames end. */
CT_INLINE bool is_plain(const struct ct_append *append, const struct ct_walk *walk)
{
    return !walk->handler_stack.high &&
           !(ct_frame_is_unwinding(&append->frames->at[append->depth]) && append->thread->balance.doomed_depth);
}

/* Otherwise a walk up to its root would be wasted, and might have to ask the kernel about each page. */
CT_INLINE bool may_be_on_current(const struct ct_append *append, uintptr_t sp)
{
    struct ct_fiber *fiber = append->thread->fiber;
    return !ct_fibers_exist || ct_range_holds(fiber->stack.range, sp) ||
           ct_fibers_guess(append->thread, fiber, sp) == fiber;
}

CT_INLINE bool commit(struct ct_bundle *bundle, const struct ct_walk *walk)
{
    return is_plain(bundle->append, walk) && ct_bundle_commit(bundle) &&
           bundle->append->thread->lane == bundle->append->lane;
}

/* The entry is on another stack, or in a landing pad that has left some inlined calls. */
OUT_OF_LINE bool follow_to_entry(struct ct_append *append, const struct ct_site *site, const struct ct_subject *subject,
                                 struct ct_walk *walk)
{
    struct ct_bundle bundle;
    struct ct_located located;
    ct_bundle_open(&bundle, append);
    ct_walking_locate(&bundle, subject, &located);
    if (bundle.has_failed)
        return false;
    *walk = located.walk;
    uint32_t depth = ct_balance_entering_depth(bundle.frames, walk, site);
    if (ct_balance_is_new_fiber(append->thread, bundle.fiber, &located, bundle.depth, depth)) {
        ct_bundle_end_frames(&bundle, 0, CT_END_UNFINISHED);
        ct_bundle_renew(&bundle);
        return commit(&bundle, walk);
    }
    if (depth != bundle.depth || (depth = ct_walking_open_depth(bundle.frames, walk)) == CT_LANDING_UNKNOWN)
        return false;
    if (depth < bundle.depth) {
        ct_bundle_catch_up(&bundle);
        ct_bundle_end_frames(&bundle, depth, CT_END_EXCEPTION);
    }
    return commit(&bundle, walk);
}

bool ct_walking_to_entry(struct ct_append *append, const struct ct_site *site, const struct ct_hook_call *call,
                         struct ct_walk *walk)
{
    struct ct_subject subject = ct_hook_entry_subject(call);
    if (may_be_on_current(append, call->position.sp) && walk_current(append, &subject, walk)) {
        if (!is_plain(append, walk) || ct_balance_entering_depth(append->frames, walk, site) != append->depth)
            return false;
        if (ct_walking_open_depth(append->frames, walk) == append->depth)
            return true;
    } else if (!ct_fibers_exist) {
        return false;
    }
    return follow_to_entry(append, site, &subject, walk);
}

OUT_OF_LINE bool follow_to_exit(struct ct_append *append, const struct ct_subject *subject, struct ct_walk *walk)
{
    struct ct_bundle bundle;
    struct ct_located located;
    ct_bundle_open(&bundle, append);
    ct_walking_locate(&bundle, subject, &located);
    *walk = located.walk;
    return walk->depth == bundle.depth && commit(&bundle, walk);
}

bool ct_walking_to_exit(struct ct_append *append, const struct ct_hook_call *call, struct ct_walk *walk)
{
    struct ct_subject subject = ct_hook_exit_subject(call);
    bool is_located = (may_be_on_current(append, call->position.sp) && walk_current(append, &subject, walk)) ||
                      (ct_fibers_exist && follow_to_exit(append, &subject, walk));
    return is_located && walk->depth == append->depth && is_plain(append, walk);
}
