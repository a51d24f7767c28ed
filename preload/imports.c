#include "preload/imports.h"

#include "preload/balance.h"
#include "preload/dynamic.h"
#include "preload/environment.h"
#include "preload/libcalls.h"
#include "preload/lookup.h"
#include "preload/patch.h"
#include "preload/skipped.h"
#include "preload/slot_uses.h"
#include "preload/slow.h"
#include "rules/glob.h"

bool ct_imports_are_timed;

/* The runtime itself calls into these, or they run while the program's frames are being unwound. */
static bool is_left_alone(const struct link_map *object)
{
    static const char SYSTEM[] = "libc.so*;ld-linux*;libgcc_s.so*;libunwind*;lib?san.so*;libhwasan.so*;libubsan.so*;"
                                 "libclang_rt.*";
    return object->l_ld == _DYNAMIC || ct_globs_match(ct_span_of(SYSTEM), ct_path_file_name(object->l_name));
}

/* Each is 0 if the module has none of that kind. */
static const uintptr_t *entry_hook_slots(struct ct_module *module)
{
    struct ct_relocations relocations = ct_relocations_of(module->object);
    for (struct ct_relocation found; !module->has_found_hook_slots && ct_relocations_next(&relocations, &found);)
        if (found.kind != CT_RELOCATION_POINTER && strcmp(found.symbol, "__cyg_profile_func_enter") == 0)
            module->hook_slots[found.kind == CT_RELOCATION_ADDRESS] = found.slot;
    module->has_found_hook_slots = true;
    return module->hook_slots;
}

/* Compilers call the entry hook first, after at most a sanitizer's or a profiler's call. */
static bool is_instrumented(struct ct_module *definer, struct ct_definition definition)
{
    enum {
        MOST_CALLS = 3
    };
    if (!definer || !ct_module_code_at(definer, definition.address).high)
        return false;
    const uintptr_t *slots = entry_hook_slots(definer);
    unsigned calls = 0;
    for (size_t at = 0; (slots[0] || slots[1]) && at < definition.size_bytes && calls < MOST_CALLS;) {
        struct ct_instruction instruction = ct_arch_decode(definition.address + at);
        uintptr_t slot = instruction.is_call && ct_module_code_at(definer, instruction.target).high
                             ? ct_arch_stub_slot(instruction.target)
                         : instruction.target_slot ? instruction.target_slot
                                                   : instruction.loaded_slot;
        if (slot && (slot == slots[0] || slot == slots[1]))
            return true;
        calls += instruction.is_call;
        at += instruction.length ? instruction.length : definition.size_bytes;
    }
    return false;
}

static bool is_lazy(const struct ct_module *importer, const struct ct_relocation *relocation)
{
    return relocation->kind == CT_RELOCATION_CALL && ct_range_holds(importer->range, *(uintptr_t *)relocation->slot);
}

/* A non-PIE program's linkage stub stands for a function whose address it takes, and leads to the program's slot. */
static bool leads_to_other_slot(uintptr_t target, const char *symbol)
{
    const struct ct_module *module = ct_module_at(target);
    return module && module->object == _r_debug.r_map && !ct_lookup_in(module->object, symbol).address;
}

static bool is_chosen(const struct ct_relocation *relocation, struct ct_module *definer,
                      struct ct_definition definition)
{
    const char *symbol = relocation->symbol;
    if ((!definition.address && relocation->kind != CT_RELOCATION_CALL) ||
        !ct_symbol_matches_any(symbol, definer ? ct_module_file_name(definer) : "", ct_environment.settings.libcalls) ||
        is_instrumented(definer, definition))
        return false;
    bool is_unsafe = ct_import_is_unsafe(symbol) || relocation->has_own_convention;
    if (!is_unsafe && relocation->kind != CT_RELOCATION_POINTER)
        return true;
    ct_skipped_add(symbol, is_unsafe ? CT_SKIP_UNSAFE : CT_SKIP_ADDRESS_TAKEN);
    return false;
}

/* Returns NULL unless the slot has to lead to a stub. */
static struct ct_import *import_for(const struct ct_module *importer, const struct ct_relocation *relocation)
{
    const char *symbol = relocation->symbol;
    if (!relocation->is_import || ct_import_is_glue(symbol))
        return NULL;
    /* The loader decides what is called. This look-up only names its module. */
    struct ct_definition definition = ct_lookup_import(importer->object, symbol);
    struct ct_import wanted = {
        .slot = relocation->slot,
        .importer = importer,
        .definer = ct_module_at(definition.address),
        .definition = definition.address,
        .symbol = symbol,
        .needs_real_caller = relocation->kind != CT_RELOCATION_POINTER && ct_import_needs_real_caller(symbol),
    };
    if (!is_chosen(relocation, wanted.definer, definition) && !wanted.needs_real_caller)
        return NULL;
    wanted.target = *(const uintptr_t *)relocation->slot;
    if (!wanted.target || (!is_lazy(importer, relocation) && leads_to_other_slot(wanted.target, symbol)))
        return NULL;
    struct ct_import *import = ct_import_add(&wanted);
    if (!import)
        ct_import_note_skipped(&wanted, CT_SKIP_NO_ROOM);
    return import;
}

static bool patch_word(const struct ct_module *module, uintptr_t address, uintptr_t word)
{
    return ct_patch(module, address, &word, sizeof word);
}

/* A lazy slot is bound by the loader as ever, at its first call. The loader is told to store the answer in the import,
 * so the slot keeps leading to the stub. */
static bool lead_to_stub(const struct ct_import *import, const struct ct_relocation *relocation)
{
    const struct ct_module *module = import->importer;
    return (!is_lazy(module, relocation) || patch_word(module, (uintptr_t)&relocation->entry->r_offset,
                                                       (uintptr_t)&import->target - module->loaded.dlpi_addr)) &&
           patch_word(module, import->slot, ct_import_stub(import));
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

static void take_new_modules(struct ct_thread *thread, void *position)
{
    if (position)
        ct_balance_settle(thread, *(struct ct_position *)position);
    ct_lock();
    ct_modules_forget_unloaded(); /* libc unloads some without calling dlclose() */
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        struct ct_module *module = ct_module_at((uintptr_t)object->l_ld);
        if (!module || module->has_chosen_imports)
            continue;
        module->has_chosen_imports = true;
        if (!is_left_alone(object))
            lead_slots_to_stubs(module);
    }
    ct_unlock();
}

void ct_imports_start(void)
{
    ct_imports_are_timed = ct_environment.settings.libcalls.length;
    if (ct_imports_are_timed)
        ct_slow_run_bare(take_new_modules, NULL);
}

/* Every library's start-up code calls this, if it is defined: after relocation, before its constructors, and under the
 * loader's lock. A wrapper of dlopen() could do nothing afterwards without changing where that looks for files. */
CT_EXPORT void __gmon_start__(void)
{
    if (ct_imports_are_timed && !ct_slow_run_if_known(take_new_modules, &CT_CALLER_POSITION()))
        ct_slow_run_bare(take_new_modules, NULL);
}
