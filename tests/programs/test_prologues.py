"""A patched function does just what it did before, whatever its first instructions are. For x86-64."""

import pytest

from harness.patching import OPAQUE, assembly, every_route, plain_build, plain_builds, unharmed, untimed


# Registers

def vector_registers():
    with open("/proc/cpuinfo") as file:
        features = file.read().split()
    return ("zmm", 32) if "avx512f" in features else ("ymm", 16) if "avx" in features else ("xmm", 16)


@plain_build
@every_route
@pytest.mark.parametrize("start", ["nop; nop; nop; nop; nop", "lea 0x1000(%rax), %rax; lea -0x1000(%rax), %rax"],
                         ids=["pad", "moved"])
def test_every_register_is_kept_into_and_out_of_a_call(work, route, start):
    vector, count = vector_registers()
    program = work.compile("registers.c", assembly(work, rf"""
        #define GENERAL rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        #define MOVE {"movups" if vector == "xmm" else "vmovups"}
        #define VECTORS {", ".join(f"{vector}{number}" for number in range(count))}

        .macro store state
            .set at, 0
            .irp r, GENERAL; mov %\r, \state + at(%rip); .set at, at + 8; .endr
            pushf; popq \state + 120(%rip)
            fxsave \state + 128(%rip)
            .set at, 640
            .irp r, VECTORS; MOVE %\r, \state + at(%rip); .set at, at + 64; .endr
        .endm

        function callee
            {start}
            lea -8(%rsp), %rsp
            store inside
            lea 8(%rsp), %rsp
            ret
        end callee

        .macro caller name, misalignment
        function \name
            .irp r, rbx, rbp, r12, r13, r14, r15; push %\r; .cfi_adjust_cfa_offset 8; .cfi_rel_offset \r, 0; .endr
            grow \misalignment
            .rept 8; fildq wanted(%rip); .endr
            .set at, 640
            .irp r, VECTORS; MOVE wanted + at(%rip), %\r; .set at, at + 64; .endr
            pushq wanted + 120(%rip); popf
            .set at, 0
            .irp r, GENERAL; mov wanted + at(%rip), %\r; .set at, at + 8; .endr
            store before
            call callee
            store after
            emms
            shrink \misalignment
            .irp r, r15, r14, r13, r12, rbp, rbx; pop %\r; .cfi_adjust_cfa_offset -8; .endr
            ret
        end \name
        .endm

        caller aligned, 8
        caller misaligned, 16
    """))

    trace = unharmed(work, program, PATCH="callee", **route)

    assert (trace.calls, bool(untimed(trace))) == ({"callee": 20000}, "FILTER" in route)


@plain_build
@every_route
def test_values_stay_in_scratch_registers_and_the_static_chain(work, route):
    trace = unharmed(work, work.c("""
        static volatile long sink;
        NOINLINE static long spare(long n) { return n + sink; }
        int main(int count, char **arguments)
        {
            long base = sink + 1000, total = 0;
            NOINLINE long nested(long n) { return n + base++; }
            double half = count / 2.0;
            REPEAT(5000) {
                long a = sink + 1, b = sink + 2, c = sink + 3, d = sink + 4, e = sink + 5, f = sink + 6, g = sink + 7;
                long h = sink + 8, i = sink + 9, j = sink + 10, k = spare(repeat) + nested(repeat);
                total += (((((((((k ^ a) * b) ^ c) * d) ^ e) * f) ^ g) * h) ^ i) * j + (half += 0.5);
            }
            printf("%ld\\n", total);
        }
    """, "-fipa-ra"), **route)

    assert [calls for name, calls in trace.calls.items() if name.startswith(("spare", "nested"))] == [5000, 5000]


# Moved instructions

SUBJECT = """
    extern "C" {
    long subject(long n, long (*callback)(long));
    long word = 7;
    long helper(long n) { if (n == 3) throw n; return n + word; }
    long (*pointer)(long) = helper;
    }
    int main()
    {
        REPEAT(20) try { printf("%ld\\n", subject(repeat % 5, helper)); } catch (long) { puts("caught"); }
        printf("%ld\\n", word);
    }
"""

