/* The machine code of patched entries, for each processor. Context: signal. */
#pragma once

#include "plugins/prologues/prologue.h"

enum {
#if defined(__x86_64__)
    CT_ENTRY_HEAD_BYTES = 17,
    CT_ENTRY_SLOT_BYTES = CT_ENTRY_HEAD_BYTES + CT_MOST_MOVED_BYTES,
    CT_ENTRY_JUMP_BYTES = CT_JUMP_BYTES,
    CT_CAN_MOVE_PROLOGUES = true,
#else
    CT_ENTRY_HEAD_BYTES = 12,
    CT_ENTRY_SLOT_BYTES = 16,
    CT_ENTRY_JUMP_BYTES = 4,
    CT_CAN_MOVE_PROLOGUES = false,
#endif
};

/* Sets patch_offset, and has_pad and covered_bytes if the routine starts with room for a jump. Returns whether that is
 * just what a compiler leaves when it is asked for a pad, and so cannot be there by chance. */
bool ct_cpu_find_pad(struct ct_routine *routine);

/* Whether it starts as -fsplit-stack makes a function start. */
bool ct_cpu_checks_stack_limit(const struct ct_routine *routine);

/* These fill in bytes that will lie at address. The head hands a struct ct_way_in to the thunk, which a jump at
 * to_thunk leads to. */
void ct_cpu_make_entry_head(uint8_t *bytes, uintptr_t address, const void *way, uintptr_t to_thunk);
void ct_cpu_make_entry_jump(uint8_t *bytes, uintptr_t address, uintptr_t target);

/* A function's code as its file holds it. */
struct ct_pristine {
    const uint8_t *bytes;
    struct ct_range range; /* where it is loaded; the high end is past its last byte */
};

/* Whether the function sets all the flags before it could read or pass on any. */
bool ct_cpu_ignores_flags(struct ct_pristine code);

/* How far the return address lies above the stack pointer, and above the frame pointer. */
struct ct_depths {
    int32_t sp;
    int32_t fp;
};

enum {
    CT_DEPTH_LOST = INT32_MIN / 2
};

/* A jump out of some code: to target, or through slot. */
struct ct_jump_out {
    uintptr_t target;
    uintptr_t slot;
    struct ct_depths depths;
};

/* Whether the code reads its return address, given how deep that lies at its start, or leads_to_reader() says that a
 * jump out of it does. It errs towards yes. */
bool ct_cpu_reads_return_address(struct ct_pristine code, struct ct_depths depths,
                                 bool (*leads_to_reader)(struct ct_jump_out jump, void *context), void *context);
