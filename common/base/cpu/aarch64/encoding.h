/* The fields of A64 instructions. Context: hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CT_A64_BYTES = 4,
    CT_A64_FP = 29,
    CT_A64_LINK = 30,
    CT_A64_SP = 31, /* or zero, depending on the operand */
};

static inline uint32_t ct_a64_bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int64_t ct_a64_signed_bits(uint32_t word, unsigned low, unsigned count)
{
    return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

static inline unsigned ct_a64_destination(uint32_t word)
{
    return ct_a64_bits(word, 0, 5);
}

static inline unsigned ct_a64_source(uint32_t word)
{
    return ct_a64_bits(word, 5, 5);
}

/* nop, bti, and the signing and checking of x30. */
static inline bool ct_a64_is_hint(uint32_t word)
{
    return (word & 0xFFFFF01F) == 0xD503201F;
}

static inline bool ct_a64_is_memory_access(uint32_t word)
{
    return (word & 0x0A000000) == 0x08000000;
}

/* Arithmetic, logic and moves, with a general register as their destination. */
static inline bool ct_a64_is_integer_operation(uint32_t word)
{
    return (word & 0x1C000000) == 0x10000000 || (word & 0x0E000000) == 0x0A000000;
}

/* Whether an integer operation's destination is the stack pointer. Other forms take register 31 for zero. */
static inline bool ct_a64_sets_sp(uint32_t word)
{
    bool adds = (word & 0x3F000000) == 0x11000000 || (word & 0x3FE00000) == 0x0B200000;
    bool masks = (word & 0x1F800000) == 0x12000000 && ct_a64_bits(word, 29, 2) != 3;
    return ct_a64_destination(word) == CT_A64_SP && (adds || masks);
}

/* add or sub of a constant, which sets no flags. */
static inline bool ct_a64_adds_constant(uint32_t word, int64_t *amount)
{
    int64_t magnitude = (int64_t)ct_a64_bits(word, 10, 12) << 12 * ct_a64_bits(word, 22, 1);
    *amount = ct_a64_bits(word, 30, 1) ? -magnitude : magnitude;
    return (word & 0x3F800000) == 0x11000000;
}

/* A plain load or store of one register or two. */
struct ct_a64_access {
    unsigned count; /* 0 for any other instruction */
    unsigned registers[2];
    unsigned size_bytes; /* of each register */
    bool is_load;
    bool is_vector;
    bool is_indexed; /* a register gives the offset, so the offset field means nothing */
    unsigned base;
    int64_t offset;      /* from the base as it was before any write-back */
    int64_t base_change; /* what write-back adds to the base */
};

enum {
    CT_A64_POST_INDEX = 1,
    CT_A64_PRE_INDEX = 3
};

static inline struct ct_a64_access ct_a64_access_of(uint32_t word)
{
    struct ct_a64_access access = {
        .registers = {ct_a64_destination(word), ct_a64_bits(word, 10, 5)},
        .is_load = ct_a64_bits(word, 22, 1),
        .is_vector = ct_a64_bits(word, 26, 1),
        .base = ct_a64_source(word),
    };
    unsigned size = ct_a64_bits(word, 30, 2);
    unsigned mode = 0;
    if ((word & 0x3A000000) == 0x28000000) {
        bool stores_tag = size == 1 && !access.is_vector && !access.is_load;
        access.count = stores_tag ? 0 : 2;
        access.size_bytes = 4 << (access.is_vector ? size : size / 2);
        access.offset = ct_a64_signed_bits(word, 15, 7) * access.size_bytes;
        mode = ct_a64_bits(word, 23, 2);
    } else if ((word & 0x3A000000) == 0x38000000) {
        bool is_other_form = ct_a64_bits(word, 23, 1); /* 128 bits, a load that extends the sign, or a prefetch */
        access.count = !(is_other_form && !access.is_vector && size == 3);
        access.size_bytes = is_other_form && access.is_vector ? 16 : 1 << size;
        access.is_load |= is_other_form && !access.is_vector;
        if (ct_a64_bits(word, 24, 1)) {
            access.offset = (int64_t)ct_a64_bits(word, 10, 12) * access.size_bytes;
        } else if (ct_a64_bits(word, 21, 1)) {
            access.is_indexed = true;
            access.count &= ct_a64_bits(word, 10, 2) == 2; /* the others are atomic, or authenticate */
        } else {
            access.offset = ct_a64_signed_bits(word, 12, 9);
            mode = ct_a64_bits(word, 10, 2);
        }
    }
    access.base_change = mode == CT_A64_POST_INDEX || mode == CT_A64_PRE_INDEX ? access.offset : 0;
    if (mode == CT_A64_POST_INDEX)
        access.offset = 0;
    return access;
}
