#include "unwind/walk.h"

#include "common/base/system.h"

#include <limits.h>

enum {
    /* Within the known range of a stack, a walk stops after this many frames. Otherwise a deep recursion that is not
     * timed would make every timed call beneath it cost as much as its depth. */
    PATIENT_STEPS = 24,
    MAX_SIGNAL_FRAMES = 1 << 16,
    MAX_SCAN_BYTES = 1 << 20,
    ANCESTORS_CHECKED = 8,
};

/* A walk in progress. */
struct walking {
    const struct ct_walker *walker;
    const struct ct_stack *stack;
    const struct ct_frames *frames;
    uint32_t full_depth;
    struct ct_position position;
    uintptr_t link; /* the return address of the first frame since start_at(), if that has not saved it */
    struct ct_range readable;
    unsigned signal_frames;
    struct ct_walk *result;
};

static struct ct_range page_of(uintptr_t address)
{
    uintptr_t low = address & -(uintptr_t)CT_PAGE_BYTES;
    return (struct ct_range){low, low + CT_PAGE_BYTES - sizeof address};
}

/* The range may be that of an earlier and larger stack in this place. A wrong table at the root would then lead to the
 * first word beyond the mapping, which is never where a call puts a return address. */
static bool is_known_mapped(const struct walking *state, uintptr_t address)
{
    struct ct_range range = {state->stack->lowest ?: state->stack->range.low, state->stack->range.high};
    return !state->walker->learn && address % CT_PAGE_BYTES && ct_range_holds(range, address) &&
           ct_range_holds(range, state->position.sp);
}

/* Unwind tables can be wrong in hand-written code, and a fiber's root may be the last word of its mapping. */
static bool read_word(struct walking *state, uintptr_t address, uintptr_t *word)
{
    if (!ct_range_holds(state->readable, address)) {
        if (address % sizeof address || !(is_known_mapped(state, address) || ct_sys_is_readable(address)))
            return false;
        state->readable = page_of(address);
    }
    *word = *(const uintptr_t *)address;
    return true;
}

/* The frames that a walk from sp can meet: not a handler's on its alternate stack, unless sp is there too. */
static uint32_t depth_from(const struct ct_stack *stack, const struct ct_frames *frames, uint32_t depth, uintptr_t sp)
{
    const struct ct_handler_frames *handler = &stack->handler;
    bool is_beneath_handler = handler->depth && handler->depth <= depth &&
                              frames->at[handler->depth].cfa == handler->cfa && !ct_range_holds(handler->range, sp);
    return is_beneath_handler ? handler->depth - 1 : depth;
}

static struct ct_range readable_from(const struct ct_walker *walker, uintptr_t sp)
{
    return ct_range_holds(walker->thread_stack, sp) ? (struct ct_range){sp, walker->thread_stack.high - sizeof sp}
                                                    : (struct ct_range){1, 0};
}

/* Starts again beyond a signal frame, at the top of the shadow stack. */
static void start_at(struct walking *state, struct ct_position position, uintptr_t link)
{
    state->position = position;
    state->link = link;
    state->readable = readable_from(state->walker, position.sp);
    state->result->low = position.sp;
    state->result->depth = depth_from(state->stack, state->frames, state->full_depth, position.sp);
}

static inline bool is_in_machine_frame(const struct ct_frame *frame, uintptr_t sp, uintptr_t cfa,
                                       uintptr_t return_address)
{
    if (ct_frame_return_address(frame) != return_address)
        return false;
    struct ct_cfi cfi = frame->site->cfi;
    bool has_exact_cfa = CT_FRAME_RECORD_IS_ON_TOP ? ct_cfi_has_frame(cfi) : cfi.kind == CT_CFI_FRAME;
    return frame->cfa == cfa || (!has_exact_cfa && (sp ? frame->sp == sp : frame->cfa < cfa));
}

/* Passes the shadow frames that lie no higher than this machine frame, and stops at one that is in it.
 * sp is 0 if the machine frame is gone. */
