/* While a call that a trigger names is open, or waits for its snapshot, no thread's ring loses an event from after that
 * call's start. So the call is whole in the snapshot, with what the other threads did meanwhile. */
#pragma once

#include "preload/record/thread.h"

/* The thread is about to begin a buffer of its ring, which may overwrite the oldest. */
void ct_rings_save_oldest_buffer(struct ct_thread *thread);
