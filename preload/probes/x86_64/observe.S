#include "common/base/cpu/x86_64/macros.inc"

/* Builds a struct ct_observed_call for the observer in r11. */
function ct_cpu_observe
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
