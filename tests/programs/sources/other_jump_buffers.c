/* Stands in for a libc that scrambles its jump buffers in another way. SCRAMBLE(word) and UNSCRAMBLE(word) say how. */
#undef _FORTIFY_SOURCE
#include "prelude.h"

#define ROTATE(word, bits) ((word) << (bits) | (word) >> (64 - (bits)))
#ifndef SCRAMBLE
#define SCRAMBLE(word) ROTATE((word) ^ 0x9E3779B97F4A7C15, 23)
#define UNSCRAMBLE(word) (ROTATE(word, 41) ^ 0x9E3779B97F4A7C15)
#endif

/* The registers are where glibc has them. */
#if defined(__x86_64__)
static const int SCRAMBLED[] = {1, 6, 7};
static const uint8_t JUMP_TO_NEXT_WORD[] = {0xFF, 0x25, 0, 0, 0, 0};
__asm__(".text\n"
        "save: mov %rbx, (%rdi); mov %rbp, 8(%rdi); mov %r12, 16(%rdi); mov %r13, 24(%rdi); mov %r14, 32(%rdi)\n"
        "mov %r15, 40(%rdi); lea 8(%rsp), %rax; mov %rax, 48(%rdi); mov (%rsp), %rax; mov %rax, 56(%rdi)\n"
        "jmp scramble\n"
        "restore: mov (%rdi), %rbx; mov 8(%rdi), %rbp; mov 16(%rdi), %r12; mov 24(%rdi), %r13; mov 32(%rdi), %r14\n"
        "mov 40(%rdi), %r15; mov %esi, %eax; mov 56(%rdi), %rdx; mov 48(%rdi), %rsp; jmp *%rdx");
#else
static const int SCRAMBLED[] = {11, 13};
static const uint32_t JUMP_TO_NEXT_WORD[] = {0x58000050, 0xD61F0200}; /* ldr x16, . + 8; br x16 */
__asm__(".text\n"
        "save: stp x19, x20, [x0]; stp x21, x22, [x0, 16]; stp x23, x24, [x0, 32]; stp x25, x26, [x0, 48]\n"
        "stp x27, x28, [x0, 64]; stp x29, x30, [x0, 80]; mov x2, sp; str x2, [x0, 104]; b scramble\n"
        "restore: ldp x19, x20, [x0]; ldp x21, x22, [x0, 16]; ldp x23, x24, [x0, 32]; ldp x25, x26, [x0, 48]\n"
        "ldp x27, x28, [x0, 64]; ldp x29, x30, [x0, 80]; ldr x2, [x0, 104]; mov sp, x2; mov w0, w1; ret");
#endif

#pragma GCC visibility push(hidden)
int save(uint64_t *words);
_Noreturn void restore(const uint64_t *words, int value);
#pragma GCC visibility pop

__attribute__((used)) static int scramble(uint64_t *words)
{
    for (size_t i = 0; i < sizeof SCRAMBLED / sizeof *SCRAMBLED; i++)
        words[SCRAMBLED[i]] = SCRAMBLE(words[SCRAMBLED[i]]);
    return 0;
}

void longjmp(jmp_buf buffer, int value) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    uint64_t words[sizeof buffer->__jmpbuf / sizeof(uint64_t)];
    memcpy(words, buffer, sizeof words);
    for (size_t i = 0; i < sizeof SCRAMBLED / sizeof *SCRAMBLED; i++)
        words[SCRAMBLED[i]] = UNSCRAMBLE(words[SCRAMBLED[i]]);
    restore(words, value);
}

/* The profiler asks libc itself, so a definition in this library would not do. */
__attribute__((constructor)) static void replace_setjmp(void)
{
    char *code = dlsym(RTLD_NEXT, "_setjmp");
    uintptr_t target = (uintptr_t)save;
    char *end = code + sizeof JUMP_TO_NEXT_WORD + sizeof target;
    char *page = code - (uintptr_t)code % getpagesize();
    if (mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort();
    memcpy(code, JUMP_TO_NEXT_WORD, sizeof JUMP_TO_NEXT_WORD);
    memcpy(end - sizeof target, &target, sizeof target);
    __builtin___clear_cache(code, end);
}
