#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/range.h"

enum {
    CT_DWARF_REGISTERS = 17,
    CT_DWARF_EXCEPTION = 0, /* what a personality routine hands to a landing pad */
    CT_DWARF_SELECTOR = 1,
    CT_CONTEXT_POSITION_END = offsetof(ucontext_t, uc_sigmask),
};

/* The return address is always where the call pushed it. */
struct ct_saves {
    int16_t fp_offset;
};

static inline bool ct_cpu_make_saves(struct ct_saves *saves, int64_t fp_offset, int64_t return_offset)
{
    saves->fp_offset = (int16_t)fp_offset;
    return saves->fp_offset == fp_offset && return_offset == -CT_CALL_PUSHES_BYTES;
}

static inline intptr_t ct_cpu_return_offset(struct ct_saves saves)
{
    (void)saves;
    return -CT_CALL_PUSHES_BYTES;
}

/* Unwind tables are right at every instruction. */
static inline bool ct_cpu_frame_at_edge(uintptr_t address, struct ct_range code, enum ct_table_says says,
                                        const int32_t *cfa_offset, const struct ct_saves *saves)
{
    (void)address, (void)code, (void)says, (void)cfa_offset, (void)saves;
    return false;
}

/* The position of the current function's caller. It costs the current function a frame pointer. */
#define CT_CALLER_POSITION()                                                                                           \
    ((struct ct_position){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),                    \
                          *(uintptr_t *)__builtin_frame_address(0)})

static inline struct ct_position ct_cpu_context_position(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct ct_position){registers[REG_RIP], registers[REG_RSP], registers[REG_RBP]};
}

/* The return address that is in a register, on processors that have one for it. */
static inline uintptr_t ct_cpu_context_link(const ucontext_t *context)
{
    (void)context;
    return 0;
}

/* What a signal interrupted, given the stack pointer with which its handler returns. */
static inline const ucontext_t *ct_cpu_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)sp;
}
