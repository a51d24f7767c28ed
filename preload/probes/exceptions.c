/* Exceptions, and the unwinding that ends a thread: why and when they leave frames. */
#include "common/base/map.h"
#include "common/base/system.h"
#include "preload/code/sites.h"
#include "preload/engine/slow.h"
#include "preload/engine/transfer.h"
#include "preload/host/objects.h"
#include "preload/probes/loader.h"
#include "preload/probes/observe.h"
#include "preload/probes/own_code.h"
#include "preload/probes/values/raised.h"

static CT_THREAD_LOCAL uintptr_t latest_exception;

static void start_throw(struct ct_transfer *transfer, const void *argument)
{
    const struct ct_observed_call *call = argument;
    latest_exception = call->arguments[0];
    ct_transfer_settle(transfer, ct_cpu_caller_position(call));
    ct_raised_log(transfer, (const struct _Unwind_Exception *)call->arguments[0]);
    ct_transfer_begin_throw(transfer);
}

CT_OBSERVE(_Unwind_RaiseException, ct_transfer_follow(start_throw, call))

CT_INLINE void lower_flags(struct ct_transfer *transfer, uint32_t bits)
{
    if (transfer->thread->lane->flags & bits && ct_transfer_insist_on_slow_path(transfer))
        ct_thread_lower_flag(transfer->thread, bits);
}

/* A C++ runtime that is linked into the program, or into the catching library, calls its own __cxa_begin_catch. */
static __attribute__((noinline)) bool has_own_runtime(uintptr_t personality, uintptr_t landing)
{
    struct dl_find_object runtime;
    struct dl_find_object catcher;
    return !ct_lookup_object(personality, &runtime) || !ct_lookup_object(landing, &catcher) ||
           runtime.dlfo_link_map == catcher.dlfo_link_map || runtime.dlfo_link_map == _r_debug.r_map;
}

/* Remembers the hashes of some catches that are not hidden. */
static bool hides_its_catches(uintptr_t personality, uintptr_t landing)
{
    enum {
        SLOTS = 256
    };
    static uint64_t seen[SLOTS];
    uint64_t hash = ct_hash_word(ct_hash_word(ct_hash_word(personality) + landing) + ct_loader_unload_count);
    if (__atomic_load_n(&seen[hash % SLOTS], __ATOMIC_RELAXED) == hash)
        return false;
    if (has_own_runtime(personality, landing))
        return true;
    __atomic_store_n(&seen[hash % SLOTS], hash, __ATOMIC_RELAXED);
    return false;
}

/* Rust gives its landing pads no selector, and has no function that begins a catch. But every unwinder notes in the
 * exception which frame its search has found: by the CFA, or libunwind by the address. Other languages hand their pads
 * something that is no exception. */
static bool is_found_frame(uintptr_t address, uintptr_t cfa, uintptr_t pc)
{
    const struct _Unwind_Exception *exception = (const struct _Unwind_Exception *)address;
    bool is_readable =
        address && (address == latest_exception || (address % _Alignof(struct _Unwind_Exception) == 0 &&
                                                    ct_sys_is_readable((uintptr_t)&exception->private_1)));
    return is_readable && !exception->private_1 && (exception->private_2 == cfa || exception->private_2 == pc);
}

