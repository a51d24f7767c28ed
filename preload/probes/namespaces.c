#include "preload/probes/namespaces.h"

#include "preload/code/patch.h"
#include "preload/engine/slow.h"
#include "preload/engine/start.h"
#include "preload/host/dynamic.h"
#include "preload/host/lock.h"
#include "preload/output/notes.h"
#include "preload/probes/observe.h"
#include "preload/probes/relays.h"

#include <dlfcn.h>

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

static bool has_bound_deeply;
static bool has_namespaces;

/* Returns whether any slot led elsewhere. */
static bool lead_hooks_here(struct ct_module *module, bool *has_failed)
{
    bool was_elsewhere = false;
    struct ct_relocations relocations = ct_relocations_of(module->object);
    for (struct ct_relocation found; ct_relocations_next(&relocations, &found);) {
        uintptr_t hook = strcmp(found.symbol, "__cyg_profile_func_enter") == 0  ? (uintptr_t)__cyg_profile_func_enter
                         : strcmp(found.symbol, "__cyg_profile_func_exit") == 0 ? (uintptr_t)__cyg_profile_func_exit
                                                                                : 0;
        if (!hook || !found.is_import || found.kind == CT_RELOCATION_POINTER || *(const uintptr_t *)found.slot == hook)
            continue;
        was_elsewhere = true;
        *has_failed |= !ct_patch(module, found.slot, &hook, sizeof hook);
    }
    return was_elsewhere;
}

/* The start-up code has one constructor of its own. */
static bool has_constructors(const struct link_map *object)
{
    const Elf64_Dyn *size = ct_dynamic_entry(ct_dynamic_of(object), DT_INIT_ARRAYSZ);
    return size && size->d_un.d_val > sizeof(uintptr_t);
}

static void rebind(uintptr_t address, bool is_constructed)
{
    bool misses_calls = false;
    ct_lock();
    struct ct_module *module = ct_module_at(address);
    if (module && lead_hooks_here(module, &misses_calls))
        misses_calls |= is_constructed && has_constructors(module->object);
    ct_unlock();
    if (!misses_calls || !ct_start_recording(&(uint64_t){0}))
        return;
    ct_lock();
    ct_notes_name_unrecorded(CT_UNRECORDED_LIBRARY, ct_module_file_name(module));
    ct_unlock();
}

static void rebind_new_library(struct ct_thread *thread, void *address)
{
    (void)thread;
    rebind((uintptr_t)address, false);
}

void ct_namespaces_before_constructors(uintptr_t address)
{
    if (has_bound_deeply)
        ct_slow_run_bare(rebind_new_library, (void *)address);
}

/* Nothing tells us of a library in another namespace until the program looks a function up in it. */
static void rebind_namespace(struct ct_thread *thread, void *handle)
{
    (void)thread;
    const struct link_map *first = handle;
    while (first->l_prev)
        first = first->l_prev;
    for (const struct link_map *object = first; first != _r_debug.r_map && object; object = object->l_next)
        rebind((uintptr_t)object->l_ld, true);
}

static void observe_look_up(void *handle)
{
    if (has_namespaces && handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        ct_slow_run_bare(rebind_namespace, handle);
}

/* The loader's answer depends on the module that calls it, and a tail call through a pointer cannot be foreseen. */
static void show_real_caller(const struct ct_observed_call *call)
{
    ct_relay_give_back_caller((uintptr_t *)&call->return_address, ct_cpu_caller_position(call).sp, call->fp);
}

CT_OBSERVE(dlopen, show_real_caller(call); has_bound_deeply |= (call->arguments[1] & RTLD_DEEPBIND) != 0)
CT_OBSERVE(dlmopen, show_real_caller(call); has_bound_deeply |= (call->arguments[2] & RTLD_DEEPBIND) != 0;
           has_namespaces |= ct_self != &ct_thread_busy)
CT_OBSERVE(dlsym, show_real_caller(call); observe_look_up((void *)call->arguments[0]))
