/* Reading machine code. Context: signal. */
#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/range.h"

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
struct ct_instruction ct_cpu_decode(uintptr_t address);

/* An instruction that seems to name a word by its displacement. It is found by its bytes alone, and may be none. */
struct ct_reference {
    uintptr_t slot;
    uintptr_t instruction; /* where it starts, if it is a call, a jump or a load */
    uintptr_t displacement;
    bool only_tests; /* it compares the word with zero */
};

/* Finds the next one to a word in slots, and moves the start of code past it. */
bool ct_cpu_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found);

/* The word through which the linkage stub at address jumps, or 0 if there is no stub. */
uintptr_t ct_cpu_stub_slot(uintptr_t address);

/* Both read up to CT_MAX_INSTRUCTION_BYTES on their side of the address. */
bool ct_cpu_follows_call(uintptr_t address);
bool ct_cpu_is_signal_return(uintptr_t address);