static inline bool pass_frames(const struct ct_frames *frames, uint32_t *depth, uintptr_t sp, uintptr_t cfa,
                               uintptr_t return_address)
{
    for (; *depth; --*depth) {
        const struct ct_frame *frame = &frames->at[*depth];
        if (frame->site && is_in_machine_frame(frame, sp, cfa, return_address))
            return true;
        if (frame->cfa > cfa)
            break;
    }
    return false;
}

static bool meet(struct walking *state, uintptr_t sp, uintptr_t cfa, uintptr_t return_address)
{
    if (!pass_frames(state->frames, &state->result->depth, sp, cfa, return_address))
        return false;
    state->result->end = CT_WALK_MET;
    state->result->met_pc = sp ? state->position.pc : 0;
    return true;
}

/* The first copy of its return address above a frame's stack pointer is at or below the real one. */
static uintptr_t scan_for_cfa(struct walking *state, struct ct_cfi cfi, uintptr_t return_address)
{
    uintptr_t sp = state->position.sp;
    uintptr_t word;
    for (uintptr_t slot = sp; slot < sp + MAX_SCAN_BYTES && read_word(state, slot, &word); slot += sizeof slot)
        if (ct_cpu_plain_address(word) == return_address)
            return slot - ct_cpu_return_offset(cfi.saves);
    state->result->cfa_is_a_guess = true;
    return sp - ct_cpu_return_offset(cfi.saves);
}

static void end_at_root(struct walking *state, enum ct_cfi_kind kind)
{
    struct ct_walk *result = state->result;
    result->end = CT_WALK_ROOT;
    result->root = state->position.sp;
    result->root_kind = kind;
    while (result->depth && state->frames->at[result->depth].cfa <= result->root)
        result->depth--;
}

/* With no CFI and no return address, a machine frame is still known by the stack or frame pointer of its entry. */
static void meet_without_cfi(struct walking *state, bool is_subject)
{
    struct ct_walk *result = state->result;
    const struct ct_frame *frame = &state->frames->at[result->depth];
    if (!result->depth || !frame->site || frame->site->cfi.kind == CT_CFI_FRAME)
        return;
    if (frame->sp == state->position.sp ||
        (frame->site->cfi.from_fp && frame->cfa == ct_cfi_cfa(frame->site->cfi, state->position))) {
        result->end = CT_WALK_MET;
        result->met_subject = is_subject;
        result->met_pc = state->position.pc;
    }
}

static bool cross_signal_frame(struct walking *state)
{
    const ucontext_t *context = ct_cpu_signal_context(state->position.sp);
    uintptr_t word;
    if (++state->signal_frames > MAX_SIGNAL_FRAMES || !read_word(state, (uintptr_t)context, &word) ||
        !read_word(state, (uintptr_t)context + CT_CONTEXT_POSITION_END, &word))
        return false;
    struct ct_position interrupted = ct_cpu_context_position(context);
    uintptr_t base = (uintptr_t)context->uc_stack.ss_sp;
    struct ct_range alternate = {base, base + context->uc_stack.ss_size};
    if (ct_range_holds(alternate, state->position.sp) && !ct_range_holds(alternate, interrupted.sp))
        state->result->handler_stack = alternate;
    start_at(state, interrupted, ct_cpu_context_link(context));
    return true;
}

static bool read_return_address(struct walking *state, struct ct_cfi cfi, uintptr_t cfa, uintptr_t *address)
{
    if (!ct_cfi_has_return_slot(cfi))
        return (*address = state->link);
    if (!read_word(state, ct_cfi_return_slot(cfi, cfa), address))
        return false;
    *address = ct_cpu_plain_address(*address);
    return true;
}

