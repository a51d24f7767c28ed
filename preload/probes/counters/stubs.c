#include "preload/probes/counters/stubs.h"

#include "common/base/system.h"
#include "common/format/spool/spool.h"
#include "preload/code/patch.h"
#include "preload/host/features.h"

enum {
    POOL_CODE_BYTES = 1 << 16,
    SLOTS = POOL_CODE_BYTES / CT_STUB_SLOT_BYTES,
    MOST_STUB_SLOTS = 2,
    /* The first slot holds jumps to the hooks, which may be too far away for a branch. */
    TO_ENTRY_HOOK = 0,
    TO_EXIT_HOOK = CT_FAR_JUMP_BYTES,
    TO_CAREFUL_ENTRY = 2 * CT_FAR_JUMP_BYTES,
};

CT_SHARED const char ct_hook_enter_carefully[];

void __cyg_profile_func_enter(void *function, void *return_address);
void __cyg_profile_func_exit(void *function, void *return_address);

uintptr_t ct_hook_address(enum ct_hook hook)
{
    return (uintptr_t)(hook == CT_ENTRY_HOOK ? __cyg_profile_func_enter : __cyg_profile_func_exit);
}

/* Never unmapped, since unwinders look for addresses in the pools without the lock. Another module takes one over. */
struct pool {
    uint8_t code[SLOTS][CT_STUB_SLOT_BYTES];
    _Alignas(CT_LARGEST_PAGE_BYTES) uintptr_t words[SLOTS];
    _Alignas(CT_LARGEST_PAGE_BYTES) struct pool *older;
    const struct ct_module *module; /* NULL while the pool is free */
    struct ct_map counted_by_argument;
    size_t used_slots;
    struct ct_stub stubs[SLOTS];
};

static struct pool *newest;

static struct pool *pool_holding(uintptr_t address, size_t size_bytes)
{
    /* Pairs with the release in add_pool(). */
    struct pool *pool = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    while (pool && address - (uintptr_t)pool >= size_bytes)
        pool = pool->older;
    return pool;
}

static struct pool *pool_of(const struct ct_stub *stub)
{
    return pool_holding((uintptr_t)stub, sizeof(struct pool));
}

static uintptr_t code_of(const struct ct_stub *stub)
{
    const struct pool *pool = pool_of(stub);
    return (uintptr_t)pool->code[stub - pool->stubs];
}

static struct pool *add_pool(const struct ct_module *module)
{
    struct pool *pool = ct_patch_is_refused ? NULL : ct_patch_allocate_near(module, sizeof *pool);
    if (!pool)
        return NULL;
    ct_cpu_make_far_jump(pool->code[0] + TO_ENTRY_HOOK, ct_hook_address(CT_ENTRY_HOOK));
    ct_cpu_make_far_jump(pool->code[0] + TO_EXIT_HOOK, ct_hook_address(CT_EXIT_HOOK));
    ct_cpu_make_far_jump(pool->code[0] + TO_CAREFUL_ENTRY, (uintptr_t)ct_hook_enter_carefully);
    if (syscall(SYS_madvise, pool->words, sizeof pool->words, MADV_WIPEONFORK) != 0 ||
        !ct_patch_seal_code(pool->code, sizeof pool->code)) {
        ct_sys_unmap(pool, sizeof *pool);
        return NULL;
    }
    pool->older = newest;
    __atomic_store_n(&newest, pool, __ATOMIC_RELEASE);
    return pool;
}

static struct pool *pool_with_room(const struct ct_module *module)
{
    struct pool *found = NULL;
    for (struct pool *pool = newest; pool; pool = pool->older) {
        if (pool->module == module && pool->used_slots + MOST_STUB_SLOTS <= SLOTS)
            return pool;
        if (!pool->module && ct_patch_is_near(module, pool, sizeof *pool))
            found = pool;
    }
    if (found || (found = add_pool(module))) {
        found->used_slots = 1;
        __atomic_store_n(&found->module, module, __ATOMIC_RELEASE);
    }
    return found;
}

struct ct_counted *ct_stubs_counted_by(const struct ct_module *module, uintptr_t argument)
{
    struct ct_counted *counted = NULL;
    for (const struct pool *pool = newest; pool && !counted; pool = pool->older)
        if (pool->module == module)
            counted = ct_map_find(&pool->counted_by_argument, argument);
    return counted;
}

bool ct_stubs_introduce(const struct ct_module *module, uintptr_t argument, struct ct_counted *counted)
{
    const struct ct_counted *known = ct_stubs_counted_by(module, argument);
    if (known)
        return known == counted;
    struct pool *pool = pool_with_room(module);
    return pool && ct_map_put(&pool->counted_by_argument, argument, counted);
}

static void switch_stub(const struct ct_stub *stub)
{
    struct pool *pool = pool_of(stub);
    bool is_on = stub->is_exit ? stub->counted->is_quiet : stub->counted->is_counting;
    __atomic_store_n(&pool->words[stub - pool->stubs], is_on ? stub->argument : 0, __ATOMIC_SEQ_CST);
}

