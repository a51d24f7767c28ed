"""Prints a table of so many functions, as x86-64 assembly: a compiler would take minutes.

They are empty and instrumented. With "plain" they have no hooks, and the size of a small compiled function, and
one in ten has a jump table.
"""

import sys

FUNCTION = """
    .p2align 4
    .type {name}, @function
{name}:
    .cfi_startproc
    sub $8, %rsp
    .cfi_def_cfa_offset 16
    lea {name}(%rip), %rdi
    mov 8(%rsp), %rsi
    call __cyg_profile_func_enter@PLT
    lea {name}(%rip), %rdi
    mov 8(%rsp), %rsi
    add $8, %rsp
    .cfi_def_cfa_offset 8
    jmp __cyg_profile_func_exit@PLT
    .cfi_endproc
    .size {name}, . - {name}"""

PLAIN_FUNCTION = """
    .p2align 4
    .type {name}, @function
{name}:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    mov function_count(%rip), %rbx
    .rept 6
    lea 3(%rbx, %rbx, 2), %rax
    test %rax, %rax
    js 1f
    xor %rax, %rbx
    .endr{switch}
1:  pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size {name}, . - {name}"""

SWITCH = """
    and $7, %ebx
    lea 2f(%rip), %rcx
    movslq (%rcx, %rbx, 4), %rax
    add %rcx, %rax
    jmp *%rax
    .pushsection .rodata
2:  .rept 8
    .long 1f - 2b
    .endr
    .popsection"""

TABLE = """
    .section .note.GNU-stack, "", @progbits
    .section .data.rel.ro, "aw"
    .globl function_count, functions
    .p2align 3
function_count:
    .quad {count}
functions:"""

if __name__ == "__main__":
    names = [f"generated_function_{number}" for number in range(int(sys.argv[1]))]
    function = PLAIN_FUNCTION if sys.argv[2:] == ["plain"] else FUNCTION
    bodies = (function.format(name=name, switch="" if number % 10 else SWITCH) for number, name in enumerate(names))
    print(*bodies, TABLE.format(count=len(names)), sep="\n")
    print(*(f"    .quad {name}" for name in names), sep="\n")