/* A personality routine has chosen the landing pad that the unwinder is about to enter. */
static void land(struct ct_transfer *transfer, const void *argument)
{
    const struct ct_observed_call *call = argument;
    struct _Unwind_Context *context = (struct _Unwind_Context *)call->arguments[0];
    int is_interrupted = 0;
    /* While a personality routine runs, the context's "CFA" is still the landing frame's stack pointer.
     * Above a trampoline it is up to two more. */
    uintptr_t cfa = _Unwind_GetCFA(context);
    struct ct_subject subject = {
        .position = {_Unwind_GetIPInfo(context, &is_interrupted), cfa & ~(uintptr_t)3,
                     _Unwind_GetGR(context, CT_DWARF_FP)},
        .site_key = is_interrupted ? CT_SITE_NEXT_INSTRUCTION : CT_SITE_RETURN_ADDRESS,
    };
    lower_flags(transfer, CT_LANE_UNWOUND | CT_LANE_CLEANING);
    struct ct_located pad;
    ct_transfer_locate(transfer, &subject, &pad);
    ct_transfer_end_frames(transfer, pad.walk.depth, CT_END_EXCEPTION);
    uintptr_t exception = _Unwind_GetGR(context, CT_DWARF_EXCEPTION);
    bool is_hidden_catch = (int)_Unwind_GetGR(context, CT_DWARF_SELECTOR)
                               ? hides_its_catches(call->return_address, subject.position.pc)
                               : is_found_frame(exception, cfa, subject.position.pc);
    if (!is_hidden_catch) {
        if (pad.walk.met_subject)
            ct_transfer_begin_unwinding(transfer, exception);
    } else if (ct_transfer_insist_on_slow_path(transfer)) {
        ct_thread_raise_flag(transfer->thread, CT_LANE_UNWOUND);
        transfer->thread->balance.has_caught_unseen = true;
        ct_transfer_end_throw(transfer);
    }
}

CT_OBSERVE(_Unwind_SetIP, ct_transfer_follow(land, call))

static void begin_catch(struct ct_transfer *transfer, const void *argument)
{
    const struct ct_observed_call *call = argument;
    struct ct_subject subject = {.position = ct_cpu_caller_position(call), .site_key = CT_SITE_RETURN_ADDRESS};
    struct ct_located handler;
    ct_transfer_locate(transfer, &subject, &handler);
    uint32_t depth = handler.walk.depth;
    if (handler.walk.met_subject)
        depth = ct_transfer_landing_depth(transfer, depth, call->return_address);
    lower_flags(transfer, CT_LANE_UNWOUND);
    ct_transfer_end_frames(transfer, depth, CT_END_EXCEPTION);
    ct_transfer_end_unwinding(transfer, call->arguments[0]);
    ct_transfer_end_throw(transfer);
}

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
    if (latest.caller != caller || latest.unload_count != ct_loader_unload_count) {
        latest.unload_count = ct_loader_unload_count;
        latest.real = ct_lookup_for("__cxa_begin_catch", caller).address;
        latest.caller = caller;
    }
    return latest.real;
}

CT_OBSERVER(__cxa_begin_catch)
{
    ct_transfer_follow(begin_catch, call);
    return real_begin_catch(call->return_address);
}

/* pthread_exit or cancellation starts unwinding, or goes on after a cleanup handler. */
static void force_unwind(struct ct_thread *thread, void *position)
{
    ct_balance_settle(thread, *(const struct ct_position *)position);
    thread->balance.doomed_depth = thread->log.depth;
    ct_thread_raise_flag(thread, CT_LANE_CLEANING);
}

static struct ct_definition forced_unwind;
static struct ct_range shared_unwinder;
static bool knows_shared_unwinder; /* its store publishes the other two */

