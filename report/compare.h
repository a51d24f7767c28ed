#pragma once

#include <stdint.h>

/* -1, 0 or 1, for sorting. */
#define CT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Puts the greatest of an array of uint64_t first. */
static inline int ct_compare_falling(const void *left, const void *right)
{
    return CT_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}
