/* longjmp and the context switches: why and when they leave frames. */
#include "preload/engine/transfer.h"
#include "preload/host/environment.h"
#include "preload/host/glibc.h"
#include "preload/probes/observe.h"

static void land_jump(struct ct_transfer *transfer, const struct ct_walk *walk)
{
    uint32_t depth = walk->met_subject ? ct_frames_after_jump(ct_transfer_frames(transfer), walk->depth) : walk->depth;
    ct_transfer_operation(transfer, CT_OP_JUMP);
    ct_transfer_end_frames(transfer, depth, CT_END_LONGJMP);
    ct_transfer_operation(transfer, CT_OP_LANDED);
    if (walk->met_subject)
        ct_transfer_end_unwinding(transfer, 0);
}

static bool read_target(struct ct_transfer *transfer, const void *buffer, struct ct_position *target)
{
    static bool has_read_one; /* its store follows glibc.c's first look */
    if (__atomic_load_n(&has_read_one, __ATOMIC_ACQUIRE))
        return ct_glibc_jump_target(buffer, target);
    if (!ct_transfer_insist_on_slow_path(transfer))
        return false;
    bool is_read = ct_glibc_jump_target(buffer, target);
    __atomic_store_n(&has_read_one, is_read, __ATOMIC_RELEASE);
    return is_read;
}

/* setjmp needs no wrapper: the buffer says where a jump goes, and ct_frames_after_jump() knows the rest. If the buffer
 * cannot be read, the next hook infers which frames were left. */
static void jump(struct ct_transfer *transfer, const void *argument)
{
    const struct ct_observed_call *call = argument;
    ct_transfer_settle(transfer, ct_cpu_caller_position(call));
    struct ct_subject subject = {.site_key = CT_SITE_NEXT_INSTRUCTION};
    if (!read_target(transfer, (const void *)call->arguments[0], &subject.position))
        return;
    struct ct_located target;
    ct_transfer_locate(transfer, &subject, &target);
    if (ct_environment.settings.values.length)
        ct_transfer_jump_value(transfer, (int)call->arguments[1] ?: 1);
    land_jump(transfer, &target.walk);
    /* A jump often ends work that ran against a timer. A stall here is not taken out of the next piece's time. */
    if (ct_log_can_drain_early(transfer->thread) && ct_transfer_insist_on_slow_path(transfer))
        ct_log_drain_early(transfer->thread);
}

CT_OBSERVE(longjmp, ct_transfer_follow(jump, call))
CT_OBSERVE(_longjmp, ct_transfer_follow(jump, call))
CT_OBSERVE(siglongjmp, ct_transfer_follow(jump, call))
CT_OBSERVE(__longjmp_chk, ct_transfer_follow(jump, call))

static bool is_function_start(uintptr_t address)
{
    const struct ct_site *site = ct_site_find(address, CT_SITE_NEXT_INSTRUCTION);
    return site && site->container.start == address;
}

struct context_switch {
    const struct ct_observed_call *call;
    const ucontext_t *to;
    bool saves_context;
};

static void switch_context(struct ct_transfer *transfer, const void *argument)
{
    const struct context_switch *request = argument;
    ct_transfer_settle(transfer, ct_cpu_caller_position(request->call));
    if (request->saves_context)
        ct_transfer_note_parking(transfer, ct_cpu_caller_position(request->call));
    if (ct_transfer_resume(transfer, ct_cpu_context_position(request->to)))
        return;
    struct ct_subject subject = {.position = ct_cpu_context_position(request->to),
                                 .site_key = CT_SITE_NEXT_INSTRUCTION,
                                 .link = ct_cpu_context_link(request->to)};
    struct ct_located target;
    ct_transfer_locate(transfer, &subject, &target);
    if (is_function_start(subject.position.pc) && ct_transfer_fiber(transfer) != &transfer->thread->own) {
        ct_transfer_start_fiber(transfer, &target);
    } else if (!target.has_switched || target.walk.depth < ct_transfer_depth(transfer)) {
        /* Back to a getcontext(), which is a setjmp by another name. */
        land_jump(transfer, &target.walk);
    }
}

static void observe_switch(const struct ct_observed_call *call, const ucontext_t *to, bool saves_context)
{
    if (to)
        ct_transfer_follow(switch_context, &(struct context_switch){call, to, saves_context});
}

CT_OBSERVE(setcontext, observe_switch(call, (const ucontext_t *)call->arguments[0], false))
CT_OBSERVE(swapcontext, observe_switch(call, (const ucontext_t *)call->arguments[1], true))
