#include "preload/probes/counters/constants.h"

#include "common/base/system.h"

#include <string.h>

enum {
    MOST_CODE_BYTES = 1 << 20,
    MOST_LABELS = 1 << 14,
    MOST_PASSES = 32,
};

struct state {
    bool is_reached;
    uintptr_t registers[CT_TRACKED_REGISTERS]; /* 0 if not known */
};

struct step {
    struct ct_effect effect;
    uint32_t offset;
    uint16_t target_label; /* or 0 */
    bool falls_through;
    bool leaves; /* it is a call, or a jump to other code */
};

/* Only what is touched costs memory. */
struct analysis {
    size_t step_count;
    size_t label_count;
    bool has_changed;
    uint16_t *label_at; /* by offset: 0, or the index of the state that the branches to there have in common */
    struct step *steps;
    struct state labels[MOST_LABELS];
};

static bool read_steps(struct analysis *analysis, struct ct_range code)
{
    size_t size_bytes = code.high - code.low;
    for (size_t at = 0; at < size_bytes;) {
        struct ct_instruction instruction = ct_cpu_decode(code.low + at);
        size_t target = instruction.target - code.low;
        bool is_branch = target < size_bytes && !instruction.is_call;
        if (is_branch && !analysis->label_at[target])
            analysis->label_at[target] = ++analysis->label_count;
        if (!instruction.length || analysis->label_count == MOST_LABELS)
            return false;
        analysis->steps[analysis->step_count++] = (struct step){
            .effect = ct_cpu_effect_of(code.low + at, &instruction),
            .offset = at,
            .target_label = is_branch ? analysis->label_at[target] : 0,
            .falls_through = instruction.falls_through,
            .leaves = !is_branch && (instruction.target || instruction.target_slot),
        };
        at += instruction.length;
    }
    return true;
}

static void merge(struct analysis *analysis, struct state *label, const struct state *state)
{
    if (!label->is_reached) {
        *label = *state;
        analysis->has_changed = true;
    }
    for (size_t i = 0; i < CT_TRACKED_REGISTERS; i++) {
        if (label->registers[i] && label->registers[i] != state->registers[i]) {
            label->registers[i] = 0;
            analysis->has_changed = true;
        }
    }
}

static void apply(struct state *state, const struct ct_effect *effect)
{
    uintptr_t value = effect->addend;
    if (effect->has_source) {
        uintptr_t source = state->registers[effect->source];
        value = !source || (value && source & CT_LOADED) ? 0 : source + value;
    }
    for (uint32_t written = effect->written & (UINT32_MAX >> (32 - CT_TRACKED_REGISTERS)); written;
         written &= written - 1)
        state->registers[__builtin_ctz(written)] = 0;
    if (value)
        state->registers[effect->destination] = value;
}

struct visit {
    uintptr_t start;
    ct_constants_visitor *visit;
    void *context;
};

/* Returns whether any label has changed. */
static bool pass(struct analysis *analysis, const struct visit *visit)
{
    struct state state = {0};
    bool follows = false; /* the instruction before falls through to this one, whether or not it has been reached */
    analysis->has_changed = false;
    for (const struct step *step = analysis->steps; step < analysis->steps + analysis->step_count; step++) {
        struct state *label = &analysis->labels[analysis->label_at[step->offset]];
        if (label != analysis->labels) {
            if (follows && state.is_reached)
                merge(analysis, label, &state);
            state = *label;
        } else if (!follows) {
            if (step->effect.is_padding)
                continue;
            state = (struct state){.is_reached = true};
        }
        follows = step->falls_through;
        if (!state.is_reached)
            continue;
        if (step->leaves && visit)
            visit->visit(visit->start + step->offset, state.registers[CT_FIRST_ARGUMENT], visit->context);
        apply(&state, &step->effect);
        if (step->target_label)
            merge(analysis, &analysis->labels[step->target_label], &state);
    }
    return analysis->has_changed;
}

static bool settle(struct analysis *analysis)
{
    for (unsigned passes = 0; passes < MOST_PASSES; passes++)
        if (!pass(analysis, NULL))
            return true;
    return false;
}

/* A loop that only a switch leads into has not been reached by now. */
static bool solve(struct analysis *analysis)
{
    if (analysis->label_at[0])
        analysis->labels[analysis->label_at[0]].is_reached = true;
    if (!settle(analysis))
        return false;
    bool is_solved = true;
    for (size_t i = 1; i <= analysis->label_count; i++) {
        is_solved &= analysis->labels[i].is_reached;
        analysis->labels[i].is_reached = true;
    }
    return is_solved || settle(analysis);
}

bool ct_constants_visit_calls(struct ct_range code, ct_constants_visitor *visit, void *context)
{
    size_t code_bytes = code.high - code.low;
    size_t size_bytes = sizeof(struct analysis) + code_bytes * (sizeof(struct step) + sizeof(uint16_t));
    struct analysis *analysis = code_bytes && code_bytes < MOST_CODE_BYTES ? ct_sys_allocate(size_bytes) : NULL;
    if (!analysis)
        return false;
    analysis->steps = (struct step *)(analysis + 1);
    analysis->label_at = (uint16_t *)(analysis->steps + code_bytes);
    bool is_solved = read_steps(analysis, code) && solve(analysis);
    if (is_solved)
        pass(analysis, &(struct visit){code.low, visit, context});
    ct_sys_unmap(analysis, size_bytes);
    return is_solved;
}
