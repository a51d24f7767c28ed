#include "preload/probes/entries/entries.h"

#include "common/base/cpu/decode.h"
#include "common/base/system.h"
#include "preload/code/patch.h"
#include "preload/engine/slow.h"
#include "preload/host/dynamic.h"
#include "preload/host/environment.h"
#include "preload/host/objects.h"
#include "preload/host/plug_in.h"
#include "preload/host/warn.h"
#include "preload/probes/entries/calls.h"
#include "preload/probes/entries/choice.h"
#include "preload/probes/entries/code.h"
#include "preload/probes/entries/counting.h"
#include "preload/probes/entries/outcomes.h"
#include "preload/probes/entries/routines.h"
#include "preload/probes/entries/runtimes.h"
#include "preload/probes/entries/slots.h"
#include "preload/probes/libcalls/definers.h"

#include <sys/auxv.h>
#include <sys/single_threaded.h>

static struct ct_plug_in plug_in;

/* What holds for all of a module's routines. */
struct verdicts {
    struct ct_module *module;
    enum ct_choice choice;
    enum ct_runtime runtime;
    bool has_hooks;
};

static enum ct_patch_outcome first_verdict(const struct verdicts *verdicts, struct ct_routine *routine)
{
    struct ct_module *module = verdicts->module;
    ct_cpu_find_pad(routine);
    if (!ct_choice_takes(verdicts->choice, module, routine))
        return CT_PATCH_NOT_CHOSEN;
    if (routine->is_barred || routine->start == getauxval(AT_ENTRY))
        return CT_PATCH_SYSTEM;
    if (routine->starts_in_frame)
        return CT_PATCH_FRAGMENT;
    if (ct_runtime_manages(verdicts->runtime, module, routine))
        return CT_PATCH_MANAGED;
    if (verdicts->has_hooks &&
        ct_definer_is_instrumented((struct ct_definer){module, {routine->start, routine->size_bytes, false}}))
        return CT_PATCH_HOOKED;
    if (ct_cpu_checks_returns())
        return CT_PATCH_SHADOW_STACK;
    return routine->has_pad ? CT_PATCH_PADDED : plug_in.interface ? CT_PATCH_UNDECIDED : CT_PATCH_NO_PAD;
}

static void survey(const struct ct_module *module, struct ct_routines routines)
{
    enum {
        MOST_SEGMENTS = 32
    };
    struct ct_range segments[MOST_SEGMENTS];
    bool is_code[MOST_SEGMENTS];
    size_t marks_bytes = (module->range.high - module->range.low) / 2 + 1;
    struct ct_survey request = {routines.at, routines.count, module->range, segments, is_code, 0, NULL};
    for (const Elf64_Phdr *segment = NULL; (segment = ct_module_next_segment(module, segment, PT_LOAD));) {
        uintptr_t start = module->loaded.dlpi_addr + segment->p_vaddr;
        if (request.segment_count == MOST_SEGMENTS)
            return;
        is_code[request.segment_count] = segment->p_flags & PF_X;
        segments[request.segment_count++] =
            (struct ct_range){start, start + (segment->p_flags & PF_R ? segment->p_filesz : 0)};
    }
    if (!(request.marks = ct_sys_allocate(marks_bytes)))
        return;
    ((const struct ct_mover *)plug_in.interface)->survey(&request);
    ct_sys_unmap(request.marks, marks_bytes);
}

/* A thread that is held up within the replaced bytes would go on in the middle of the jump. */
static bool is_safe_while_running(const struct ct_routine *routine)
{
    uintptr_t address = routine->start + routine->patch_offset;
    struct ct_instruction first = ct_cpu_decode(address);
    return (first.length >= CT_ENTRY_JUMP_BYTES || !first.falls_through) &&
           ct_patch_is_one_store(address, CT_ENTRY_JUMP_BYTES);
}

