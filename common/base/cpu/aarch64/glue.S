/* The assembly behind cpu.h. */
#include "common/base/cpu/aarch64/macros.inc"

function ct_cpu_call_on_stack
    enter_frame
    and sp, x2, -16
    blr x1
    leave_frame
    ret
end ct_cpu_call_on_stack

function ct_cpu_call_keeping_vectors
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
end ct_cpu_call_keeping_vectors

function ct_cpu_read_floats
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    str d\n, [x0, \n * 8]
    .endr
    ret
end ct_cpu_read_floats
