/* All that the planner needs to know about the processor. It is in one folder per architecture. */
#pragma once

#include "plugins/values/moves.h"

enum {
    CT_MAX_SHAPE_BYTES = 16, /* a larger value is never passed in general registers */
    CT_MAX_PARTS_BYTES = 32,
};

/* A type, as far as the calling convention cares. */
struct ct_shape {
    uint64_t size_bytes;
    uint32_t integer_bytes; /* a bit for each offset at which such a part starts */
    uint32_t float_bytes;
    uint32_t float_sizes; /* those of such parts, or-ed together */
    bool lacks_parts;     /* only one of more than CT_MAX_SHAPE_BYTES can */
    bool has_own_alignment;
    bool is_indirect; /* C++ passes it by address */
    bool is_long_double;
};

/* How much of each the parameters so far have taken. */
struct ct_convention {
    unsigned integers;
    unsigned floats;
    uint64_t stack_bytes;
    bool is_lost; /* it is not known what one of them took */
};

struct ct_convention ct_cpu_convention_start(const struct ct_shape *result);

/* Where the next parameter, or its first part, is at the function's entry. */
struct ct_place ct_cpu_convention_next(struct ct_convention *convention, const struct ct_shape *parameter);

/* Registers are named by their DWARF numbers. The stack pointer counts as preserved. */
unsigned ct_cpu_result_register(bool is_float);
bool ct_cpu_is_preserved(unsigned number);
bool ct_cpu_is_argument(unsigned number);

/* Whether a slot is named by the frame pointer and lies in the caller's frame. */
bool ct_cpu_is_above_frame(struct ct_place slot);

/* Whether gcc can describe slots wrongly in a function that has a frame pointer. */
bool ct_cpu_gcc_misplaces_slots(void);
