/* From a sample to the operands of its CT_OP_SAMPLE. Only addresses of code leave the copy of the stack. */
#pragma once

#include "common/format/trace/events.h"
#include "preload/probes/samples/ring.h"
#include "unwind/stack.h"

struct ct_unwound {
    uint32_t ns;
    uint32_t flags; /* enum ct_sample_flag */
    uint32_t frames[CT_MAX_SAMPLE_FRAMES * CT_SAMPLE_FRAME_OPERANDS];
    uint32_t operand_count;
};

/* Goes up as far as the machine frame of top, the innermost timed call when the sample was taken. Leaves ns alone. */
void ct_unwind_sample(const struct ct_ring *ring, const struct ct_sample *sample, const struct ct_frame *top,
                      struct ct_unwound *unwound);

/* Whether it has a frame of a known function other than this one. */
bool ct_unwound_is_beneath(const struct ct_unwound *unwound, uint32_t function);

bool ct_unwound_has_frames(const struct ct_unwound *unwound);

/* Returns 0 if it has no frame, or that function is not known. */
uint32_t ct_unwound_innermost_function(const struct ct_unwound *unwound);

static inline bool ct_unwound_is_whole(const struct ct_unwound *unwound)
{
    return unwound->flags & (CT_SAMPLE_REACHED | CT_SAMPLE_PROFILER);
}

/* Completes the frames from a sample that reached the top frame. Does nothing unless the two start alike. */
void ct_unwound_borrow(struct ct_unwound *unwound, const struct ct_unwound *donor);

struct ct_thread;
void ct_unwound_log(struct ct_unwound *unwound, struct ct_thread *thread, uint64_t ns);
