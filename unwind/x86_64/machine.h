/* x86-64, for unwind/arch.h. Context: hook. */
#pragma once

#include "unwind/x86_64/detour.h"

#include <elf.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    CT_MAX_INSTRUCTION_BYTES = 15,
    CT_LARGEST_PAGE_BYTES = CT_PAGE_BYTES,
    CT_DWARF_FP = 6,
    CT_DWARF_SP = 7,
    CT_DWARF_RETURN = 16,
    CT_DWARF_REGISTERS = 17,
    CT_DWARF_EXCEPTION = 0, /* what a personality routine hands to a landing pad */
    CT_DWARF_SELECTOR = 1,
    CT_PRESERVED_REGISTERS = 0xF028, /* as masks in a struct ct_instruction: rbx, rbp and r12 to r15 */
    CT_SCRATCH_REGISTERS = 0x0C01,   /* rax, r10 and r11, which hold no argument */
    CT_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    CT_RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    CT_RELOCATION_POINTER = R_X86_64_64,
    CT_FRAME_RECORD_BYTES = 16, /* from a frame pointer up to the frame's address */
    CT_FRAME_RECORD_IS_ON_TOP = true,
    CT_CALL_PUSHES_BYTES = 8,
    CT_FINDS_EVERY_REFERENCE = true,
    CT_CONTEXT_POSITION_END = offsetof(ucontext_t, uc_sigmask),
    /* A thread cannot have been off the processor for long between two events this close: about 50 us. */
    CT_LONG_GAP_TICKS = 1 << 12,
    /* 32 cycles are about what one read costs. Finer bits are noise, and each would add 0.2 bytes to a call. */
    CT_CYCLE_TICK_SHIFT = 5,
};

#define CT_CYCLE_CLOCKSOURCE "tsc"

static inline bool ct_arch_adopt_cycles(void)
{
    return true;
}

static inline uint64_t ct_arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* The return address is always where the call pushed it. */
struct ct_saves {
    int16_t fp_offset;
};

static inline bool ct_arch_make_saves(struct ct_saves *saves, int64_t fp_offset, int64_t return_offset)
{
    saves->fp_offset = (int16_t)fp_offset;
    return saves->fp_offset == fp_offset && return_offset == -CT_CALL_PUSHES_BYTES;
}

static inline intptr_t ct_arch_return_offset(struct ct_saves saves)
{
    (void)saves;
    return -CT_CALL_PUSHES_BYTES;
}

static inline uintptr_t ct_arch_plain_address(uintptr_t saved)
{
    return saved;
}

/* Unwind tables are right at every instruction. */
static inline bool ct_arch_frame_at_edge(uintptr_t address, struct ct_range code, enum ct_table_says says,
                                         const int32_t *cfa_offset, const struct ct_saves *saves)
{
    (void)address, (void)code, (void)says, (void)cfa_offset, (void)saves;
    return false;
}

/* The position of the current function's caller. It costs the current function a frame pointer. */
#define CT_CALLER_POSITION()                                                                                           \
    ((struct ct_position){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(),                    \
                          *(uintptr_t *)__builtin_frame_address(0)})

/* These two are atomic against a signal on the same thread, and so need no bus lock. Stores before them are visible
 * to other processors no later than their own. */
static inline bool ct_arch_swap_if(uint64_t *word, uint64_t expected, uint64_t desired) // NOLINT(*non-const-parameter)
{
    bool swapped;
    __asm__ volatile("cmpxchgq %3, %1" : "=@ccz"(swapped), "+m"(*word), "+a"(expected) : "r"(desired) : "memory");
    return swapped;
}

static inline void ct_arch_add(uint64_t *word, uint64_t amount) // NOLINT(*non-const-parameter)
{
    __asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc");
}

static inline void ct_arch_copy_upwards(void *to, const void *from, uint64_t size_bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size_bytes) : : "memory");
}

static inline void ct_arch_fill(void *to, int byte, uint64_t size_bytes)
{
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size_bytes) : "a"(byte) : "memory");
}

/* Returns -errno on failure. Touches neither errno nor the stack. */
static inline long ct_arch_syscall(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(r10) : "rcx", "r11", "memory");
    return number;
}

static inline long ct_arch_long_syscall(long number, long first, long second, long third, long fourth, long fifth,
                                        long sixth)
{
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = fifth;
    register long r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* By DWARF number: the stack pointer, and the registers that calls preserve. */
static inline bool ct_arch_saves_register(unsigned number)
{
    return number == 3 || number == CT_DWARF_FP || number == CT_DWARF_SP || (number >= 12 && number <= 15);
}

/* Whether this thread has a hardware shadow stack. Without one, rdssp does nothing. */
static inline bool ct_arch_checks_returns(void)
{
    uintptr_t shadow_sp = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_sp));
    return shadow_sp;
}

static inline bool ct_arch_has_own_convention(const Elf64_Sym *symbol)
{
    (void)symbol;
    return false;
}

/* Calls work(argument) on the stack that ends at top. */
void ct_arch_call_on_stack(void *argument, void (*work)(void *), void *top);

/* Calls work(argument), and puts back every vector and x87 register. It needs 3 KiB of stack. */
void ct_arch_call_keeping_vectors(void *argument, void (*work)(void *));

static inline struct ct_position ct_arch_context_position(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return (struct ct_position){registers[REG_RIP], registers[REG_RSP], registers[REG_RBP]};
}

/* The return address that is in a register, on processors that have one for it. */
static inline uintptr_t ct_arch_context_link(const ucontext_t *context)
{
    (void)context;
    return 0;
}

/* What a signal interrupted, given the stack pointer with which its handler returns. */
static inline const ucontext_t *ct_arch_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)sp;
}

/* glibc keeps a jump buffer's pointers scrambled with a secret of the process. */
static inline uintptr_t ct_arch_unscramble(uintptr_t word)
{
    uintptr_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (word >> 17 | word << 47) ^ guard;
}

static inline struct ct_position ct_arch_jump_position(const struct __jmp_buf_tag *buffer)
{
    const long *words = buffer->__jmpbuf;
    return (struct ct_position){ct_arch_unscramble(words[7]), ct_arch_unscramble(words[6]),
                                ct_arch_unscramble(words[1])};
}

/* What an observing wrapper shows its observer: the registers that it saved, and above them its return address. */
struct ct_observed_call {
    uintptr_t arguments[6];
    uintptr_t vector_count;
    uintptr_t padding;
    uintptr_t fp;
    uintptr_t return_address;
};

/* Defines and exports name, which calls observer(call) and then jumps to the function that the observer returns. It
 * leaves no frame behind, so name may return twice, never return, or ask who called it. It keeps no floating-point
 * argument. */
#define CT_OBSERVING_WRAPPER(name, observer)                                                                           \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"                           \
            ".cfi_startproc\nendbr64\nlea " #observer "(%rip), %r11\njmp ct_arch_observe\n.cfi_endproc\n"              \
            ".size " #name ", . - " #name "\n.popsection")
