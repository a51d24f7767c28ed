/* How a function was compiled, as far as that decides which of its locations to believe. */
#pragma once

#include "common/dwarf/die.h"

/* Where the debug info does not say, each field has the value under which fewer locations are believed. */
struct ct_compiler {
    bool is_gcc;
    bool is_optimised;
    bool merges_tails;        /* gcc's -fcrossjumping */
    bool keeps_frame_pointer; /* gcc's -fno-omit-frame-pointer */
    bool has_views;           /* gcc lists even the locations that last for no instruction */
};

struct ct_compiler ct_compiler_of(Dwarf_Die subprogram);
