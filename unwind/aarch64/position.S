#include "common/base/cpu/aarch64/macros.inc"

function ct_cpu_position_here
    mov x0, sp
    stp x30, x0, [x8]
    str x29, [x8, 16]
    ret
end ct_cpu_position_here
