#include "preload/code/spares.h"

#include "common/base/map.h"

static struct ct_map by_place;

static uint64_t place_of(const struct ct_site *site, const struct ct_loaded_code *code)
{
    uint64_t build = site->callee && !site->is_diverted ? code->file_id : code->layout_hash;
    uint64_t purpose = site->callee ? (uintptr_t)site->callee : site->function;
    return ct_hash_word(ct_hash_word(ct_hash_word(build) + purpose) + site->address - code->bias);
}

void ct_spares_keep(struct ct_site *site, void *code)
{
    ct_map_put(&by_place, place_of(site, code), site);
}

struct ct_site *ct_spares_take(const struct ct_site *site, const struct ct_loaded_code *code)
{
    struct ct_site *spare = by_place.root ? ct_map_find(&by_place, place_of(site, code)) : NULL;
    if (!spare || spare->callee != site->callee)
        return NULL;
    ct_map_put(&by_place, place_of(site, code), NULL);
    return spare;
}
