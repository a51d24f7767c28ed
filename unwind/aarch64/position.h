#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/range.h"

enum {
    CT_DWARF_REGISTERS = 97,
    CT_DWARF_EXCEPTION = 0, /* what a personality routine hands to a landing pad */
    CT_DWARF_SELECTOR = 1,
    CT_CONTEXT_POSITION_END = offsetof(ucontext_t, uc_mcontext.pstate),
};

/* gcc puts the frame record below the locals, so it can be any distance from the frame's address. */
struct ct_saves {
    int32_t fp_offset;
    int32_t return_offset;
};

static inline bool ct_cpu_make_saves(struct ct_saves *saves, int64_t fp_offset, int64_t return_offset)
{
    *saves = (struct ct_saves){(int32_t)fp_offset, (int32_t)return_offset};
    return saves->fp_offset == fp_offset && saves->return_offset == return_offset;
}

static inline intptr_t ct_cpu_return_offset(struct ct_saves saves)
{
    return saves.return_offset;
}

bool ct_cpu_frame_at_edge(uintptr_t address, struct ct_range code, enum ct_table_says says, int32_t *cfa_offset,
                          struct ct_saves *saves);

/* A position from which a walk reaches the current function's caller: its own. clang's __builtin_dwarf_cfa() gives the
 * frame pointer, so the caller's stack pointer is not to be had. */
struct ct_position ct_cpu_position_here(void);
#define CT_CALLER_POSITION() (*(struct ct_position[]){ct_cpu_position_here()})

static inline struct ct_position ct_cpu_context_position(const ucontext_t *context)
{
    const mcontext_t *machine = &context->uc_mcontext;
    return (struct ct_position){machine->pc, machine->sp, machine->regs[CT_DWARF_FP]};
}

/* glibc's swapcontext() resumes inside itself, at an address that is in the link register too. It returns to x1. */
static inline uintptr_t ct_cpu_context_link(const ucontext_t *context)
{
    const mcontext_t *machine = &context->uc_mcontext;
    return ct_cpu_plain_address(machine->regs[machine->regs[CT_DWARF_RETURN] == machine->pc ? 1 : CT_DWARF_RETURN]);
}

/* What a signal interrupted, given the stack pointer with which its handler returns. */
static inline const ucontext_t *ct_cpu_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)(sp + sizeof(siginfo_t));
}
