/* How to get from a place in the code to the frame that it runs in. */
#pragma once

#include "unwind/position.h"

enum ct_rule_kind {
    CT_RULE_FRAME,      /* an ordinary frame */
    CT_RULE_LAST_FRAME, /* found through its frame pointer alone, which does not lead to the caller's stack pointer */
    CT_RULE_SIGNAL,     /* a signal handler returns here */
    CT_RULE_OUTERMOST,  /* its unwind table says that there is no caller */
    CT_RULE_NOT_CALLED, /* no call returns here: someone built this stack by hand */
    CT_RULE_RELAY,      /* a stub without a frame, which returns to the place that it stands for */
    CT_RULE_UNKNOWN,    /* code without unwind tables */
};

struct ct_rule {
    int32_t cfa_offset; /* the canonical frame address is this far above the stack or frame pointer */
    /* The caller's frame pointer and the return address are saved this far from there; if 0, still in their registers.
     */
    struct ct_saves saves;
    bool from_fp;
    uint8_t kind; /* enum ct_rule_kind */
};

/* The machine function that holds an address. Zeroes if it has no unwind table. */
struct ct_container {
    uintptr_t start;
    uintptr_t end;
    uintptr_t lsda; /* its exception table, or 0 */
};

/* Reads the unwind table, which takes microseconds and some KiB of stack. address is a return address, or with
 * is_next_instruction the address of the instruction about to run. mapped is code that is known to be readable.
 * Context: signal. */
struct ct_rule ct_rule_find(uintptr_t address, bool is_next_instruction, struct ct_range mapped,
                            struct ct_container *container);

/* The rule of a function that keeps a frame pointer, and that of a place whose frame cannot be found. */
struct ct_rule ct_rule_by_frame_pointer(void);
struct ct_rule ct_rule_without_frame(enum ct_rule_kind kind);

/* The rule at a function's first instruction. */
static inline struct ct_rule ct_rule_before_frame(void)
{
    return (struct ct_rule){.cfa_offset = CT_CALL_PUSHES_BYTES, .kind = CT_RULE_FRAME};
}

static inline bool ct_rule_has_frame(struct ct_rule rule)
{
    return rule.kind <= CT_RULE_LAST_FRAME;
}

/* Context: hook. Whether the return address is in memory, and if so where. */
static inline bool ct_rule_has_return_slot(struct ct_rule rule)
{
    return ct_rule_has_frame(rule) && ct_cpu_return_offset(rule.saves);
}

static inline uintptr_t ct_rule_return_slot(struct ct_rule rule, uintptr_t cfa)
{
    return cfa + ct_cpu_return_offset(rule.saves);
}

static inline uintptr_t ct_rule_return_address(struct ct_rule rule, uintptr_t cfa)
{
    return ct_cpu_plain_address(*(const uintptr_t *)ct_rule_return_slot(rule, cfa));
}

/* Context: hook. Without a frame the result is odd, and so equals no real address. */
static inline uintptr_t ct_rule_cfa(struct ct_rule rule, struct ct_position position)
{
    return (rule.from_fp ? position.fp : position.sp) + rule.cfa_offset;
}
