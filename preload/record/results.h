/* Recording results. A result exists only after the exit hook, so the function is made to return through a detour
 * (unwind/detour.h). A patched function needs none: its relay runs the exit hook, and then collects the result. */
#pragma once

#include "preload/record/capture.h"
#include "preload/record/log.h"

enum {
    /* The detour cannot take the slow path, so the exit hook leaves room for a stall and a value. */
    CT_RESULT_EVENTS = 2 + CT_LOG_EVENTS_FOR(CT_MOST_VALUE_BYTES)
};

/* For the site of an exit hook. */
enum ct_way_out {
    CT_WAY_OUT_UNKNOWN,
    CT_WAY_OUT_CLEAR,
    CT_WAY_OUT_BLOCKED,
};

/* Whether the result of the watched frame that this exit hook ends can be had. Context: hook. */
enum ct_way_out ct_results_way_out(const struct ct_frame *frame, const struct ct_hook_call *call);

/* The same, and unknown only when out of memory. */
enum ct_way_out ct_results_learn_way_out(const struct ct_frame *frame, const struct ct_hook_call *call);

/* The frame has a clear way out, and has ended as the last event but for stalls. cursor is the lane's after that, with
 * room for CT_RESULT_EVENTS. If a signal handler moves it first, the result is not recorded. Context: hook. */
void ct_results_await(struct ct_thread *thread, const struct ct_frame *frame, uint64_t cursor);

/* For a relay whose exit hook has left the thread awaiting a result at this cfa. The vector registers are still the
 * program's. integer_result is NULL if the call has ended without returning. Context: hook. */
void ct_results_collect(uintptr_t cfa, const uint64_t *integer_result);
