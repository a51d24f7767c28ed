/* Tracks what a run of instructions has done to the registers and the stack. Each value is described by the place that
 * held it at the start of the run. In such a description, size_bytes counts the low bytes that are still unchanged, and
 * a value_kind of CT_VALUE_BOOL means that all bits but the lowest were cleared. */
#pragma once

#include "plugins/values/plan.h"

enum {
    CT_MAX_REGISTERS = 96, /* by DWARF number */
    CT_MAX_STORES = 256,
    CT_BASE_REALIGNED = 0xFC, /* the stack pointer after it was rounded down */
};

#define CT_NOWHERE ((struct ct_place){0})

static inline struct ct_place ct_place_value(unsigned base, uint64_t offset)
{
    return (struct ct_place){.kind = CT_PLACE_VALUE, .base = base, .size_bytes = sizeof offset, .offset = offset};
}

static inline struct ct_place ct_place_plus(struct ct_place value, uint64_t amount)
{
    value.offset = value.offset + amount;
    return !amount || (value.kind == CT_PLACE_VALUE && !value.value_kind) ? value : CT_NOWHERE;
}

static inline struct ct_place ct_place_pointee(struct ct_place address)
{
    if (address.kind != CT_PLACE_VALUE || address.size_bytes != sizeof(void *))
        return CT_NOWHERE;
    address.kind = CT_PLACE_MEMORY;
    return address;
}

static inline struct ct_place ct_place_narrow(struct ct_place value, unsigned size_bytes)
{
    if (value.size_bytes > size_bytes)
        value.size_bytes = size_bytes;
    return value;
}

static inline bool ct_place_is_constant(struct ct_place place)
{
    return place.kind == CT_PLACE_VALUE && (place.base == CT_BASE_ZERO || place.base == CT_BASE_LOAD_BIAS);
}

/* Whether the two places are the same slot in memory, or are offsets from the same register. */
static inline bool ct_place_same_origin(struct ct_place a, struct ct_place b)
{
    return a.kind && a.kind == b.kind && a.base == b.base && (a.kind == CT_PLACE_VALUE || a.offset == b.offset);
}

struct ct_store {
    struct ct_place slot; /* with the size of the store */
    struct ct_place value;
};

/* Slots with different bases are assumed not to overlap, since a compiler addresses each part of a frame in one way. */
struct ct_moves {
    struct ct_place registers[CT_MAX_REGISTERS];
    struct ct_store stores[CT_MAX_STORES];
    unsigned store_count;
};

void ct_moves_start(struct ct_moves *moves);

/* The slot that a place in memory means, given the present registers. */
struct ct_place ct_moves_slot_of(const struct ct_moves *moves, struct ct_place place);

/* Both take a place in terms of the present registers. A write fails when there is no room to remember it. */
struct ct_place ct_moves_read(const struct ct_moves *moves, struct ct_place place);
bool ct_moves_write(struct ct_moves *moves, struct ct_place place, struct ct_place value);

/* Finds a callee-saved register or a stack slot that now holds the value that began at origin. */
struct ct_place ct_moves_find_copy(const struct ct_moves *moves, struct ct_place origin);

/* Whether a value from ct_moves_read() still has every bit of a variable of this kind and size. */
bool ct_moves_is_whole(struct ct_place value, unsigned value_kind, unsigned size_bytes);
