/* The assembly behind unwind/aarch64/machine.h. */
#include "unwind/aarch64/macros.inc"

#define JUMP_BUFFER_BYTES 320
#define JUMP_BUFFER_SP 104

function ct_arch_call_on_stack
    enter_frame
    and sp, x2, -16
    blr x1
    leave_frame
    ret
end ct_arch_call_on_stack

function ct_arch_call_keeping_vectors
    enter_frame (VECTOR_BYTES+16)
    vector_registers stp, 0
    mrs x2, fpsr
    str x2, [sp, VECTOR_BYTES]
    blr x1
    ldr x2, [sp, VECTOR_BYTES]
    msr fpsr, x2
    vector_registers ldp, 0
    leave_frame
    ret
end ct_arch_call_keeping_vectors

/* Builds a struct ct_observed_call for the observer in x16. */
function ct_arch_observe
    enter_frame 80
    transfer stp, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9
    mov x0, sp
    blr x16
    mov x16, x0
    transfer ldp, 0, 16, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9
    leave_frame
    br x16
end ct_arch_observe

function ct_arch_position_here
    mov x0, sp
    stp x30, x0, [x8]
    str x29, [x8, 16]
    ret
end ct_arch_position_here

/* setjmp() scrambles a stack pointer that is known. A sanitizer's setjmp() jumps on to glibc's with the same one. */
function ct_arch_pointer_guard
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
end ct_arch_pointer_guard

    .local pointer_guard
    .comm pointer_guard, 8, 8
