/* An array that grows. A zeroed one is empty, and free(items) disposes of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ct_list {
    void *items;
    size_t size_bytes;
    size_t capacity_bytes;
    bool is_incomplete; /* memory ran out */
};

bool ct_list_append(struct ct_list *list, const void *item, size_t size_bytes);
