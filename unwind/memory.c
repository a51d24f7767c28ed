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

/* A tree in which each step takes two more bits of the key's hash. Unlike a hash table it is never rebuilt, which took
 * 47 ms with 200,000 functions. */
struct ct_map_node {
    struct ct_map_node *children[4];
    uintptr_t key;
    void *value;
};

static struct ct_map_node *free_nodes; /* linked by their first child */

static struct ct_map_node **link_for(struct ct_map_node **link, uintptr_t key)
{
    for (uint64_t hash = ct_hash_word(key); *link && (*link)->key != key; hash <<= 2)
        link = &(*link)->children[hash >> 62];
    return link;
}

void *ct_map_find(const struct ct_map *map, uintptr_t key)
{
    struct ct_map_node *root = map->root;
    const struct ct_map_node *node = *link_for(&root, key);
    return node ? node->value : NULL;
}

bool ct_map_put(struct ct_map *map, uintptr_t key, void *value)
{
    struct ct_map_node **link = link_for(&map->root, key);
    if (*link) {
        __atomic_store_n(&(*link)->value, value, __ATOMIC_RELEASE);
        return true;
    }
    struct ct_map_node *node = free_nodes ? __atomic_exchange_n(&free_nodes, free_nodes->children[0], __ATOMIC_SEQ_CST)
                                          : ct_memory_take(sizeof *node);
    if (!node)
        return false;
    *node = (struct ct_map_node){.key = key, .value = value};
    __atomic_store_n(link, node, __ATOMIC_RELEASE);
    return true;
}

static void free_tree(struct ct_map_node *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < sizeof node->children / sizeof(struct ct_map_node *); i++)
        free_tree(node->children[i]);
    node->children[0] = free_nodes;
    __atomic_store_n(&free_nodes, node, __ATOMIC_RELEASE);
}

void ct_map_clear(struct ct_map *map)
{
    free_tree(__atomic_exchange_n(&map->root, NULL, __ATOMIC_SEQ_CST));
}
