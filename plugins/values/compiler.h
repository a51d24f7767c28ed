/* How a function was compiled, as far as that decides which of its locations to believe. */
#pragma once

#include "plugins/values/entries.h"

/* Where the debug info does not say, each has the value that leads to less trust. */
struct ct_compiler {
    bool is_gcc;
    bool is_optimised;
    bool merges_tails;        /* gcc's -fcrossjumping */
    bool keeps_frame_pointer; /* because gcc was told to */
};

struct ct_compiler ct_compiler_of(Dwarf_Die subprogram);
