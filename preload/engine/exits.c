#include "preload/engine/exits.h"

#include "preload/code/sites.h"
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/environment.h"
#include "preload/host/lookup.h"
#include "preload/probes/values/raised.h"
#include "preload/record/fibers.h"
#include "preload/record/log.h"

struct transfer {
    struct ct_position from;
    struct ct_position to;
    uintptr_t link; /* at to */
    uintptr_t exception;
    int jump_value;
};

static struct ct_located locate_target(struct ct_thread *thread, const struct transfer *transfer)
{
    struct ct_subject subject = {
        .position = transfer->to, .site_key = CT_SITE_NEXT_INSTRUCTION, .link = transfer->link};
    return ct_balance_locate(thread, &subject, true);
}

static void land_jump(struct ct_thread *thread, const struct ct_walk *walk)
{
    uint32_t depth = walk->met_subject ? ct_frames_after_jump(thread->frames, walk->depth) : walk->depth;
    ct_log_operation(thread, CT_OP_JUMP);
    ct_log_end_frames(thread, depth, CT_END_LONGJMP);
    ct_log_operation(thread, CT_OP_LANDED);
    if (walk->met_subject && depth)
        ct_frames_unmark(thread->frames, depth, 0);
}

static void jump(struct ct_thread *thread, void *argument)
{
    const struct transfer *transfer = argument;
    ct_balance_settle(thread, transfer->from);
    struct ct_walk walk = locate_target(thread, transfer).walk;
    if (ct_environment.settings.values.length)
        ct_log_jump_value(thread, transfer->jump_value);
    land_jump(thread, &walk);
    /* A jump often ends work that ran against a timer. A pause here is not taken out of the next piece's time. */
    ct_log_drain_early(thread);
}

void ct_exits_longjmp(struct ct_position from, struct ct_position to, int value)
{
    ct_slow_run_if_known(jump, &(struct transfer){.from = from, .to = to, .jump_value = value ? value : 1});
}

static bool is_function_start(uintptr_t address)
{
    const struct ct_site *site = ct_site_find(address, CT_SITE_NEXT_INSTRUCTION);
    return site && site->container.start == address;
}

static void switch_context(struct ct_thread *thread, void *argument)
{
    const struct transfer *transfer = argument;
    ct_balance_settle(thread, transfer->from);
    struct ct_located target = locate_target(thread, transfer);
    if (is_function_start(transfer->to.pc) && thread->fiber != &thread->own) {
        if (thread->fiber->visit > 1 || !target.has_switched || thread->depth) {
            ct_log_end_frames(thread, 0, CT_END_UNFINISHED);
            ct_fibers_renew(thread);
        }
    } else if (!target.has_switched || target.walk.depth < thread->depth) {
        /* Back to a getcontext(), which is a setjmp by another name. */
        land_jump(thread, &target.walk);
    }
}

void ct_exits_switch_context(struct ct_position from, const ucontext_t *to)
{
    struct transfer transfer = {.from = from, .to = ct_cpu_context_position(to), .link = ct_cpu_context_link(to)};
    ct_slow_run_if_known(switch_context, &transfer);
}

static void log_raised_type(struct ct_thread *thread, const struct _Unwind_Exception *exception)
{
    const char *name = ct_raised_type(exception);
    if (name && strlen(name) <= CT_LOG_MOST_VALUES_BYTES)
        ct_log_values(thread, CT_OP_RAISED, (const uint8_t *)name, strlen(name));
}

static void start_throw(struct ct_thread *thread, void *argument)
{
    const struct transfer *transfer = argument;
    ct_balance_settle(thread, transfer->from);
    if (ct_environment.settings.values.length)
        log_raised_type(thread, (const struct _Unwind_Exception *)transfer->exception);
    ct_log_operation(thread, CT_OP_THROW);
    thread->fiber->throws++;
}

void ct_exits_throw(struct ct_position from, uintptr_t exception)
{
    ct_slow_run_if_known(start_throw, &(struct transfer){.from = from, .exception = exception});
}

static void end_throw(struct ct_thread *thread)
{
    if (thread->fiber->throws) {
        thread->fiber->throws--;
        ct_log_operation(thread, CT_OP_CATCH);
    }
}