/* Moves to the caller. Returns false, with the result set, when the walk is over. */
static bool step(struct walking *state, const struct ct_site *site, uintptr_t known_return, bool is_subject)
{
    struct ct_cfi cfi = site->cfi;
    struct ct_position *position = &state->position;
    struct ct_range thread_stack = state->walker->thread_stack;
    uintptr_t cfa = ct_cfi_cfa(cfi, *position);
    uintptr_t return_address = 0;
    /* Only code that was interrupted, or has yet to save its return address, can have no stack of its own. */
    bool may_be_empty = site->function == CT_SITE_NEXT_INSTRUCTION || !ct_cpu_return_offset(cfi.saves);
    bool follows_cfi = ct_cfi_has_frame(cfi) && cfa + may_be_empty > position->sp &&
                       /* A stack switch in inline assembly leaves a frame pointer into the old stack. */
                       ct_range_holds(thread_stack, cfa) == ct_range_holds(thread_stack, position->sp) &&
                       read_return_address(state, cfi, cfa, &return_address) &&
                       (!known_return || return_address == known_return);
    if (!follows_cfi && !known_return) {
        end_at_root(state, ct_cfi_has_frame(cfi) ? CT_CFI_UNKNOWN : cfi.kind);
        meet_without_cfi(state, is_subject);
        return false;
    }
    if (!follows_cfi)
        cfa = scan_for_cfa(state, cfi, return_address = known_return);
    if (is_subject)
        state->result->cfa = cfa;
    if (meet(state, position->sp, cfa, return_address)) {
        state->result->met_subject = is_subject;
        return false;
    }
    *position = (struct ct_position){return_address, cfa, position->fp};
    if (follows_cfi && cfi.kind == CT_CFI_FRAME &&
        (!cfi.saves.fp_offset || read_word(state, cfa + cfi.saves.fp_offset, &position->fp)))
        return true;
    end_at_root(state, CT_CFI_UNKNOWN);
    meet_without_cfi(state, false);
    return false;
}

static void walk_up(struct walking *state, uintptr_t site_key, uintptr_t known_return, bool is_subject, unsigned steps)
{
    for (steps++;; steps++, known_return = 0, is_subject = false) {
        const struct ct_trampoline *trampoline = ct_trampoline_at(state->position.pc);
        if (trampoline) {
            if (trampoline->is_relay && meet(state, 0, state->position.sp, trampoline->return_address))
                return;
            state->position.pc = trampoline->destination;
            site_key = CT_SITE_RETURN_ADDRESS;
            continue;
        }
        const struct ct_site *site = ct_site_find(state->position.pc, site_key);
        if (!site && !(state->walker->learn && (site = state->walker->learn(state->position.pc, site_key)))) {
            state->result->end = CT_WALK_UNLEARNED;
            return;
        }
        if (site->cfi.kind == CT_CFI_SIGNAL && cross_signal_frame(state)) {
            site_key = CT_SITE_NEXT_INSTRUCTION;
            continue;
        }
        if (!step(state, site, known_return, is_subject))
            return;
        site_key = CT_SITE_RETURN_ADDRESS;
        uintptr_t sp = state->position.sp;
        if (steps >= PATIENT_STEPS && !state->walker->seeks_root && ct_range_holds(state->stack->range, sp) &&
            sp < state->frames->at[state->full_depth].sp) {
            end_at_root(state, CT_CFI_FRAME);
            return;
        }
    }
}

/* Goes on from a position that is so many steps above the subject. */
static __attribute__((noinline)) void walk_on(struct walking *state, const struct ct_subject *subject, unsigned steps)
{
    uintptr_t sp = state->position.sp;
    if (steps) {
        walk_up(state, CT_SITE_RETURN_ADDRESS, 0, false, steps);
        return;
    }
    state->link = subject->link ? subject->link : subject->return_address;
    if (!subject->is_gone) {
        walk_up(state, subject->site_key, subject->return_address, true, 0);
        return;
    }
    state->result->cfa = sp;
    state->result->met_subject = meet(state, 0, sp, subject->return_address);
    if (!state->result->met_subject)
        walk_up(state, CT_SITE_RETURN_ADDRESS, 0, false, 0);
}

