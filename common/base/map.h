/* Hashes, and a map that lives in the arena. Context: signal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t ct_hash_word(uint64_t word)
{
    word *= 0x9E3779B97F4A7C15;
    return word ^ word >> 32;
}

static inline uint64_t ct_hash_bytes(const char *bytes, size_t size_bytes)
{
    uint64_t hash = size_bytes;
    for (size_t i = 0; i < size_bytes; i++)
        hash = ct_hash_word(hash + (unsigned char)bytes[i]);
    return hash;
}

/* A table from words to pointers. Zero-initialise it. One caller at a time, over all maps; whole after a fork at any
 * moment. A map that is never cleared can also be searched at any time, but a key that is being added to it can make a
 * search for a missing key give the new value. */
struct ct_map {
    struct ct_map_node *root;
};

void *ct_map_find(const struct ct_map *map, uintptr_t key);
bool ct_map_put(struct ct_map *map, uintptr_t key, void *value);
void ct_map_clear(struct ct_map *map);
