/* The hooks' entry points, which tell preload/engine/hooks.c where they were called from. */
#include "common/base/cpu/aarch64/macros.inc"

#define REGISTERS_BYTES (80 * 8)

    .macro hook name
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
    mov x2, x30
    mov x3, sp
    mov x4, x29
    .endm

    .globl ct_hook_enter_carefully
    .hidden ct_hook_enter_carefully
    .set ct_hook_enter_carefully, __cyg_profile_func_enter

hook __cyg_profile_func_enter
    adrp x5, ct_hook_saves_registers
    ldrb w5, [x5, :lo12:ct_hook_saves_registers]
    cbnz w5, 1f
    b ct_hook_enter

/* Arguments outlive the hook, so they are in memory or in one of these. Each goes to the slot of its DWARF number. */
1:  enter_frame REGISTERS_BYTES
    transfer stp, (19*8), 16, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x4, x30
    str x3, [sp, 31 * 8]
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    str d\n, [sp, (64 + \n) * 8]
    .endr
    mov x3, sp
    bl ct_hook_enter_with_registers
    leave_frame
    ret
end __cyg_profile_func_enter

hook __cyg_profile_func_exit
    b ct_hook_exit
end __cyg_profile_func_exit

/* Builds a struct ct_observed_call for the observer in x16. */
function ct_cpu_observe
    enter_frame 80
    transfer stp, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9
    mov x0, sp
    blr x16
    mov x16, x0
    transfer ldp, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9
    leave_frame
    br x16
end ct_cpu_observe
