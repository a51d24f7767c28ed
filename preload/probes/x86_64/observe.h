#pragma once

/* What an observing wrapper shows its observer: the registers that it saved, and above them its return address. */
struct ct_observed_call {
    uintptr_t arguments[6];
    uintptr_t vector_count;
    uintptr_t padding;
    uintptr_t fp;
    uintptr_t return_address;
};

#define CT_OBSERVING_WRAPPER(name, observer)                                                                           \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"                           \
            ".cfi_startproc\nendbr64\nlea " #observer "(%rip), %r11\njmp ct_cpu_observe\n.cfi_endproc\n"               \
            ".size " #name ", . - " #name "\n.popsection")
