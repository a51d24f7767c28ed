/* All that the planner needs to know about the processor. It is in one folder per architecture. */
#pragma once

#include "values/file.h"
#include "values/moves.h"

enum {
    CT_MAX_SHAPE_BYTES = 16, /* a larger value is never passed in registers */
};

/* A type, as far as the calling convention cares. */
struct ct_shape {
    uint64_t size_bytes;
    uint32_t integer_bytes; /* a bit for each offset at which such a part starts */
    uint32_t float_bytes;
    bool is_indirect; /* C++ passes it by address */
    bool is_long_double;
};

/* How much of each the parameters so far have taken. */
struct ct_convention {
    unsigned integers;
    unsigned floats;
    uint64_t stack_bytes;
};

struct ct_convention ct_arch_convention_start(const struct ct_shape *result);

/* Where the next parameter, or its first part, is at the function's entry. */
struct ct_place ct_arch_convention_next(struct ct_convention *convention, const struct ct_shape *parameter);

/* These take DWARF numbers. The stack pointer counts as preserved. */
bool ct_arch_is_preserved(unsigned number);
bool ct_arch_is_argument(unsigned number);

/* Whether a slot is named by the frame pointer and lies in the caller's frame. */
bool ct_arch_is_above_frame(struct ct_place slot);

/* Follows a function from its entry until its entry hook has returned. Fails at anything it does not understand. */
bool ct_arch_follow_entry(struct ct_moves *moves, const struct ct_file *file, uint64_t entry, uint64_t hook_return);

/* False only if the function that starts at entry is sure to have none. */
bool ct_arch_may_have_frame_pointer(const struct ct_file *file, uint64_t entry);

/* What the code from address on first stores in slot. Both places are in terms of the registers at address. */
struct ct_place ct_arch_first_stored(const struct ct_file *file, uint64_t address, struct ct_place slot);

/* Whether the function sets the register for a result between some call and its return. */
bool ct_arch_sets_result(const struct ct_file *file, uint64_t start, uint64_t end, bool is_float);
