/* CT_OBSERVING_WRAPPER(name, observer) defines and exports name, which calls observer(call) and then jumps to the
 * function that the observer returns. It leaves no frame behind, so name may return twice, never return, or ask who
 * called it. It keeps no floating-point argument. */
#pragma once

#include "unwind/position.h"

#if defined(__x86_64__)
#include "preload/probes/x86_64/observe.h"
#else
#include "preload/probes/aarch64/observe.h"
#endif

/* An observing wrapper's record ends where its caller's stack does. */
static inline struct ct_position ct_cpu_caller_position(const struct ct_observed_call *call)
{
    return (struct ct_position){call->return_address, (uintptr_t)(call + 1), call->fp};
}