static struct ct_range readable_at_start(const struct ct_walker *walker, const struct ct_subject *subject)
{
    uintptr_t sp = subject->position.sp;
    struct ct_range readable = readable_from(walker, sp);
    /* A hook's caller is running, so its own page is there. That is all that most walks on a fiber read. Any other
     * subject is about to run, but its stack may be empty and end with a page. */
    bool has_page = (subject->return_address && !subject->is_gone) || (!walker->learn && sp % CT_PAGE_BYTES);
    return !ct_range_holds(readable, sp) && has_page ? page_of(sp) : readable;
}

/* Most walks pass only known sites with exact tables, in memory that is known to be there. For those this loop does
 * what step() does, with fewer tests, and it leaves any other frame to walk_on(). */
void ct_walk(const struct ct_walker *walker, const struct ct_subject *subject, const struct ct_stack *stack,
             const struct ct_frames *frames, uint32_t depth, struct ct_walk *walk)
{
    struct ct_position at = subject->position;
    struct ct_range readable = readable_at_start(walker, subject);
    uint32_t alive = depth_from(stack, frames, depth, at.sp);
    *walk = (struct ct_walk){.low = at.sp};
    uintptr_t key = subject->site_key;
    uintptr_t known_return = subject->return_address;
    unsigned steps = 0;
    for (unsigned most = subject->is_gone     ? 0
                         : walker->seeks_root ? UINT_MAX
                                              : PATIENT_STEPS - 1;
         steps < most; steps++, key = CT_SITE_RETURN_ADDRESS, known_return = 0) {
        const struct ct_site *site = ct_site_search(at.pc, key);
        if (!site || site->cfi.kind != CT_CFI_FRAME || !ct_cfi_has_return_slot(site->cfi) || ct_trampoline_at(at.pc))
            break;
        uintptr_t cfa = ct_cfi_cfa(site->cfi, at);
        uintptr_t fp_slot = cfa + site->cfi.saves.fp_offset;
        uintptr_t slot = ct_cfi_return_slot(site->cfi, cfa);
        if (cfa > readable.high || slot >= cfa || slot < at.sp || fp_slot > cfa || fp_slot < at.sp)
            break;
        uintptr_t return_address = ct_cpu_plain_address(*(const uintptr_t *)slot);
        if (known_return && return_address != known_return)
            break;
        if (!steps)
            walk->cfa = cfa;
        if (pass_frames(frames, &alive, at.sp, cfa, return_address)) {
            walk->end = CT_WALK_MET;
            walk->depth = alive;
            walk->met_subject = !steps;
            walk->met_pc = at.pc;
            return;
        }
        at = (struct ct_position){return_address, cfa, fp_slot == cfa ? at.fp : *(const uintptr_t *)fp_slot};
    }
    walk->depth = alive;
    walk_on(&(struct walking){walker, stack, frames, depth, at, 0, readable, 0, walk}, subject, steps);
}

static bool is_overwritten(const struct ct_frame *frame)
{
    return ct_cfi_has_return_slot(frame->site->cfi) &&
           ct_cfi_return_address(frame->site->cfi, frame->cfa) != ct_frame_return_address(frame);
}

uint32_t ct_walk_intact_depth(const struct ct_frames *frames, uint32_t depth, struct ct_range range)
{
    for (uint32_t i = depth; i && i + ANCESTORS_CHECKED > depth; i--)
        if (ct_range_holds(range, frames->at[i].cfa) && is_overwritten(&frames->at[i]))
            depth = i - 1;
    return depth;
}

bool ct_walk_is_carved(const struct ct_walk *walk, const struct ct_frames *frames, uint32_t depth)
{
    if (walk->root_kind == CT_CFI_NOT_CALLED)
        return true;
    /* A call made from the frame that holds root would have overwritten the return address of its open callee. */
    uint32_t holder = depth;
    while (holder && frames->at[holder].cfa <= walk->root)
        holder--;
    if (!holder || walk->root <= frames->at[holder].sp)
        return false;
    return holder == depth ||
           (ct_cfi_has_return_slot(frames->at[holder + 1].site->cfi) && !is_overwritten(&frames->at[holder + 1]));
}
