#include "preload/record/results.h"

#include "preload/code/sites.h"
#include "preload/record/append.h"
#include "unwind/detour.h"

static bool is_in_frame(const struct ct_site *exit_site, const struct ct_frame *frame, const struct ct_hook_call *call)
{
    return ct_rule_cfa(exit_site->rule, call->position) == frame->cfa &&
           ct_rule_return_address(frame->site->rule, frame->cfa) == frame->return_address;
}

enum ct_way_out ct_results_way_out(const struct ct_frame *frame, const struct ct_hook_call *call)
{
    if (call->position.pc == call->return_address)
        return CT_WAY_OUT_BLOCKED;
    const struct ct_site *site = ct_site_find(call->position.pc, CT_SITE_RETURN_ADDRESS);
    /* Pairs with the release below. */
    enum ct_way_out way_out = site ? __atomic_load_n(&site->way_out, __ATOMIC_ACQUIRE) : CT_WAY_OUT_UNKNOWN;
    return way_out == CT_WAY_OUT_CLEAR && !is_in_frame(site, frame, call) ? CT_WAY_OUT_BLOCKED : way_out;
}

static bool is_stack_protector(const struct ct_instruction *call)
{
    ct_lock();
    bool is_it = strcmp(ct_sites_callee_name(call), "__stack_chk_fail") == 0;
    ct_unlock();
    return is_it;
}

static void append_result(struct ct_view view, const struct ct_site_plan *plan, uint64_t word)
{
    uint8_t bytes[CT_MOST_VALUE_BYTES];
    struct ct_capture capture = {.thread = view.thread, .bytes = bytes};
    ct_capture_value(&capture, plan->result_kind, plan->result_bytes, word);
    /* If the thread was held up meanwhile, the next hook finds a long gap and accounts for it. */
    if (capture.paused_ticks)
        ct_view_pause(&view, capture.paused_ticks);
    uint32_t index = ct_view_next_index(view);
    uint32_t events = CT_LOG_EVENTS_FOR(capture.size_bytes);
    if (ct_view_has_room(view, events) && ct_view_write_bytes(view, index, CT_OP_RESULT, bytes, capture.size_bytes,
                                                              ct_event_stamp(view.thread->buffer[index - 1])))
        ct_cpu_swap_if(&view.lane->cursor, view.cursor, view.cursor + events * CT_CURSOR_EVENT);
}

static void observe(uintptr_t cfa, uint64_t integer_result, uint64_t float_result)
{
    struct ct_thread *thread = ct_self;
    if (!ct_live.recording || !thread->awaited.cfa)
        return;
    struct ct_lane *lane = thread->lane;
    struct ct_view view = ct_view_of(thread, lane, __atomic_load_n(&lane->gate, __ATOMIC_RELAXED));
    struct ct_awaited_result awaited = thread->awaited;
    if (awaited.cfa == cfa && awaited.lane == lane && awaited.cursor == view.cursor) {
        thread->awaited.cfa = 0;
        append_result(view, awaited.plan, awaited.plan->result_kind == CT_VALUE_FLOAT ? float_result : integer_result);
    }
    ct_view_close(view, true);
}

enum ct_way_out ct_results_learn_way_out(const struct ct_frame *frame, const struct ct_hook_call *call)
{
    if (ct_results_way_out(frame, call) == CT_WAY_OUT_UNKNOWN) {
        struct ct_site *site = (struct ct_site *)ct_sites_learn(call->position.pc, CT_SITE_RETURN_ADDRESS);
        if (!site)
            return CT_WAY_OUT_BLOCKED;
        bool is_safe = ct_detour_is_safe_from(site, &(struct ct_detour_query){is_stack_protector, ct_sites_learn});
        __atomic_store_n(&ct_detour_observe, observe, __ATOMIC_RELAXED);
        __atomic_store_n(&site->way_out, is_safe ? CT_WAY_OUT_CLEAR : CT_WAY_OUT_BLOCKED, __ATOMIC_RELEASE);
    }
    return ct_results_way_out(frame, call);
}

void ct_results_await(struct ct_thread *thread, const struct ct_frame *frame, uint64_t cursor)
{
    uintptr_t detour = ct_detour_to(frame->return_address);
    if (!detour)
        return;
    /* A handler that awaits a result of its own in between leaves either its cfa or our stale cursor. */
    thread->awaited.cfa = frame->cfa;
    thread->awaited.lane = thread->lane;
    thread->awaited.plan = ct_values_plan_of(frame->site);
    CT_FENCE();
    thread->awaited.cursor = cursor;
    *(uintptr_t *)ct_rule_return_slot(frame->site->rule, frame->cfa) = detour;
}
