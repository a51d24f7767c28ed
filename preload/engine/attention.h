/* The hooks of a counted call record nothing, and so would never reach the slow path. Now and then one goes there all
 * the same, so that the features can read samples and make that hook cheaper. */
#pragma once

#include "preload/record/thread.h"

/* Context: hook. One in every few hundred such hooks has to ask ct_attention_check(). */
static inline bool ct_attention_is_due(struct ct_thread *thread)
{
    return --thread->attention.fuel < 0 || ct_thread_has_samples(thread) ||
           thread->attention.wanted_ticks != UINT64_MAX;
}

/* Context: hook. For a hook that has done its work. */
void ct_attention_check(struct ct_thread *thread, const struct ct_hook_call *call, bool is_exit);
