#include "preload/code/functions.h"

#include "common/base/arena.h"
#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/base/system.h"
#include "common/format/trace/events.h"
#include "preload/code/levels.h"
#include "preload/host/lookup.h"
#include "preload/output/image.h"
#include "preload/probes/values/plans.h"

static struct ct_function *newest;

/* Ids start at 1, so that a counter of 0 is a free one. */
uint32_t ct_functions_count(void)
{
    return newest ? newest->id + 1 : 1;
}

struct ct_function *ct_functions_first(void)
{
    return newest;
}

static void publish(const struct ct_function *function)
{
    struct ct_note note = {
        .kind = CT_NOTE_FUNCTION,
        .id = function->id,
        .module = function->module ? function->module->id : CT_NO_MODULE,
        .value = function->address,
    };
    ct_image_note(note, ct_span_of(function->symbol), ct_span_of(""));
    ct_values_publish(function);
}

void ct_functions_publish(uint32_t first_id)
{
    for (const struct ct_function *function = newest; function && function->id >= first_id; function = function->next)
        publish(function);
}

static struct ct_function *add_function(const struct ct_module *module, uintptr_t address, struct ct_span symbol)
{
    if (symbol.length >= CT_MAX_NAME_BYTES)
        symbol.length = CT_MAX_NAME_BYTES - 1;
    struct ct_function *function =
        ct_functions_count() < CT_MAX_FUNCTIONS ? ct_arena_take(sizeof *function + symbol.length + 1) : NULL;
    if (!function)
        return NULL;
    function->id = ct_functions_count();
    function->next = newest;
    function->module = module;
    function->address = address - (module ? module->loaded.dlpi_addr : 0);
    memcpy(function->symbol, symbol.chars, symbol.length);
    publish(function);
    __atomic_store_n(&newest, function, __ATOMIC_RELEASE);
    ct_levels_assign(function);
    return function;
}

/* A non-PIE program that takes the address of a library's function makes its own linkage stub that address. */
static uintptr_t real_address(uintptr_t address)
{
    struct ct_module *module = ct_module_at(address);
    if (!module || !ct_module_read(module))
        return address;
    struct ct_symbol symbol = ct_module_symbol(module, address);
    uintptr_t real = symbol.is_stand_in ? ct_lookup_next(symbol.name).address : 0;
    return real ? real : address;
}

static struct ct_map *functions_of(struct ct_module *module)
{
    static struct ct_map outside_modules;
    return module ? &module->functions : &outside_modules;
}

static struct ct_function *add_under(uintptr_t key, struct ct_module *module, uintptr_t address, const char *symbol)
{
    struct ct_function *function = add_function(module, address, ct_span_of(symbol));
    return function && ct_map_put(functions_of(module), key, function) ? function : NULL;
}

struct ct_function *ct_function_at(uintptr_t address)
{
    address = real_address(address);
    struct ct_module *module = ct_module_at(address);
    if (module && !ct_module_read(module))
        return NULL;
    struct ct_function *known = ct_map_find(functions_of(module), address);
    return known ? known : add_under(address, module, address, module ? ct_module_symbol(module, address).name : "");
}

struct ct_function *ct_function_named(struct ct_module *module, uintptr_t address, const char *symbol)
{
    if (module && !module->object)
        module = NULL;
    if (module && !ct_module_read(module))
        return NULL;
    uintptr_t key = ct_hash_bytes(symbol, strlen(symbol)) | 1ULL << 63; /* which no address is */
    struct ct_function *known = ct_map_find(functions_of(module), key);
    return known ? known : add_under(key, module, address, symbol);
}

const struct ct_site *ct_function_add_site(struct ct_function *function, struct ct_site *site)
{
    site->id = function->id;
    site->code = CT_CODE_FIRST_FUNCTION + function->id;
    site->route.from_fp = site->rule.from_fp;
    ct_levels_update_site(site, function);
    site->details = function;
    site->sibling = function->sites;
    struct ct_site *added = ct_site_add(site);
    if (added)
        function->sites = added;
    return added;
}

struct demangling {
    const char *symbol;
    char name[CT_MAX_NAME_BYTES];
};

static void demangle(void *argument)
{
    struct demangling *demangling = argument;
    ct_demangle(demangling->symbol, CT_NAME_QUALIFIED, demangling->name, sizeof demangling->name);
}

/* Lasts until the next call. */
static const char *qualify(const char *symbol)
{
    static struct {
        char stack[CT_DEMANGLE_STACK_BYTES + CT_MAX_NAME_BYTES];
        struct demangling demangling;
    } * room;
    if (symbol[0] != '_' || (!room && !(room = ct_sys_allocate(sizeof *room))))
        return symbol;
    room->demangling.symbol = symbol;
    ct_cpu_call_on_stack(&room->demangling, demangle, room->stack + sizeof room->stack);
    return room->demangling.name;
}

static const char *qualified_name_of(struct ct_function *function)
{
    if (function->qualified_name)
        return function->qualified_name;
    const char *name = qualify(function->symbol);
    char *copy = name == function->symbol ? NULL : ct_arena_take(strlen(name) + 1);
    if (copy)
        function->qualified_name = memcpy(copy, name, strlen(name) + 1);
    return name;
}

static const char *module_file_name_of(const struct ct_function *function)
{
    return function->module ? ct_module_file_name(function->module) : "";
}

bool ct_function_matches(struct ct_function *function, struct ct_span selector)
{
    return ct_selector_matches(selector, qualified_name_of(function), module_file_name_of(function));
}

static bool matches_any(const char *qualified_name, const char *module_file_name, struct ct_span selectors)
{
    while (selectors.length)
        if (ct_selector_matches(ct_span_trim(ct_span_split(&selectors, ';')), qualified_name, module_file_name))
            return true;
    return false;
}

bool ct_function_matches_any(struct ct_function *function, struct ct_span selectors)
{
    return selectors.length && matches_any(qualified_name_of(function), module_file_name_of(function), selectors);
}

bool ct_symbol_matches_any(const char *symbol, const char *module_file_name, struct ct_span selectors)
{
    return matches_any(qualify(symbol), module_file_name, selectors);
}
