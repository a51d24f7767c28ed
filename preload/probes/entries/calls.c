#include "preload/probes/entries/calls.h"

#include "preload/probes/entries/outcomes.h"
#include "preload/probes/entries/readers.h"
#include "preload/probes/entries/runtimes.h"
#include "preload/probes/entries/slots.h"

#include "common/base/system.h"

static bool describe(struct ct_way_in *way, struct ct_site *site)
{
    const struct ct_entry *entry = (const struct ct_entry *)way;
    struct ct_range code = {way->key, way->key + entry->size_bytes};
    struct ct_module *module = ct_module_at(way->key);
    struct ct_function *function = module ? ct_function_at(module, way->key) : NULL;
    if (!function)
        return false;
    site->callee = function;
    site->container = (struct ct_container){code.low, code.high, 0};
    /* Its other site, or an earlier load of its module, has had the same question. */
    if (!function->sites && ct_readers_include(module, code)) {
        function->is_never_timed = true;
        ct_outcomes_add_untimed(function, CT_PATCH_READS_RETURN);
    }
    way->needs_real_caller = function->is_never_timed;
    return true;
}

/* Generated code has no FDE, and its runtime may find its frames by the return address of the call that left it. A
 * module with symbols and no such runtime was only built without unwind tables. */
static bool may_divert(const struct ct_site *caller)
{
    if (caller->container.start || caller->cfi.kind == CT_CFI_SIGNAL)
        return true;
    struct ct_module *module = ct_module_at(caller->address);
    if (!module)
        return !ct_sys_is_readable(caller->address);
    return ct_module_read(module) && ct_runtime_of(module) == CT_RUNTIME_NONE &&
           (module->symbols.index.full.links || caller->cfi.kind == CT_CFI_NOT_CALLED ||
            ct_module_is_fundamental(module));
}

static void note_untimed(const struct ct_way_in *way, const struct ct_site *site, bool is_refused)
{
    (void)way;
    ct_outcomes_add_untimed(site->callee, is_refused ? CT_PATCH_FOREIGN_CALLER : CT_PATCH_NO_RELAY);
}

const struct ct_way_kind ct_patched_calls = {describe, may_divert, note_untimed};
