/* Seeing a machine frame's result, by having it return through a detour.
 *
 * Each return address has a detour of its own, for ever. So a borrowed return slot needs no record that a signal
 * handler could overwrite, abandon or carry to another thread, and any unwinder can find the way on. */
#pragma once

#include "common/base/cpu/decode.h"
#include "unwind/site.h"

#if defined(__x86_64__)
#include "unwind/x86_64/detour.h"
#else
#include "unwind/aarch64/detour.h"
#endif

/* Runs on the program's stack, with signals as they are. cfa is that of the frame that has just returned. It may change
 * general registers and the low 128 bits of vector registers, and no other state of the processor. */
typedef void ct_detour_observer(uintptr_t cfa, uint64_t integer_result, uint64_t float_result);
extern __attribute__((visibility("hidden"))) ct_detour_observer *ct_detour_observe;

struct ct_detour_query {
    bool (*is_fatal)(const struct ct_instruction *call); /* it ends the process */
    const struct ct_site *(*learn)(uintptr_t address, uintptr_t function);
};

/* Whether all that is left to do from this return address is to return, without a call and without looking at the
 * return slot by way of the stack or frame pointer, as compilers do. Context: signal. */
bool ct_detour_is_safe_from(const struct ct_site *site, const struct ct_detour_query *query);

/* The rest is Context: hook. */

/* What to store in a return slot that holds this address. 0 if no detour is left, or the processor checks returns. */
uintptr_t ct_detour_to(uintptr_t return_address);

extern __attribute__((visibility("hidden"))) const char ct_cpu_detours[CT_DETOURS][CT_DETOUR_BYTES];
extern __attribute__((visibility("hidden"))) uintptr_t ct_detour_destinations[CT_DETOURS];

/* The return address that a place in a detour stands for, or 0 for any other place. */
static inline uintptr_t ct_detour_destination(uintptr_t address)
{
    uintptr_t index = (address - (uintptr_t)ct_cpu_detours) / CT_DETOUR_BYTES;
    return index < CT_DETOURS ? ct_detour_destinations[index] : 0;
}
