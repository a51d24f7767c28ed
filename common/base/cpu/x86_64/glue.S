/* The assembly behind cpu.h. */
#include "common/base/cpu/x86_64/macros.inc"

function ct_cpu_call_on_stack
    enter_frame
    mov %rdx, %rsp
    call *%rsi
    leave_frame
    ret
end ct_cpu_call_on_stack

function ct_cpu_read_floats
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %xmm\n, \n * 8(%rdi)
    .endr
    ret
end ct_cpu_read_floats
