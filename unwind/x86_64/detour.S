/* The assembly behind unwind/detour.h. */
#include "unwind/x86_64/detour.h"

#include <cet.h>

#define VAL_EXPRESSION 0x16
#define DEREF 0x06
#define DUP 0x12
#define AND 0x1A
#define PLUS 0x22
#define PLUS_UCONST 0x23
#define CONST1S 0x09
#define RSP_PLUS 0x77
#define RIP_PLUS 0x80
#define DEREF_SIZE 0x94

/* A detour's frame is empty. Its CFA is a byte off, because libgcc tells frames apart by that alone.
 * An expression can hold no address, so the unwinder follows the detour's call to the distance of the destinations. */
    .text
    .p2align 3
    .cfi_startproc
    .cfi_def_cfa %rsp, 1
    .cfi_escape VAL_EXPRESSION, 7, 2, RSP_PLUS, 0
    .cfi_escape VAL_EXPRESSION, 16, 18, RIP_PLUS, 0, CONST1S, 0xF8, AND /* the detour's start */
    .cfi_escape DUP, DUP, PLUS_UCONST, 1, DEREF_SIZE, 4, PLUS           /* 5 bytes before what it calls */
    .cfi_escape CONST1S, 0xFD, PLUS, DEREF, PLUS, DEREF
    .fill CT_DETOUR_BYTES, 1, 0xCC /* unwinders look up the byte before a return address */
    .globl ct_cpu_detours
    .hidden ct_cpu_detours
    .type ct_cpu_detours, @function
ct_cpu_detours:
.Ldetours:
    .rept CT_DETOURS
    .byte 0xE8 /* a call that no assembler will pad */
    .long observe_result - . - 4
    .byte 0xCC, 0xCC, 0xCC
    .endr
    .cfi_endproc
    .size ct_cpu_detours, . - ct_cpu_detours

.Ldistance:
    .quad ct_detour_destinations - . + (.Ldistance - .Ldetours)

/* Keeps every register: the function may follow a convention that preserves more than the usual one. */
    .type observe_result, @function
observe_result:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    sub $16 * 16, %rsp
    and $-16, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\n, 16 * \n(%rsp)
    .endr
    mov 8(%rbp), %rcx
    and $-CT_DETOUR_BYTES, %rcx
    add .Ldistance(%rip), %rcx
    mov (%rcx), %rcx
    mov %rcx, 8(%rbp)
    lea 16(%rbp), %rdi
    mov %rax, %rsi
    movq %xmm0, %rdx
    call *ct_detour_observe(%rip)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 16 * \n(%rsp), %xmm\n
    .endr
    lea -9 * 8(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size observe_result, . - observe_result

    .section .note.GNU-stack, "", @progbits
