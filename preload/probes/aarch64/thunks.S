/* The way into and out of a call that has no exit hook (preload/probes/relays.h). The runtime touches no vector
 * register outside ct_slow_run(), so only the general ones are saved here. That includes x16, which tells the loader
 * what to bind. */
#include "preload/probes/libcalls/thunks.h"
#include "common/base/cpu/aarch64/macros.inc"

#define REGISTERS_BYTES (32 * 8)

/* Each goes to the slot of its DWARF number. */
    .macro scratch_registers operation
    transfer \operation, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19
    .endm

    .macro save_registers
    enter_frame REGISTERS_BYTES
    scratch_registers stp
    add x1, x29, 8
    add x2, x29, 16
    ldr x3, [x29]
    .endm

/* A relay, if there is one, has become the return address. */
function ct_thunk_enter
    save_registers
    transfer stp, (20*8), 16, x20, x21, x22, x23, x24, x25, x26, x27, x28, x3, x30, x2
    mov x0, x17
    mov x3, sp
    bl ct_relay_enter
    cmp x0, 0
    scratch_registers ldp
    ldr x17, [x17]
    leave_frame
    b.ne 1f
    br x17
1:  sub x30, x30, CT_TRAMPOLINE_CALL_BYTES
    br x30
end ct_thunk_enter

function ct_thunk_leave
    save_registers
    mov x4, x0
    and x0, x30, -CT_TRAMPOLINE_BYTES
    add x0, x0, CT_TRAMPOLINE_POOL_BYTES
    bl ct_relay_leave
    scratch_registers ldp
    leave_frame
    ret
end ct_thunk_leave

function ct_import_stubs
    .set index, 0
    .rept CT_MAX_IMPORTS
    adrp x17, ct_imports + index * CT_IMPORT_BYTES
    add x17, x17, :lo12:ct_imports + index * CT_IMPORT_BYTES
    b ct_thunk_enter
    .inst 0
    .set index, index + 1
    .endr
end ct_import_stubs
