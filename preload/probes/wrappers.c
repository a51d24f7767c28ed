/* The functions of libc and the C++ runtime that this library stands in front of. Nearly all only observe, and then
 * jump to the real function, so they add no frame and cannot change what it does. Context: signal, anywhere. */
#include "preload/code/modules.h"
#include "preload/code/sites.h"
#include "preload/engine/exits.h"
#include "preload/engine/process.h"
#include "preload/engine/slow.h"
#include "preload/host/jmpbuf.h"
#include "preload/host/lookup.h"
#include "preload/probes/observe.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>

#define OBSERVER(name)                                                                                                 \
    CT_OBSERVING_WRAPPER(name, ct_observe_##name);                                                                     \
    __attribute__((used)) uintptr_t ct_observe_##name(const struct ct_observed_call *call)

#define OBSERVE(name, statement)                                                                                       \
    OBSERVER(name)                                                                                                     \
    {                                                                                                                  \
        (void)call;                                                                                                    \
        statement;                                                                                                     \
        return CT_REAL(#name);                                                                                         \
    }

/* setjmp needs no wrapper: the buffer says where a jump goes, and ct_frames_after_jump() knows the rest. */
static void observe_jump(const struct ct_observed_call *call)
{
    ct_exits_longjmp(ct_cpu_caller_position(call), ct_cpu_jump_position((const void *)call->arguments[0]),
                     (int)call->arguments[1]);
}

OBSERVE(longjmp, observe_jump(call))
OBSERVE(_longjmp, observe_jump(call))
OBSERVE(siglongjmp, observe_jump(call))
OBSERVE(__longjmp_chk, observe_jump(call))

static void observe_switch(const struct ct_observed_call *call, uintptr_t context)
{
    if (context)
        ct_exits_switch_context(ct_cpu_caller_position(call), (const ucontext_t *)context);
}

OBSERVE(setcontext, observe_switch(call, call->arguments[0]))
OBSERVE(swapcontext, observe_switch(call, call->arguments[1]))

OBSERVE(_Unwind_RaiseException, ct_exits_throw(ct_cpu_caller_position(call), call->arguments[0]))
OBSERVE(_Unwind_SetIP, ct_exits_land((struct _Unwind_Context *)call->arguments[0], call->return_address))

static unsigned unload_count;

/* A C program may load several C++ libraries, each with a runtime of its own. */
static uintptr_t real_begin_catch(uintptr_t caller)
{
    static bool is_initial = true;
    static CT_THREAD_LOCAL struct {
        uintptr_t caller;
        uintptr_t real;
        unsigned unload_count;
    } latest;
    uintptr_t real = is_initial ? CT_REAL("__cxa_begin_catch") : 0;
    if (real)
        return real;
    is_initial = false;
    if (latest.caller != caller || latest.unload_count != unload_count) {
        latest.unload_count = unload_count;
        latest.real = ct_lookup_for("__cxa_begin_catch", caller).address;
        latest.caller = caller;
    }
    return latest.real;
}

OBSERVER(__cxa_begin_catch)
{
    ct_exits_begin_catch(ct_cpu_caller_position(call), call->arguments[0]);
    return real_begin_catch(call->return_address);
}

static struct ct_definition forced_unwind;

static bool is_in_shared_unwinder(uintptr_t address)
{
    static struct dl_find_object unwinder;
    static bool is_known;
    if (!__atomic_load_n(&is_known, __ATOMIC_ACQUIRE)) {
        forced_unwind = ct_lookup_next("_Unwind_ForcedUnwind");
        ct_lookup_object(forced_unwind.address, &unwinder);
        __atomic_store_n(&is_known, true, __ATOMIC_RELEASE);
    }
    return ct_range_holds((struct ct_range){(uintptr_t)unwinder.dlfo_map_start, (uintptr_t)unwinder.dlfo_map_end},
                          address);
}

/* Every unwinder asks the loader about each frame, its own first. That gives away the two which no other wrapper sees:
 * the one that glibc calls directly to end a thread, and one that is linked into the program. */
static void observe_unwinder(const struct ct_observed_call *call, uintptr_t asked_about)
{
    bool is_shared = is_in_shared_unwinder(call->return_address);
    if (asked_about - forced_unwind.address < forced_unwind.size_bytes)
        ct_exits_force_unwind(ct_cpu_caller_position(call));
    else if (!is_shared)
        ct_exits_private_unwinder();
}

OBSERVE(_dl_find_object, if (ct_self->fiber) observe_unwinder(call, call->arguments[0]))

OBSERVE(vfork, ct_exits_vfork(ct_cpu_caller_position(call)))
OBSERVE(clone, if ((call->arguments[2] & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == CLONE_VM) ct_exits_share_tls())

OBSERVE(execl, ct_process_before_exec())
OBSERVE(execle, ct_process_before_exec())
OBSERVE(execlp, ct_process_before_exec())
OBSERVE(execv, ct_process_before_exec())
OBSERVE(execve, ct_process_before_exec())
OBSERVE(execvp, ct_process_before_exec())
OBSERVE(execvpe, ct_process_before_exec())
OBSERVE(fexecve, ct_process_before_exec())
OBSERVE(_exit, ct_process_exit())
OBSERVE(_Exit, ct_process_exit())

static void forget_unloaded(struct ct_thread *thread, void *unused)
{
    (void)thread;
    (void)unused;
    ct_lock();
    ct_modules_forget_unloaded();
    ct_unlock();
}

CT_EXPORT int dlclose(void *handle)
{
    int result = ((__typeof__(dlclose) *)CT_REAL("dlclose"))(handle);
    __atomic_add_fetch(&unload_count, 1, __ATOMIC_RELAXED);
    if (ct_modules_exist())
        ct_slow_run_bare(forget_unloaded, NULL);
    return result;
}

/* The next three change only what libunwind does, and only while it works for us. */

/* The real one takes a loader lock, which a signal or a fork could find held. */
static int iterate_one_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    return visit(ct_sites_asking_about, offsetof(struct dl_phdr_info, dlpi_adds), context);
}

OBSERVER(dl_iterate_phdr)
{
    /* A libgcc_s that was built for an older glibc asks here instead. Its question starts with the address. */
    if (ct_self->fiber && is_in_shared_unwinder(call->return_address) && call->arguments[1])
        observe_unwinder(call, *(const uintptr_t *)call->arguments[1]);
    return ct_sites_asking_about ? (uintptr_t)iterate_one_module : CT_REAL("dl_iterate_phdr");
}

/* Its first use opens a pipe on the lowest free descriptors. It does without, and opens one if the program needs it. */
static int refuse_pipe(void)
{
    errno = EMFILE;
    return -1;
}

OBSERVER(pipe2)
{
    (void)call;
    return ct_sites_asking_about ? (uintptr_t)refuse_pipe : CT_REAL("pipe2");
}

/* It blocks signals that are blocked already, and through glibc, which unblocks the one that cancels a thread. */
static int keep_mask(void)
{
    return 0;
}

OBSERVER(sigprocmask)
{
    (void)call;
    return ct_sites_asking_about ? (uintptr_t)keep_mask : CT_REAL("sigprocmask");
}

/* gcc's AddressSanitizer refuses to run behind another preloaded library. A program's own definition wins over this. */
CT_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
