#include "plugins/values/follow.h"

#include "common/base/cpu/cpu.h"
#include "plugins/values/convention.h"
#include "plugins/values/operation.h"

enum {
    MAX_STEPS = 1024,
    WORD_BYTES = 8,
};

struct code_run {
    struct ct_moves *moves;
    uint64_t address;
    uint64_t optional_end; /* a branch may skip the code before this address, as in a variadic prologue */
    bool is_realigned;
};

static struct ct_place masked(struct code_run *run, const struct ct_operation *operation, int64_t mask)
{
    struct ct_place to = operation->to;
    struct ct_place value = ct_moves_read(run->moves, operation->masked.kind ? operation->masked : to);
    if (to.kind == CT_PLACE_VALUE && to.base == CT_DWARF_SP && !run->is_realigned) {
        run->is_realigned = true;
        return ct_place_value(CT_BASE_REALIGNED, 0);
    }
    if (value.kind == CT_PLACE_VALUE && value.base == CT_BASE_ZERO) {
        value.offset &= mask;
        return value;
    }
    if (mask != 1)
        return CT_NOWHERE;
    value.value_kind = CT_VALUE_BOOL;
    return ct_place_narrow(value, 1);
}

static bool step(struct code_run *run, const struct ct_operation *operation)
{
    struct ct_moves *moves = run->moves;
    bool is_optional = run->address < run->optional_end;
    run->address += operation->length;
    struct ct_place to = operation->to;
    struct ct_place value = ct_moves_read(moves, operation->from);
    switch (operation->effect) {
    case CT_EFFECT_NONE:
        return true;
    case CT_EFFECT_CALL:
        for (unsigned i = 0; i < CT_MAX_REGISTERS; i++) {
            if (!ct_cpu_saves_register(i))
                moves->registers[i] = CT_NOWHERE;
        }
        return true;
    case CT_EFFECT_BRANCH:
        if (operation->target > run->optional_end)
            run->optional_end = operation->target;
        return operation->target >= run->address;
    case CT_EFFECT_PUSH:
        moves->registers[CT_DWARF_SP] =
            is_optional ? CT_NOWHERE : ct_place_plus(moves->registers[CT_DWARF_SP], -WORD_BYTES);
        to = ct_place_pointee(ct_place_value(CT_DWARF_SP, 0));
        break;
    case CT_EFFECT_ADD:
        value = ct_place_plus(ct_moves_read(moves, to), value.offset);
        break;
    case CT_EFFECT_AND:
        value = value.kind == CT_PLACE_VALUE && value.base == CT_BASE_ZERO ? masked(run, operation, value.offset)
                                                                           : CT_NOWHERE;
        break;
    case CT_EFFECT_COPY:
        break;
    default:
        return false;
    }
    const struct ct_move *others = operation->others;
    struct ct_place other_values[] = {ct_moves_read(moves, others[0].from), ct_moves_read(moves, others[1].from)};
    bool is_written = ct_moves_write(moves, to, is_optional ? CT_NOWHERE : value);
    for (size_t i = 0; is_written && i < sizeof other_values / sizeof *other_values; i++)
        is_written =
            !others[i].to.kind || ct_moves_write(moves, others[i].to, is_optional ? CT_NOWHERE : other_values[i]);
    return is_written;
}

static struct code_run enter(struct ct_moves *moves, uint64_t entry)
{
    ct_moves_start(moves);
    moves->registers[CT_DWARF_SP] = ct_place_value(CT_BASE_CFA, -CT_CALL_PUSHES_BYTES);
    return (struct code_run){.moves = moves, .address = entry};
}

bool ct_follow_may_have_frame_pointer(const struct ct_elf *file, uint64_t entry)
{
    struct ct_moves moves;
    struct code_run run = enter(&moves, entry);
    /* A prologue sets the frame pointer before the frame grows beyond the frame record. */
    for (int steps = 0; steps < MAX_STEPS && moves.registers[CT_DWARF_SP].base == CT_BASE_CFA; steps++) {
        struct ct_operation operation = ct_operation_at(file, run.address);
        if (!step(&run, &operation) || moves.registers[CT_DWARF_FP].base == CT_BASE_CFA)
            break;
        int64_t frame_bytes = -moves.registers[CT_DWARF_SP].offset;
        if (frame_bytes > CT_FRAME_RECORD_BYTES || (frame_bytes > WORD_BYTES && operation.effect == CT_EFFECT_CALL))
            return false;
    }
    return true;
}

bool ct_follow_entry(struct ct_moves *moves, const struct ct_elf *file, uint64_t entry, uint64_t hook_return)
{
    struct code_run run = enter(moves, entry);
    for (int steps = 0; steps < MAX_STEPS && run.address < hook_return; steps++) {
        struct ct_operation operation = ct_operation_at(file, run.address);
        if (!step(&run, &operation))
            return false;
        /* Only the first call of the hook is the function's own; a later call belongs to an inlined function. */
        if (operation.effect == CT_EFFECT_CALL && run.address != hook_return &&
            operation.target == ct_operation_at(file, hook_return - operation.length).target)
            return false;
    }
    return run.address == hook_return && run.optional_end < hook_return;
}

struct ct_place ct_follow_first_stored(const struct ct_elf *file, uint64_t address, struct ct_place slot)
{
    struct ct_moves moves;
    ct_moves_start(&moves);
    struct code_run run = {.moves = &moves, .address = address};
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        struct ct_operation operation = ct_operation_at(file, run.address);
        unsigned before = moves.store_count;
        if (operation.effect == CT_EFFECT_BRANCH || !step(&run, &operation))
            break;
        for (unsigned i = before; i < moves.store_count; i++) {
            if (ct_place_same_origin(moves.stores[i].slot, slot))
                return moves.stores[i].value;
        }
    }
    return CT_NOWHERE;
}

bool ct_follow_sets_result(const struct ct_elf *file, uint64_t start, uint64_t end, bool is_float)
{
    struct ct_place result = ct_place_value(ct_convention_result_register(is_float), 0);
    bool is_set = false;
    for (uint64_t address = start; address < end;) {
        struct ct_operation operation = ct_operation_at(file, address);
        if (!operation.length)
            break;
        if (operation.effect == CT_EFFECT_RETURN && is_set)
            return true;
        if (operation.effect == CT_EFFECT_CALL || operation.effect == CT_EFFECT_JUMP)
            is_set = false;
        /* The stack protector borrows the result register to load its canary from thread-local storage. */
        is_set |= ct_place_same_origin(operation.to, result) && !operation.is_thread_local;
        address += operation.length;
    }
    return false;
}
