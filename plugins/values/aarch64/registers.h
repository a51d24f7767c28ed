/* DWARF's numbers for the registers of aarch64, past the general ones. */
#pragma once

enum {
    CT_V0 = 64,
};
