/* Call frame information (CFI) for one place in the code: how to get from there to the frame that it runs in. */
#pragma once

#include "unwind/row.h"

enum ct_cfi_kind {
    CT_CFI_FRAME,      /* an ordinary frame */
    CT_CFI_LAST_FRAME, /* found through its frame pointer alone, which does not lead to the caller's stack pointer */
    CT_CFI_SIGNAL,     /* a signal handler returns here */
    CT_CFI_OUTERMOST,  /* its unwind table says that there is no caller */
    CT_CFI_NOT_CALLED, /* no call returns here: someone built this stack by hand */
    CT_CFI_UNKNOWN,    /* code without unwind tables */
};

struct ct_cfi {
    int32_t cfa_offset; /* the canonical frame address (CFA) is this far above the stack or frame pointer */
    /* The caller's frame pointer and the return address are saved this far from there; if 0, still in their registers.
     */
    struct ct_saves saves;
    bool from_fp;
    uint8_t kind; /* enum ct_cfi_kind */
};

/* Reads the unwind table, which takes microseconds and some KiB of stack. address is a return address, or with
 * is_next_instruction the address of the instruction about to run. mapped is code that is known to be readable.
 * Context: signal. */
struct ct_cfi ct_cfi_find(uintptr_t address, bool is_next_instruction, struct ct_range mapped,
                          struct ct_container *container);

/* The CFI of a function that keeps a frame pointer, and that of a place whose frame cannot be found. */
struct ct_cfi ct_cfi_by_frame_pointer(void);
struct ct_cfi ct_cfi_without_frame(enum ct_cfi_kind kind);

/* The CFI at a function's first instruction. */
static inline struct ct_cfi ct_cfi_before_frame(void)
{
    return (struct ct_cfi){.cfa_offset = CT_CALL_PUSHES_BYTES, .kind = CT_CFI_FRAME};
}

static inline bool ct_cfi_has_frame(struct ct_cfi cfi)
{
    return cfi.kind <= CT_CFI_LAST_FRAME;
}

/* Context: hook. Whether the return address is in memory, and if so where. */
static inline bool ct_cfi_has_return_slot(struct ct_cfi cfi)
{
    return ct_cfi_has_frame(cfi) && ct_cpu_return_offset(cfi.saves);
}

static inline uintptr_t ct_cfi_return_slot(struct ct_cfi cfi, uintptr_t cfa)
{
    return cfa + ct_cpu_return_offset(cfi.saves);
}

static inline uintptr_t ct_cfi_return_address(struct ct_cfi cfi, uintptr_t cfa)
{
    return ct_cpu_plain_address(*(const uintptr_t *)ct_cfi_return_slot(cfi, cfa));
}

/* Context: hook. Without a frame the result is odd, and so equals no real address. */
static inline uintptr_t ct_cfi_cfa(struct ct_cfi cfi, struct ct_position position)
{
    return (cfi.from_fp ? position.fp : position.sp) + cfi.cfa_offset;
}