/* A C++ runtime that is linked into the program, or into the catching library, calls its own __cxa_begin_catch. */
static bool hides_its_catches(uintptr_t personality, uintptr_t landing)
{
    struct dl_find_object runtime;
    struct dl_find_object catcher;
    return !ct_lookup_object(personality, &runtime) || !ct_lookup_object(landing, &catcher) ||
           runtime.dlfo_link_map == catcher.dlfo_link_map || runtime.dlfo_link_map == _r_debug.r_map;
}

struct landing {
    struct _Unwind_Context *context;
    uintptr_t personality;
};

static void land(struct ct_thread *thread, void *argument)
{
    const struct landing *landing = argument;
    struct _Unwind_Context *context = landing->context;
    int is_interrupted = 0;
    /* While a personality routine runs, the context's "CFA" is still the landing frame's stack pointer.
     * Above a library call's relay it is one more. */
    struct ct_subject subject = {
        .position = {_Unwind_GetIPInfo(context, &is_interrupted), _Unwind_GetCFA(context) & ~(uintptr_t)1,
                     _Unwind_GetGR(context, CT_DWARF_FP)},
        .site_key = is_interrupted ? CT_SITE_NEXT_INSTRUCTION : CT_SITE_RETURN_ADDRESS,
    };
    ct_thread_lower_gate(thread, CT_GATE_UNWOUND | CT_GATE_CLEANING);
    struct ct_walk walk = ct_balance_locate(thread, &subject, true).walk;
    ct_log_catch_up(thread);
    ct_balance_end_unwound(thread, walk.depth);
    bool is_catch = (int)_Unwind_GetGR(context, CT_DWARF_SELECTOR) != 0;
    if (is_catch && hides_its_catches(landing->personality, subject.position.pc)) {
        ct_thread_raise_gate(thread, CT_GATE_UNWOUND);
        thread->has_caught_unseen = true;
        end_throw(thread);
    } else if (walk.met_subject) {
        ct_frames_mark(thread->frames, walk.depth, _Unwind_GetGR(context, CT_DWARF_EXCEPTION));
    }
}

void ct_exits_land(struct _Unwind_Context *context, uintptr_t personality)
{
    ct_slow_run_if_known(land, &(struct landing){context, personality});
}

static void begin_catch(struct ct_thread *thread, void *argument)
{
    const struct transfer *transfer = argument;
    struct ct_subject subject = {.position = transfer->to, .site_key = CT_SITE_RETURN_ADDRESS};
    struct ct_walk walk = ct_balance_locate(thread, &subject, true).walk;
    uint32_t depth = walk.depth;
    if (walk.met_subject)
        depth = ct_sites_landing_depth(thread->frames, depth, transfer->to.pc, CT_ARRIVAL_UNWINDING);
    ct_thread_lower_gate(thread, CT_GATE_UNWOUND);
    ct_log_catch_up(thread);
    ct_balance_end_unwound(thread, depth);
    if (depth)
        ct_frames_unmark(thread->frames, depth, transfer->exception);
    end_throw(thread);
}

void ct_exits_begin_catch(struct ct_position catcher, uintptr_t exception)
{
    ct_slow_run_if_known(begin_catch, &(struct transfer){.to = catcher, .exception = exception});
}

static void force_unwind(struct ct_thread *thread, void *from)
{
    ct_balance_settle(thread, *(struct ct_position *)from);
    thread->doomed_depth = thread->depth;
    ct_thread_raise_gate(thread, CT_GATE_CLEANING);
}

void ct_exits_force_unwind(struct ct_position from)
{
    ct_slow_run_if_known(force_unwind, &from);
}

void ct_exits_private_unwinder(void)
{
    if (ct_live.recording)
        ct_thread_raise_gate(ct_self, CT_GATE_UNWOUND);
}

/* The child's calls go to this thread's stream, beneath the frames that are open now. */
static void before_vfork(struct ct_thread *thread, void *from)
{
    ct_balance_settle(thread, *(struct ct_position *)from);
    if (!(thread->lane->gate & CT_GATE_VFORKED))
        thread->vfork_depth = thread->depth;
    ct_thread_raise_gate(thread, CT_GATE_VFORKED);
}

void ct_exits_vfork(struct ct_position from)
{
    ct_slow_run_if_known(before_vfork, &from);
}

static void share_tls(struct ct_thread *thread, void *unused)
{
    (void)unused;
    ct_thread_raise_gate(thread, CT_GATE_SHARED_TLS);
}

void ct_exits_share_tls(void)
{
    ct_slow_run_if_known(share_tls, NULL);
}
