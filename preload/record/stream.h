/* Giving a thread a lane, and a stream in it. */
#pragma once

#include "preload/record/thread.h"

/* Starts the calling thread's stream in the current image. Returns false when out of memory. */
bool ct_stream_start(struct ct_thread *thread, bool is_new);

/* With the lock held, in a forked child. */
void ct_streams_forget_parent(void);
