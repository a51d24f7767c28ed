/* The pool's address range, for each processor's trampoline.S, with the tables that say how to unwind from it.
 *
 * A trampoline takes no stack. libgcc tells frames apart by their CFA alone, so for it a trampoline has to claim a CFA
 * that is a little off, and give the true stack pointer by a rule. libunwind and LLVM's unwinder take every CFA for the
 * stack pointer, and ignore that rule. So a trampoline unwinds in two steps. The first, to its record, has a CFA that
 * is one byte off and a rule that is two off. The second rounds the stack pointer down to an even CFA, and so gives
 * each unwinder what it needs. */
#include "unwind/trampoline.h"

#define ADDRESS 0x03
#define DUP 0x12
#define DROP 0x13
#define OVER 0x14
#define SWAP 0x16
#define DEREF 0x06
#define AND 0x1A
#define MINUS 0x1C
#define PLUS 0x22
#define SHIFT_LEFT 0x24
#define SHIFT_RIGHT 0x25
#define BRANCH 0x28
#define NOT_EQUAL 0x2E
#define LITERAL0 0x30
#define CONST1S 0x09
#define CONST4U 0x0C
#define BREG0 0x70
#define DEFINE_CFA 0x0C
#define DEFINE_CFA_EXPRESSION 0x0F
#define EXPRESSION 0x10
#define VAL_EXPRESSION 0x16
#define RELATIVE_32 0x1B

#define WITHOUT_SIGNATURE LITERAL0 + 16, SHIFT_LEFT, LITERAL0 + 16, SHIFT_RIGHT
#define ROUNDED_DOWN(bytes) CONST1S, 256 - (bytes), AND

    .macro object name
    .globl \name
    .hidden \name
\name:
    .endm

/* With a personality, the real return address is taken from the return slot once that has put it there. It belongs to
 * the second step, since LLVM's unwinder takes any frame that has one, and the catcher's stack pointer, for the
 * catcher.
 *
 * On aarch64 a rule sees the return address as the function saved it, which may be with a signature in its top bits. */
    .macro trampoline_pool page_bytes, sp, pc, personality
    .bss
    .balign \page_bytes
object ct_trampoline_code
    .cfi_startproc
    .cfi_def_cfa \sp, 1
    .cfi_escape VAL_EXPRESSION, \sp, 2, BREG0 + \sp, 2
    .cfi_escape VAL_EXPRESSION, \pc, 15, BREG0 + \pc, 0, WITHOUT_SIGNATURE, ROUNDED_DOWN(CT_TRAMPOLINE_BYTES)
    .cfi_escape CONST4U, CT_TRAMPOLINE_BYTES / 2, 0
    .cfi_escape CT_TRAMPOLINE_POOL_BYTES >> 16 & 255, CT_TRAMPOLINE_POOL_BYTES >> 24, PLUS
    .skip CT_TRAMPOLINE_POOL_BYTES
    .cfi_endproc
object ct_trampolines
    .cfi_startproc
    .ifnb \personality
    .cfi_personality RELATIVE_32, \personality
    .endif
    .cfi_escape DEFINE_CFA_EXPRESSION, 5, BREG0 + \sp, 0, ROUNDED_DOWN(2)
    .cfi_escape VAL_EXPRESSION, \sp, 3, ROUNDED_DOWN(4)
    .ifb \personality
    .cfi_escape EXPRESSION, \pc, 5, BREG0 + \pc, 0, ROUNDED_DOWN(CT_TRAMPOLINE_BYTES)
    .else
    .cfi_escape EXPRESSION, \pc, 20, ROUNDED_DOWN(4), LITERAL0 + 8, MINUS, DUP, DEREF
    .cfi_escape BREG0 + \pc, 0, ROUNDED_DOWN(CT_TRAMPOLINE_BYTES), SWAP, OVER, DEREF, NOT_EQUAL, BRANCH, 1, 0, DROP
    .endif
    .skip CT_TRAMPOLINE_POOL_BYTES
    .cfi_endproc

/* libgcc asks _dl_find_object(), and gets this index instead, whose one FDE takes a single step. */
    .section .data.rel.ro, "aw"
    .balign 8
object ct_trampoline_unwind_index
    .byte 1, RELATIVE_32, 0xFF, 0xFF
    .long 1f - .
1:  .long 2f - . - 4, 0
    .byte 1, 'z', 'R', 0, 1, 0x78, \pc, 1, RELATIVE_32
    .balign 8, 0
2:  .long 3f - . - 4
    .long . - 1b, ct_trampoline_code - ., CT_TRAMPOLINE_POOL_BYTES
    .byte 0, DEFINE_CFA, \sp, 1, VAL_EXPRESSION, \sp, 2, BREG0 + \sp, 0
    .byte 0 /* to align the addresses */
    .byte EXPRESSION, \pc, 5f - 4f
4:  .byte BREG0 + \pc, 0, ADDRESS
    .quad ct_trampoline_code
    .byte MINUS, CONST4U
    .long CT_TRAMPOLINE_POOL_BYTES - CT_TRAMPOLINE_BYTES
    .byte AND, ADDRESS
    .quad ct_trampolines
    .byte PLUS
5:
    .balign 8, 0
3:  .long 0

    .text
    .balign \page_bytes
object ct_trampoline_template
    .endm
