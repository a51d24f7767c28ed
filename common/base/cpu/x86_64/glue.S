/* The assembly behind cpu.h. */
#include "common/base/cpu/x86_64/macros.inc"

function ct_cpu_call_on_stack
    mov %rdx, %rsp
    call *%rsi
    leave_frame
    ret
    .cfi_endproc
