/* What C cannot say about the processor. Here and elsewhere, a folder named after one holds all that depends on it. */
#pragma once

enum {
    CT_PAGE_BYTES = 4096, /* no page is smaller; CT_LARGEST_PAGE_BYTES is the other bound */
    CT_FLOAT_ARGUMENTS = 8,
};

#if defined(__x86_64__)
#include "common/base/cpu/x86_64/cpu.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "common/base/cpu/aarch64/cpu.h"
#else
#error "calltime supports x86-64 and little-endian aarch64"
#endif

static inline long ct_cpu_syscall(long number, long first, long second, long third, long fourth)
{
    return ct_cpu_long_syscall(number, first, second, third, fourth, 0, 0);
}

/* Calls work(argument) on the stack that ends at top. */
void ct_cpu_call_on_stack(void *argument, void (*work)(void *), void *top);

/* Calls work(argument), and puts back the vector and floating-point registers. It needs 3 KiB of stack. */
void ct_cpu_call_keeping_vectors(void *argument, void (*work)(void *));

/* Reads the low words of the registers that pass floating-point arguments. The first also holds such a result. */
void ct_cpu_read_floats(uint64_t words[CT_FLOAT_ARGUMENTS]);
