/* swapcontext() without its system call, and the same under a name that no wrapper sees. For x86-64. */
    .macro context op
    \op rbx, 128
    \op rbp, 120
    \op r12, 72
    \op r13, 80
    \op r14, 88
    \op r15, 96
    .endm
    .macro save register, offset
    mov %\register, \offset(%rdi)
    .endm
    .macro load register, offset
    mov \offset(%rsi), %\register
    .endm

    .text
    .globl swapcontext, swap_unseen
    .type swapcontext, @function
    .type swap_unseen, @function
swapcontext:
swap_unseen:
    pop %rax
    save rax, 168
    save rsp, 160
    context save
    context load
    load rsp, 160
    jmp *168(%rsi)
    .section .note.GNU-stack, "", @progbits
