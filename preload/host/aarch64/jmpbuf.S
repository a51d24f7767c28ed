#include "common/base/cpu/aarch64/macros.inc"

#define JUMP_BUFFER_BYTES 320
#define JUMP_BUFFER_SP 104

/* setjmp() scrambles a stack pointer that is known. A sanitizer's setjmp() jumps on to glibc's with the same one. */
function ct_cpu_pointer_guard
    adrp x0, pointer_guard
    ldr x0, [x0, :lo12:pointer_guard]
    cbz x0, 1f
    ret
1:  enter_frame JUMP_BUFFER_BYTES
    mov x0, sp
    bl _setjmp
    ldr x0, [sp, JUMP_BUFFER_SP]
    mov x1, sp
    eor x0, x0, x1
    adrp x1, pointer_guard
    str x0, [x1, :lo12:pointer_guard]
    leave_frame
    ret
end ct_cpu_pointer_guard

    .local pointer_guard
    .comm pointer_guard, 8, 8
