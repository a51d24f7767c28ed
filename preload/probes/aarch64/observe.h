#pragma once

/* What an observing wrapper shows its observer: the registers that it saved. */
struct ct_observed_call {
    uintptr_t arguments[8];
    uintptr_t result_address;
    uintptr_t padding;
    uintptr_t fp;
    uintptr_t return_address;
};

#define CT_OBSERVING_WRAPPER(name, observer)                                                                           \
    __asm__(".pushsection .text\n.p2align 2\n.globl " #name "\n.type " #name ", %function\n" #name ":\n"               \
            ".cfi_startproc\nadrp x16, " #observer "\nadd x16, x16, :lo12:" #observer "\nb ct_cpu_observe\n"           \
            ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection")
