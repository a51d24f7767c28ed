/* Wrappers that only observe a function of libc or the C++ runtime. Such a wrapper calls its observer, and then jumps
 * to the function that the observer returns. It leaves no frame behind, so that function may return twice, never
 * return, or ask who called it. It keeps no floating-point argument. Context: signal, anywhere. */
#pragma once

#include "preload/host/lookup.h"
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

/* Exports the wrapper, and starts the definition of its observer. */
#define CT_OBSERVER(name)                                                                                              \
    CT_OBSERVING_WRAPPER(name, ct_observe_##name);                                                                     \
    __attribute__((used)) uintptr_t ct_observe_##name(const struct ct_observed_call *call)

/* The same, whole, for an observer that runs one statement and leads to the real function. */
#define CT_OBSERVE(name, statement)                                                                                    \
    CT_OBSERVER(name)                                                                                                  \
    {                                                                                                                  \
        (void)call;                                                                                                    \
        statement;                                                                                                     \
        return CT_REAL(#name);                                                                                         \
    }
