/* The assembly behind cpu.h. */
#include "common/base/cpu/x86_64/macros.inc"

function ct_cpu_call_on_stack
    enter_frame
    mov %rdx, %rsp
    call *%rsi
    leave_frame
    ret
end ct_cpu_call_on_stack
