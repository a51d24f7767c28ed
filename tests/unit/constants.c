/* Which calls are proved to have a constant first argument, in code as the assembler produces it. */
#include "preload/probes/counters/constants.h"
#include "preload/record/thread.h"

#include <criterion/criterion.h>

CT_THREAD_LOCAL struct ct_lane *ct_own_lane; /* only stubs need it */

/* Assembles a function, as data. Label 8 is before it, and stands for the hook and for other code. */
#define CODE(text)                                                                                                     \
    ({                                                                                                                 \
        struct ct_range code;                                                                                          \
        __asm__(".pushsection .rodata\n8: .zero 8\n7: " text "\n9: .zero 16\n.popsection\nlea 7b(%%rip), %0\n"         \
                "lea 9b(%%rip), %1"                                                                                    \
                : "=r"(code.low), "=r"(code.high));                                                                    \
        code;                                                                                                          \
    })

struct found {
    size_t count;
    uintptr_t arguments[8];
};

static void keep(uintptr_t address, uintptr_t argument, void *context)
{
    (void)address;
    struct found *found = context;
    found->arguments[found->count++] = argument;
}

static void expect_arguments(struct ct_range code, const uintptr_t *expected, size_t count)
{
    struct found found = {0};
    cr_assert(ct_constants_visit_calls(code, keep, &found));
    cr_assert_eq(found.count, count);
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(found.arguments[i], expected[i], "call %zu has %#lx, not %#lx", i, found.arguments[i],
                     expected[i]);
}

/* The argument of each call and each jump out, in order; 0 where it may vary. */
#define EXPECT(code, ...)                                                                                              \
    expect_arguments(code, (const uintptr_t[]){__VA_ARGS__},                                                           \
                     sizeof((const uintptr_t[]){__VA_ARGS__}) / sizeof(uintptr_t))

Test(constants, argument_is_an_immediate_an_address_or_a_word_in_memory)
{
    struct ct_range code = CODE("mov $5, %%edi; call 8b; lea 7b(%%rip), %%rdi; call 8b; mov 8b(%%rip), %%rdi; jmp 8b");

    EXPECT(code, 5, code.low, (code.low - 8) | CT_LOADED);
}

Test(constants, exit_that_two_functions_share_is_not_proved)
{
    EXPECT(CODE("mov $5, %%edi; test %%esi, %%esi; jz 1f; mov $6, %%edi; 1: call 8b; ret"), 0);
    EXPECT(CODE("mov $5, %%edi; 1: call 8b; ret; mov $6, %%edi; jmp 1b"), 0);
    EXPECT(CODE("mov $5, %%edi; mov $6, %%ebx; test %%esi, %%esi; cmovz %%rbx, %%rdi; jmp 8b"), 0);
}

Test(constants, branches_that_agree_are_proved)
{
    EXPECT(CODE("test %%esi, %%esi; jz 1f; mov $5, %%edi; jmp 2f; nop; 1: mov $5, %%edi; 2: call 8b; ret"), 5);
}

Test(constants, constant_that_is_hoisted_out_of_a_loop_is_proved)
{
    EXPECT(CODE("mov $5, %%r12d; 1: mov %%r12, %%rdi; call 8b; dec %%ebp; jnz 1b; mov %%r12, %%rdi; jmp 8b"), 5, 5);
}

Test(constants, register_that_a_loop_changes_is_not_proved)
{
    EXPECT(CODE("mov $5, %%ebx; 1: mov %%rbx, %%rdi; call 8b; mov $6, %%ebx; dec %%ebp; jnz 1b; ret"), 0);
}

Test(constants, call_keeps_only_the_preserved_registers)
{
    EXPECT(CODE("mov $5, %%edi; mov $6, %%r8d; mov $7, %%ebx; call 8b; call 8b; mov %%r8, %%rdi; call 8b;"
                "mov %%rbx, %%rdi; jmp 8b"),
           5, 0, 0, 7);
}

#define AFTER(text) CODE("mov $5, %%ebx;" text "; mov %%rbx, %%rdi; jmp 8b")

Test(constants, any_write_to_a_register_ends_its_constant)
{
    EXPECT(AFTER("pop %%rbx"), 0);
    EXPECT(AFTER("add $1, %%rbx"), 0);
    EXPECT(AFTER("mov $1, %%bh"), 0);
    EXPECT(AFTER("mov $1, %%bx"), 0);
    EXPECT(AFTER("sete %%bl"), 0);
    EXPECT(AFTER("xchg %%rax, %%rbx"), 0);
    EXPECT(AFTER("xchg %%rbx, (%%rsi)"), 0);
    EXPECT(AFTER("mov 8(%%rsp), %%rbx"), 0);
    EXPECT(AFTER("mov %%esi, %%ebx"), 0);
    EXPECT(AFTER("bswap %%rbx"), 0);
    EXPECT(AFTER("movq %%xmm0, %%rbx"), 0);
    EXPECT(AFTER("vmovq %%xmm0, %%rbx"), 0);
    EXPECT(AFTER("blsr %%rsi, %%rbx"), 0);
    EXPECT(AFTER("cpuid"), 0);
    EXPECT(CODE("mov $5, %%edi; rep stosb; jmp 8b"), 0);
}

Test(constants, reading_a_register_keeps_its_constant)
{
    EXPECT(AFTER("push %%rbx; mov %%rbx, 8(%%rsp); cmp %%rbx, %%rsi; lea 8(%%rbx), %%rsi; sub $8, %%rsp"), 5);
}

Test(constants, code_that_no_branch_leads_to_starts_with_none)
{
    EXPECT(CODE("mov $5, %%edi; jmp *%%rax; call 8b; ret"), 0);
    EXPECT(CODE("mov $5, %%ebx; jmp *%%rax; 1: mov %%rbx, %%rdi; call 8b; mov $6, %%edi; call 8b; jmp 1b"), 0, 6);
}

Test(constants, code_that_cannot_be_read_is_not_visited)
{
    struct found found = {0};

    cr_expect_not(ct_constants_visit_calls(CODE("mov $5, %%edi; call 8b; .byte 0x06"), keep, &found));
    cr_expect_eq(found.count, 0);
}
