/* A growing array of items of one size. A zeroed list is empty, and free(items) disposes of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ct_list {
    void *items;
    size_t count;
    size_t capacity;
    size_t item_bytes;
};

/* Returns false, and leaves the list as it was, if memory runs out. */
bool ct_list_append(struct ct_list *list, const void *item, size_t item_bytes);
