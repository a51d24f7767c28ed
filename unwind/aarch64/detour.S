/* The assembly behind unwind/detour.h. */
#include "unwind/aarch64/detour.h"
#include "common/base/cpu/aarch64/macros.inc"

    .p2align 3
    .cfi_startproc
    returns_by_table CT_DETOUR_BYTES
    .zero CT_DETOUR_BYTES /* unwinders look up the byte before a return address */
    .globl ct_cpu_detours
    .hidden ct_cpu_detours
    .type ct_cpu_detours, %function
ct_cpu_detours:
    .set index, 0
    .rept CT_DETOURS
    b observe_result
    .word ct_detour_destinations + index * 8 + 4 - .
    .set index, index + 1
    .endr
end ct_cpu_detours

    .type observe_result, %function
observe_result:
    .cfi_startproc
    enter_frame (GENERAL_BYTES+VECTOR_BYTES)
    general_registers stp
    vector_registers stp, GENERAL_BYTES
    find_in_table 2, 3, CT_DETOUR_BYTES
    ldr x2, [x2]
    str x2, [x29, 8]
    mov x1, x0
    add x0, x29, 16
    fmov x2, d0
    adrp x3, ct_detour_observe
    ldr x3, [x3, :lo12:ct_detour_observe]
    blr x3
    vector_registers ldp, GENERAL_BYTES
    general_registers ldp
    leave_frame
    ret
end observe_result
