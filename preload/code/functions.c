#include "preload/code/functions.h"

#include "common/base/arena.h"
#include "common/format/trace/trace.h"
#include "preload/host/features.h"
#include "preload/output/notes.h"

static struct ct_function *newest;

/* Ids start at 1, so that a counter of 0 is a free one. */
uint32_t ct_functions_count(void)
{
    const struct ct_function *last = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    return last ? last->id + 1 : 1;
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
        .module = function->file ? function->file->id : CT_NO_MODULE,
        .value = function->address,
    };
    ct_notes_write(note, (struct ct_span){function->symbol, function->symbols_length}, ct_span_of(""));
    CT_TELL_FEATURES(function_published, function);
}

void ct_functions_publish(uint32_t first_id)
{
    for (const struct ct_function *function = newest; function && function->id >= first_id; function = function->next)
        publish(function);
}

static struct ct_function *add_function(const struct ct_module *module, uint64_t address, struct ct_span symbols)
{
    struct ct_function *function =
        ct_functions_count() < CT_MAX_FUNCTIONS ? ct_arena_take(sizeof *function + symbols.length + 1) : NULL;
    if (!function)
        return NULL;
    function->id = ct_functions_count();
    function->next = newest;
    function->file = module ? module->file : NULL;
    function->address = address;
    function->symbols_length = symbols.length;
    memcpy(function->symbol, symbols.chars, symbols.length);
    publish(function);
    __atomic_store_n(&newest, function, __ATOMIC_RELEASE);
    return function;
}

static struct ct_map *functions_of(struct ct_module *module)
{
    static struct ct_map outside_modules;
    return module ? &module->file->functions : &outside_modules;
}

static uint64_t link_time_address(const struct ct_module *module, uintptr_t address)
{
    return address - (module ? module->loaded.dlpi_addr : 0);
}

/* Two builds can have one build id, if the linker was given it or one was stripped. So the symbols must agree too. */
static struct ct_function *find_or_add(struct ct_module *module, uint64_t key, uintptr_t address,
                                       struct ct_span symbols)
{
    struct ct_function *function = ct_map_find(functions_of(module), key);
    if (!function || !ct_span_equals((struct ct_span){function->symbol, function->symbols_length}, symbols)) {
        function = add_function(module, link_time_address(module, address), symbols);
        if (!function || !ct_map_put(functions_of(module), key, function))
            return NULL;
    }
    function->module = module;
    function->load_number = module ? module->load_number : 0;
    return function;
}

struct ct_function *ct_function_at(struct ct_module *module, uintptr_t address)
{
    static char buffer[CT_MAX_NAME_BYTES];
    if (module && !ct_module_read(module))
        return NULL;
    uint64_t key = link_time_address(module, address);
    struct ct_function *known = ct_map_find(functions_of(module), key);
    if (known && module && known->load_number == module->load_number)
        return known;
    return find_or_add(module, key, address,
                       module ? ct_symbols_at(&module->symbols.index, key, buffer, sizeof buffer) : ct_span_of(""));
}

struct ct_function *ct_function_named(struct ct_module *module, uintptr_t address, const char *symbol)
{
    if (module && !module->object)
        module = NULL;
    if (module && !ct_module_read(module))
        return NULL;
    struct ct_span name = ct_span_of(symbol);
    if (name.length >= CT_MAX_NAME_BYTES)
        name.length = CT_MAX_NAME_BYTES - 1;
    return find_or_add(module, ct_hash_bytes(name.chars, name.length) | 1ULL << 63 /* which no address is */, address,
                       name);
}
