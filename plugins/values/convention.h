/* The calling convention, which says where arguments and results are passed. Each architecture's folder defines it.
 * Registers are named by their DWARF numbers. */
#pragma once

#include "plugins/values/moves.h"

enum {
    CT_MAX_SHAPE_BYTES = 16, /* a larger value is never passed in general registers */
    CT_MAX_PARTS_BYTES = 32,
};

/* A type, as far as the calling convention cares. */
struct ct_shape {
    uint64_t size_bytes;
    uint32_t integer_bytes; /* a bit for each offset at which an integer or pointer member starts */
    uint32_t float_bytes;   /* the same for floating-point members */
    uint32_t float_sizes;   /* the sizes of the floating-point members, or-ed together */
    bool lacks_parts;       /* those masks are incomplete; allowed only in a type larger than CT_MAX_SHAPE_BYTES */
    bool has_own_alignment;
    bool is_indirect; /* C++ passes it by address */
    bool is_long_double;
};

/* The registers and the stack space that the parameters so far have taken. */
struct ct_convention {
    unsigned integers;
    unsigned floats;
    uint64_t stack_bytes;
    bool is_lost; /* an earlier parameter was passed in an unknown way */
};

struct ct_convention ct_convention_start(const struct ct_shape *result);

/* Where the next parameter, or its first part, is at the function's entry. */
struct ct_place ct_convention_next(struct ct_convention *convention, const struct ct_shape *parameter);

unsigned ct_convention_result_register(bool is_float);
bool ct_convention_is_argument(unsigned number);

/* Whether a caller can have passed an argument in this place. */
static inline bool ct_place_is_incoming(struct ct_place origin)
{
    if (origin.kind == CT_PLACE_MEMORY)
        return origin.base == CT_BASE_CFA && origin.offset >= 0;
    return origin.kind == CT_PLACE_VALUE && ct_convention_is_argument(origin.base) && origin.offset == 0;
}

/* Whether a slot is addressed from the frame pointer and lies in the caller's frame. */
bool ct_convention_is_above_frame(struct ct_place slot);

/* Whether gcc's DWARF can give the wrong stack slot in a function that has a frame pointer. */
extern const bool CT_GCC_MISPLACES_SLOTS;
