/* The way into the runtime, for everything that the fast path cannot do. */
#pragma once

#include "preload/record/thread.h"

typedef void ct_slow_work(struct ct_thread *thread, void *argument);

/* Runs work with signals blocked, on the thread's private stack, and with its stream ready; the time is recorded as
 * a stall. Starts the recording, the image and the stream as needed. Keeps errno, and needs under 256 bytes of
 * the caller's stack. Returns false, without running work, if nothing is being recorded. Context: signal, anywhere. */
bool ct_slow_run(ct_slow_work *work, void *argument);

/* The same, for a thread that has made a call; others have no frames to balance. */
static inline bool ct_slow_run_if_known(ct_slow_work *work, void *argument)
{
    return ct_self->fiber && ct_slow_run(work, argument);
}

/* Signals blocked and a private stack, and nothing more. work gets NULL for a thread that has made no call. */
void ct_slow_run_bare(ct_slow_work *work, void *argument);

/* The same, for work that may be long, such as patching. Its CPU time is kept out of the process's. */
void ct_slow_run_aside(ct_slow_work *work, void *argument);

/* Starts this process's image, with no stream, if it has none. Returns whether it is recording. */
bool ct_slow_start_image(void);

/* Arranges to hear of the calling thread's end. With NULL it only takes the key for that, while low ones are free. */
void ct_slow_watch_thread(struct ct_thread *thread);

/* Set by a feature whose hooks run between a call and its callee, with arguments or results in any register. */
CT_SHARED bool ct_slow_keeps_vectors;
