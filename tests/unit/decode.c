/* Instruction lengths and control flow, against what the assembler produces. */
#include "common/base/cpu/decode.h"

#include <criterion/criterion.h>

struct sample {
    uintptr_t start;
    uintptr_t end;
};

/* Assembles one instruction, as data. Label 1 is its start. */
#define SAMPLE(text)                                                                                                   \
    ({                                                                                                                 \
        struct sample sample;                                                                                          \
        __asm__(".pushsection .rodata\n.zero 8\n1: " text "\n2: .zero 16\n.popsection\nlea 1b(%%rip), %0\n"            \
                "lea 2b(%%rip), %1"                                                                                    \
                : "=r"(sample.start), "=r"(sample.end));                                                               \
        sample;                                                                                                        \
    })

Test(decode, plain_instructions_fall_through_after_their_length)
{
    struct sample samples[] = {
        SAMPLE("push %%r15"),
        SAMPLE("movabs $0x1122334455667788, %%rax"),
        SAMPLE("movw $1, 0x100(%%rsp, %%rcx, 2)"),
        SAMPLE("mov %%fs:0x28, %%rax"),
        SAMPLE("testb $1, (%%rbp)"),
        SAMPLE("negl (%%rax)"),
        SAMPLE("lock xaddl %%eax, 1b(%%rip)"),
        SAMPLE("pshufd $3, %%xmm1, %%xmm2"),
        SAMPLE("pextrd $1, %%xmm0, %%eax"),
        SAMPLE("vzeroupper"),
        SAMPLE("vpshufb (%%r8), %%ymm1, %%ymm2"),
        SAMPLE("vmovups %%zmm0, 0x44(%%rsp)"),
        SAMPLE("endbr64"),
    };
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        struct ct_instruction found = ct_cpu_decode(samples[i].start);
        cr_expect_eq(found.length, samples[i].end - samples[i].start, "sample %zu", i);
        cr_expect(found.falls_through && !found.is_call && !found.target, "sample %zu", i);
    }
}

Test(decode, branches_say_where_they_go)
{
    struct sample branch = SAMPLE("jne 1b");
    struct sample jump = SAMPLE("jmp 1b - 1000");
    struct sample stub = SAMPLE("endbr64; jmp *1b(%%rip)");

    cr_expect(ct_cpu_decode(branch.start).target == branch.start && ct_cpu_decode(branch.start).falls_through);
    cr_expect(ct_cpu_decode(jump.start).target == jump.start - 1000 && !ct_cpu_decode(jump.start).falls_through);
    cr_expect_eq(ct_cpu_stub_slot(stub.start), stub.start);
    cr_expect(ct_cpu_decode(SAMPLE("jmp *%%rax").start).jumps_anywhere);
    cr_expect_not(ct_cpu_decode(SAMPLE("ret").start).falls_through);
}

Test(decode, return_addresses_follow_calls)
{
    cr_expect(ct_cpu_follows_call(SAMPLE("call 1b").end));
    cr_expect(ct_cpu_follows_call(SAMPLE("call *%%r11").end));
    cr_expect(ct_cpu_follows_call(SAMPLE("call *0x100(%%rax, %%rbx, 8)").end));
    cr_expect_not(ct_cpu_follows_call(SAMPLE("jmp *%%r11").end));
}
