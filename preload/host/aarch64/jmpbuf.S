#include "common/base/cpu/aarch64/macros.inc"

function ct_cpu_sample_jump
    mov x3, sp
    stp x30, x3, [x1]
    str x29, [x1, 16]
    mov x16, x2
    br x16
end ct_cpu_sample_jump
