#include "preload/functions.h"

#include "format/system.h"
#include "preload/image.h"
#include "preload/levels.h"
#include "preload/lookup.h"
#include "preload/values.h"
#include "rules/demangle.h"
#include "rules/glob.h"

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
        ct_functions_count() < CT_MAX_FUNCTIONS ? ct_memory_take(sizeof *function + symbol.length + 1) : NULL;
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

struct ct_function *ct_function_at(uintptr_t address)
{
    static struct ct_map outside_modules;
    address = real_address(address);
    struct ct_module *module = ct_module_at(address);
    if (module && !ct_module_read(module))
        return NULL;
    struct ct_map *known = module ? &module->functions : &outside_modules;
    struct ct_function *function = ct_map_find(known, address);
    if (function)
        return function;
    function = add_function(module, address, ct_span_of(module ? ct_module_symbol(module, address).name : ""));
    return function && ct_map_put(known, address, function) ? function : NULL;
}

static void qualify(void *argument)
{
    struct ct_function *function = argument;
    char name[CT_MAX_NAME_BYTES];
    ct_demangle(function->symbol, CT_NAME_QUALIFIED, name, sizeof name);
    char *copy = ct_memory_take(strlen(name) + 1);
    if (copy)
        function->qualified_name = memcpy(copy, name, strlen(name));
}

static const char *qualified_name_of(struct ct_function *function)
{
    enum {
        STACK_BYTES = CT_DEMANGLE_STACK_BYTES + 2 * CT_MAX_NAME_BYTES
    };
    static char *large_stack;
    if (!function->qualified_name && function->symbol[0] == '_' &&
        (large_stack || (large_stack = ct_sys_allocate(STACK_BYTES))))
        ct_arch_call_on_stack(function, qualify, large_stack + STACK_BYTES);
    return function->qualified_name ? function->qualified_name : function->symbol;
}

bool ct_function_matches(struct ct_function *function, struct ct_span selector)
{
    return ct_selector_matches(selector, qualified_name_of(function),
                               function->module ? ct_path_file_name(function->module->path) : "");
}

bool ct_function_matches_any(struct ct_function *function, struct ct_span selectors)
{
    while (selectors.length)
        if (ct_function_matches(function, ct_span_trim(ct_span_split(&selectors, ';'))))
            return true;
    return false;
}
