#include "preload/probes/relays.h"

#include "preload/code/levels.h"
#include "preload/code/sites.h"
#include "preload/engine/balance.h"
#include "preload/engine/hooks.h"
#include "preload/engine/slow.h"
#include "preload/host/lock.h"
#include "preload/host/lookup.h"
#include "preload/output/spool.h"
#include "preload/record/results.h"

#include <string.h>

CT_SHARED const char ct_thunk_leave[];

/* For a caller, once it is known that it gets no relay. */
enum {
    REFUSED = 1,
    POOL_WAS_FULL = 2,
};

enum {
    MOST_FRAMES_OF_CHAIN = 3, /* its first call, one that holds it, and its latest */
    MOST_UNWINDER_STEPS = 64, /* entries and exits of an unwinder's library calls, after it has asked about a frame */
};

/* Where the thunk found the call. The thunks build this. */
struct arrival {
    struct ct_way_in *way;
    uintptr_t *return_slot;
    uintptr_t cfa;
    uintptr_t fp;
};

static struct ct_frame *top_behind(const struct ct_trampoline *relay, uintptr_t cfa)
{
    const struct ct_thread *thread = ct_self;
    if (!ct_live.recording || !thread->frames)
        return NULL;
    struct ct_frame *top = &thread->frames->at[ct_cursor_depth(thread->top)];
    return top->cfa == cfa && ct_frame_return_address(top) == relay->return_address ? top : NULL;
}

/* A frame that returns has caught whatever was unwinding it. result is NULL for a call that ends by a jump. */
static void end_call(const struct ct_trampoline *relay, struct ct_frame *top, uintptr_t cfa, uintptr_t fp,
                     const uint64_t *result)
{
    if (top && ct_frame_is_unwinding(top)) {
        top->function &= ~CT_FRAME_UNWINDING;
        top->return_address &= ~CT_FRAME_UNWINDING;
    }
    uintptr_t address = relay->return_address;
    ct_hook_exit(top ? ct_frame_function(top) : CT_ANY_DIVERTED, address, address, cfa, fp);
    if (ct_self->awaited.cfa == cfa)
        ct_results_collect(cfa, result);
}

static void end_chain(const struct ct_trampoline *relay, uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp,
                      const uint64_t *result)
{
    end_call(relay, top_behind(relay, cfa), cfa, fp, result);
    struct ct_frame *top;
    for (int ended = 1; ended < MOST_FRAMES_OF_CHAIN && (top = top_behind(relay, cfa)); ended++)
        end_call(relay, top, cfa, fp, result);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *return_slot = relay->destination;
}

/* An unwinder that is linked into the program makes library calls on its way to a landing pad. They must not use up
 * the flag, by which the next hook knows that an exception has brought it there. */
static void stay_unwound(void)
{
    struct ct_thread *thread = ct_self;
    const struct ct_frame *frame = thread->frames ? &thread->frames->at[ct_cursor_depth(thread->top)] : NULL;
    if (frame && frame->site && frame->site->is_diverted)
        frame--;
    if (ct_live.recording && frame && frame->site && !frame->site->is_diverted &&
        thread->balance.unwinder_steps++ < MOST_UNWINDER_STEPS)
        ct_thread_raise_flag(thread, CT_LANE_UNWOUND);
}

static bool is_unwound(void)
{
    return ct_live.recording && ct_self->lane->flags & CT_LANE_UNWOUND;
}

/* Called by thunks.S, with the register that holds an integer result. Context: hook. */
void ct_relay_leave(const struct ct_trampoline *relay, uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp,
                    uint64_t result)
{
    bool was_unwound = is_unwound();
    end_chain(relay, return_slot, cfa, fp, &result);
    if (CT_UNLIKELY(was_unwound))
        stay_unwound();
}

static uintptr_t site_address(const struct arrival *arrival)
{
    return arrival->way->key + (ct_trampoline_at(*arrival->return_slot) != NULL);
}

static const struct ct_site *add_site(struct ct_way_in *way, uintptr_t address)
{
    struct ct_site site = {
        .address = address,
        .function = way->key,
        .cfi = ct_cfi_before_frame(),
        .is_diverted = true,
        .is_tail_call = address != way->key,
    };
    const struct ct_site *added = way->kind->describe(way, &site) ? ct_sites_add_entry(&site) : NULL;
    way->is_passed_through |= !added;
    if (!site.is_tail_call)
        __atomic_store_n(&way->site, added, __ATOMIC_RELEASE);
    return added;
}

/* It would store a landing pad in the relay's record. Where calls push, ct_trampoline_personality() prevents that. */
static bool throws_with_libunwind(void)
{
    struct dl_find_object unwinder;
    return ct_lookup_object(ct_lookup_next("_Unwind_RaiseException").address, &unwinder) &&
           ct_lookup_in(unwinder.dlfo_link_map, "_U_dyn_register").address;
}

static void add_relay(struct ct_way_in *way, const struct ct_site *site, uintptr_t return_address)
{
    struct ct_site *caller = (struct ct_site *)ct_sites_learn(return_address, CT_SITE_RETURN_ADDRESS);
    ct_lock();
    if (caller && !caller->relay) {
        bool is_refused = way->kind->may_divert && !way->kind->may_divert(caller);
        is_refused |= !CT_CALL_PUSHES_BYTES && throws_with_libunwind();
        const struct ct_trampoline *relay = is_refused ? NULL : ct_trampoline_add(return_address, ct_thunk_leave, true);
        __atomic_store_n(&caller->relay,
                         relay        ? relay->return_address
                         : is_refused ? REFUSED
                                      : POOL_WAS_FULL,
                         __ATOMIC_RELEASE);
    }
    if (caller && caller->relay <= POOL_WAS_FULL) {
        way->kind->note_untimed(way, site, caller->relay == REFUSED);
        way->is_noted_untimed = true;
    }
    ct_unlock();
}

