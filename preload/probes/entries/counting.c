#include "preload/probes/entries/counting.h"

#include "common/settings/filter.h"
#include "preload/code/patch.h"
#include "preload/probes/counters/counters.h"
#include "preload/probes/counters/stubs.h"
#include "preload/probes/entries/code.h"
#include "preload/probes/entries/readers.h"
#include "preload/probes/entries/slots.h"

static uintptr_t add_stub(const struct ct_module *module, const struct ct_entry *entry, struct ct_counted *counted)
{
    uintptr_t start = entry->way.key;
    struct ct_pristine code = ct_pristine_code(module, (struct ct_range){start, start + entry->size_bytes});
    struct ct_patched_entry patched = {
        .head = ct_entry_head(entry),
        .resume = entry->has_pad ? start + entry->patch_offset + entry->covered_bytes : entry->way.target,
        .resume_bytes = entry->ends_with_call ? 0 : entry->copy_bytes,
        .distances = entry->distances,
        .keeps_flags = !code.bytes || !ct_cpu_ignores_flags(code),
    };
    return ct_stubs_add_for_patched(module, (struct ct_stub){.counted = counted, .argument = start}, patched);
}

bool ct_counting_speed_up(const struct ct_hot_hook *hook)
{
    const struct ct_entry *entry = hook->is_exit || ct_patch_is_refused ? NULL : ct_entry_at(hook->function);
    const struct ct_site *site = entry ? ct_site_find(hook->pc, hook->function) : NULL;
    if (!site || !site->is_diverted || site->callee->level != CT_LEVEL_COUNT || entry->way.needs_real_caller)
        return false;
    uintptr_t address = entry->way.key + entry->patch_offset;
    uint8_t old[CT_ENTRY_JUMP_BYTES];
    uint8_t new[sizeof old];
    ct_cpu_make_entry_jump(old, address, ct_entry_head(entry));
    if (memcmp((const void *)address, old, sizeof old) != 0 || !ct_patch_is_one_store(address, sizeof old))
        return false;
    struct ct_module *module = ct_module_at(address);
    struct ct_counted *counted = module ? ct_counters_take_up(site->callee) : NULL;
    uintptr_t stub = counted ? add_stub(module, entry, counted) : 0;
    ct_cpu_make_entry_jump(new, address, stub);
    return stub && ct_patch_code(module, address, old, new, sizeof new);
}
