/* x86-64, for common/base/cpu/cpu.h. Context: hook. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_MAX_INSTRUCTION_BYTES = 15,
    CT_LARGEST_PAGE_BYTES = CT_PAGE_BYTES,
    CT_DWARF_FP = 6,
    CT_DWARF_SP = 7,
    CT_DWARF_RETURN = 16,
    CT_DWARF_FIRST_FLOAT = 17,
    CT_GENERAL_REGISTERS = 16,
    CT_PRESERVED_REGISTERS = 0xF028, /* as masks in a struct ct_instruction: rbx, rbp and r12 to r15 */
    CT_SCRATCH_REGISTERS = 0x0C01,   /* rax, r10 and r11, which hold no argument */
    CT_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    CT_RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    CT_RELOCATION_POINTER = R_X86_64_64,
    CT_FRAME_RECORD_BYTES = 16, /* from a frame pointer up to the frame's address */
    CT_FRAME_RECORD_IS_ON_TOP = true,
    CT_CALL_PUSHES_BYTES = 8,
    CT_BRANCH_REACH_BYTES = INT32_MAX,
    CT_FINDS_EVERY_REFERENCE = true,
    /* A thread cannot have been off the processor for long between two events this close: about 50 us. */
    CT_LONG_GAP_TICKS = 1 << 12,
    /* 32 cycles are about what one read costs. Finer bits are noise, and each would add 0.2 bytes to a call. */
    CT_CYCLE_TICK_SHIFT = 5,
};

#define CT_AUDIT_ARCH AUDIT_ARCH_X86_64
#define CT_CYCLE_CLOCKSOURCE "tsc"

static inline bool ct_cpu_adopt_cycles(void)
{
    return true;
}

static inline uint64_t ct_cpu_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uintptr_t ct_cpu_plain_address(uintptr_t saved)
{
    return saved;
}

/* These two are atomic against a signal on the same thread, and so need no bus lock. Stores before them are visible
 * to other processors no later than their own. */
static inline bool ct_cpu_swap_if(uint64_t *word, uint64_t expected, uint64_t desired) // NOLINT(*non-const-parameter)
{
    bool swapped;
    __asm__ volatile("cmpxchgq %3, %1" : "=@ccz"(swapped), "+m"(*word), "+a"(expected) : "r"(desired) : "memory");
    return swapped;
}

static inline void ct_cpu_add(uint64_t *word, uint64_t amount) // NOLINT(*non-const-parameter)
{
    __asm__ volatile("addq %1, %0" : "+m"(*word) : "er"(amount) : "cc");
}

static inline void ct_cpu_copy_upwards(void *to, const void *from, uint64_t size_bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size_bytes) : : "memory");
}

static inline void ct_cpu_fill(void *to, int byte, uint64_t size_bytes)
{
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size_bytes) : "a"(byte) : "memory");
}

/* Returns -errno on failure. Touches neither errno nor the stack. */
static inline long ct_cpu_long_syscall(long number, long first, long second, long third, long fourth, long fifth,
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
static inline bool ct_cpu_saves_register(unsigned number)
{
    return number == 3 || number == CT_DWARF_FP || number == CT_DWARF_SP || (number >= 12 && number <= 15);
}

/* Whether this thread has a hardware shadow stack. Without one, rdssp does nothing. */
static inline bool ct_cpu_checks_returns(void)
{
    uintptr_t shadow_sp = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_sp));
    return shadow_sp;
}

static inline bool ct_cpu_has_own_convention(const Elf64_Sym *symbol)
{
    (void)symbol;
    return false;
}