static bool is_timed(const struct ct_site *site)
{
    return ct_level_is_timed(__atomic_load_n(&site->route.level, __ATOMIC_ACQUIRE));
}

/* 0 if the caller has not been met. */
static uintptr_t relay_for(uintptr_t return_address)
{
    if (ct_trampoline_at(return_address))
        return return_address;
    const struct ct_site *caller = ct_site_find(return_address, CT_SITE_RETURN_ADDRESS);
    return caller ? __atomic_load_n(&caller->relay, __ATOMIC_ACQUIRE) : 0;
}

static bool knows_caller(const struct arrival *arrival)
{
    uintptr_t relay = relay_for(*arrival->return_slot);
    return relay > POOL_WAS_FULL || (relay && arrival->way->is_noted_untimed);
}

static void learn(struct ct_thread *thread, void *argument)
{
    const struct arrival *arrival = argument;
    uintptr_t return_address = *arrival->return_slot;
    if (thread->log.depth)
        ct_balance_settle(thread, (struct ct_position){return_address, arrival->cfa, arrival->fp});
    ct_lock();
    uintptr_t address = site_address(arrival);
    const struct ct_site *site = ct_site_find(address, arrival->way->key) ?: add_site(arrival->way, address);
    ct_unlock();
    if (site && is_timed(site) && !knows_caller(arrival))
        add_relay(arrival->way, site, return_address);
}

static const struct ct_site *known_site(const struct arrival *arrival)
{
    const struct ct_site *site = ct_site_find(site_address(arrival), arrival->way->key);
    return site && ct_live.recording && (!is_timed(site) || knows_caller(arrival)) ? site : NULL;
}

static const struct ct_site *find_site(const struct arrival *arrival)
{
    const struct ct_site *site = known_site(arrival);
    if (site || arrival->way->is_passed_through)
        return site;
    if (ct_hook_is_foreign_task() || (!ct_slow_run(learn, (void *)arrival) && ct_image.is_locked_out)) {
        ct_image_count_lost_call();
        return NULL;
    }
    return ct_live.recording ? ct_site_find(site_address(arrival), arrival->way->key) : NULL;
}

bool ct_relay_give_back_caller(uintptr_t *return_slot, uintptr_t cfa, uintptr_t fp)
{
    const struct ct_trampoline *relay = ct_trampoline_at(*return_slot);
    if (relay && relay->is_relay)
        end_chain(relay, return_slot, cfa, fp, NULL);
    return relay;
}

/* A signal handler must find the frame's return address in place from the moment that it is pushed. */
static void divert(const struct arrival *arrival, const struct ct_site *site)
{
    const struct ct_trampoline *relay = ct_trampoline_at(relay_for(*arrival->return_slot));
    for (int ended = 0; relay && site->is_tail_call && ended < 1 + site->holds_chain; ended++) {
        struct ct_frame *top = top_behind(relay, arrival->cfa);
        if (top && top->site->is_tail_call && top[-1].cfa == top->cfa && (site->holds_chain || !top->site->holds_chain))
            end_call(relay, top, arrival->cfa, arrival->fp, NULL);
    }
    if (relay && is_timed(site))
        *arrival->return_slot = relay->return_address;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The vector registers are still the program's. */
static __attribute__((noinline)) void enter_with_arguments(const struct ct_site *site, uintptr_t return_address,
                                                           const uintptr_t *general)
{
    uintptr_t registers[CT_DWARF_FIRST_FLOAT + CT_FLOAT_ARGUMENTS];
    memcpy(registers, general, CT_GENERAL_REGISTERS * sizeof *general);
    ct_cpu_read_floats(registers + CT_DWARF_FIRST_FLOAT);
    ct_hook_enter_with_registers(site->function, return_address, site->address, registers);
}

/* Called by thunks.S. Returns the call instruction of the relay that is to call the target, or 0 if the target is
 * simply to be jumped to. registers are all the general ones, by DWARF number. Context: hook. */
uintptr_t ct_relay_enter(struct ct_way_in *way, uintptr_t *return_slot, uintptr_t cfa, const uintptr_t *registers)
{
    if (ct_self == &ct_thread_busy)
        return 0;
    bool was_unwound = is_unwound();
    struct arrival arrival = {way, return_slot, cfa, registers[CT_DWARF_FP]};
    const struct ct_site *site = find_site(&arrival);
    if (way->needs_real_caller && ct_relay_give_back_caller(return_slot, cfa, arrival.fp))
        site = find_site(&arrival);
    if (!site)
        return 0;
    uintptr_t caller = *return_slot;
    divert(&arrival, site);
    if (ct_site_plan_of(site))
        enter_with_arguments(site, *return_slot, registers);
    else
        ct_hook_enter(way->key, *return_slot, site->address, cfa - CT_CALL_PUSHES_BYTES, arrival.fp);
    if (CT_UNLIKELY(was_unwound))
        stay_unwound();
    return *return_slot == caller ? 0 : *return_slot - CT_TRAMPOLINE_CALL_BYTES;
}
