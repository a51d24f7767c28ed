#include "common/base/map.h"

#include <criterion/criterion.h>

enum {
    KEYS = 10000,
    FUNCTION_BYTES = 16
};

static char values[KEYS];

static void fill(struct ct_map *map)
{
    for (uintptr_t i = 0; i < KEYS; i++)
        cr_assert(ct_map_put(map, i * FUNCTION_BYTES, &values[i]));
}

Test(map, keeps_the_latest_value_of_each_key)
{
    struct ct_map map = {0};
    fill(&map);
    ct_map_put(&map, FUNCTION_BYTES, NULL);

    for (uintptr_t i = 0; i < KEYS; i++) {
        cr_assert_eq(ct_map_find(&map, i * FUNCTION_BYTES), i == 1 ? NULL : &values[i]);
        cr_assert_null(ct_map_find(&map, i * FUNCTION_BYTES + 1));
    }
}

Test(map, memory_of_a_cleared_map_brings_no_keys_to_the_next)
{
    struct ct_map first = {0};
    struct ct_map second = {0};
    fill(&first);
    ct_map_clear(&first);
    for (uintptr_t i = 0; i < KEYS; i++)
        ct_map_put(&second, i * FUNCTION_BYTES + 1, &values[i]);

    for (uintptr_t i = 0; i < KEYS; i++) {
        cr_assert_null(ct_map_find(&first, i * FUNCTION_BYTES));
        cr_assert_null(ct_map_find(&second, i * FUNCTION_BYTES));
        cr_assert_eq(ct_map_find(&second, i * FUNCTION_BYTES + 1), &values[i]);
    }
}
