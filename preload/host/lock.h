/* The runtime's lock guards sites, functions, modules, fibers, the list of threads and the spool's growth. It is taken
 * before the trace's lock, and only with every signal blocked.
 *
 * A fork does not wait for it, and the child finds it free. So each change under the lock must be published by its
 * last store, and leave a usable state after every store before that. */
#pragma once

#include "preload/host/runtime.h"

void ct_lock(void);
void ct_unlock(void);

#define CT_ASSERT_LOCKED() CT_ASSERT(ct_live.lock)
