#include "preload/code/selectors.h"

#include "common/base/arena.h"
#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/base/system.h"
#include "common/format/trace/trace.h"

struct demangling {
    _Alignas(16) const char *symbol;
    char name[CT_MAX_NAME_BYTES];
};

static void demangle(void *argument)
{
    struct demangling *demangling = argument;
    ct_demangle(demangling->symbol, CT_NAME_QUALIFIED, demangling->name, sizeof demangling->name);
}

/* The name lasts until the next call. */
static const char *qualify(const char *symbol)
{
    static char *stack_top;
    if (symbol[0] != '_' ||
        (!stack_top && !(stack_top = ct_sys_allocate_stack(CT_DEMANGLE_STACK_BYTES + sizeof(struct demangling)))))
        return symbol;
    struct demangling *demangling = (struct demangling *)stack_top - 1;
    demangling->symbol = symbol;
    ct_cpu_call_on_stack(demangling, demangle, demangling);
    return demangling->name;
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
