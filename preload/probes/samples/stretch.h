/* Logs the samples of a stretch without hooks that has filled a thread's ring.
 *
 * The reserves cover what came after that. Their addresses alone place the time in the top call's own code and in
 * counted functions. The time elsewhere, such as in libc, needs a caller: the addresses say how much there was, and the
 * samples of the next depth that fell there divide it. What outlasts the reserves is marked as a guess. */
#pragma once

#include "preload/probes/samples/reserves.h"
#include "preload/record/thread.h"

struct ct_long_stretch {
    struct ct_thread *thread; /* it has a frame open */
    const struct ct_ring *ring;
    uint64_t tail;
    uint64_t head;
    const struct ct_reserves *reserves;
    uint64_t cpu_ns; /* that the thread has used since the ring was opened */
};

/* Returns how much time it gave to counted functions by a guess, or 0 if that was a small part of the stretch. */
uint64_t ct_stretch_log(const struct ct_long_stretch *stretch);

/* One that was taken on the private stack lies in a stall. */
static inline bool ct_sample_is_in_stall(const struct ct_sample *sample, const struct ct_thread *thread)
{
    return (uintptr_t)thread - sample->position.sp < CT_PRIVATE_STACK_BYTES;
}
