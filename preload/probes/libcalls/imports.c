#include "preload/probes/libcalls/imports.h"

#include "common/base/glob.h"
#include "common/base/text.h"
#include "preload/code/patch.h"
#include "preload/code/selectors.h"
#include "preload/engine/slow.h"
#include "preload/host/environment.h"
#include "preload/probes/libcalls/definers.h"
#include "preload/probes/libcalls/records.h"
#include "preload/probes/libcalls/skipped.h"
#include "preload/probes/libcalls/slot_uses.h"

static bool is_lazy(const struct ct_module *importer, const struct ct_relocation *relocation)
{
    return relocation->kind == CT_RELOCATION_CALL && ct_range_holds(importer->range, *(uintptr_t *)relocation->slot);
}

/* A non-PIE program's PLT entry stands for a function whose address it takes, and leads to the program's slot. */
static bool leads_to_other_slot(uintptr_t target, const char *symbol)
{
    const struct ct_module *module = ct_module_at(target);
    return module && module->object == _r_debug.r_map && !ct_lookup_in(module->object, symbol).address;
}

static bool is_chosen(const struct ct_relocation *relocation, struct ct_definer definer)
{
    const char *symbol = relocation->symbol;
    if ((!definer.module && relocation->kind != CT_RELOCATION_CALL) ||
        !ct_symbol_matches_any(symbol, definer.module ? ct_module_file_name(definer.module) : "",
                               ct_environment.settings.libcalls) ||
        ct_definer_is_instrumented(definer))
        return false;
    bool is_unsafe = ct_import_is_unsafe(symbol) || relocation->has_own_convention;
    if (!is_unsafe && relocation->kind != CT_RELOCATION_POINTER)
        return true;
    ct_skipped_add(symbol, is_unsafe ? CT_SKIP_UNSAFE : CT_SKIP_ADDRESS_TAKEN);
    return false;
}

/* Returns NULL unless the slot has to lead to a stub. */
static struct ct_import *import_for(struct ct_module *importer, const struct ct_relocation *relocation)
{
    const char *symbol = relocation->symbol;
    if ((!relocation->is_import && relocation->kind == CT_RELOCATION_POINTER) || ct_import_is_glue(symbol) ||
        !ct_range_holds(importer->range, relocation->slot))
        return NULL;
    uintptr_t target = relocation->kind == CT_RELOCATION_POINTER ? 0 : *(const uintptr_t *)relocation->slot;
    struct ct_definer definer = ct_definer_of(importer, symbol, is_lazy(importer, relocation) ? 0 : target);
    if (!relocation->is_import && (!definer.module || definer.module == importer))
        return NULL;
    bool needs_real_caller = relocation->kind != CT_RELOCATION_POINTER && ct_import_needs_real_caller(symbol);
    struct ct_import wanted = {
        .way = {target, relocation->slot, NULL, needs_real_caller, .is_passed_through = needs_real_caller},
        .importer = importer,
        .definer = definer.module,
        .definition = definer.definition.address,
        .symbol = symbol,
    };
    if ((!is_chosen(relocation, definer) && !wanted.way.needs_real_caller) || ct_import_at(relocation->slot))
        return NULL;
    if (!wanted.way.target || (!is_lazy(importer, relocation) && leads_to_other_slot(wanted.way.target, symbol)))
        return NULL;
    struct ct_import *import = ct_import_add(&wanted);
    if (!import)
        ct_import_note_skipped(&wanted, CT_SKIP_NO_ROOM);
    return import;
}

static bool patch_word(struct ct_module *module, uintptr_t address, uintptr_t word)
{
    return ct_patch(module, address, &word, sizeof word);
}

/* A lazy slot is bound by the loader as ever, at its first call. The loader is told to store the answer in the import,
 * so the slot keeps leading to the stub. */
static bool lead_to_stub(struct ct_import *import, const struct ct_relocation *relocation)
{
    struct ct_module *module = import->importer;
    if (is_lazy(module, relocation)) {
        ct_import_bind_lazily(import, relocation->entry - ct_relocations_of(module->object).calls);
        if (!patch_word(module, (uintptr_t)&relocation->entry->r_offset,
                        (uintptr_t)&import->way.target - module->loaded.dlpi_addr))
            return false;
    }
    return patch_word(module, import->way.key, ct_import_stub(import));
}

static void lead_slots_to_stubs(struct ct_module *module)
{
    struct ct_shared_slots shared = {.module = module};
    struct ct_relocations relocations = ct_relocations_of(module->object);
    for (struct ct_relocation relocation; ct_relocations_next(&relocations, &relocation);) {
        struct ct_import *import = import_for(module, &relocation);
        if (import && relocation.kind == CT_RELOCATION_ADDRESS)
            ct_shared_slots_add(&shared, import);
        else if (import && !lead_to_stub(import, &relocation))
            ct_import_note_skipped(import, CT_SKIP_NOT_WRITABLE);
    }
    ct_shared_slots_lead_to_stubs(&shared);
}

/* A lazy import need not be defined until it is called. */
static void find_late_definers(void)
{
    for (struct ct_import *import = NULL; (import = ct_imports_next(import));) {
        if (import->definer)
            continue;
        struct ct_definer definer = ct_definer_of(import->importer, import->symbol, 0);
        import->definer = definer.module;
        import->definition = definer.definition.address;
        import->way.is_passed_through |= ct_definer_is_instrumented(definer);
    }
}

/* The glob that takes everything singles out nothing. */
static bool chooses(struct ct_function *function)
{
    for (struct ct_span globs = ct_environment.settings.libcalls; globs.length;) {
        struct ct_span glob = ct_span_trim(ct_span_split(&globs, ';'));
        if (glob.length && !ct_span_is(glob, "*") && ct_function_matches(function, glob))
            return true;
    }
    return false;
}

static bool load(void)
{
    if (!ct_environment.settings.libcalls.length)
        return false;
    ct_slow_keeps_vectors = true;
    return true;
}

static void take_module(struct ct_module *module)
{
    if (!ct_module_is_fundamental(module))
        lead_slots_to_stubs(module);
    find_late_definers();
}

static void forget_module(const struct ct_module *module)
{
    ct_imports_forget(module);
    ct_shared_slots_forget(module);
}

const struct ct_feature ct_libcalls_feature = {
    .load = load,
    .image_started = ct_skipped_publish,
    .module_loaded = take_module,
    .module_unloaded = forget_module,
    .chooses = chooses,
    .symbol_of_slot = ct_import_at,
};
