/* Arrays by an id that a file chooses. Private to reduce/. */
#pragma once

#include <glib.h>

/* Moves the array into fresh zeroed memory. Unlike a GArray's, that costs nothing where it is never touched. */
static inline void *ct_grow_zeroed(void *array, size_t room, size_t new_room, size_t element_bytes)
{
    void *grown = g_malloc0_n(new_room, element_bytes);
    if (array)
        memcpy(grown, array, room * element_bytes);
    g_free(array);
    return grown;
}
