#include "preload/probes/samples/places.h"

#include "common/base/cpu/decode.h"
#include "preload/code/callees.h"
#include "preload/code/sites.h"
#include "preload/host/clock.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"

enum {
    CACHED_PLACES = 1 << 13
};

static struct cached {
    uintptr_t key; /* 0 while the entry changes */
    uint32_t version;
    uint32_t known_functions; /* a place without a function may have one once there are more */
    struct ct_sampled_place place;
} cache[CACHED_PLACES];

/* An entry from before a module was unloaded is stale. */
static uint32_t version = 1;

/* Machine functions that are not at their function's address, such as gcc's clones. By module and link-time address, so
 * that they hold for the next load too. */
static struct ct_map functions_by_container;

static uint64_t container_key(const struct ct_module *module, uintptr_t start)
{
    return (uint64_t)module->id << 40 ^ (start - module->loaded.dlpi_addr);
}

static bool is_at_own_address(const struct ct_site *site, const struct ct_module *module)
{
    return site->callee->file == module->file &&
           site->callee->address == site->container.start - module->loaded.dlpi_addr;
}

void ct_places_note_site(struct ct_site *site, const struct ct_module *module)
{
    /* An import's site is in its importer. */
    module = site->is_diverted && site->container.start ? ct_module_at(site->container.start) : module;
    if (module && module->path && site->container.start && !site->is_known_inlined &&
        !is_at_own_address(site, module) &&
        !ct_map_find(&functions_by_container, container_key(module, site->container.start)))
        ct_map_put(&functions_by_container, container_key(module, site->container.start), site->callee);
}

void ct_places_forget(const struct ct_module *module)
{
    (void)module;
    __atomic_store_n(&version, version + 1, __ATOMIC_RELEASE);
}

static uint32_t function_of(const struct ct_module *module, uintptr_t start)
{
    const struct ct_function *function = ct_map_find(&module->file->functions, start - module->loaded.dlpi_addr)
                                             ?: ct_map_find(&functions_by_container, container_key(module, start));
    return function ? function->id : 0;
}

/* A PLT entry, or the instruction that follows its endbr64. */
static uintptr_t plt_slot_at(const struct ct_module *module, uintptr_t address, struct ct_container container)
{
    bool is_mapped = ct_range_holds(ct_module_code_at(module, address), address + 2 * (size_t)CT_MAX_INSTRUCTION_BYTES);
    return is_mapped && !container.start ? ct_cpu_stub_slot(address) : 0;
}

static struct ct_sampled_place describe(uintptr_t address, bool is_next_instruction)
{
    struct ct_module *module = ct_module_at(address);
    struct ct_site site =
        ct_sites_describe(address, is_next_instruction ? CT_SITE_NEXT_INSTRUCTION : CT_SITE_RETURN_ADDRESS, module);
    struct ct_sampled_place place = {.cfi = site.cfi, .container = site.container.start};
    uintptr_t slot = is_next_instruction ? plt_slot_at(module, address, site.container) : 0;
    if (slot) {
        if (strncmp(ct_callee_name(&(struct ct_instruction){.target_slot = slot}), "__cyg_profile_func_", 19) == 0)
            place.kind = CT_PLACE_PROFILER;
    } else if (site.container.start == (uintptr_t)ct_clock_monotonic_ns) {
        place.kind = CT_PLACE_PROFILER_CLOCK;
    } else if (ct_features_symbol_of_code(address) || (module && module->object->l_ld == _DYNAMIC)) {
        place.kind = CT_PLACE_PROFILER;
    } else if (module && module->path) {
        place.kind = CT_PLACE_PROGRAM;
        place.function = site.container.start ? function_of(module, site.container.start) : 0;
        place.module = module->id;
        place.start_at_link_time = site.container.start - module->loaded.dlpi_addr;
        place.link_time_address = address - !is_next_instruction - module->loaded.dlpi_addr;
    }
    return place;
}

static bool read_cached(const struct cached *entry, uintptr_t key, struct ct_sampled_place *place)
{
    /* These pair with the stores in ct_place_at(). */
    if (__atomic_load_n(&entry->key, __ATOMIC_ACQUIRE) != key)
        return false;
    struct cached copy = *entry;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    *place = copy.place;
    return __atomic_load_n(&entry->key, __ATOMIC_RELAXED) == key &&
           copy.version == __atomic_load_n(&version, __ATOMIC_ACQUIRE) &&
           (place->function || place->kind > CT_PLACE_PROGRAM || copy.known_functions == ct_functions_count());
}

struct ct_sampled_place ct_place_at(uintptr_t address, bool is_next_instruction)
{
    uintptr_t key = address << 1 | is_next_instruction;
    struct cached *entry = &cache[ct_hash_word(key) % CACHED_PLACES];
    struct ct_sampled_place place;
    if (read_cached(entry, key, &place))
        return place;
    ct_lock();
    place = describe((is_next_instruction ? ct_features_origin_of_code(address) : 0) ?: address, is_next_instruction);
    __atomic_store_n(&entry->key, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *entry = (struct cached){0, version, ct_functions_count(), place};
    __atomic_store_n(&entry->key, key, __ATOMIC_RELEASE);
    ct_unlock();
    return place;
}
