/* aarch64, for common/base/cpu/cpu.h. Context: hook. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_MAX_INSTRUCTION_BYTES = 4,
    CT_LARGEST_PAGE_BYTES = 64 << 10,
    CT_DWARF_FP = 29,
    CT_DWARF_RETURN = 30,
    CT_DWARF_SP = 31,
    CT_DWARF_FIRST_FLOAT = 64,
    CT_GENERAL_REGISTERS = 32,
    CT_PRESERVED_REGISTERS = 0x3FF80000, /* as masks in a struct ct_instruction: x19 to x29 */
    CT_SCRATCH_REGISTERS = 0x0003FE00,   /* x9 to x17, which hold no argument */
    CT_RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    CT_RELOCATION_ADDRESS = R_AARCH64_GLOB_DAT,
    CT_RELOCATION_POINTER = R_AARCH64_ABS64,
    CT_FRAME_RECORD_BYTES = 16, /* a frame's address is at least this far above its frame pointer */
    CT_FRAME_RECORD_IS_ON_TOP = false,
    CT_CALL_PUSHES_BYTES = 0,
    CT_BRANCH_REACH_BYTES = 1 << 27,
    CT_FINDS_EVERY_REFERENCE = false,
};

#define CT_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define CT_CYCLE_CLOCKSOURCE "arch_sys_counter"

/* The counter's rate is the chip maker's choice, so these are not constants here. A long gap is 50 us. */
extern __attribute__((visibility("hidden"))) struct ct_tick_scale {
    uint32_t shift;
    uint32_t long_gap_ticks;
} ct_tick_scale;
#define CT_CYCLE_TICK_SHIFT (ct_tick_scale.shift)
#define CT_LONG_GAP_TICKS (ct_tick_scale.long_gap_ticks)

/* Before events are stamped with the counter. Returns false if it will not do. */
bool ct_cpu_adopt_cycles(void);

static inline uint64_t ct_cpu_cycles(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/* Removes the signature of pointer authentication. A processor without that takes xpaclri for a nop. */
static inline uintptr_t ct_cpu_plain_address(uintptr_t saved)
{
    register uintptr_t x30 __asm__("x30") = saved;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

/* Pairs with the acquire of whoever reads a lane's cursor. */
static inline bool ct_cpu_swap_if(uint64_t *word, uint64_t expected, uint64_t desired) // NOLINT(*non-const-parameter)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool swapped = __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return swapped;
}

static inline void ct_cpu_add(uint64_t *word, uint64_t amount) // NOLINT(*non-const-parameter)
{
    __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

typedef uint64_t __attribute__((may_alias, aligned(1))) ct_unaligned_word;

static inline void ct_cpu_copy_upwards(void *to, const void *from, uint64_t size_bytes)
{
    uint64_t done = 0;
    for (; size_bytes - done >= sizeof done; done += sizeof done)
        *(ct_unaligned_word *)((char *)to + done) = *(const ct_unaligned_word *)((const char *)from + done);
    for (; done < size_bytes; done++)
        ((char *)to)[done] = ((const char *)from)[done];
}

static inline void ct_cpu_fill(void *to, int byte, uint64_t size_bytes)
{
    uint64_t done = 0;
    for (; size_bytes - done >= sizeof done; done += sizeof done)
        *(ct_unaligned_word *)((char *)to + done) = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
    for (; done < size_bytes; done++)
        ((uint8_t *)to)[done] = byte;
}

/* Returns -errno on failure. Touches neither errno nor the stack. */
static inline long ct_cpu_long_syscall(long number, long first, long second, long third, long fourth, long fifth,
                                       long sixth)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = fifth;
    register long x5 __asm__("x5") = sixth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

/* By DWARF number: the stack pointer, and the registers that calls preserve: x19 to x29, and d8 to d15. */
static inline bool ct_cpu_saves_register(unsigned number)
{
    return (number >= 19 && number <= CT_DWARF_FP) || number == CT_DWARF_SP || (number >= 72 && number <= 79);
}

/* Whether this thread has a guarded control stack. If so, chkfeat clears the bit; an older processor does nothing. */
static inline bool ct_cpu_checks_returns(void)
{
    register uint64_t x16 __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(x16));
    return !x16;
}

/* Such a function may take or keep SVE registers, which any system call cuts short. */
static inline bool ct_cpu_has_own_convention(const Elf64_Sym *symbol)
{
    return symbol->st_other & STO_AARCH64_VARIANT_PCS;
}