ONE_WORD = "push %rsi; .cfi_adjust_cfa_offset 8;"
AND_RETURN = "; pop %rcx; .cfi_adjust_cfa_offset -8; inc %rax; ret"
MOVED = {
    "load": "mov word(%rip), %rax; ret",
    "address": "lea word(%rip), %rax; mov (%rax), %rax; ret",
    "byte_immediate": "addq $3, word(%rip); mov %rdi, %rax; ret",
    "long_immediate": "imul $100000, word(%rip), %rax; ret",
    "vector_immediate": "pinsrw $1, word(%rip), %xmm0; pextrw $1, %xmm0, %eax; ret",
    "locked": "lock xadd %rdi, word(%rip); mov %rdi, %rax; ret",
    "red_zone": "mov %rdi, -8(%rsp); mov -8(%rsp), %rax; ret",
    "short_branch": "test %edi, %edi; jz 1f; lea 1(%rdi), %rax; ret; 1: mov $99, %eax; ret",
    "near_branch": "test %edi, %edi; jz 1f; lea 1(%rdi), %rax; ret; .skip 200, 0x90; 1: mov $99, %eax; ret",
    "short_jump": "mov %rdi, %rax; jmp 1f; ud2; 1: ret",
    "endbr64": "endbr64; mov word(%rip), %rax; ret",
    "borrowed_padding": "mov %edi, %eax; ret",
    "tail_call": "jmp helper",
    "tail_call_through_slot": "jmp *pointer(%rip)",
    "tail_call_through_register": "jmp *%rsi",
    "call": ONE_WORD + "call helper" + AND_RETURN,
    "call_through_slot": ONE_WORD + "call *pointer(%rip)" + AND_RETURN,
    "call_through_register": ONE_WORD + "mov %rsi, %rax; call *%rax" + AND_RETURN,
    "call_through_stack": ONE_WORD + "xor %eax, %eax; call *(%rsp)" + AND_RETURN,
}


def compile_subject(work, body, next_alignment=4):
    return work.cxx(SUBJECT, assembly(work, f"""
        function subject; {body}; end subject
        function next, {next_alignment}; ret; end next
    """))


@plain_build
@pytest.mark.parametrize("body", MOVED.values(), ids=MOVED)
def test_moved_instruction_does_what_it_did(work, body):
    program = compile_subject(work, body)

    timed = unharmed(work, program, PATCH="subject;helper")
    if "helper" in timed.calls:
        assert timed.paths == {"subject": 20, "subject;helper": 20}
    assert timed.ended("subject") == ({"return": 16, "exception": 4} if "helper" in timed.calls else {"return": 20})
    assert unharmed(work, program, PATCH="subject", FILTER="count=*").calls == {"subject": 20}


# Refusals

