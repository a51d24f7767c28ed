#include "preload/code/identify.h"

#include "common/base/cpu/decode.h"
#include "common/base/glob.h"
#include "preload/host/dynamic.h"
#include "preload/host/lookup.h"

/* A non-PIE program that takes the address of a library's function makes its own PLT entry that address. A module does
 * the same for its own indirect functions, such as those with target_clones, and gives that entry no name. */
static uintptr_t past_stub(const struct ct_module *holder, uintptr_t address, struct ct_symbol symbol)
{
    uintptr_t target = symbol.is_stand_in ? ct_lookup_next(symbol.name).address : 0;
    bool may_be_stub =
        !symbol.size_bytes || ct_glob_matches(ct_span_of("*$plt*"), symbol.name); /* as mold names them */
    if (target || !may_be_stub ||
        !ct_range_holds(ct_module_code_at(holder, address), address + CT_MAX_INSTRUCTION_BYTES))
        return target ?: address;
    uintptr_t slot = ct_cpu_stub_slot(address);
    if (!ct_range_holds(ct_module_code_at(holder, slot), slot + sizeof slot - 1))
        return address;
    /* Until a lazy slot is bound, it leads back into the PLT. */
    target = *(const uintptr_t *)slot;
    return ct_range_holds(holder->range, target) && *ct_module_symbol(holder, target).name ? target : address;
}

/* The symbol through which the module got an address in another, or "". */
static const char *import_bound_to(struct ct_module *module, uintptr_t address)
{
    const char *symbol = ct_map_find(&module->imports, address);
    if (symbol)
        return symbol;
    struct ct_relocations relocations = ct_relocations_of(module->object);
    for (struct ct_relocation found; !symbol && ct_relocations_next(&relocations, &found);)
        if (found.kind == CT_RELOCATION_ADDRESS && *(const uintptr_t *)found.slot == address)
            symbol = found.symbol;
    ct_map_put(&module->imports, address, (void *)(symbol ?: ""));
    return symbol ?: "";
}

/* Where the site's own module defines a symbol, or 0. */
static uintptr_t own_definition(const struct ct_site *site, const struct ct_module *module, const char *symbol)
{
    struct ct_definition own = ct_lookup_in(module->object, symbol);
    if (!own.address)
        return 0;
    /* A symbol can have several versions, and an indirect one stands only for its resolver. */
    const char *container = ct_module_symbol(module, site->container.start).name;
    if (own.is_indirect)
        return ct_span_equals(ct_symbol_stem(container), ct_span_of(symbol)) ? site->container.start : 0;
    return strcmp(container, symbol) == 0 ? site->container.start : own.address;
}

/* If the site's module defines the function too, the code that ran is its own. If not, it has inlined the holder's. */
static struct ct_function *across_modules(const struct ct_site *site, struct ct_module *module,
                                          struct ct_module *holder, uintptr_t address)
{
    uint32_t cursor = 0;
    const char *symbol = NULL;
    uintptr_t own = 0;
    for (const char *next;
         (next = ct_symbol_next_export(&holder->symbols.index, address - holder->loaded.dlpi_addr, &cursor));) {
        uintptr_t found = own_definition(site, module, symbol = next);
        if (!own || (found && found == site->container.start))
            own = found;
    }
    /* What an indirect function resolves to is not exported. */
    if (!symbol && *(symbol = import_bound_to(module, address)) && !(own = own_definition(site, module, symbol)))
        return ct_function_named(holder, address, symbol);
    return own ? ct_function_at(module, own) : ct_function_at(holder, address);
}

struct ct_function *ct_identify_callee(const struct ct_site *site, struct ct_module *module)
{
    uintptr_t address = site->function;
    if (address == site->container.start)
        return ct_function_at(module, address);
    struct ct_module *holder = ct_module_at(address);
    if (holder && !ct_module_read(holder))
        return NULL;
    if (holder)
        address = past_stub(holder, address, ct_module_symbol(holder, address));
    if (address != site->function && (holder = ct_module_at(address)) && !ct_module_read(holder))
        return NULL;
    return module && holder && holder != module ? across_modules(site, module, holder, address)
                                                : ct_function_at(holder, address);
}
