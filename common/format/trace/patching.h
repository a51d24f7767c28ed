/* What became of a function that was chosen for patching. These numbers are in notes. */
#pragma once

enum ct_patch_outcome {
    CT_PATCH_UNDECIDED = 0, /* these two are never written */
    CT_PATCH_NOT_CHOSEN = 1,

    /* Patched. */
    CT_PATCH_PADDED = 2,
    CT_PATCH_MOVED = 3,

    /* Left alone. */
    CT_PATCH_HOOKED = 4,         /* it calls the hooks, and is recorded by them */
    CT_PATCH_FRAGMENT = 5,       /* it is no function, but a cold part of one */
    CT_PATCH_TOO_SHORT = 6,      /* a jump does not fit */
    CT_PATCH_JUMP_INTO = 7,      /* a jump, a table or another symbol leads into its first bytes */
    CT_PATCH_NOT_MOVABLE = 8,    /* one of its first instructions only works where it is */
    CT_PATCH_NOT_UNDERSTOOD = 9, /* not all of it is code */
    CT_PATCH_SYSTEM = 10,        /* start-up code, a thunk of the compiler's, an unwinder or a sanitizer */
    CT_PATCH_MANAGED = 11,       /* it belongs to a runtime that walks or copies its stacks */
    CT_PATCH_NO_PAD = 12,        /* and no instructions can be moved, on this processor or without the plug-in */
    CT_PATCH_SHADOW_STACK = 13,  /* the hardware checks return addresses */
    CT_PATCH_RUNNING = 14,       /* another thread may have been among its first instructions */
    CT_PATCH_NOT_WRITABLE = 15,  /* the system would not let code be changed, or there was no memory near it */

    /* Patched, and found at a call to be unsafe to time. */
    CT_PATCH_READS_RETURN = 16,   /* it reads its return address, or jumps to a function that does */
    CT_PATCH_FOREIGN_CALLER = 17, /* some calls come from generated code, whose runtime may look for that address */
    CT_PATCH_NO_RELAY = 18,       /* some calls come from more places than there are trampolines */

    CT_PATCH_OUTCOMES
};

enum {
    CT_PATCH_OUTCOME_BITS = 8
};
