#include "preload/probes/loader.h"

#include "preload/code/modules.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/probes/namespaces.h"

#include <dlfcn.h>
#include <unistd.h>

unsigned ct_loader_unload_count;

static void settle(struct ct_thread *thread, void *position)
{
    ct_balance_settle(thread, *(struct ct_position *)position);
}

static void announce(struct ct_thread *thread, void *position)
{
    if (position)
        settle(thread, position);
    ct_lock();
    ct_modules_announce();
    ct_unlock();
}

static void hold_file(struct ct_thread *thread, void *caller)
{
    (void)thread;
    ct_lock();
    ct_module_hold((uintptr_t)caller);
    ct_unlock();
}

/* Every library's start-up code calls this, if it is defined: after relocation, before its constructors, and under the
 * loader's lock. A wrapper of dlopen() could do nothing afterwards without changing where that looks for files. */
CT_EXPORT void __gmon_start__(void)
{
    if (environ) /* libc has started */
        ct_features_load();
    if (ct_module_is_worth_holding((uintptr_t)__builtin_return_address(0)))
        ct_slow_run_bare(hold_file, __builtin_return_address(0));
    ct_namespaces_before_constructors((uintptr_t)__builtin_return_address(0));
    if (ct_features_watch_modules() && !ct_slow_run_if_known(announce, &CT_CALLER_POSITION()))
        ct_slow_run_aside(announce, NULL);
}

static void forget_unloaded(struct ct_thread *thread, void *unused)
{
    (void)thread, (void)unused;
    ct_lock();
    ct_modules_forget_unloaded();
    ct_unlock();
}

CT_EXPORT int dlclose(void *handle)
{
    /* Frames that an unseen jump has left can only be told from live ones while their library is there. */
    ct_slow_run_if_known(settle, &CT_CALLER_POSITION());
    int result = ((__typeof__(dlclose) *)CT_REAL("dlclose"))(handle);
    __atomic_add_fetch(&ct_loader_unload_count, 1, __ATOMIC_RELAXED);
    if (ct_modules_exist())
        ct_slow_run_bare(forget_unloaded, NULL);
    return result;
}

/* gcc's AddressSanitizer refuses to run behind another preloaded library. A program's own definition wins over this. */
CT_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