static struct ct_stub *add_stub(struct pool *pool, struct ct_stub wanted, const struct ct_patched_entry *entry)
{
    size_t slot = pool->used_slots;
    uintptr_t jumps = (uintptr_t)pool->code[0];
    struct ct_stub_code code = {
        .address = (uintptr_t)pool->code[slot],
        .word = &pool->words[slot],
        .otherwise = wanted.behind ? code_of(wanted.behind) : jumps + (wanted.is_exit ? TO_EXIT_HOOK : TO_ENTRY_HOOK),
        .careful = jumps + TO_CAREFUL_ENTRY,
        .counter_offset = offsetof(struct ct_lane, stub_counters) +
                          (wanted.counted->function->stub_counter_number - 1) * sizeof(uint64_t),
    };
    uint8_t bytes[MOST_STUB_SLOTS * CT_STUB_SLOT_BYTES] = {0};
    size_t slots = entry ? MOST_STUB_SLOTS : 1;
    if (entry) {
        wanted.copy = ct_cpu_make_patched_stub(bytes, &code, *entry);
        wanted.copied_from = entry->resume;
        wanted.copy_bytes = entry->resume_bytes;
    }
    if (!(entry ? wanted.copy : (wanted.is_exit ? ct_cpu_make_exit_stub : ct_cpu_make_entry_stub)(bytes, &code)) ||
        !ct_patch_add_code(pool->code[slot], bytes, slots * CT_STUB_SLOT_BYTES))
        return NULL;
    pool->stubs[slot + slots - 1] = wanted;
    struct ct_stub *stub = &pool->stubs[slot];
    *stub = wanted;
    stub->sibling = wanted.counted->stubs;
    __atomic_store_n(&pool->used_slots, slot + slots, __ATOMIC_RELEASE);
    __atomic_store_n(&wanted.counted->stubs, stub, __ATOMIC_RELEASE);
    switch_stub(stub);
    return stub;
}

uintptr_t ct_stubs_provide(const struct ct_module *module, struct ct_stub wanted)
{
    for (const struct ct_stub *stub = wanted.counted->stubs; stub; stub = stub->sibling)
        if (stub->argument == wanted.argument && stub->behind == wanted.behind && stub->is_exit == wanted.is_exit &&
            pool_of(stub)->module == module)
            return code_of(stub);
    struct pool *pool = pool_with_room(module);
    const struct ct_stub *stub = pool ? add_stub(pool, wanted, NULL) : NULL;
    return stub ? code_of(stub) : 0;
}

uintptr_t ct_stubs_add_for_patched(const struct ct_module *module, struct ct_stub wanted, struct ct_patched_entry entry)
{
    struct pool *pool = pool_with_room(module);
    const struct ct_stub *stub = pool ? add_stub(pool, wanted, &entry) : NULL;
    return stub ? code_of(stub) : 0;
}

void ct_stubs_switch(const struct ct_counted *counted)
{
    for (const struct ct_stub *stub = counted->stubs; stub; stub = stub->sibling)
        switch_stub(stub);
}

/* For where the kernel has not, as under an emulator. Reading first keeps pages that it has wiped untouched. */
void ct_stubs_switch_all_off(void)
{
    for (struct pool *pool = newest; pool; pool = pool->older)
        for (size_t slot = 1; slot < pool->used_slots; slot++)
            if (pool->words[slot])
                pool->words[slot] = 0;
}

void ct_stubs_switch_all(void)
{
    for (const struct pool *pool = newest; pool; pool = pool->older)
        for (size_t slot = 1; pool->module && slot < pool->used_slots; slot++)
            switch_stub(&pool->stubs[slot]);
}

static void unlist(const struct ct_stub *stub)
{
    struct ct_stub **link = &stub->counted->stubs;
    while (*link && *link != stub)
        link = &(*link)->sibling;
    if (*link)
        __atomic_store_n(link, stub->sibling, __ATOMIC_RELEASE);
}

void ct_stubs_forget(const struct ct_module *module)
{
    for (struct pool *pool = newest; pool; pool = pool->older) {
        if (pool->module != module)
            continue;
        for (size_t slot = 1; slot < pool->used_slots; slot++)
            unlist(&pool->stubs[slot]);
        ct_map_clear(&pool->counted_by_argument);
        __atomic_store_n(&pool->module, NULL, __ATOMIC_RELEASE);
    }
}

struct ct_stub *ct_stub_at(uintptr_t code)
{
    struct pool *pool = pool_holding(code, POOL_CODE_BYTES);
    return pool ? &pool->stubs[(code - (uintptr_t)pool) / CT_STUB_SLOT_BYTES] : NULL;
}

const char *ct_stubs_symbol_of(uintptr_t address)
{
    const struct ct_stub *stub = ct_stub_at(address);
    return !stub ? NULL : stub->is_exit ? "__cyg_profile_func_exit" : "__cyg_profile_func_enter";
}

uintptr_t ct_stubs_origin_of(uintptr_t address)
{
    const struct ct_stub *stub = ct_stub_at(address);
    return stub && address - stub->copy < stub->copy_bytes
               ? ct_features_origin_of_code(stub->copied_from + address - stub->copy)
               : 0;
}
