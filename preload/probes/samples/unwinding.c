#include "preload/probes/samples/unwinding.h"

#include "common/settings/filter.h"
#include "preload/probes/samples/places.h"
#include "preload/record/log.h"

enum {
    MOST_STEPS = 512,
    FIRST_OPERANDS = 2,
};

struct cursor {
    const struct ct_ring *ring;
    const struct ct_sample *sample;
    struct ct_position position;
    uintptr_t link;
    bool is_next_instruction;
    struct ct_unwound *unwound;
    bool is_in_top; /* the latest frame of the program runs the top call's machine function */
};

static bool add_frame(struct ct_unwound *unwound, uint32_t function, uint32_t module, uint64_t address)
{
    uint32_t at = unwound->operand_count - FIRST_OPERANDS;
    if (at == sizeof unwound->frames / sizeof *unwound->frames)
        return false;
    unwound->frames[at] = function;
    unwound->frames[at + 1] = module;
    unwound->frames[at + 2] = address < CT_CODE_OPERAND ? address : 0;
    unwound->operand_count += CT_SAMPLE_FRAME_OPERANDS;
    return true;
}

static bool read_word(const struct cursor *cursor, uintptr_t address, uintptr_t *word)
{
    return ct_ring_stack_word(cursor->ring, cursor->sample, address, word);
}

static bool cross_signal_frame(struct cursor *cursor)
{
    ucontext_t context;
    uintptr_t start = (uintptr_t)ct_cpu_signal_context(cursor->position.sp);
    for (size_t at = 0; at < CT_CONTEXT_POSITION_END; at += sizeof(uintptr_t))
        if (!read_word(cursor, start + at, (uintptr_t *)((char *)&context + at)))
            return false;
    cursor->position = ct_cpu_context_position(&context);
    cursor->link = ct_cpu_context_link(&context);
    return cursor->is_next_instruction = true;
}

static bool step(struct cursor *cursor, struct ct_cfi cfi, uintptr_t cfa)
{
    struct ct_position *position = &cursor->position;
    uintptr_t return_address = cursor->link;
    if (cfi.kind != CT_CFI_FRAME || cfa + cursor->is_next_instruction <= position->sp ||
        (ct_cfi_has_return_slot(cfi) && !read_word(cursor, ct_cfi_return_slot(cfi, cfa), &return_address)))
        return false;
    /* In an epilogue the table may still name the slot of a frame pointer that has been popped. */
    uintptr_t fp_slot = cfa + cfi.saves.fp_offset;
    if (cfi.saves.fp_offset && fp_slot >= position->sp && !read_word(cursor, fp_slot, &position->fp))
        return false;
    *position = (struct ct_position){ct_cpu_plain_address(return_address), cfa, position->fp};
    cursor->link = 0;
    cursor->is_next_instruction = false;
    return position->pc;
}

/* The top call may have jumped on to another function, whose machine frame this was. */
static uint32_t reach_by_relay(struct ct_unwound *unwound, const struct ct_frame *top)
{
    uint32_t count = unwound->operand_count - FIRST_OPERANDS;
    const struct ct_function *function = top->site->callee;
    bool is_listed = count && unwound->frames[count - CT_SAMPLE_FRAME_OPERANDS] == function->id;
    return is_listed || add_frame(unwound, function->id, function->file ? function->file->id : 0, 0) ? CT_SAMPLE_REACHED
                                                                                                     : 0;
}

/* While a function is timed, no later call of it can be open. */
static bool is_top_code(const struct ct_sampled_place *place, const struct ct_frame *top)
{
    const struct ct_function *function = top->site->callee;
    if (function->level != CT_LEVEL_TIME || !place->container)
        return false;
    if (!top->site->is_diverted)
        return place->container == top->site->container.start;
    return function->file && place->module == function->file->id && place->start_at_link_time == function->address;
}