SWITCH = "lea 8f(%rip), %rcx; movslq (%rcx), %rax; add %rcx, %rax; jmp *%rax;"
REFUSED = {
    "loop": ("jump_into", "xor %eax, %eax; 1: add %edi, %eax; dec %edi; jg 1b; ret"),
    "loop_to_start": ("jump_into", "1: sub $1, %rdi; mov %rdi, %rax; jg 1b; ret"),
    "jump_table": ("jump_into", "xor %edx, %edx; 1: inc %edx; dec %edi; js 2f;" + SWITCH +
                   "2: mov %edx, %eax; ret; .pushsection .rodata; 8: .long 1b - 8b, 0; .popsection"),
    "table_after_cold_cases": ("jump_into", "xor %edx, %edx; 1: inc %edx; dec %edi; js 2f; lea 8f(%rip), %rcx;"
                               "movslq 4000(%rcx), %rax; add %rcx, %rax; jmp *%rax; 2: mov %edx, %eax; ret;"
                               ".pushsection .rodata; 8: .rept 500; .long main - 8b, main + 1 - 8b; .endr;"
                               ".long 1b - 8b, 0; .popsection"),
    "table_of_labels": ("jump_into", "xor %eax, %eax; 1: inc %eax; dec %edi; js 2f; jmp *8f(%rip); 2: ret;"
                                     ".pushsection .data; .p2align 3; 8: .quad 1b; .popsection"),
    "computed_goto": ("jump_into", "xor %eax, %eax; 1: inc %eax; dec %edi; js 2f; lea 2f(%rip), %rcx;"
                                   "sub $2f - 1b, %rcx; jmp *%rcx; 2: ret"),
    "second_symbol": ("jump_into", "inc %edi; .type second, @function; second: lea 1(%rdi), %rax; ret;"
                                   ".size second, . - second"),
    "early_call": ("not_movable", ONE_WORD + "call *%rsi" + AND_RETURN),
    "system_call": ("not_movable", "push $24; pop %rax; syscall; ret"),
    "counted_branch": ("not_movable", "mov %edi, %ecx; jrcxz 1f; inc %ecx; 1: mov %ecx, %eax; ret"),
    "data": ("not_understood", "mov $1, %eax; ret; .byte 0x06"),
    "too_short": ("too_short", "mov %edi, %eax; ret"),
}


@plain_build
@pytest.mark.parametrize("reason, body", REFUSED.values(), ids=REFUSED)
def test_function_is_left_alone_with_a_reason(work, reason, body):
    program = compile_subject(work, body, next_alignment=0)

    trace = unharmed(work, program, PATCH="main;subject")

    assert (trace.calls, trace.patching["patched"], trace.patching[f"left_alone.{reason}"]) == ({"main": 1}, 1, 1)


# The part adds the word that the function has left for it, in its frame or in the red zone.
COLD_PARTS = {
    "branch": ("jnz part", "add %rdi, %rax; add $1000, %rax; ret"),
    "frame": ("push %rdi; .cfi_adjust_cfa_offset 8; jmp part",
              ".cfi_def_cfa_offset 16; pop %rax; .cfi_def_cfa_offset 8; add $1000, %rax; ret"),
    "red_zone": ("mov %rdi, -8(%rsp); jmp part", "mov -8(%rsp), %rax; add $1000, %rax; ret"),
    "table_to_start": ("mov %rdi, -8(%rsp);" + SWITCH + ".pushsection .rodata; 8: .long part - 8b, 0; .popsection",
                       "mov -8(%rsp), %rax; add $1000, %rax; ret"),
    "table_to_middle": (SWITCH + ".pushsection .rodata; 8: .long part + 2 - 8b, 0; .popsection",
                        "inc %edi; lea 1000(%rdi), %rax; ret"),
}


@plain_build
@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["named", "nameless"])
@pytest.mark.parametrize("way_in, part", COLD_PARTS.values(), ids=COLD_PARTS)
def test_cold_part_is_no_function(work, way_in, part, flags):
    program = work.cxx(SUBJECT, *flags, assembly(work, f"""
        #define part subject.cold
        function subject; mov $1, %eax; test %edi, %edi; jz 1f; {way_in}; 1: ret; end subject
        .section .text.unlikely, "ax"
        function part; {part}; end part
    """))

    trace = unharmed(work, program)

    assert [calls for calls in trace.calls.values() if calls > 1] == [20]


@plain_build
def test_jump_table_does_not_run_on_through_those_that_follow_it(work):
    """Read from the first table's start, the later ones would make a cold part of a function that has no name."""
    others = [f"other{number}" for number in range(20)]
    program = work.cxx(SUBJECT, "-s", assembly(work, f"""
        function subject; {SWITCH} 1: jmp follower; end subject
        .pushsection .rodata; 8: .long 1b - 8b, {", ".join(f"{name} - 8b" for name in (*others, "follower"))}, 0
        .popsection
        {"; ".join(f"function {name}; mov $1, %eax; ret; end {name}" for name in (*others, "follower"))}
    """))

    trace = unharmed(work, program)

    assert [calls for calls in trace.calls.values() if calls > 1] == [20, 20]


