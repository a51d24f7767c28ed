/* Jumps and stack switches in assembly, which no wrapper can see. */
#pragma once

#include "prelude.h"

/* Saves the callee-saved registers on this stack and its pointer in *from, then resumes the stack `to`. */
void switch_stack(void **from, void *to);

/* Calls body, which may return or call bail_out(*point). */
void protect(void **point, void (*body)(void));
_Noreturn void bail_out(void *point);

#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        ".macro save\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; push %rax\n"
        "    mov %rsp, (%rdi)\n"
        ".endm\n"
        "switch_stack:\n"
        "    save\n"
        "    mov %rsi, %rdi\n"
        "    jmp bail_out\n"
        "protect:\n"
        "    save\n"
        "    call *%rsi\n"
        "    mov %rsp, %rdi\n"
        "bail_out:\n"
        "    mov %rdi, %rsp\n"
        "    pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");
#define SAVED_REGISTERS 7
#elif defined(__aarch64__)
__asm__(".pushsection .text\n"
        ".macro registers op\n"
        "    \\op x19, x20, [sp]; \\op x21, x22, [sp, 16]; \\op x23, x24, [sp, 32]; \\op x25, x26, [sp, 48]\n"
        "    \\op x27, x28, [sp, 64]; \\op x29, x9, [sp, 80]\n"
        ".endm\n"
        ".macro save\n"
        "    stp x30, xzr, [sp, -16]!; sub sp, sp, 96; registers stp\n"
        "    mov x9, sp; str x9, [x0]\n"
        ".endm\n"
        "switch_stack:\n"
        "    save\n"
        "    mov x0, x1\n"
        "    b bail_out\n"
        "protect:\n"
        "    save\n"
        "    blr x1\n"
        "    mov x0, sp\n"
        "bail_out:\n"
        "    mov sp, x0\n"
        "    registers ldp; add sp, sp, 96; ldp x9, x30, [sp], 16\n"
        "    ret x9\n"
        ".popsection\n");
#define SAVED_REGISTERS 12
#endif

enum {
    STACK_BYTES = 1 << 16
};

/* What to switch to so that entry, which must not return, starts on this memory. */
UNTRACED static inline void *prepare_stack(void *memory, void (*entry)(void))
{
    void **top = (void **)((char *)memory + STACK_BYTES);
    top[-1] = NULL;
    top[-2] = (void *)entry;
    return top - 2 - SAVED_REGISTERS;
}

UNTRACED static inline void *map_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
}
