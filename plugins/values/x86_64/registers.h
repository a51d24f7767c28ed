/* DWARF's numbers for the registers of x86-64. */
#pragma once

enum {
    CT_RAX,
    CT_RDX,
    CT_RCX,
    CT_RBX,
    CT_RSI,
    CT_RDI,
    CT_RBP,
    CT_RSP,
    CT_R8,
    CT_R9,
    CT_XMM0 = 17,
};
