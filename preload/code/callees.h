/* Which function does a call instruction lead to? */
#pragma once

#include "unwind/landing.h"

/* The callee's symbol, or "". With the lock held. */
const char *ct_callee_name(const struct ct_instruction *call);

/* ct_landing_depth() for the code of this process. Takes the lock. */
uint32_t ct_callees_landing_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc,
                                  enum ct_arrival arrival);