/* A library that is loaded later is announced by its start-up code, if it has any. */
static bool may_have_started(const struct ct_module *module)
{
    return module->object != _r_debug.r_map &&
           (ct_objects_is_initial(module->object) || !ct_relocations_import(module->object, "__gmon_start__"));
}

/* A stripped file has no name that gives split stacks away. */
static enum ct_runtime runtime_among(const struct ct_module *module, struct ct_routines routines)
{
    enum ct_runtime runtime = ct_runtime_of(module);
    for (size_t i = 0; i < routines.count && runtime == CT_RUNTIME_NONE && !module->symbols.index.full.links; i++)
        if (ct_cpu_checks_stack_limit(&routines.at[i]))
            runtime = CT_RUNTIME_SPLIT_STACKS;
    return runtime;
}

static void decide(struct ct_module *module, enum ct_choice choice, struct ct_routines routines)
{
    struct verdicts verdicts = {module, choice, runtime_among(module, routines),
                                ct_symbols_import_hook(module->object)};
    struct ct_routine *end = routines.at + routines.count;
    bool needs_survey = false;
    for (struct ct_routine *routine = routines.at; routine < end; routine++)
        if (routine->outcome == CT_PATCH_UNDECIDED)
            needs_survey |= (routine->outcome = first_verdict(&verdicts, routine)) == CT_PATCH_UNDECIDED;
    if (needs_survey)
        survey(module, routines);
    bool may_be_running = !__libc_single_threaded && may_have_started(module);
    for (struct ct_routine *routine = routines.at; routine < end; routine++) {
        if (routine->outcome == CT_PATCH_UNDECIDED)
            routine->outcome = CT_PATCH_NOT_WRITABLE;
        else if (may_be_running && routine->outcome >= CT_PATCH_PADDED && routine->outcome <= CT_PATCH_MOVED &&
                 !is_safe_while_running(routine))
            routine->outcome = CT_PATCH_RUNNING;
    }
}

/* With nothing patched there may be no trace to say why. */
static void warn_if_refused(const struct ct_module *module, struct ct_routines routines)
{
    static bool has_warned;
    for (size_t i = 0; i < routines.count && !has_warned; i++) {
        enum ct_patch_outcome outcome = routines.at[i].outcome;
        const char *cause = outcome == CT_PATCH_NOT_WRITABLE   ? "the system does not let its code be changed"
                            : outcome == CT_PATCH_SHADOW_STACK ? "it runs with a hardware shadow stack"
                            : outcome == CT_PATCH_NO_PAD && CT_CAN_MOVE_PROLOGUES ? plug_in.fault.chars
                                                                                  : NULL;
        if ((has_warned = cause))
            ct_warn("cannot patch ", ct_module_file_name(module), ": ", cause, NULL);
    }
}

static void take_module(struct ct_module *module)
{
    enum ct_choice choice = ct_choice_for(module);
    if (choice == CT_CHOOSE_NONE || !ct_module_read(module))
        return;
    struct ct_routines routines = ct_routines_list(module);
    decide(module, choice, routines);
    ct_slow_keeps_vectors = true;
    ct_slots_patch(module, routines.at, routines.count, plug_in.interface, &ct_patched_calls);
    ct_outcomes_add_module(module, routines.at, routines.count);
    warn_if_refused(module, routines);
    ct_routines_free(routines);
}

static bool load(void)
{
    if (CT_CAN_MOVE_PROLOGUES && ct_environment.settings.patch.length)
        ct_plug_in_load(&plug_in, "prologues", CT_MOVER_FILE, CT_MOVER_SYMBOL);
    return !ct_environment.settings.patches_nothing;
}

const struct ct_feature ct_entries_feature = {
    .load = load,
    .image_started = ct_outcomes_publish,
    .module_loaded = take_module,
    .module_unloaded = ct_slots_forget,
    .speed_up = ct_counting_speed_up,
    .symbol_of_code = ct_slots_symbol_of,
    .origin_of_code = ct_slots_origin_of,
    .moved_call_before = ct_slots_moved_call_before,
};
