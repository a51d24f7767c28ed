/* Which shadow frames are alive? Walks up the machine stack, by the site table, until it meets one. */
#pragma once

#include "unwind/stack.h"

/* The machine frame that a walk starts in. */
struct ct_subject {
    struct ct_position position;
    uintptr_t site_key;       /* the function of position.pc's site */
    uintptr_t return_address; /* if a hook was told it, or else 0 */
    bool is_gone;             /* it jumped to its exit hook, so position is already its caller's */
    uintptr_t link;           /* the link register, if position is that of a saved context */
};

enum ct_walk_end {
    CT_WALK_MET,       /* depth frames are alive */
    CT_WALK_ROOT,      /* it ended at root, for the reason in root_kind, and met none */
    CT_WALK_UNLEARNED, /* it needs a site that the table lacks */
};

struct ct_walk {
    enum ct_walk_end end;
    uint32_t depth;      /* after CT_WALK_ROOT: how many frames lie above root, if it is on the same stack */
    bool met_subject;    /* the top group that is alive is the subject's own machine frame */
    uintptr_t met_pc;    /* where that group's machine frame is now, or 0 */
    uintptr_t cfa;       /* the subject's */
    bool cfa_is_a_guess; /* not even its return address was found */
    uintptr_t low;       /* the lowest address passed that is not on an alternate signal stack */
    uintptr_t root;
    enum ct_cfi_kind root_kind;
    struct ct_range handler_stack; /* the alternate signal stack on which the walk started, or zeroes */
};

struct ct_walker {
    struct ct_range thread_stack;
    /* Adds a missing site and returns it. If it is NULL the walk changes nothing, and is Context: hook. */
    const struct ct_site *(*learn)(uintptr_t address, uintptr_t function);
    bool seeks_root; /* it is not known which stack this is, so the walk may not stop early */
};

/* Reads no memory that is not known to be mapped. A walk that learns asks the kernel about each new page of a fiber.
 * One that does not takes the word of the stack's range, and of the subject's stack pointer. */
void ct_walk(const struct ct_walker *walker, const struct ct_subject *subject, const struct ct_stack *stack,
             const struct ct_frames *frames, uint32_t depth, struct ct_walk *walk);

/* After a walk that ended on this stack without meeting a frame: drops the frames whose return address has been
 * overwritten, and their descendants. Looks only at frames in the stack's range. */
uint32_t ct_walk_intact_depth(const struct ct_frames *frames, uint32_t depth, struct ct_range range);

/* Whether a root inside the thread's stack is that of a fiber, carved from the locals of a frame that is alive. */
bool ct_walk_is_carved(const struct ct_walk *walk, const struct ct_frames *frames, uint32_t depth);
