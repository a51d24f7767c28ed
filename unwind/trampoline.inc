/* The pool's address range, for each processor's trampoline.S, which says how to unwind from it. */
#include "unwind/trampoline.h"

#define AND 0x1A
#define PLUS 0x22
#define CONST1S 0x09
#define CONST4U 0x0C
#define BREG0 0x70
#define EXPRESSION 0x10
#define VAL_EXPRESSION 0x16

    .macro object name
    .globl \name
    .hidden \name
\name:
    .endm

/* A trampoline takes no stack. libgcc tells frames apart by their CFA alone, so this one claims a CFA that is a byte
 * off, and gives the true stack pointer apart. The return address is the first word of the trampoline's record. */
    .macro trampoline_pool page_bytes, sp, pc
    .bss
    .balign \page_bytes
object ct_trampoline_code
    .cfi_startproc
    .cfi_def_cfa \sp, 1
    .cfi_escape VAL_EXPRESSION, \sp, 2, BREG0 + \sp, 0
    .cfi_escape EXPRESSION, \pc, 11, BREG0 + \pc, 0, CONST1S, 256 - CT_TRAMPOLINE_BYTES, AND
    .cfi_escape CONST4U, 0, 0, CT_TRAMPOLINE_POOL_BYTES >> 16 & 255, CT_TRAMPOLINE_POOL_BYTES >> 24, PLUS
    .skip CT_TRAMPOLINE_POOL_BYTES
    .cfi_endproc
object ct_trampolines
    .skip CT_TRAMPOLINE_POOL_BYTES
    .text
    .balign \page_bytes
object ct_trampoline_template
    .endm
