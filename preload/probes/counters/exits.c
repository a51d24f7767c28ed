#include "preload/probes/counters/exits.h"

#include "common/base/arena.h"
#include "preload/code/patch.h"
#include "preload/host/objects.h"
#include "preload/probes/counters/code.h"

static struct ct_map by_address;
static struct ct_map jumps_by_container;
static struct ct_exit no_more_jumps;

bool ct_exits_may_be_silenced(const struct ct_module *module)
{
    return ct_objects_is_initial(module->object);
}

static void keep(struct ct_exit_call call, void *context)
{
    struct ct_exit **jumps = context;
    struct ct_exit *kept = call.argument || call.is_jump ? ct_arena_take(sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = (struct ct_exit){.call = call, .next_jump = *jumps == &no_more_jumps ? NULL : *jumps};
    memcpy(kept->original, (const void *)call.address, ct_cpu_decode(call.address).length % sizeof kept->original);
    if (ct_map_put(&by_address, call.address, kept) && call.is_jump)
        *jumps = kept;
}

/* A silenced jump leaves bytes behind that are no instruction, so no function is read twice. */
const struct ct_exit *ct_exits_learn(const struct ct_module *module, struct ct_container container)
{
    struct ct_exit *jumps = ct_map_find(&jumps_by_container, container.start);
    if (!jumps && ct_map_put(&jumps_by_container, container.start, jumps = &no_more_jumps)) {
        ct_hook_calls_visit_exits(module, container, keep, &jumps);
        ct_map_put(&jumps_by_container, container.start, jumps);
    }
    return jumps == &no_more_jumps ? NULL : jumps;
}

static bool set_silent(struct ct_module *module, const struct ct_exit *found, bool is_silent)
{
    uint8_t silent[sizeof found->original];
    memcpy(silent, found->original, sizeof silent);
    return ct_cpu_silence(silent) && ct_patch_code(module, found->call.address, is_silent ? found->original : silent,
                                                   is_silent ? silent : found->original, CT_SILENCING_BYTES);
}

bool ct_exits_silence(struct ct_module *module, uintptr_t address, uintptr_t argument, struct ct_counted *counted)
{
    struct ct_exit *found = ct_map_find(&by_address, address);
    if (!found || found->call.argument != argument)
        return false;
    /* A child that is forked meanwhile must know of the change, whether or not it has it. */
    if (!found->is_listed) {
        found->sibling = counted->exits;
        __atomic_store_n(&counted->exits, found, __ATOMIC_RELEASE);
        found->is_listed = true;
    }
    __atomic_store_n(&found->is_silent, true, __ATOMIC_SEQ_CST);
    return found->is_silent = set_silent(module, found, true);
}

bool ct_exits_restore(const struct ct_counted *counted)
{
    for (struct ct_exit *found = counted->exits; found; found = found->sibling) {
        if (!found->is_silent)
            continue;
        struct ct_module *module = ct_module_at(found->call.address);
        if (module && !set_silent(module, found, false))
            return false;
        found->is_silent = false;
    }
    return true;
}
