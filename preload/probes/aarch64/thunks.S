/* The way into and out of a timed library call (preload/probes/libcalls/relays.h). The runtime touches no vector register
 * outside ct_slow_run(), so only the general ones are saved here. That includes x16, which tells the loader what to
 * bind. */
#include "preload/probes/libcalls/thunks.h"
#include "common/base/cpu/aarch64/macros.inc"

    .macro save_registers
    enter_frame GENERAL_BYTES
    general_registers stp
    add x1, x29, 8
    add x2, x29, 16
    ldr x3, [x29]
    .endm

/* The import is in x17. A relay, if there is one, has become the return address. */
function ct_thunk_enter
    save_registers
    mov x0, x17
    bl ct_libcall_enter
    mov x17, x0
    cmp x1, 0
    general_registers ldp
    leave_frame
    sub x9, x30, CT_TRAMPOLINE_CALL_BYTES
    csel x9, x17, x9, eq
    br x9
end ct_thunk_enter

function ct_thunk_leave
    save_registers
    and x0, x30, -CT_TRAMPOLINE_BYTES
    add x0, x0, CT_TRAMPOLINE_POOL_BYTES
    bl ct_libcall_leave
    general_registers ldp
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
