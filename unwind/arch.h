/* All that depends on the processor is in one folder per architecture. */
#pragma once

#include "unwind/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* A place in a machine frame: enough to find that frame, and from it the callers. */
struct ct_position {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

/* Where control can go after one instruction. */
struct ct_instruction {
    unsigned length; /* 0 if it is not understood */
    bool falls_through;
    bool is_call;
    uintptr_t target;      /* of a direct call, jump or branch, or 0 */
    uintptr_t target_slot; /* the word that holds the target of an indirect one, if its address is fixed, or 0 */
    uintptr_t constant;    /* an address that it computes or stores without going there, or 0 */
    bool jumps_anywhere;   /* as a switch does, through a table */
    bool returns;          /* to the address in its frame's return slot, and does nothing else */
    bool reads_return;     /* it checks the signature on its return address, or loads that from a frame record */
    uint8_t frame_base;    /* CT_DWARF_SP or CT_DWARF_FP if a memory operand may count from there, or 0 */
    int32_t frame_offset;
    uintptr_t loaded_slot; /* the word at a fixed address that it loads into a register, or 0 */

    /* Masks of general registers, for following a pointer. The first may hold too many, and the second too few. */
    uint32_t copies; /* it may copy or compare their whole value */
    uint32_t overwrites;
    uint32_t goes_through; /* it calls or jumps to the address in this one */
};

/* Reads at most CT_MAX_INSTRUCTION_BYTES, and no byte past the instruction's end. */
struct ct_instruction ct_arch_decode(uintptr_t address);

/* An instruction that seems to name a word by its displacement. It is found by its bytes alone, and may be none. */
struct ct_reference {
    uintptr_t slot;
    uintptr_t instruction; /* where it starts, if it is a call, a jump or a load */
    uintptr_t displacement;
    bool only_tests; /* it compares the word with zero */
};

/* Finds the next one to a word in slots, and moves the start of code past it. */
bool ct_arch_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found);

/* The word through which the linkage stub at address jumps, or 0 if there is no stub. */
uintptr_t ct_arch_stub_slot(uintptr_t address);

/* Both read up to CT_MAX_INSTRUCTION_BYTES on their side of the address. */
bool ct_arch_follows_call(uintptr_t address);
bool ct_arch_is_signal_return(uintptr_t address);

/* What an unwind table says of an instruction, for ct_arch_frame_at_edge(). That reads the rule from the code instead,
 * and returns true, if the instruction is in a prologue or an epilogue that a table may describe wrongly. */
enum ct_table_says {
    CT_TABLE_SAYS_NOTHING,
    CT_TABLE_SAYS_NO_FRAME,
    CT_TABLE_SAYS_FRAME,
};

#if defined(__x86_64__)
#include "unwind/x86_64/machine.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "unwind/aarch64/machine.h"
#else
#error "calltime supports x86-64 and little-endian aarch64"
#endif

/* An observing wrapper's record ends where its caller's stack does. */
static inline struct ct_position ct_arch_caller_position(const struct ct_observed_call *call)
{
    return (struct ct_position){call->return_address, (uintptr_t)(call + 1), call->fp};
}
