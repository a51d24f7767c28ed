/* The life of a process: loading, forking, the end of a thread, exec and exit. */
#pragma once

#include "preload/record/thread.h"

/* Whether it is worth trying to start recording. Safe to call before this library is relocated. Context: hook. */
bool ct_process_may_start(void);

/* Starts this process's image unless another thread just has. Sets *began_ticks to when this work began, or to the
 * fork if that is known. Returns whether calls are being recorded. */
bool ct_process_start_recording(uint64_t *began_ticks);

/* Arranges to hear of the calling thread's end. */
void ct_process_watch_thread(struct ct_thread *thread);

/* Context: signal, anywhere. */
void ct_process_exit(void);
void ct_process_before_exec(void);
