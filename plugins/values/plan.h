/* The plug-in that reads DWARF for the runtime, and says where a function's values are at an entry hook or a patch.
 * It uses malloc, so the runtime loads it into a namespace of its own, with its own libc. One caller at a time. */
#pragma once

#include "common/format/trace/values.h"

#include <stdbool.h>
#include <stddef.h>

#define CT_PLANNER_FILE "calltime-values.so"
#define CT_PLANNER_SYMBOL "ct_planner"

enum ct_place_kind {
    CT_PLACE_NOWHERE,
    CT_PLACE_VALUE,  /* the value is the low bytes of base + offset */
    CT_PLACE_MEMORY, /* the value is stored at base + offset */
};

/* A base is one of these, or the DWARF number of the stack pointer or of a register that calls preserve.
 * Registers are as they will be when the hook has returned. At a patched entry, a base may be a register that passes
 * an argument. */
enum {
    CT_BASE_ZERO = 0xFD,
    CT_BASE_LOAD_BIAS = 0xFE,
    CT_BASE_CFA = 0xFF, /* of the machine frame that called the hook */
};

struct ct_place {
    uint8_t kind; /* enum ct_place_kind */
    uint8_t base;
    uint8_t value_kind; /* as in the signature */
    uint8_t size_bytes;
    int64_t offset;
};

struct ct_plan_request {
    const char *path; /* of the module that holds the hook call */
    const void *file; /* the whole of the file that was loaded, mapped; NULL if it is gone */
    size_t file_bytes;
    uint32_t module;      /* the module's id, which is unique for as long as the process lives */
    uint64_t hook_return; /* link-time address at which the entry hook returns, or 0 for a patched entry */
    uint64_t function;    /* link-time address of the function, or 0 if that lies in another module */
    const char *symbol;   /* the function's mangled name; may be empty */
    bool is_global;       /* the linker was given that symbol for other files to use */
};

enum ct_plan_outcome {
    CT_PLAN_MADE,
    CT_PLAN_NO_DEBUG_INFO,    /* for the whole module */
    CT_PLAN_UNKNOWN_FUNCTION, /* the module has debug info, but none that describes this function's parameters */
};

struct ct_plan {
    const void *signature; /* the payload of a CT_NOTE_SIGNATURE; lasts until the next request */
    size_t signature_bytes;
    uint32_t parameter_count;
    struct ct_place parameters[CT_MAX_PARAMETERS];
    uint8_t result_kind;
    uint8_t result_bytes;
    /* The hook call belongs to the machine function itself, not to a copy inlined into it, and that function is known
     * to return its result where the calling convention puts one of this kind. */
    bool returns_by_convention;
};

/* CT_PLANNER_SYMBOL names this. Neither call leaves a descriptor open, exits, or writes to a stream. Neither may reach
 * a cancellation point, since the runtime holds its lock, so the plug-in reads files through common/base/system.h. */
struct ct_planner {
    const char *version; /* CT_VERSION; this stays the first field */
    size_t stack_bytes;  /* the most stack that a call may need */
    enum ct_plan_outcome (*plan)(const struct ct_plan_request *request, struct ct_plan *plan);
    void (*forget)(uint32_t module); /* the module was unloaded, and its file is about to be unmapped */
};
