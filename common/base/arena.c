#include "common/base/arena.h"

#include "common/base/system.h"

enum {
    ALIGN_BYTES = 64,
    SLAB_BYTES = 256 << 10,
    MOST_SHARING_BYTES = 16 << 10, /* anything larger gets pages of its own */
};

void *ct_arena_take(size_t size_bytes)
{
    /* The count is in the slab, so that a fork between any two stores leaves the child a whole state. */
    static struct slab {
        size_t used_bytes;
    } * slab;
    size_bytes = (size_bytes + ALIGN_BYTES - 1) & -(size_t)ALIGN_BYTES;
    if (size_bytes > MOST_SHARING_BYTES)
        return ct_sys_allocate(size_bytes);
    if (!slab || slab->used_bytes + size_bytes > SLAB_BYTES) {
        struct slab *fresh = ct_sys_allocate(SLAB_BYTES);
        if (!fresh)
            return NULL;
        fresh->used_bytes = ALIGN_BYTES;
        __atomic_store_n(&slab, fresh, __ATOMIC_RELEASE);
    }
    slab->used_bytes += size_bytes;
    return (char *)slab + slab->used_bytes - size_bytes;
}
