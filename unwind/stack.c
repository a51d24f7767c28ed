#include "unwind/stack.h"

#include "common/base/arena.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 15
};

bool ct_stack_grow(struct ct_stack *stack, uint32_t depth)
{
    const struct ct_frames *old = stack->frames;
    uint32_t capacity = old ? 2 * (old->last_top / sizeof *old->at + 2) + 1 : FIRST_CAPACITY;
    if (capacity > CT_MAX_DEPTH + 2)
        return false;
    struct ct_frames *frames = ct_arena_take(sizeof *frames + (size_t)capacity * sizeof *frames->at);
    if (!frames)
        return false;
    frames->last_top = (capacity - 2) * sizeof *frames->at;
    frames->at[0] = (struct ct_frame){.cfa = UINTPTR_MAX, .sp = UINTPTR_MAX};
    if (old)
        memcpy(frames->at + 1, old->at + 1, depth * sizeof *frames->at);
    stack->frames = frames;
    return true;
}

static bool share_machine_frame(const struct ct_frame *outer, const struct ct_frame *inner)
{
    return ct_frame_return_address(outer) == ct_frame_return_address(inner) &&
           (outer->cfa == inner->cfa || outer->sp == inner->sp);
}

inline uint32_t ct_frames_group_start(const struct ct_frames *frames, uint32_t depth)
{
    while (depth > 1 && share_machine_frame(&frames->at[depth - 1], &frames->at[depth]) &&
           !frames->at[depth - 1].site->is_diverted)
        depth--;
    return depth;
}

void ct_frames_begin_unwinding(struct ct_frames *frames, uint32_t depth, uintptr_t exception)
{
    for (uint32_t i = ct_frames_group_start(frames, depth); i <= depth; i++) {
        struct ct_frame *frame = &frames->at[i];
        if (!ct_frame_is_unwinding(frame))
            frame->exception = exception;
        frame->function |= CT_FRAME_UNWINDING;
        frame->return_address |= CT_FRAME_UNWINDING;
    }
}

void ct_frames_end_unwinding(struct ct_frames *frames, uint32_t depth, uintptr_t exception)
{
    for (uint32_t i = ct_frames_group_start(frames, depth); i <= depth; i++) {
        struct ct_frame *frame = &frames->at[i];
        if (!exception || frame->exception == exception) {
            frame->function &= ~CT_FRAME_UNWINDING;
            frame->return_address &= ~CT_FRAME_UNWINDING;
        }
    }
}

/* A plain call makes a new machine frame. A tail call keeps the first call of its chain and any that holds it, and a
 * function with hooks all of the chain. */
static uint32_t after_diverted(const struct ct_frames *frames, uint32_t depth, const struct ct_site *site)
{
    if (!site->is_diverted)
        return depth;
    uint32_t first = depth;
    while (first > 1 && share_machine_frame(&frames->at[first - 1], &frames->at[depth]))
        first--;
    if (!site->is_tail_call)
        return first - 1;
    return first + (first < depth && frames->at[first + 1].site->holds_chain && !site->holds_chain);
}

uint32_t ct_frames_after_reentry(const struct ct_frames *frames, uint32_t depth, const struct ct_site *site)
{
    if (site->is_diverted || frames->at[depth].site->is_diverted)
        return after_diverted(frames, depth, site);
    uint32_t start = ct_frames_group_start(frames, depth);
    /* One indirect call can lead to another function than last time, with the same cfa and return address. */
    const struct ct_site *first = frames->at[start].site;
    if (site->function == site->container.start && first->container.start != site->container.start)
        return start - 1;
    for (uint32_t i = start; i <= depth; i++)
        if (frames->at[i].site == site)
            return i - 1;
    return depth;
}

uint32_t ct_frames_after_jump(const struct ct_frames *frames, uint32_t depth)
{
    uint32_t start = ct_frames_group_start(frames, depth);
    return frames->at[start].site->is_known_inlined ? start - 1 : start;
}
