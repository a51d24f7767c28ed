/* Reading the numbers in an unwind table or an exception table. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ct_table_bytes {
    const uint8_t *next;
    const uint8_t *end;
};

/* Past the end there are zeroes. */
static inline uint64_t ct_table_fixed(struct ct_table_bytes *bytes, unsigned size_bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size_bytes && bytes->next < bytes->end; i++)
        value |= (uint64_t)*bytes->next++ << 8 * i;
    return value;
}

static inline uint64_t ct_table_leb(struct ct_table_bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = ct_table_fixed(bytes, 1);
        value |= (byte & 0x7F) << shift % 64;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value | (uint64_t)-0x80 << shift % 64 : value;
    }
}

/* Bytes that follow their length. */
static inline struct ct_table_bytes ct_table_block(struct ct_table_bytes *bytes)
{
    uint64_t size_bytes = ct_table_leb(bytes, false);
    struct ct_table_bytes block = {bytes->next, bytes->next + size_bytes};
    bytes->next = block.end;
    return block;
}
