/* A handler starts with x30 in the trampoline. Only x17 has changed, which no call preserves. */
#include "common/base/cpu/aarch64/macros.inc"
#include "unwind/trampoline.inc"

    trampoline_pool 65536, 31, 30
    .set offset, 0
    .rept 65536 / CT_TRAMPOLINE_BYTES
    blr x17
    adrp x17, ct_trampoline_template + offset + CT_TRAMPOLINE_POOL_BYTES
    ldr x17, [x17, offset % 4096 + CT_TRAMPOLINE_HANDLER_AT]
    br x17
    .zero CT_TRAMPOLINE_BYTES - 16
    .set offset, offset + CT_TRAMPOLINE_BYTES
    .endr

function ct_detour_handler
    enter_frame (GENERAL_BYTES+VECTOR_BYTES)
    general_registers stp
    vector_registers stp, GENERAL_BYTES
    and x2, x30, -CT_TRAMPOLINE_BYTES
    add x2, x2, CT_TRAMPOLINE_POOL_BYTES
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
end ct_detour_handler