static __attribute__((noinline, cold)) void find_shared_unwinder(void)
{
    struct dl_find_object found = {0};
    forced_unwind = ct_lookup_next("_Unwind_ForcedUnwind");
    ct_lookup_object(forced_unwind.address, &found);
    shared_unwinder = (struct ct_range){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
    __atomic_store_n(&knows_shared_unwinder, true, __ATOMIC_RELEASE);
}

CT_INLINE bool is_in_shared_unwinder(uintptr_t address)
{
    if (!__atomic_load_n(&knows_shared_unwinder, __ATOMIC_ACQUIRE))
        find_shared_unwinder();
    return ct_range_holds(shared_unwinder, address);
}

CT_INLINE bool is_in_forced_unwind(uintptr_t address)
{
    return address - forced_unwind.address < forced_unwind.size_bytes;
}

/* Every unwinder asks the loader about each frame, its own first. That gives away the two which no other wrapper sees:
 * the one that glibc calls directly to end a thread, and one that is linked into the program. */
CT_INLINE void observe_unwinder(uintptr_t return_address, struct ct_position position, uintptr_t asked_about)
{
    bool is_shared = is_in_shared_unwinder(return_address);
    if (is_in_forced_unwind(asked_about)) {
        ct_slow_run_if_known(force_unwind, &position);
    } else if (!is_shared && ct_live.recording) {
        ct_self->balance.unwinder_steps = 0;
        ct_thread_raise_flag(ct_self, CT_LANE_UNWOUND);
    }
}

/* A function of its own, so that an ordinary throw does not pay for the frame pointer. */
static __attribute__((noinline, cold)) void observe_from_here(uintptr_t return_address, uintptr_t asked_about)
{
    observe_unwinder(return_address, CT_CALLER_POSITION(), asked_about);
}

CT_INLINE bool is_ordinary_throw(uintptr_t return_address, uintptr_t asked_about)
{
    return __atomic_load_n(&knows_shared_unwinder, __ATOMIC_ACQUIRE) &&
           ct_range_holds(shared_unwinder, return_address) && !is_in_forced_unwind(asked_about);
}

/* An unwinder that looks for this function finds it here even where glibc has none, and must get true answers.
 * A throw calls it a dozen times, and an observing wrapper would cost more than the real function does. */
CT_EXPORT int _dl_find_object(void *address, struct dl_find_object *found)
{
    static __typeof__(_dl_find_object) *known;
    uintptr_t return_address = (uintptr_t)__builtin_return_address(0);
    if (CT_UNLIKELY(!is_ordinary_throw(return_address, (uintptr_t)address)) && ct_self->fiber)
        observe_from_here(return_address, (uintptr_t)address);
    if (CT_UNLIKELY(ct_own_code_holds((uintptr_t)address)))
        return ct_own_code_find(address, found);
    __typeof__(known) real = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (CT_UNLIKELY(!real)) {
        real = (__typeof__(known))ct_lookup_object_finder() ?: ct_objects_find_for_unwinder;
        __atomic_store_n(&known, real, __ATOMIC_RELAXED);
    }
    return real(address, found);
}

/* For libunwind, while it works for us. The real function takes a loader lock, which a signal or a fork could find
 * held. A module whose unwind tables have no index stays hidden: libunwind would open its file, through calls at which
 * the thread can be cancelled. */
static int iterate_one_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    struct dl_phdr_info *module = ct_sites_libunwind_module;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            return visit(module, offsetof(struct dl_phdr_info, dlpi_adds), context);
    return 0;
}

/* A libgcc that was built for a glibc before 2.35 asks dl_iterate_phdr() instead. Its question is a local variable that
 * starts with the address. A copy that is linked into the program is known by asking about code next to itself. */
static void observe_old_unwinder(const struct ct_observed_call *call)
{
    enum {
        MOST_FRAME_BYTES = 256,
        MOST_UNWINDER_BYTES = 32 << 10
    };
    uintptr_t question = call->arguments[1];
    bool is_shared = is_in_shared_unwinder(call->return_address);
    if (is_shared ? !question : question - ct_cpu_caller_position(call).sp >= MOST_FRAME_BYTES)
        return;
    uintptr_t asked_about = *(const uintptr_t *)question;
    struct ct_range nearby = {call->return_address - MOST_UNWINDER_BYTES, call->return_address + MOST_UNWINDER_BYTES};
    if (is_shared || ct_range_holds(nearby, asked_about))
        observe_unwinder(call->return_address, ct_cpu_caller_position(call), asked_about);
}

CT_OBSERVER(dl_iterate_phdr)
{
    if (ct_self->fiber)
        observe_old_unwinder(call);
    return ct_sites_libunwind_module ? (uintptr_t)iterate_one_module : CT_REAL("dl_iterate_phdr");
}
