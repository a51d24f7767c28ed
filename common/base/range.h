#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Addresses from low to high, both included. */
struct ct_range {
    uintptr_t low;
    uintptr_t high;
};

static inline bool ct_range_holds(struct ct_range range, uintptr_t address)
{
    return range.low <= address && address <= range.high;
}
