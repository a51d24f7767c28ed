/* Which inlined frames has control left? The machine stack cannot say, and clang runs no exit hooks for them. The
 * control flow of their container can. */
#pragma once

#include "common/base/cpu/decode.h"
#include "unwind/stack.h"

enum ct_callee {
    CT_CALLEE_ORDINARY,
    CT_CALLEE_ENTRY_HOOK,
    CT_CALLEE_EXIT_HOOK,
    CT_CALLEE_BEGINS_CATCH,
    CT_CALLEE_RESUMES_UNWINDING,
    CT_CALLEE_NEVER_RETURNS,
};

enum ct_arrival {
    /* A frame's entry hook is called from outside its own try blocks and destructors, so the landing pad of that call
     * is where control goes on leaving the frame. What that pad reaches, without entering again, lies outside. */
    CT_ARRIVAL_UNWINDING,
    CT_ARRIVAL_CAUGHT, /* the same, and pc may lie beyond the start of a handler */
    /* By a jump that no wrapper saw: clang inlines even a function that uses __builtin_setjmp. What a frame's entry
     * reaches before its exit hook, by way of any label whose address it takes, lies inside. */
    CT_ARRIVAL_JUMPED,
    CT_ARRIVAL_UNSEEN, /* perhaps by an exception, whose landing or catch no wrapper sees */
};

struct ct_landing_query {
    uintptr_t pc; /* a return address in the machine frame of the top group */
    enum ct_arrival arrival;
    enum ct_callee (*classify)(const struct ct_instruction *call);
};

/* How many frames stay open. Answers are cached. Context: signal, with 64 KiB of stack; one caller at a time. */
uint32_t ct_landing_depth(const struct ct_frames *frames, uint32_t depth, const struct ct_landing_query *query);

/* Whether an exception is passing through the frame of site, which is at query->pc: every way on from there begins a
 * catch or resumes unwinding, if it goes anywhere. code holds the cold parts of the function too. Context: as above. */
bool ct_landing_is_cleanup(const struct ct_site *site, const struct ct_landing_query *query, struct ct_range code);

/* ct_landing_depth() from the cache alone, or else CT_LANDING_UNKNOWN. Context: hook. */
#define CT_LANDING_UNKNOWN UINT32_MAX
uint32_t ct_landing_known_depth(const struct ct_frames *frames, uint32_t depth, uintptr_t pc, enum ct_arrival arrival);
