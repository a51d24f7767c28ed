"""Prints a table of so many empty, instrumented functions, as x86-64 assembly: a compiler would take minutes."""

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
    print(*(FUNCTION.format(name=name) for name in names), TABLE.format(count=len(names)), sep="\n")
    print(*(f"    .quad {name}" for name in names), sep="\n")
