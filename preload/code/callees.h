/* Which function does a call instruction lead to? */
#pragma once

#include "unwind/landing.h"

/* The callee's symbol, or "". With the lock held. */
const char *ct_callee_name(const struct ct_instruction *call);

/* ct_landing_depth() and ct_landing_is_cleanup() for the code of this process. They take the lock. */
uint32_t ct_callees_landing_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc,
                                  enum ct_arrival arrival);
bool ct_callees_is_cleanup(const struct ct_site *site, uintptr_t pc);
