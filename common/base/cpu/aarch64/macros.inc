/* What the aarch64 assembly shares. None of it is marked for branch target identification, so the loader leaves that
 * off for this library's pages, and the stubs need no landing instructions. */

    .macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

/* A frame record, with room below it. */
    .macro enter_frame room_bytes=0
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    .if \room_bytes
    sub sp, sp, \room_bytes
    .endif
    .endm

    .macro leave_frame
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    .endm

/* With stp or ldp, moves registers to or from the stack, two at a time. */
    .macro transfer operation, offset, step, first, second, rest:vararg
    \operation \first, \second, [sp, \offset]
    .ifnb \rest
    transfer \operation, (\offset+\step), \step, \rest
    .endif
    .endm

/* Every register that a call may change, for a convention that preserves more than the usual one. */
#define GENERAL_BYTES 160
    .macro general_registers operation
    transfer \operation, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x18
    .endm

#define VECTOR_BYTES 512
    .macro vector_registers operation, offset
    transfer \operation, \offset, 32, q0, q1, q2, q3, q4, q5, q6, q7, q8, q9, q10, q11, q12, q13, q14, q15
    transfer \operation, (\offset+256), 32, q16, q17, q18, q19, q20, q21, q22, q23
    transfer \operation, (\offset+384), 32, q24, q25, q26, q27, q28, q29, q30, q31
    .endm

    .arch armv8-a+fp+simd
    .section .note.GNU-stack, "", %progbits
    .text
