#include "preload/probes/counters/hook_calls.h"

#include "preload/probes/counters/code.h"
#include "preload/probes/counters/stubs.h"

enum {
    MOST_CONTAINER_BYTES = 1 << 20
};

void __cyg_profile_func_enter(void *function, void *return_address);
void __cyg_profile_func_exit(void *function, void *return_address);

uintptr_t ct_hook_address(enum ct_hook hook)
{
    return (uintptr_t)(hook == CT_ENTRY_HOOK ? __cyg_profile_func_enter : __cyg_profile_func_exit);
}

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

/* What one pass over a machine function finds. */
struct survey {
    struct ct_container container;
    uint8_t *targets; /* a bit for each byte at which a branch lands */
    unsigned entry_count;
    bool has_switch;
};

static bool is_target(const struct survey *survey, uintptr_t address)
{
    size_t offset = address - survey->container.start;
    return survey->targets[offset / 8] >> offset % 8 & 1;
}

static bool take_survey(struct survey *survey, const struct ct_module *module)
{
    static uint8_t targets[MOST_CONTAINER_BYTES / 8];
    uintptr_t start = survey->container.start;
    size_t size_bytes = survey->container.end - start;
    if (!start || size_bytes >= MOST_CONTAINER_BYTES || !holds(module, start, size_bytes))
        return false;
    survey->targets = memset(targets, 0, size_bytes / 8 + 1);
    for (size_t at = 0; at < size_bytes;) {
        struct ct_instruction instruction = ct_cpu_decode(start + at);
        if (!instruction.length)
            return false;
        size_t target = instruction.target - start;
        if (target < size_bytes)
            targets[target / 8] |= 1 << target % 8;
        survey->has_switch |= instruction.jumps_anywhere;
        survey->entry_count += instruction.is_call && ct_hook_called_by(module, &instruction) == CT_ENTRY_HOOK;
        at += instruction.length;
    }
    return true;
}

/* Compilers merge the hook calls of different functions, so an exit is one function's only if its argument is a
 * constant on the one way that leads to it. The runtime also reads clang's hook calls to tell which inlined calls an
 * exception has left. So clang's are proved only where nothing is inlined, and there every exit is the function's own.
 */
static uintptr_t proved_argument(const struct survey *survey, const struct ct_module *module, uintptr_t constant)
{
    if (module->symbols.is_from_clang && survey->entry_count != 1)
        return 0;
    if (constant)
        return constant & CT_TRACKED_LOAD ? word_in(module, constant & ~CT_TRACKED_LOAD) : constant;
    return module->symbols.is_from_clang ? survey->container.start : 0;
}

void ct_hook_calls_visit_exits(const struct ct_module *module, struct ct_container container,
                               void (*visit)(struct ct_exit_call call, void *context), void *context)
{
    struct survey survey = {.container = container};
    if (!take_survey(&survey, module))
        return;
    uintptr_t registers[CT_TRACKED_REGISTERS] = {0};
    for (uintptr_t address = container.start; address < container.end;) {
        struct ct_instruction instruction = ct_cpu_decode(address);
        if (is_target(&survey, address))
            memset(registers, 0, sizeof registers);
        uintptr_t constant = ct_cpu_track_constants(address, registers);
        if (ct_hook_called_by(module, &instruction) == CT_EXIT_HOOK)
            visit((struct ct_exit_call){address, proved_argument(&survey, module, constant), !instruction.is_call},
                  context);
        /* A case of a switch can start after any call or branch, and no instruction says so. */
        if (!instruction.falls_through || (survey.has_switch && (instruction.is_call || instruction.target)))
            memset(registers, 0, sizeof registers);
        address += instruction.length;
    }
}
