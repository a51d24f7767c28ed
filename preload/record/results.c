#include "preload/record/results.h"

#include "preload/code/callees.h"
#include "preload/code/sites.h"
#include "preload/host/features.h"
#include "preload/host/lock.h"
#include "preload/record/append.h"
#include "unwind/detour.h"

#include <string.h>

static bool is_in_frame(const struct ct_site *exit_site, const struct ct_frame *frame, const struct ct_hook_call *call)
{
    return ct_cfi_cfa(exit_site->cfi, call->position) == frame->cfa &&
           ct_cfi_return_address(frame->site->cfi, frame->cfa) == frame->return_address;
}

enum {
    NO_DETOUR = 1 /* for a site's detour, when the pool had none to give */
};

/* Returns 0 if the frame's return address has not been met yet. */
static uintptr_t detour_for(const struct ct_frame *frame)
{
    const struct ct_site *site = ct_site_find(frame->return_address, CT_SITE_RETURN_ADDRESS);
    return site ? __atomic_load_n(&site->detour, __ATOMIC_ACQUIRE) : 0;
}

enum ct_way_out ct_results_way_out(const struct ct_frame *frame, const struct ct_hook_call *call)
{
    if (frame->site->is_diverted)
        return CT_WAY_OUT_CLEAR;
    if (call->position.pc == call->return_address || ct_cpu_checks_returns())
        return CT_WAY_OUT_BLOCKED;
    const struct ct_site *site = ct_site_find(call->position.pc, CT_SITE_RETURN_ADDRESS);
    /* Pairs with the release below. */
    enum ct_way_out way_out = site ? __atomic_load_n(&site->way_out, __ATOMIC_ACQUIRE) : CT_WAY_OUT_UNKNOWN;
    if (way_out != CT_WAY_OUT_CLEAR)
        return way_out;
    uintptr_t detour = is_in_frame(site, frame, call) ? detour_for(frame) : NO_DETOUR;
    return !detour ? CT_WAY_OUT_UNKNOWN : detour == NO_DETOUR ? CT_WAY_OUT_BLOCKED : CT_WAY_OUT_CLEAR;
}

static bool is_stack_protector(const struct ct_instruction *call)
{
    ct_lock();
    bool is_it = strcmp(ct_callee_name(call), "__stack_chk_fail") == 0;
    ct_unlock();
    return is_it;
}

static void append_result(struct ct_append append, const struct ct_site_plan *plan, uint64_t word)
{
    uint8_t bytes[CT_MOST_VALUE_BYTES];
    struct ct_capture capture = {.thread = append.thread, .bytes = bytes};
    ct_capture_value(&capture, plan->result_kind, plan->result_bytes, word);
    /* If the thread was held up meanwhile, the next hook finds a long gap and accounts for it. */
    if (capture.stalled_ticks)
        ct_append_stall(&append, capture.stalled_ticks);
    uint32_t index = ct_append_next_index(append);
    uint32_t events = CT_LOG_EVENTS_FOR(capture.size_bytes);
    if (ct_append_has_room(append, events) &&
        ct_append_write_bytes(append, index, CT_OP_RESULT, bytes, capture.size_bytes,
                              ct_event_stamp(append.thread->buffer[index - 1])))
        ct_cpu_swap_if(&append.lane->cursor, append.cursor, append.cursor + events * CT_CURSOR_EVENT);
}

static void observe(uintptr_t cfa, uint64_t integer_result, uint64_t float_result)
{
    struct ct_thread *thread = ct_self;
    if (!ct_live.recording || !thread->awaited.cfa)
        return;
    struct ct_lane *lane = thread->lane;
    struct ct_append append = ct_append_open(thread, lane, __atomic_load_n(&lane->flags, __ATOMIC_RELAXED));
    struct ct_awaited_result awaited = thread->awaited;
    if (awaited.cfa == cfa && awaited.lane == lane && awaited.cursor == append.cursor) {
        thread->awaited.cfa = 0;
        append_result(append, awaited.plan,
                      awaited.plan->result_kind == CT_VALUE_FLOAT ? float_result : integer_result);
    }
    ct_append_close(append, true);
    if (CT_UNLIKELY(thread->ending_spikes))
        CT_TELL_FEATURES(spike_ended);
}

void ct_results_collect(uintptr_t cfa, const uint64_t *integer_result)
{
    if (integer_result) {
        uint64_t floats[CT_FLOAT_ARGUMENTS];
        ct_cpu_read_floats(floats);
        observe(cfa, *integer_result, floats[0]);
    }
    ct_self->awaited.cfa = 0;
}

static void learn_exit(uintptr_t address)
{
    struct ct_site *site = (struct ct_site *)ct_sites_learn(address, CT_SITE_RETURN_ADDRESS);
    if (!site || site->way_out)
        return;
    bool is_safe = ct_detour_is_safe_from(site, &(struct ct_detour_query){is_stack_protector, ct_sites_learn});
    __atomic_store_n(&ct_detour_observe, observe, __ATOMIC_RELAXED);
    __atomic_store_n(&site->way_out, is_safe ? CT_WAY_OUT_CLEAR : CT_WAY_OUT_BLOCKED, __ATOMIC_RELEASE);
}

static void add_detour(uintptr_t return_address)
{
    struct ct_site *site = (struct ct_site *)ct_sites_learn(return_address, CT_SITE_RETURN_ADDRESS);
    ct_lock();
    if (site && !site->detour) {
        const struct ct_trampoline *detour = ct_trampoline_add(return_address, ct_detour_handler, false);
        __atomic_store_n(&site->detour, detour ? detour->return_address : NO_DETOUR, __ATOMIC_RELEASE);
    }
    ct_unlock();
}

enum ct_way_out ct_results_learn_way_out(const struct ct_frame *frame, const struct ct_hook_call *call)
{
    if (ct_results_way_out(frame, call) == CT_WAY_OUT_UNKNOWN)
        learn_exit(call->position.pc);
    if (ct_results_way_out(frame, call) == CT_WAY_OUT_UNKNOWN)
        add_detour(frame->return_address);
    return ct_results_way_out(frame, call);
}

void ct_results_await(struct ct_thread *thread, const struct ct_frame *frame, uint64_t cursor)
{
    /* A handler that awaits a result of its own in between leaves either its cfa or our stale cursor. */
    thread->awaited.cfa = frame->cfa;
    thread->awaited.lane = thread->lane;
    thread->awaited.plan = ct_site_plan_of(frame->site);
    CT_FENCE();
    thread->awaited.cursor = cursor;
    if (frame->site->is_diverted)
        return;
    CT_ASSERT(detour_for(frame) > NO_DETOUR);
    *(uintptr_t *)ct_cfi_return_slot(frame->site->cfi, frame->cfa) = detour_for(frame);
}
