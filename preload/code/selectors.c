#include "preload/code/selectors.h"

#include "common/base/arena.h"
#include "common/base/demangle.h"
#include "common/base/names/naming.h"
#include "common/base/system.h"
#include "common/format/trace/trace.h"

struct spelling_job {
    _Alignas(16) const struct ct_named *function;
    struct ct_span spellings;
    char buffer[2 * CT_MAX_NAME_BYTES];
};

static void run_job(void *argument)
{
    struct spelling_job *job = argument;
    job->spellings = ct_named_spell(job->function, job->buffer, sizeof job->buffer);
}

/* Unless they are the function's first symbol, the spellings last only until the next call. */
static struct ct_span spell(const struct ct_named *function)
{
    static char *stack_top;
    if (ct_named_is_plain(function) ||
        (!stack_top && !(stack_top = ct_sys_allocate_stack(CT_DEMANGLE_STACK_BYTES + sizeof(struct spelling_job)))))
        return ct_spellings_of(function->symbols.chars);
    struct spelling_job *job = (struct spelling_job *)stack_top - 1;
    job->function = function;
    ct_cpu_call_on_stack(job, run_job, job);
    return job->spellings;
}

static struct ct_named named(const struct ct_function *function)
{
    return (struct ct_named){{function->symbol, function->symbols_length},
                             function->file ? ct_path_file_name(function->file->path) : "",
                             function->address};
}

static struct ct_span spellings_of(struct ct_function *function, const struct ct_named *names)
{
    if (function->spellings.chars)
        return function->spellings;
    struct ct_span spellings = spell(names);
    char *copy = spellings.chars == function->symbol ? NULL : ct_arena_take(spellings.length);
    if (copy) {
        function->spellings.length = spellings.length;
        __atomic_store_n(&function->spellings.chars, memcpy(copy, spellings.chars, spellings.length), __ATOMIC_RELEASE);
    }
    return spellings;
}

bool ct_function_matches(struct ct_function *function, struct ct_span selector)
{
    struct ct_named names = named(function);
    return ct_named_matches(&names, spellings_of(function, &names), selector);
}

static bool matches_any(const struct ct_named *names, struct ct_span spellings, struct ct_span selectors)
{
    while (selectors.length)
        if (ct_named_matches(names, spellings, ct_span_trim(ct_span_split(&selectors, ';'))))
            return true;
    return false;
}

bool ct_function_matches_any(struct ct_function *function, struct ct_span selectors)
{
    struct ct_named names = named(function);
    return selectors.length && matches_any(&names, spellings_of(function, &names), selectors);
}

bool ct_address_matches_any(struct ct_module *module, uintptr_t address, struct ct_span selectors)
{
    static char buffer[CT_MAX_NAME_BYTES];
    address -= module->loaded.dlpi_addr;
    struct ct_named names = {ct_symbols_at(&module->symbols.index, address, buffer, sizeof buffer),
                             ct_module_file_name(module), address};
    return matches_any(&names, spell(&names), selectors);
}

bool ct_symbol_matches_any(const char *symbol, const char *module_file_name, struct ct_span selectors)
{
    struct ct_named names = {ct_span_of(symbol), module_file_name, 0};
    return matches_any(&names, spell(&names), selectors);
}
