#include "common/base/cpu/x86_64/macros.inc"

function ct_cpu_sample_jump
    mov (%rsp), %rax
    mov %rax, (%rsi)
    lea 8(%rsp), %rax
    mov %rax, 8(%rsi)
    mov %rbp, 16(%rsi)
    jmp *%rdx
end ct_cpu_sample_jump