@plain_build
def test_patching_is_not_cpu_time_of_the_program(work):
    program = work.c("int main(void) {}", assembly(work, "function vast; .fill 30000000, 1, 0x50; ret; end vast"))

    trace = work.profile(program, PATCH="*")

    # Reading those instructions takes over 100 ms.
    assert trace.patching["patched"] > 1 and trace.summary["unseen_cpu_ns"] < 50e6


@plain_builds
@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-s"]], ids=["pie", "no-pie", "stripped"])
def test_compiled_switches_and_computed_gotos_run_as_before(work, flags):
    trace = unharmed(work, work.c(OPAQUE + """
        __attribute__((cold)) OPAQUE void rare(void) { sink += 100; }
        OPAQUE long interpret(const char *code)
        {
            static void *const labels[] = {&&again, &&add, &&stop};
        again:
            goto *labels[*code++ - '0'];
        add:
            sink++;
            goto again;
        stop:
            return sink;
        }
        OPAQUE long choose(const char *code)
        {
            for (;;)
                switch (*code++) {
                case '0': continue;
                case '1': sink += 2; continue;
                case '2': sink *= 3; continue;
                case '3': rare(); continue;
                case '4': sink -= 5; continue;
                case '5': return sink;
                }
        }
        int main(void) { REPEAT(7) rare(), printf("%ld %ld\\n", interpret("010112"), choose("0123405")); }
    """, *flags))

    assert 14 in trace.calls.values() and set(trace.calls.values()) <= {1, 7, 14}


# Signals

@plain_build
@pytest.mark.parametrize("deed", ["call", "backtrace", "throw"])
@pytest.mark.parametrize("rules", [pytest.param("time=*", marks=pytest.mark.slow), "count=victim*"],
                         ids=["timed", "counted"])
def test_handler_changes_nothing_at_any_instruction_of_a_patched_call(work, deed, rules):
    program = work.compile("stepped_call.cc", "-Wl,-z,now", assembly(work, r"""
        .macro trap_flag operation, mask
            pushf; .cfi_adjust_cfa_offset 8
            \operation $\mask, (%rsp)
            popf; .cfi_adjust_cfa_offset -8
        .endm

        function stepped
            grow 8
            trap_flag orl, 0x100
            call victim
            trap_flag andl, ~0x100
            shrink 8
            ret
        .globl stepped_end
        stepped_end:
        end stepped

        function victim
            push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0
            call victim_callee
            pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx
            jmp victim_tail
        end victim

        function victim_callee
            push %rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0
            push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0
            mov $40, %eax
            pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx
            pop %rbp; .cfi_adjust_cfa_offset -8; .cfi_restore rbp
            ret
        end victim_callee

        function victim_tail
            nop; nop; nop; nop; nop
            lea 2(%rax), %eax
            ret
        end victim_tail
    """))

    run = work.record(program, deed, PATCH="victim*;play;in_handler", FILTER=rules, THROTTLE="off", SAMPLE="off")

    assert (run.status, run.stderr) == (0, "")
    trace, rounds, deeds = run.trace, run.printed["rounds"], run.printed["deeds"]
    trace.assert_sound()
    assert (deeds > 30, trace.calls["in_handler"], trace.health("imbalances")["value"]) == (True, deeds, 0)
    assert trace.ended("play") == {"return": rounds}
    assert {path.removesuffix(";in_handler") for path in trace.paths} <= {
        "play", "play;victim", "play;victim;victim_callee", "play;victim;victim_tail"}
    for name in "victim", "victim_callee", "victim_tail":
        assert rounds - deeds * (deed == "throw") <= trace.calls[name] <= rounds
        assert set(trace.ended(name)) <= ({"return", "exception"} if deed == "throw" else {"return"})
