/* Which inlined frames has an exception left? The machine stack cannot say, and clang runs no exit hooks for them.
 *
 * A frame's entry hook is called from outside its own try blocks and destructors, so the landing pad of that call is
 * where control goes on leaving the frame. Code that can be reached from that pad, without entering the frame again,
 * lies outside the frame. */
#pragma once

#include "unwind/stack.h"

enum ct_callee {
    CT_CALLEE_ORDINARY,
    CT_CALLEE_BEGINS_CATCH,
    CT_CALLEE_NEVER_RETURNS,
};

struct ct_landing_query {
    uintptr_t pc;      /* a return address in the machine frame of the top group */
    bool past_a_catch; /* pc may lie beyond the start of a handler */
    enum ct_callee (*classify)(const struct ct_instruction *call);
};

/* How many frames stay open. Answers are cached. Context: signal, with 32 KiB of stack; one caller at a time. */
uint32_t ct_landing_depth(const struct ct_frames *frames, uint32_t depth, const struct ct_landing_query *query);
