/* The way into the runtime, for everything that the fast path cannot do. */
#pragma once

#include "preload/record/thread.h"

typedef void ct_slow_work(struct ct_thread *thread, void *argument);

/* Runs work with signals blocked, on the thread's private stack, and with its stream ready; the time is recorded as
 * the profiler's. Starts the recording, the image and the stream as needed. Keeps errno, and needs under 256 bytes of
 * the caller's stack. Returns false, without running work, if nothing is being recorded. Context: signal, anywhere. */
bool ct_slow_run(ct_slow_work *work, void *argument);

/* The same, for a thread that has made a call; others have no frames to balance. */
static inline bool ct_slow_run_if_known(ct_slow_work *work, void *argument)
{
    return ct_self->fiber && ct_slow_run(work, argument);
}

/* Signals blocked and a private stack, and nothing more. */
void ct_slow_run_bare(ct_slow_work *work, void *argument);
