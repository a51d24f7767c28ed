#include "preload/probes/counters/hook_calls.h"

#include "preload/probes/counters/code.h"
#include "preload/probes/counters/constants.h"

static bool holds(const struct ct_module *module, uintptr_t address, size_t size_bytes)
{
    return ct_range_holds(ct_module_code_at(module, address), address + size_bytes - 1);
}

static uintptr_t word_in(const struct ct_module *module, uintptr_t address)
{
    return address % sizeof address == 0 && holds(module, address, sizeof address) ? *(const uintptr_t *)address : 0;
}

enum ct_hook ct_hook_called_by(const struct ct_module *module, const struct ct_instruction *instruction)
{
    if (instruction->falls_through != instruction->is_call)
        return CT_NO_HOOK;
    const struct ct_stub *stub = ct_stub_at(instruction->target);
    if (stub)
        return stub->is_exit ? CT_EXIT_HOOK : CT_ENTRY_HOOK;
    bool may_be_plt = holds(module, instruction->target, 2 * (size_t)CT_MAX_INSTRUCTION_BYTES);
    uintptr_t target = word_in(module, may_be_plt ? ct_cpu_stub_slot(instruction->target) : instruction->target_slot);
    return target == ct_hook_address(CT_ENTRY_HOOK)  ? CT_ENTRY_HOOK
           : target == ct_hook_address(CT_EXIT_HOOK) ? CT_EXIT_HOOK
                                                     : CT_NO_HOOK;
}

uintptr_t ct_hook_call_before(const struct ct_module *module, uintptr_t pc, enum ct_hook hook)
{
    uintptr_t address = holds(module, pc - sizeof pc, sizeof pc) ? ct_cpu_patchable_call_before(pc) : 0;
    if (!address)
        return 0;
    struct ct_instruction call = ct_cpu_decode(address);
    return ct_hook_called_by(module, &call) == hook ? address : 0;
}

struct survey {
    const struct ct_module *module;
    struct ct_container container;
    bool has_inlined_hooks;
    void (*visit)(struct ct_exit_call call, void *context);
    void *context;
};

static bool has_one_entry(const struct ct_module *module, struct ct_container container)
{
    unsigned count = 0;
    struct ct_instruction instruction = {.length = 1};
    for (uintptr_t at = container.start; at < container.end && instruction.length; at += instruction.length) {
        instruction = ct_cpu_decode(at);
        count += instruction.is_call && ct_hook_called_by(module, &instruction) == CT_ENTRY_HOOK;
    }
    return count == 1 && instruction.length;
}

/* Compilers merge the hook calls of different functions, so an exit is one function's only if its argument is a
 * constant. The runtime also reads clang's hook calls, to tell which inlined calls an exception has left. So clang's
 * are proved only where nothing is inlined, and there every exit is the function's own. */
static uintptr_t proved_argument(const struct survey *survey, uintptr_t constant)
{
    bool is_from_clang = survey->module->symbols.is_from_clang;
    if (is_from_clang && survey->has_inlined_hooks)
        return 0;
    if (constant)
        return constant & CT_LOADED ? word_in(survey->module, constant & ~CT_LOADED) : constant;
    return is_from_clang ? survey->container.start : 0;
}

static void visit_if_exit(uintptr_t address, uintptr_t constant, void *context)
{
    const struct survey *survey = context;
    struct ct_instruction instruction = ct_cpu_decode(address);
    if (ct_hook_called_by(survey->module, &instruction) == CT_EXIT_HOOK)
        survey->visit((struct ct_exit_call){address, proved_argument(survey, constant), !instruction.is_call},
                      survey->context);
}

void ct_hook_calls_visit_exits(const struct ct_module *module, struct ct_container container,
                               void (*visit)(struct ct_exit_call call, void *context), void *context)
{
    if (!container.start || !holds(module, container.start, container.end - container.start))
        return;
    bool has_inlined_hooks = module->symbols.is_from_clang && !has_one_entry(module, container);
    ct_constants_visit_calls((struct ct_range){container.start, container.end}, visit_if_exit,
                             &(struct survey){module, container, has_inlined_hooks, visit, context});
}
