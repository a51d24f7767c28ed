/* Between the quick checks and the slow path: a walk through known sites shows where the thread is. Whatever returns
 * false here has left the rest to the slow path. Context: hook. */
#pragma once

#include "preload/engine/balance.h"
#include "preload/record/bundle.h"
#include "unwind/landing.h"

/* ct_balance_locate() for a bundle, which fails if the stack is not known. It begins a stall. */
void ct_walking_locate(struct ct_bundle *bundle, const struct ct_subject *subject, struct ct_located *located);

/* Whether a call from sp is the top frame's own, by the hooks' quick check. A walk from there would show nothing new.
 */
CT_INLINE bool ct_walking_is_in_top(const struct ct_bundle *bundle, uintptr_t sp)
{
    const struct ct_frame *top = &bundle->frames->at[bundle->depth];
    return !bundle->has_failed && sp == top->sp && sp >= bundle->fiber->stack.range.low && ct_frame_is_intact(top);
}

/* How many frames stay open, or CT_LANDING_UNKNOWN. This is all that is left of depth_within_group() in balance.c, when
 * no flag is raised and no machine frame has gone. */
CT_INLINE uint32_t ct_walking_open_depth(const struct ct_frames *frames, const struct ct_walk *walk)
{
    if (!CT_UNLIKELY(walk->end == CT_WALK_MET && ct_frame_is_unwinding(&frames->at[walk->depth])))
        return walk->depth;
    return ct_frame_is_unwinding_unseen(&frames->at[walk->depth])
               ? CT_LANDING_UNKNOWN
               : ct_landing_known_depth(frames, walk->depth, walk->met_pc, CT_ARRIVAL_UNWINDING);
}

CT_INLINE bool ct_walking_finds_all_open(const struct ct_frames *frames, uint32_t depth, const struct ct_walk *walk)
{
    return walk->depth == depth && ct_walking_open_depth(frames, walk) == depth;
}

/* These make the append ready for a hook's own event, which may mean following a switch that no wrapper saw. After the
 * second, the walk has found all of the append's frames alive. */
bool ct_walking_to_entry(struct ct_append *append, const struct ct_site *site, const struct ct_hook_call *call,
                         struct ct_walk *walk);
bool ct_walking_to_exit(struct ct_append *append, const struct ct_hook_call *call, struct ct_walk *walk);
