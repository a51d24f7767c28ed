/* What the x86-64 assembly shares. */
#include <cet.h>

    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .endm

    .macro leave_frame
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .endm

    .section .note.GNU-stack, "", @progbits
    .text
