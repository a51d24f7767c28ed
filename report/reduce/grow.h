/* Grows arrays that are indexed by an id from the file, which may be large and sparse. Private to reduce/. */
#pragma once

#include <glib.h>

/* Moves the array into new zeroed memory. Unlike in a GArray, pages that are never touched cost nothing. */
static inline void *ct_grow_zeroed(void *array, size_t room, size_t new_room, size_t element_bytes)
{
    void *grown = g_malloc0_n(new_room, element_bytes);
    if (array)
        memcpy(grown, array, room * element_bytes);
    g_free(array);
    return grown;
}
