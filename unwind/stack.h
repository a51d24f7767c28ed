/* Shadow stacks: the open calls on one machine stack, with the signal handlers that interrupt them. */
#pragma once

#include "unwind/site.h"

/* Inlined calls have frames too. They share the cfa and return address of their container, and form its "group". */
struct ct_frame {
    uintptr_t cfa; /* from a site without CFI, only a lower bound */
    uintptr_t sp;  /* at the entry hook */
    uintptr_t return_address;
    uintptr_t function;
    const struct ct_site *site;
    uint64_t group_bits;    /* of this frame's site and those outside it in its group */
    uintptr_t exception;    /* the one that is unwinding it, while CT_FRAME_UNWINDING is set */
    uint64_t entered_ticks; /* set only while calls are judged by their length, or with CT_FRAME_TRIGGERING */
};

/* Set in function and return_address while an exception is unwinding a frame, which fails both quick checks. */
#define CT_FRAME_UNWINDING ((uintptr_t)1 << 63)

/* The exception of such a frame, if no wrapper will see it caught. Only the slow path can tell whether it has been. */
#define CT_UNSEEN_EXCEPTION ((uintptr_t)1)

/* Set in function alone when the call's result is wanted, which fails the quick check at its exit. */
#define CT_FRAME_WATCHED ((uintptr_t)1 << 62)

/* The same, when a trigger names the function. Its entered_ticks are then by the clock itself, which never stops. */
#define CT_FRAME_TRIGGERING ((uintptr_t)1 << 61)

enum {
    CT_MAX_DEPTH = (1 << 26) - 3
};

/* The capacity lies with the frames, so a hook that a signal interrupts cannot pair one with a stale other.
 * at[0] matches nothing, and at[depth] is the top. */
struct ct_frames {
    uint32_t last_top; /* the offset in at[] of the highest frame that has room above it */
    _Alignas(64) struct ct_frame at[];
};

/* Frames from depth up run on an alternate signal stack, for as long as the one at depth has this cfa. */
struct ct_handler_frames {
    struct ct_range range;
    uintptr_t cfa;
    uint32_t depth;
};

struct ct_stack {
    struct ct_frames *frames;
    struct ct_range range; /* of a fiber: from the lowest point seen, to its root */
    uintptr_t lowest;      /* the same point over all the fibers that have had this root, or 0 */
    struct ct_handler_frames handler;
};

static inline bool ct_frames_have_room(const struct ct_frames *frames, uint32_t depth)
{
    return depth * sizeof *frames->at <= frames->last_top;
}

/* Gives the stack its first frames, or twice as many. The old ones are not reused. Context: signal; one at a time. */
bool ct_stack_grow(struct ct_stack *stack, uint32_t depth);

/* The rest is Context: hook. */

static inline bool ct_frame_is_unwinding(const struct ct_frame *frame)
{
    return frame->function & CT_FRAME_UNWINDING;
}

static inline bool ct_frame_is_unwinding_unseen(const struct ct_frame *frame)
{
    return ct_frame_is_unwinding(frame) && frame->exception == CT_UNSEEN_EXCEPTION;
}

static inline uintptr_t ct_frame_function(const struct ct_frame *frame)
{
    return frame->function & ~(CT_FRAME_UNWINDING | CT_FRAME_WATCHED | CT_FRAME_TRIGGERING);
}

static inline uintptr_t ct_frame_return_address(const struct ct_frame *frame)
{
    return frame->return_address & ~CT_FRAME_UNWINDING;
}

/* Whether it surely has a machine frame, and its return address is still there. */
static inline bool ct_frame_is_intact(const struct ct_frame *frame)
{
    return frame->sp < frame->cfa && ct_cfi_has_return_slot(frame->site->cfi) &&
           ct_cfi_return_address(frame->site->cfi, frame->cfa) == ct_frame_return_address(frame);
}

/* The quick check at an entry: the new frame is called by top or inlined into it, and top is still there. */
static inline bool ct_frame_is_parent(const struct ct_frame *top, const struct ct_site *site, uintptr_t cfa)
{
    bool adjoins = top->cfa == cfa ? !(top->group_bits & site->conflicts) : top->sp == cfa;
    /* A new machine frame at the same address need not keep its return address where a dead one did. */
    return adjoins && ct_cfi_return_address((top->cfa == cfa ? site : top->site)->cfi, top->cfa) == top->return_address;
}

/* The quick check at an exit. A function that jumps to its exit hook has already given up its frame. */
static inline bool ct_frame_is_leaving(const struct ct_frame *top, uintptr_t function, uintptr_t return_address,
                                       struct ct_position hook_caller)
{
    return top->function == function && hook_caller.sp == (hook_caller.pc == return_address ? top->cfa : top->sp);
}

/* Writes the frame above top. */
static inline void ct_frame_fill(struct ct_frame *top, const struct ct_site *site, uintptr_t cfa, uintptr_t sp,
                                 uintptr_t return_address)
{
    top[1].cfa = cfa;
    top[1].sp = sp;
    top[1].return_address = return_address;
    top[1].function = site->function;
    top[1].site = site;
    top[1].group_bits = (top->cfa == cfa ? top->group_bits : 0) | site->bit;
}

/* The depth of the outermost frame in the group of the frame at depth. */
uint32_t ct_frames_group_start(const struct ct_frames *frames, uint32_t depth);

/* An exception starts to unwind those frames of the top group that no other one is unwinding; or it stops. Ending with
 * an exception of 0 stops them all. */
void ct_frames_begin_unwinding(struct ct_frames *frames, uint32_t depth, uintptr_t exception);
void ct_frames_end_unwinding(struct ct_frames *frames, uint32_t depth, uintptr_t exception);

/* How many frames stay open when site is entered within the machine frame of the top group. */
uint32_t ct_frames_after_reentry(const struct ct_frames *frames, uint32_t depth, const struct ct_site *site);

/* How many stay open when a jump lands in the machine frame of the top group. Compilers never inline a function that
 * calls setjmp, so that function is the container, and everything inlined into it has been left. */
uint32_t ct_frames_after_jump(const struct ct_frames *frames, uint32_t depth);
