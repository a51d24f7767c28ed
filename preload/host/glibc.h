/* What the runtime knows of glibc's insides. Context: signal, anywhere. */
#pragma once

#include "unwind/position.h"

#include <setjmp.h>

/* The calling thread's stack. */
struct ct_range ct_glibc_stack(void);

/* Where the kernel looks for the calling thread's rseq critical section, or NULL if it has no rseq. */
void *ct_glibc_rseq_cs(void);

/* Where a jump buffer leads. glibc scrambles its pointers with a secret of the process. */
#if defined(__x86_64__)
static inline uintptr_t ct_cpu_unscramble(uintptr_t word)
{
    uintptr_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (word >> 17 | word << 47) ^ guard;
}

static inline struct ct_position ct_cpu_jump_position(const struct __jmp_buf_tag *buffer)
{
    const long *words = buffer->__jmpbuf;
    return (struct ct_position){ct_cpu_unscramble(words[7]), ct_cpu_unscramble(words[6]), ct_cpu_unscramble(words[1])};
}
#else
uintptr_t ct_cpu_pointer_guard(void);

static inline struct ct_position ct_cpu_jump_position(const struct __jmp_buf_tag *buffer)
{
    const unsigned long long *words = buffer->__jmpbuf;
    uintptr_t guard = ct_cpu_pointer_guard();
    return (struct ct_position){ct_cpu_plain_address(words[11] ^ guard), words[13] ^ guard, words[10]};
}
#endif
