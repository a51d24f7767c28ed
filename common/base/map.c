#include "common/base/map.h"

#include "common/base/arena.h"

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
                                          : ct_arena_take(sizeof *node);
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
