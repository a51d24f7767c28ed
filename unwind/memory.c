#include "unwind/memory.h"

#include "unwind/arch.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ALIGN_BYTES = 64,
    SLAB_BYTES = 256 << 10,
    MOST_SHARING_BYTES = 16 << 10, /* anything larger gets pages of its own */
    FIRST_MAP_SLOTS = 64
};

static char *map_pages(size_t size_bytes)
{
    void *pages =
        (void *)syscall(SYS_mmap, NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *ct_memory_take(size_t size_bytes)
{
    /* The count is in the slab, so that a fork between any two stores leaves the child a whole state. */
    static struct slab {
        size_t used_bytes;
    } * slab;
    size_bytes = (size_bytes + ALIGN_BYTES - 1) & -(size_t)ALIGN_BYTES;
    if (size_bytes > MOST_SHARING_BYTES)
        return map_pages(size_bytes);
    if (!slab || slab->used_bytes + size_bytes > SLAB_BYTES) {
        struct slab *fresh = (struct slab *)map_pages(SLAB_BYTES);
        if (!fresh)
            return NULL;
        fresh->used_bytes = ALIGN_BYTES;
        __atomic_store_n(&slab, fresh, __ATOMIC_RELEASE);
    }
    slab->used_bytes += size_bytes;
    return (char *)slab + slab->used_bytes - size_bytes;
}

bool ct_memory_is_readable(uintptr_t address)
{
    /* The kernel reads the signal set before it rejects the operation. */
    return address && ct_arch_syscall(SYS_rt_sigprocmask, -1, (long)address, 0, sizeof(uint64_t)) != -EFAULT;
}

struct entry {
    uintptr_t key;
    void *value;
};

struct ct_map_table {
    size_t slots;
    size_t used;
    struct entry entries[];
};

static struct entry *entry_for(struct ct_map_table *table, uintptr_t key)
{
    for (size_t i = ct_hash_word(key);; i++) {
        struct entry *entry = &table->entries[i & (table->slots - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

void *ct_map_find(const struct ct_map *map, uintptr_t key)
{
    return map->table ? entry_for(map->table, key)->value : NULL;
}

static size_t bytes_for(size_t slots)
{
    return sizeof(struct ct_map_table) + slots * sizeof(struct entry);
}

/* No hook reads a map, so a table that has pages of its own can go. */
static void replace_table(struct ct_map *map, struct ct_map_table *table)
{
    struct ct_map_table *old = __atomic_exchange_n(&map->table, table, __ATOMIC_SEQ_CST);
    if (old && bytes_for(old->slots) > MOST_SHARING_BYTES)
        syscall(SYS_munmap, old, bytes_for(old->slots));
}

void ct_map_clear(struct ct_map *map)
{
    replace_table(map, NULL);
}

static bool grow(struct ct_map *map)
{
    struct ct_map_table *old = map->table;
    size_t slots = old ? 4 * old->slots : FIRST_MAP_SLOTS;
    struct ct_map_table *table = ct_memory_take(bytes_for(slots));
    if (!table)
        return false;
    table->slots = slots;
    table->used = old ? old->used : 0;
    for (size_t i = 0; old && i < old->slots; i++)
        if (old->entries[i].key)
            *entry_for(table, old->entries[i].key) = old->entries[i];
    replace_table(map, table);
    return true;
}

bool ct_map_put(struct ct_map *map, uintptr_t key, void *value)
{
    if ((!map->table || 2 * map->table->used >= map->table->slots) && !grow(map))
        return false;
    struct entry *entry = entry_for(map->table, key);
    map->table->used += !entry->key;
    entry->key = key;
    __atomic_store_n(&entry->value, value, __ATOMIC_RELEASE);
    return true;
}
