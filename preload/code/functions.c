#include "preload/code/functions.h"

#include "common/base/arena.h"
#include "common/format/trace/trace.h"
#include "preload/host/features.h"
#include "preload/host/lookup.h"
#include "preload/output/notes.h"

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
    ct_notes_write_text(note, function->symbol);
    CT_TELL_FEATURES(function_published, function);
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
    return function;
}

/* A non-PIE program that takes the address of a library's function makes its own PLT entry that address. */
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
