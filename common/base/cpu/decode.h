/* Reading machine code. Context: signal. */
#pragma once

#include "common/base/cpu/cpu.h"
#include "common/base/range.h"

/* Where control can go after one instruction, and what the instruction does to pointers. */
struct ct_instruction {
    unsigned length; /* 0 if it is not understood */
    bool falls_through;
    bool is_call;
    uintptr_t target;      /* where a direct call, jump or branch goes, or 0 */
    uintptr_t target_slot; /* the fixed word, such as a GOT slot, that an indirect call or jump reads, or 0 */
    uintptr_t constant;    /* an address that it computes or stores without going there, or 0 */
    bool jumps_anywhere;   /* it jumps to a computed address, as a switch does through its table */
    bool returns;          /* it returns to its frame's return address, and does nothing else */
    bool reads_return;     /* it checks the signature on its return address, or loads that from a frame record */
    uint8_t frame_base;    /* CT_DWARF_SP or CT_DWARF_FP if a memory operand may count from there, or 0 */
    int32_t frame_offset;
    uintptr_t loaded_slot; /* the word at a fixed address that it loads into a register, or 0 */

    /* Masks of general registers, for following a pointer. copies may name too many, and overwrites too few. */
    uint32_t copies; /* it may copy or compare their whole value */
    uint32_t overwrites;
    uint32_t goes_through; /* it calls or jumps to the address in this register */
};

/* Reads at most CT_MAX_INSTRUCTION_BYTES, and no byte past the instruction's end. */
struct ct_instruction ct_cpu_decode(uintptr_t address);

/* An instruction that seems to refer to a GOT slot. The search only matches bytes, so a match may be no instruction. */
struct ct_reference {
    uintptr_t slot;
    uintptr_t instruction; /* where it starts, if it is a call, a jump or a load */
    uintptr_t displacement;
    bool only_tests; /* it compares the word with zero */
};

/* Finds the next reference to a word in slots, and moves the start of code past it. */
bool ct_cpu_next_reference(struct ct_range *code, struct ct_range slots, struct ct_reference *found);

/* The GOT slot through which the PLT entry at address jumps, or 0 if there is no PLT entry there. */
uintptr_t ct_cpu_stub_slot(uintptr_t address);

/* The first reads up to CT_MAX_INSTRUCTION_BYTES before the address, and the second as many after it. */
bool ct_cpu_follows_call(uintptr_t address);
bool ct_cpu_is_signal_return(uintptr_t address);
