/* The assembly behind unwind/x86_64/machine.h. */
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

    .text
function ct_arch_call_on_stack
    mov %rdx, %rsp
    call *%rsi
    leave_frame
    ret
    .cfi_endproc

/* Builds a struct ct_observed_call for the observer in r11. */
function ct_arch_observe
    sub $8, %rsp
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .endr
    mov %rsp, %rdi
    call *%r11
    mov %rax, %r11
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    pop %\register
    .endr
    leave_frame
    jmp *%r11
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
