/* What the x86-64 assembly shares. */
#include <cet.h>

    .macro function name, alignment=4, visibility=.hidden
    .globl \name
    \visibility \name
    .type \name, @function
    .p2align \alignment
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

/* A frame with a frame pointer, which starts with the registers given. */
    .macro enter_frame registers:vararg
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, \registers
    .ifnb \register
    push %\register
    .endif
    .endr
    .endm

    .macro leave_frame registers:vararg
    .set slot, 0
    .irp register, \registers
    .ifnb \register
    .set slot, slot - 8
    mov slot(%rbp), %\register
    .endif
    .endr
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .endm

    .section .note.GNU-stack, "", @progbits
    .text
