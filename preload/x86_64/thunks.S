/* The way into and out of a timed library call; see preload/libcalls.h. The runtime touches no vector or x87 register
 * outside ct_slow_run(), so only the general ones are saved here. */
#include "preload/thunks.h"

#include <cet.h>

#define VIA -80 /* from the frame pointer; still in the red zone once the frame is gone */

    .macro symbol name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .endm

    .macro save_registers
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    push %\register
    .endr
    sub $16, %rsp
    and $-16, %rsp
    mov %r11, %rdi
    lea 8(%rbp), %rsi
    lea 16(%rbp), %rdx
    mov (%rbp), %rcx
    .endm

    .macro restore_registers
    .set offset, -8
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    mov offset(%rbp), %\register
    .set offset, offset - 8
    .endr
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    .endm

    .text
symbol ct_thunk_enter
    .cfi_startproc
    save_registers
    call ct_libcall_enter
    mov %rax, %r11
    mov %rdx, VIA(%rbp)
    test %rdx, %rdx
    restore_registers
    jnz 1f
    jmp *%r11
1:  add $8, %rsp
    .cfi_def_cfa_offset 0
    notrack jmp *VIA - 16(%rsp)
    .cfi_endproc
    .size ct_thunk_enter, . - ct_thunk_enter

symbol ct_thunk_leave
    .cfi_startproc
    .cfi_def_cfa_offset 0
    push CT_RELAY_RETURN_AT(%r11)
    .cfi_def_cfa_offset 8
    save_registers
    call ct_libcall_leave
    restore_registers
    ret
    .cfi_endproc
    .size ct_thunk_leave, . - ct_thunk_leave

/* The assembler may not pad the stubs below, so their jumps are spelt out. */
    .macro jump to
    .byte 0xE9
    .long \to - . - 4
    .endm

symbol ct_import_stubs
    .cfi_startproc
    .set index, 0
    .rept CT_MAX_IMPORTS
    endbr64
    lea ct_imports + index * CT_IMPORT_BYTES(%rip), %r11
    jump ct_thunk_enter
    .set index, index + 1
    .endr
    .cfi_endproc
    .size ct_import_stubs, . - ct_import_stubs

/* A relay takes no stack. Unwinders tell frames apart by their address, so this one claims an odd address, and gives
 * the true stack pointer apart. The return address is in the record that the stub's own lea points to. */
symbol ct_relay_stubs
    .cfi_startproc
    .cfi_def_cfa_offset 1
    /* val_expression rsp: rsp */
    .cfi_escape 0x16, 7, 2, 0x77, 0
    /* expression rip: stub = rip & -16; stub + *(uint32_t *)(stub + 6) + 10 */
    .cfi_escape 0x10, 16, 13, 0x80, 0, 0x09, 0xF0, 0x1A, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10
    .set index, 0
    .rept CT_MAX_RELAYS
    .byte 0x41, 0xFF, 0xD3 /* call *%r11 */
    lea ct_relays + index * CT_RELAY_BYTES(%rip), %r11
    jump ct_thunk_leave
    int3
    .set index, index + 1
    .endr
    .cfi_endproc
    .size ct_relay_stubs, . - ct_relay_stubs

    .section .note.GNU-stack, "", @progbits
