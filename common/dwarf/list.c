#include "common/dwarf/list.h"

#include <stdlib.h>
#include <string.h>

bool ct_list_append(struct ct_list *list, const void *item, size_t item_bytes)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->count + 2;
        void *items = realloc(list->items, capacity * item_bytes);
        if (!items)
            return false;
        *list = (struct ct_list){items, list->count, capacity, item_bytes};
    }
    memcpy((char *)list->items + list->count++ * item_bytes, item, item_bytes);
    return true;
}
