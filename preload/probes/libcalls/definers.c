#include "preload/probes/libcalls/definers.h"

#include "common/base/arena.h"
#include "common/base/cpu/decode.h"
#include "preload/host/features.h"

static const char ENTRY_HOOK[] = "__cyg_profile_func_enter";

/* A slot can also be bound to one of this library's wrappers, to the vDSO, or to a PLT entry. */
struct ct_definer ct_definer_of(const struct ct_module *importer, const char *symbol, uintptr_t bound)
{
    struct ct_module *holder = bound ? ct_module_at(bound) : NULL;
    struct ct_definition definition = {0};
    if (holder && ct_lookup_may_define(holder->object))
        definition = ct_lookup_in(holder->object, symbol);
    if (!definition.address)
        definition = ct_lookup_import(importer->object, symbol);
    return (struct ct_definer){ct_module_at(definition.address), definition};
}

/* A module's two GOT slots for the entry hook, that of its PLT and that of its address; 0 for one that it lacks. */
struct hook_slots {
    uint64_t load_number; /* tells this load from others that the module's record has stood for */
    uintptr_t at[2];
};

static const uintptr_t *entry_hook_slots(const struct ct_module *module)
{
    static struct ct_map by_module;
    struct hook_slots *slots = ct_map_find(&by_module, (uintptr_t)module) ?: ct_arena_take(sizeof *slots);
    if (!slots)
        return NULL;
    if (slots->load_number == module->load_number)
        return slots->at;
    slots->at[0] = slots->at[1] = 0;
    struct ct_relocations relocations = ct_relocations_of(module->object);
    for (struct ct_relocation found; ct_relocations_next(&relocations, &found);)
        if (found.kind != CT_RELOCATION_POINTER && strcmp(found.symbol, ENTRY_HOOK) == 0)
            slots->at[found.kind == CT_RELOCATION_ADDRESS] = found.slot;
    __atomic_store_n(&slots->load_number, module->load_number, __ATOMIC_RELEASE);
    ct_map_put(&by_module, (uintptr_t)module, slots);
    return slots->at;
}

static bool stands_for_entry_hook(uintptr_t code)
{
    const char *symbol = ct_features_symbol_of_code(code);
    return symbol && strcmp(symbol, ENTRY_HOOK) == 0;
}

/* Compilers call the entry hook first, after at most a sanitizer's or a profiler's call. */
bool ct_definer_is_instrumented(struct ct_definer found)
{
    enum {
        MOST_CALLS = 3
    };
    struct ct_module *definer = found.module;
    struct ct_definition definition = found.definition;
    if (!definer || !ct_module_code_at(definer, definition.address).high)
        return false;
    const uintptr_t *slots = entry_hook_slots(definer);
    if (!slots || definition.is_indirect) /* the latter is only a resolver */
        return !slots || slots[0] || slots[1];
    unsigned calls = 0;
    for (size_t at = 0; (slots[0] || slots[1]) && at < definition.size_bytes && calls < MOST_CALLS;) {
        struct ct_instruction instruction = ct_cpu_decode(definition.address + at);
        uintptr_t slot = instruction.is_call && ct_module_code_at(definer, instruction.target).high
                             ? ct_cpu_stub_slot(instruction.target)
                         : instruction.target_slot ? instruction.target_slot
                                                   : instruction.loaded_slot;
        if ((slot && (slot == slots[0] || slot == slots[1])) || stands_for_entry_hook(instruction.target))
            return true;
        calls += instruction.is_call;
        at += instruction.length ? instruction.length : definition.size_bytes;
    }
    return false;
}
