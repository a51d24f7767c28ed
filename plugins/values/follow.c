#include "plugins/values/follow.h"

#include "common/base/cpu/cpu.h"
#include "plugins/values/convention.h"
#include "plugins/values/operation.h"

#include <string.h>

enum {
    MAX_STEPS = 1024,
    WORD_BYTES = 8,
    MOST_READ_SLOTS = 64,
    MAX_STEPS_AFTER_CALL = 32,
    CALLER_REACH_BYTES = 256 << 10, /* a local function's callers are in its own unit, which lies around it */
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

static bool may_have_frame_pointer(const struct ct_elf *file, uint64_t entry)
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

bool ct_follow_has_doubtful_slots(const struct ct_elf *file, uint64_t entry, struct ct_compiler compiler)
{
    return compiler.is_gcc && compiler.is_optimised && !compiler.keeps_frame_pointer && CT_GCC_MISPLACES_SLOTS &&
           may_have_frame_pointer(file, entry);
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

static void note_read(struct ct_opening *opening, struct ct_place value)
{
    if (value.kind == CT_PLACE_VALUE && value.base < CT_MAX_REGISTERS)
        opening->reads_register[value.base] = true;
    else if (value.kind == CT_PLACE_MEMORY && value.base == CT_BASE_CFA && value.offset % WORD_BYTES == 0 &&
             (uint64_t)value.offset / WORD_BYTES < MOST_READ_SLOTS)
        opening->read_slots |= 1ULL << value.offset / WORD_BYTES;
}

/* The register that an operand is, or that its address counts from. */
static void note_base(struct ct_opening *opening, struct ct_place operand)
{
    if (operand.kind && operand.base < CT_MAX_REGISTERS)
        note_read(opening, opening->moves.registers[operand.base]);
}

/* A push of a register proves nothing, since compilers push any one just to align the stack. */
static void note_reads(struct ct_opening *opening, const struct ct_operation *operation)
{
    bool may_be_padding = operation->effect == CT_EFFECT_PUSH && operation->from.kind == CT_PLACE_VALUE;
    const struct ct_place sources[] = {may_be_padding ? CT_NOWHERE : operation->from, operation->others[0].from,
                                       operation->masked, operation->inputs[0], operation->inputs[1]};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        note_base(opening, sources[i]);
        if (sources[i].kind == CT_PLACE_MEMORY)
            note_read(opening, ct_moves_read(&opening->moves, sources[i]));
    }
    if (operation->to.kind == CT_PLACE_MEMORY)
        note_base(opening, operation->to);
}

/* Takes one instruction of a path on which no branch is taken. Returns false at the end of the path. */
static bool advance(struct ct_opening *opening, struct code_run *run, const struct ct_operation *operation)
{
    note_reads(opening, operation);
    if (operation->to.kind == CT_PLACE_VALUE)
        opening->writes_register[operation->to.base] = true;
    if (operation->others[0].to.kind == CT_PLACE_VALUE)
        opening->writes_register[operation->others[0].to.base] = true;
    if (operation->effect == CT_EFFECT_BRANCH) {
        run->address += operation->length;
        return true;
    }
    /* A store through a computed address changes no register, and no slot that holds an argument before its use. */
    bool is_stray_store = operation->effect == CT_EFFECT_COPY && !operation->others[1].to.kind &&
                          operation->to.kind != CT_PLACE_VALUE && run->moves->store_count < CT_MAX_STORES;
    return step(run, operation) || is_stray_store;
}

static bool points_into_frame(struct ct_place value)
{
    return value.kind == CT_PLACE_VALUE && (value.base == CT_BASE_CFA || value.base == CT_BASE_REALIGNED);
}

/* Notes where the prologue leaves the registers from which slots are addressed. Returns false once it is over. */
static bool note_frame(struct ct_place *frame, const struct ct_place *registers)
{
    struct ct_place sp = registers[CT_DWARF_SP];
    struct ct_place before = frame[CT_DWARF_SP];
    if (sp.base == before.base ? sp.offset > before.offset : sp.base == CT_BASE_CFA)
        return false;
    for (unsigned i = 0; i < CT_MAX_REGISTERS; i++) {
        if (!frame[i].kind && ct_cpu_saves_register(i) && points_into_frame(registers[i]))
            frame[i] = registers[i];
    }
    /* If alloca() moves the stack pointer, no slot is addressed from that. */
    frame[CT_DWARF_SP] = sp;
    return true;
}

uint64_t ct_follow_pad(const struct ct_elf *file, uint64_t entry)
{
    uint64_t address = entry;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        struct ct_operation operation = ct_operation_at(file, address);
        /* XRay's sled starts with a jump over the rest of it. */
        bool is_sled = operation.effect == CT_EFFECT_JUMP && operation.target - address == CT_XRAY_SLED_BYTES &&
                       ct_operation_at(file, address + operation.length).effect == CT_EFFECT_NONE;
        if (!is_sled && (operation.effect != CT_EFFECT_NONE || operation.inputs[0].kind))
            break;
        address += is_sled ? CT_XRAY_SLED_BYTES : operation.length;
    }
    return address;
}