/* Returns the sample's flags. */
static uint32_t unwind(struct cursor *cursor, const struct ct_frame *top)
{
    for (unsigned steps = 0; steps < MOST_STEPS; steps++) {
        const struct ct_trampoline *trampoline = ct_trampoline_at(cursor->position.pc);
        if (trampoline && !steps)
            return CT_SAMPLE_PROFILER;
        if (trampoline && trampoline->is_relay && cursor->position.sp == top->cfa)
            return reach_by_relay(cursor->unwound, top);
        if (trampoline) {
            cursor->position.pc = trampoline->destination;
            continue;
        }
        struct ct_sampled_place place = ct_place_at(cursor->position.pc, cursor->is_next_instruction);
        if (place.kind == CT_PLACE_PROFILER_CLOCK || (place.kind == CT_PLACE_PROFILER && !steps))
            return CT_SAMPLE_PROFILER;
        if (place.cfi.kind == CT_CFI_SIGNAL) {
            if (!cross_signal_frame(cursor))
                return 0;
            continue;
        }
        if (place.kind != CT_PLACE_PROGRAM && !steps)
            cursor->unwound->flags = CT_SAMPLE_IN_LIBRARY;
        uintptr_t cfa = ct_cfi_cfa(place.cfi, cursor->position);
        if (place.kind == CT_PLACE_PROGRAM &&
            !add_frame(cursor->unwound, place.function, place.module, place.link_time_address))
            return 0;
        if (place.kind == CT_PLACE_PROGRAM)
            cursor->is_in_top = is_top_code(&place, top);
        if (cfa == top->cfa && place.kind == CT_PLACE_PROGRAM && !top->site->is_diverted)
            return CT_SAMPLE_REACHED;
        if (!step(cursor, place.cfi, cfa))
            return cursor->is_in_top ? CT_SAMPLE_REACHED : 0;
    }
    return 0;
}

void ct_unwind_sample(const struct ct_ring *ring, const struct ct_sample *sample, const struct ct_frame *top,
                      struct ct_unwound *unwound)
{
    unwound->operand_count = FIRST_OPERANDS;
    unwound->flags = 0;
    uint32_t outcome =
        unwind(&(struct cursor){ring, sample, sample->position, sample->link, true, unwound, false}, top);
    unwound->flags |= outcome;
    if (unwound->flags & CT_SAMPLE_PROFILER)
        unwound->operand_count = FIRST_OPERANDS;
}

bool ct_unwound_is_beneath(const struct ct_unwound *unwound, uint32_t function)
{
    for (uint32_t at = 0; at < unwound->operand_count - FIRST_OPERANDS; at += CT_SAMPLE_FRAME_OPERANDS)
        if (unwound->frames[at] && unwound->frames[at] != function)
            return true;
    return false;
}

bool ct_unwound_has_frames(const struct ct_unwound *unwound)
{
    return unwound->operand_count > FIRST_OPERANDS;
}

uint32_t ct_unwound_innermost_function(const struct ct_unwound *unwound)
{
    return ct_unwound_has_frames(unwound) ? unwound->frames[0] : 0;
}

void ct_unwound_borrow(struct ct_unwound *unwound, const struct ct_unwound *donor)
{
    uint32_t known = unwound->operand_count - FIRST_OPERANDS;
    if (donor->operand_count < unwound->operand_count)
        return;
    for (uint32_t at = 0; at < known; at += CT_SAMPLE_FRAME_OPERANDS)
        if (unwound->frames[at] != donor->frames[at])
            return;
    memcpy(unwound->frames + known, donor->frames + known,
           (donor->operand_count - unwound->operand_count) * sizeof *donor->frames);
    unwound->operand_count = donor->operand_count;
    unwound->flags |= CT_SAMPLE_REACHED | (known ? CT_SAMPLE_GUESSED_CALLERS : CT_SAMPLE_GUESSED);
}

void ct_unwound_log(struct ct_unwound *unwound, struct ct_thread *thread, uint64_t ns)
{
    for (; ns; ns -= unwound->ns) {
        unwound->ns = ns < CT_CODE_OPERAND ? ns : CT_CODE_OPERAND - 1;
        ct_log_operands(thread, CT_OP_SAMPLE, &unwound->ns, unwound->operand_count);
    }
}
