#include "preload/code/sites.h"

#include "common/base/system.h"
#include "common/format/trace/events.h"
#include "common/format/trace/trace.h"
#include "preload/code/identify.h"
#include "preload/code/levels.h"
#include "preload/code/spares.h"
#include "preload/host/features.h"
#include "preload/host/fork_guard.h"
#include "preload/host/lock.h"

enum {
    MOST_FRAME_BYTES = 1 << 24
};

CT_THREAD_LOCAL struct dl_phdr_info *ct_sites_libunwind_module;

static void check_rows_once(void)
{
    static bool is_checked;
    struct ct_module *own = is_checked ? NULL : ct_module_at((uintptr_t)ct_cpu_check_rows);
    if (!own)
        return;
    ct_sites_libunwind_module = &own->loaded;
    if (!ct_cpu_check_rows())
        __atomic_fetch_or(&ct_host_flags, CT_IMAGE_NO_CFI, __ATOMIC_RELAXED);
    is_checked = true;
}

struct ct_site ct_sites_describe(uintptr_t address, uintptr_t key, struct ct_module *module)
{
    static struct ct_fork_guard libunwind = {.fork_waits = 500};
    static struct dl_phdr_info no_module = {.dlpi_name = ""};
    struct ct_site site = {.address = address, .function = key, .cfi = ct_cfi_without_frame(CT_CFI_UNKNOWN)};
    uintptr_t origin = key == CT_SITE_NEXT_INSTRUCTION ? ct_features_origin_of_code(address) : 0;
    CT_FOR_FEATURES_WITH(moved_call_before, feature)
    if (key == CT_SITE_RETURN_ADDRESS && feature->moved_call_before(address))
        origin = address - 1;
    if (origin) {
        site = ct_sites_describe(origin, CT_SITE_NEXT_INSTRUCTION, ct_module_at(origin));
        return (struct ct_site){.address = address, .function = key, .cfi = site.cfi, .container = site.container};
    }
    if (ct_features_symbol_of_code(address))
        site.cfi = ct_cfi_before_frame();
    if (libunwind.is_inside || ct_cfi_has_frame(site.cfi))
        return site;
    ct_fork_guard_enter(&libunwind);
    check_rows_once();
    ct_sites_libunwind_module = module ? &module->loaded : &no_module;
    site.cfi =
        ct_cfi_find(address, key == CT_SITE_NEXT_INSTRUCTION, ct_module_code_at(module, address), &site.container);
    ct_sites_libunwind_module = NULL;
    ct_fork_guard_leave(&libunwind);
    return site;
}

static struct ct_site *spare_for(const struct ct_site *site, const struct ct_module *module)
{
    return module ? ct_spares_take(site, &module->code) : NULL;
}

const struct ct_site *ct_sites_learn(uintptr_t address, uintptr_t key)
{
    ct_lock();
    struct ct_site *known = ct_site_find(address, key);
    if (!known) {
        struct ct_module *module = ct_module_at(address);
        struct ct_site site = ct_sites_describe(address, key, module);
        if ((known = ct_site_copy_over(spare_for(&site, module), &site)))
            ct_site_publish(known);
    }
    ct_unlock();
    return known;
}

struct ct_container ct_sites_container(uintptr_t address)
{
    return ct_sites_describe(address, CT_SITE_NEXT_INSTRUCTION, ct_module_at(address)).container;
}

static bool finds_return_address(struct ct_cfi cfi, struct ct_position position, uintptr_t return_address)
{
    uintptr_t slot = ct_cfi_return_slot(cfi, ct_cfi_cfa(cfi, position));
    bool is_on_same_page = slot / CT_PAGE_BYTES == position.sp / CT_PAGE_BYTES;
    return ct_cfi_has_frame(cfi) && slot >= position.sp && slot % sizeof slot == 0 &&
           (is_on_same_page || ct_sys_is_readable(slot)) &&
           ct_cpu_plain_address(*(const uintptr_t *)slot) == return_address;
}

static struct ct_cfi checked_cfi(struct ct_cfi cfi, struct ct_position position, uintptr_t return_address)
{
    if (finds_return_address(cfi, position, return_address))
        return cfi;
    if (position.fp - position.sp < MOST_FRAME_BYTES &&
        finds_return_address(ct_cfi_by_frame_pointer(), position, return_address))
        return ct_cfi_by_frame_pointer();
    return ct_cfi_without_frame(CT_CFI_UNKNOWN);
}

static bool names_differ(const char *left, const char *right)
{
    struct ct_span left_stem = ct_symbol_stem(left);
    struct ct_span right_stem = ct_symbol_stem(right);
    return left_stem.length && right_stem.length && !ct_span_equals(left_stem, right_stem);
}

static bool is_inlined(const struct ct_site *site, const struct ct_function *function, const struct ct_module *module)
{
    if (site->container.start)
        return names_differ(function->symbol, ct_module_symbol(module, site->container.start).name);
    size_t size_bytes = ct_module_symbol(module, site->function).size_bytes;
    return size_bytes && site->address - site->function > size_bytes;
}

static const struct ct_site *add_entry(struct ct_site *site, const struct ct_module *module)
{
    struct ct_function *function = site->callee;
    struct ct_site *spare = spare_for(site, module); /* which is still in its function's list */
    if (!function->sites)
        ct_levels_assign(function);
    /* If such a call ended at its own jump, its trigger would miss the time that follows. */
    site->holds_chain = site->is_tail_call && function->trigger_ticks;
    site->id = function->id;
    site->code = CT_CODE_FIRST_FUNCTION + function->id;
    site->route.from_fp = site->cfi.from_fp;
    site->sibling = spare ? spare->sibling : function->sites;
    ct_levels_update_site(site, function);
    /* A fork must not find it in the table and missing from its function's list, or no pause would reach it. */
    struct ct_site *added = ct_site_copy_over(spare, site);
    if (added && !spare)
        __atomic_store_n(&function->sites, added, __ATOMIC_RELEASE);
    if (added)
        ct_site_publish(added);
    return added;
}

const struct ct_site *ct_sites_add_entry(struct ct_site *site)
{
    const struct ct_module *module = ct_module_at(site->address);
    CT_TELL_FEATURES(site_added, site, module);
    return add_entry(site, module);
}

static const struct ct_site *describe_entry(struct ct_position position, uintptr_t address, uintptr_t return_address)
{
    struct ct_module *module = ct_module_at(position.pc);
    if (module && !ct_module_read(module))
        return NULL;
    struct ct_site site = ct_sites_describe(position.pc, address, module);
    struct ct_function *function = ct_identify_callee(&site, module);
    if (!function)
        return NULL;
    site.cfi = checked_cfi(site.cfi, position, return_address);
    if (module) {
        site.is_known_inlined = is_inlined(&site, function, module);
        site.skips_exit_hooks = module->symbols.is_from_clang;
    }
    site.callee = function;
    CT_TELL_FEATURES(site_added, &site, module);
    return add_entry(&site, module);
}

const struct ct_site *ct_sites_learn_entry(struct ct_position position, uintptr_t function, uintptr_t return_address)
{
    ct_lock();
    const struct ct_site *site = ct_site_find(position.pc, function);
    if (!site)
        site = describe_entry(position, function, return_address);
    ct_unlock();
    return site;
}