void ct_follow_opening(struct ct_opening *opening, const struct ct_elf *file, struct ct_range code)
{
    *opening = (struct ct_opening){0};
    struct code_run run = enter(&opening->moves, code.low);
    struct ct_place frame[CT_MAX_REGISTERS] = {[CT_DWARF_SP] = opening->moves.registers[CT_DWARF_SP]};
    bool is_in_prologue = true;
    for (int steps = 0; steps < MAX_STEPS && run.address < code.high; steps++) {
        struct ct_operation operation = ct_operation_at(file, run.address);
        if (!advance(opening, &run, &operation))
            break;
        is_in_prologue =
            is_in_prologue && operation.effect != CT_EFFECT_CALL && note_frame(frame, opening->moves.registers);
    }
    memcpy(opening->moves.registers, frame, sizeof frame);
}

bool ct_opening_reads(const struct ct_opening *opening, struct ct_place origin)
{
    if (!ct_place_is_incoming(origin))
        return false;
    if (origin.kind == CT_PLACE_VALUE)
        return opening->reads_register[origin.base];
    return origin.offset / WORD_BYTES < MOST_READ_SLOTS && opening->read_slots >> origin.offset / WORD_BYTES & 1;
}

static bool is_read_from(const struct ct_elf *file, uint64_t address, unsigned number)
{
    struct ct_opening opening = {0};
    ct_moves_start(&opening.moves);
    struct code_run run = {.moves = &opening.moves, .address = address};
    for (int steps = 0; steps < MAX_STEPS_AFTER_CALL; steps++) {
        struct ct_operation operation = ct_operation_at(file, run.address);
        if (!advance(&opening, &run, &operation) || operation.effect == CT_EFFECT_CALL)
            break;
    }
    return opening.reads_register[number];
}

bool ct_follow_caller_uses_result(const struct ct_elf *file, uint64_t entry, bool is_float)
{
    const Elf64_Shdr *section = ct_elf_constant_section(file, entry, SHF_EXECINSTR);
    if (!section)
        return false;
    uint64_t start = entry - section->sh_addr > CALLER_REACH_BYTES ? entry - CALLER_REACH_BYTES : section->sh_addr;
    struct ct_span code = ct_elf_constant_at(file, start, SHF_EXECINSTR);
    if (code.length > entry - start + CALLER_REACH_BYTES)
        code.length = entry - start + CALLER_REACH_BYTES;
    for (size_t offset = 0; ct_operation_next_call(code, entry - start, &offset);) {
        if (is_read_from(file, start + offset, ct_convention_result_register(is_float)))
            return true;
    }
    return false;
}

bool ct_follow_writes_result(const struct ct_elf *file, struct ct_range code, bool is_float)
{
    struct ct_place result = ct_place_value(ct_convention_result_register(is_float), 0);
    struct ct_operation operation = {.length = 1};
    for (uint64_t address = code.low; operation.length && address < code.high; address += operation.length) {
        operation = ct_operation_at(file, address);
        if (ct_place_same_origin(operation.to, result))
            return true;
    }
    return false;
}
