/* The plug-in that moves the first instructions of x86-64 functions aside, to make room for a jump. It is loaded into a
 * namespace of its own, since the program may have another version of Zydis. It allocates nothing, and keeps nothing.
 */
#pragma once

#include "common/base/range.h"
#include "common/format/trace/patching.h"

#include <stddef.h>

#define CT_MOVER_FILE "calltime-prologues.so"
#define CT_MOVER_SYMBOL "ct_mover"

enum {
    CT_JUMP_BYTES = 5,
    CT_MOST_MOVED_BYTES = 31,
};

/* A piece of a module's code that a symbol or an FDE describes. */
struct ct_routine {
    uintptr_t start;
    uint32_t size_bytes;
    uint8_t outcome;       /* enum ct_patch_outcome; CT_PATCH_UNDECIDED for one that the plug-in is to judge */
    uint8_t patch_offset;  /* past an endbr64 */
    uint8_t covered_bytes; /* from there: the whole instructions that the jump replaces */
    bool has_pad : 1;
    bool has_fde : 1;
    bool is_named : 1;
    bool starts_in_frame : 1; /* its FDE says that it does not start as a function does */
    bool is_barred : 1;       /* one of its names says that it must be left alone */
};

struct ct_survey {
    struct ct_routine *routines; /* all of the module's, in the order of their addresses */
    size_t count;
    struct ct_range module;
    const struct ct_range *segments; /* the readable parts of it; the high end of each is past its last byte */
    const bool *is_code;
    size_t segment_count;
    uint8_t *marks; /* zeroed: half a byte for each byte of the module */
};

/* Code that does what a routine's covered instructions do, and then goes on in the routine. Each bit of a mask stands
 * for an offset. Instruction n starts at the nth bit of the one in the copy, and of the other in the routine. */
struct ct_moved {
    uint8_t bytes[CT_MOST_MOVED_BYTES];
    uint32_t copy_starts;
    uint32_t original_starts; /* from patch_offset */
    uint32_t distances; /* where the 32-bit ones lie, unless it ends with a call: these change if it is copied again */
    uint8_t size_bytes;
    bool ends_with_call;
};

/* CT_MOVER_SYMBOL names this. */
struct ct_mover {
    const char *version; /* CT_VERSION; this stays the first field */

    /* Gives each undecided routine its outcome, and the size of what must be moved if that is CT_PATCH_MOVED. */
    void (*survey)(const struct ct_survey *survey);

    /* Returns false if the instructions cannot be made to work at that address. */
    bool (*move)(const struct ct_routine *routine, uintptr_t address, struct ct_moved *moved);
};
