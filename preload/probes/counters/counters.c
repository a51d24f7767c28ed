#include "preload/probes/counters/counters.h"

#include "common/base/arena.h"
#include "common/format/spool/spool.h"
#include "preload/code/levels.h"
#include "preload/code/patch.h"
#include "preload/code/sites.h"
#include "preload/host/clock.h"
#include "preload/host/environment.h"
#include "preload/probes/counters/code.h"
#include "preload/probes/counters/exits.h"
#include "preload/probes/counters/open_frames.h"

enum {
    MOST_STUBS_AT_A_SITE = 4,
    SETTLING_NS = 1000000,
};

static struct ct_map counted_by_id;

struct ct_counted *ct_counters_take_up(struct ct_function *function)
{
    static uint16_t counter_count;
    struct ct_counted *counted = ct_map_find(&counted_by_id, function->id);
    if (counted || counter_count == CT_STUB_COUNTERS || !(counted = ct_arena_take(sizeof *counted)))
        return counted;
    *counted =
        (struct ct_counted){.function = function, .untimed_since_ns = ct_clock_monotonic_ns(), .is_counting = true};
    if (!function->stub_counter_number)
        __atomic_store_n(&function->stub_counter_number, ++counter_count, __ATOMIC_RELEASE);
    return ct_map_put(&counted_by_id, function->id, counted) ? counted : NULL;
}

/* Puts a stub in front of those that the instruction leads to already. */
static bool lead_to_stub(struct ct_module *module, uintptr_t address, struct ct_stub wanted)
{
    struct ct_instruction call = ct_cpu_decode(address);
    if (ct_hook_called_by(module, &call) == CT_NO_HOOK || call.length > sizeof(uint64_t))
        return false;
    wanted.behind = ct_stub_at(call.target);
    unsigned count = 0;
    for (const struct ct_stub *stub = wanted.behind; stub; stub = stub->behind)
        if (stub->argument == wanted.argument || ++count == MOST_STUBS_AT_A_SITE)
            return false;
    uint8_t old[sizeof(uint64_t)];
    uint8_t new[sizeof old];
    memcpy(old, (const void *)address, call.length);
    memcpy(new, old, call.length);
    uintptr_t stub = ct_patch_is_one_store(address, call.length) ? ct_stubs_provide(module, wanted) : 0;
    return stub && ct_cpu_redirect(new, address, stub) && ct_patch_code(module, address, old, new, call.length);
}

static bool speed_up_entry(const struct ct_hot_hook *hook)
{
    const struct ct_site *site = ct_site_find(hook->pc, hook->function);
    struct ct_module *module = ct_module_at(hook->pc);
    if (!site || site->is_diverted || !module || site->callee->level != CT_LEVEL_COUNT)
        return false;
    uintptr_t call = ct_hook_call_before(module, hook->pc, CT_ENTRY_HOOK);
    struct ct_counted *counted = call ? ct_counters_take_up(site->callee) : NULL;
    return counted && ct_stubs_introduce(module, hook->function, counted) &&
           lead_to_stub(module, call, (struct ct_stub){.counted = counted, .argument = hook->function});
}

static bool become_quiet(struct ct_counted *counted, uintptr_t argument)
{
    if (counted->function->level == CT_LEVEL_TIME ||
        ct_clock_monotonic_ns() - counted->untimed_since_ns < SETTLING_NS ||
        !ct_open_frames_are_gone(counted->function, argument))
        return false;
    counted->is_quiet = true;
    ct_stubs_switch(counted);
    return true;
}

struct hot_exit {
    struct ct_module *module;
    struct ct_stub stub;
    bool is_helped;
};

static void skip_exit_at(struct hot_exit *hot, uintptr_t address)
{
    hot->is_helped |= ct_exits_silence(hot->module, address, hot->stub.argument, hot->stub.counted) ||
                      lead_to_stub(hot->module, address, hot->stub);
}

static void skip_if_jump(struct ct_exit_call call, void *context)
{
    struct hot_exit *hot = context;
    if (call.is_jump && (!call.argument || call.argument == hot->stub.argument))
        skip_exit_at(hot, call.address);
}

/* A jump leaves no trace of where it was, but it ends the function's own machine code. */
static void skip_jumps(struct hot_exit *hot)
{
    uintptr_t done = 0;
    for (const struct ct_site *site = hot->stub.counted->function->sites; site; site = site->sibling) {
        if (site->is_known_inlined || site->container.start == done ||
            !ct_range_holds(hot->module->range, site->address))
            continue;
        done = site->container.start;
        if (!ct_exits_may_be_silenced(hot->module))
            ct_hook_calls_visit_exits(hot->module, site->container, skip_if_jump, hot);
        else
            for (const struct ct_exit *jump = ct_exits_learn(hot->module, site->container); jump;
                 jump = jump->next_jump)
                if (!jump->is_silent)
                    skip_if_jump(jump->call, hot);
    }
}

static void skip_call(struct hot_exit *hot, uintptr_t pc)
{
    /* A walk could not learn this site later, when no call comes before it. A thread may be in the hook even then. */
    const struct ct_site *site = ct_site_find(pc, CT_SITE_RETURN_ADDRESS);
    uintptr_t call = site ? ct_hook_call_before(hot->module, pc, CT_EXIT_HOOK) : 0;
    if (!call)
        return;
    if (ct_exits_may_be_silenced(hot->module))
        ct_exits_learn(hot->module, site->container);
    skip_exit_at(hot, call);
}

static bool speed_up_exit(const struct ct_hot_hook *hook)
{
    struct ct_module *module = ct_module_at(hook->is_jump ? hook->function : hook->pc);
    struct ct_counted *counted = module ? ct_stubs_counted_by(module, hook->function) : NULL;
    if (!counted)
        return false;
    struct hot_exit hot = {module, {.counted = counted, .argument = hook->function, .is_exit = true}, false};
    if (!counted->is_quiet && !(hot.is_helped = become_quiet(counted, hook->function)))
        return false;
    if (hook->is_jump)
        skip_jumps(&hot);
    else
        skip_call(&hot, hook->pc);
    return hot.is_helped;
}

static bool speed_up(const struct ct_hot_hook *hook)
{
    return !ct_patch_is_refused && (hook->is_exit ? speed_up_exit : speed_up_entry)(hook);
}

static bool change_level(struct ct_function *function, unsigned level)
{
    struct ct_counted *counted = function->stub_counter_number ? ct_map_find(&counted_by_id, function->id) : NULL;
    if (!counted)
        return true;
    if (level == CT_LEVEL_TIME && !ct_exits_restore(counted))
        return false;
    if (function->level == CT_LEVEL_TIME)
        counted->untimed_since_ns = ct_clock_monotonic_ns();
    counted->is_quiet &= level != CT_LEVEL_TIME;
    counted->is_counting = level == CT_LEVEL_COUNT;
    ct_stubs_switch(counted);
    return true;
}

static bool load(void)
{
    return !ct_environment.settings.patches_nothing;
}

const struct ct_feature ct_counters_feature = {
    .load = load,
    .image_started = ct_stubs_switch_all,
    .module_unloaded = ct_stubs_forget,
    .level_changing = change_level,
    .speed_up = speed_up,
    .forked = ct_stubs_switch_all_off,
    .symbol_of_code = ct_stubs_symbol_of,
    .origin_of_code = ct_stubs_origin_of,
};
