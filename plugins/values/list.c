#include "plugins/values/list.h"

#include <stdlib.h>
#include <string.h>

bool ct_list_append(struct ct_list *list, const void *item, size_t size_bytes)
{
    size_t needed_bytes = list->size_bytes + size_bytes;
    if (needed_bytes >= list->capacity_bytes) {
        size_t capacity_bytes = 2 * needed_bytes + 1;
        void *items = realloc(list->items, capacity_bytes);
        if (!items) {
            list->is_incomplete = true;
            return false;
        }
        list->items = items;
        list->capacity_bytes = capacity_bytes;
    }
    memcpy((char *)list->items + list->size_bytes, item, size_bytes);
    list->size_bytes = needed_bytes;
    return true;
}
