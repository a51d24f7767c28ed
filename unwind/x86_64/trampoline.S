/* A handler starts with the stack pointer as the function's return left it, and with the record in r11. The red zone
 * still holds the return slot, and r11's own value at -24. */
#include "common/base/cpu/x86_64/macros.inc"
#include "unwind/trampoline.inc"

    trampoline_pool 4096, 7, 16, ct_trampoline_personality
    .rept 4096 / CT_TRAMPOLINE_BYTES
    notrack call *CT_TRAMPOLINE_TARGET_AT(%rsp)
    mov %r11, -24(%rsp)
    lea CT_TRAMPOLINE_POOL_BYTES - 17(%rip), %r11
    notrack jmp *CT_TRAMPOLINE_HANDLER_AT(%r11)
    .balign CT_TRAMPOLINE_BYTES, 0xCC
    .endr

/* Keeps every register: the function may follow a convention that preserves more than the usual one. */
function ct_detour_handler
    .cfi_def_cfa_offset 0
    push (%r11)
    .cfi_def_cfa_offset 8
    mov -16(%rsp), %r11
    enter_frame r11, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    sub $16 * 16, %rsp
    and $-16, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\n, 16 * \n(%rsp)
    .endr
    lea 16(%rbp), %rdi
    mov %rax, %rsi
    movq %xmm0, %rdx
    call *ct_detour_observe(%rip)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 16 * \n(%rsp), %xmm\n
    .endr
    leave_frame r11, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    ret
end ct_detour_handler

/* The runtime has its own, which can tell the unwinders apart. */
    .weak ct_trampoline_personality
    .hidden ct_trampoline_personality
ct_trampoline_personality:
    mov $8, %eax /* _URC_CONTINUE_UNWIND */
    ret
