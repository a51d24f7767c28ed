/* f0 to f199999, with debug info that puts fN on line N + 1 of many.c, and a table of them. A compiler would take
 * minutes over as many. */
.altmacro

.macro function number
    .text
    .type f\number, @function
f\number:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    lea f\number(%rip), %rdi
    mov 8(%rsp), %rsi
    call __cyg_profile_func_enter@PLT
    lea f\number(%rip), %rdi
    mov 8(%rsp), %rsi
    call __cyg_profile_func_exit@PLT
    pop %rbp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size f\number, . - f\number
    .data
    .quad f\number
    .section .debug_info
    .byte 2
    .quad f\number, 1
    .byte 1
    .long \number + 1
.endm

    .file 1 "many.c"
    .text
    .loc 1 1
    nop

    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x10, 0x17, 0, 0                                /* a unit: its line table */
    .byte 2, 0x2e, 0, 0x11, 0x01, 0x12, 0x07, 0x3a, 0x0b, 0x3b, 0x06, 0, 0 /* a function: address, size, file, line */
    .byte 0

    .section .debug_info
    .long .Lunit_end - .Lunit_start
.Lunit_start:
    .short 4
    .long .debug_abbrev
    .byte 8
    .byte 1
    .long .debug_line

    .data
    .globl functions
functions:
    .set count, 0
    .rept 200000
    function %count
    .set count, count + 1
    .endr

    .section .debug_info
    .byte 0
.Lunit_end:

    .section .note.GNU-stack, "", @progbits
