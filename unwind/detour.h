/* Detours: trampolines that show an observer the result of the function that returns through them. */
#pragma once

#include "common/base/cpu/decode.h"
#include "unwind/site.h"

/* For ct_trampoline_add(). */
extern __attribute__((visibility("hidden"))) const char ct_detour_handler[];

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
