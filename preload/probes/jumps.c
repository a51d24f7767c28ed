/* longjmp and the context switches: why and when they leave frames. */
#include "preload/engine/balance.h"
#include "preload/engine/slow.h"
#include "preload/host/environment.h"
#include "preload/host/glibc.h"
#include "preload/probes/observe.h"
#include "preload/record/fibers.h"
#include "preload/record/log.h"

struct transfer {
    struct ct_position from;
    struct ct_position to;
    uintptr_t link; /* the link register at to */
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
        ct_frames_end_unwinding(thread->frames, depth, 0);
}

/* setjmp needs no wrapper: the buffer says where a jump goes, and ct_frames_after_jump() knows the rest. If the buffer
 * cannot be read, the next hook infers which frames were left. */
static void jump(struct ct_thread *thread, void *argument)
{
    const struct ct_observed_call *call = argument;
    struct transfer transfer = {.from = ct_cpu_caller_position(call)};
    ct_balance_settle(thread, transfer.from);
    if (!ct_glibc_jump_target((const void *)call->arguments[0], &transfer.to))
        return;
    struct ct_walk walk = locate_target(thread, &transfer).walk;
    if (ct_environment.settings.values.length)
        ct_log_jump_value(thread, (int)call->arguments[1] ?: 1);
    land_jump(thread, &walk);
    /* A jump often ends work that ran against a timer. A stall here is not taken out of the next piece's time. */
    ct_log_drain_early(thread);
}

static void observe_jump(const struct ct_observed_call *call)
{
    ct_slow_run_if_known(jump, (void *)call);
}

CT_OBSERVE(longjmp, observe_jump(call))
CT_OBSERVE(_longjmp, observe_jump(call))
CT_OBSERVE(siglongjmp, observe_jump(call))
CT_OBSERVE(__longjmp_chk, observe_jump(call))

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
        if (thread->fiber->visit > 1 || !target.has_switched || thread->log.depth) {
            ct_log_end_frames(thread, 0, CT_END_UNFINISHED);
            ct_fibers_renew(thread);
        }
    } else if (!target.has_switched || target.walk.depth < thread->log.depth) {
        /* Back to a getcontext(), which is a setjmp by another name. */
        land_jump(thread, &target.walk);
    }
}

static void observe_switch(const struct ct_observed_call *call, const ucontext_t *to)
{
    if (to)
        ct_slow_run_if_known(switch_context, &(struct transfer){.from = ct_cpu_caller_position(call),
                                                                .to = ct_cpu_context_position(to),
                                                                .link = ct_cpu_context_link(to)});
}

CT_OBSERVE(setcontext, observe_switch(call, (const ucontext_t *)call->arguments[0]))
CT_OBSERVE(swapcontext, observe_switch(call, (const ucontext_t *)call->arguments[1]))
