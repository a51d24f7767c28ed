/* The frame of code that a signal interrupts while the frame is half built or half gone. Before version 15, clang's
 * unwind tables describe a prologue only at its end, and an epilogue not at all. Linkage stubs have no tables. */
#include "common/base/cpu/aarch64/encoding.h"
#include "common/base/cpu/decode.h"
#include "unwind/position.h"

#define NOT_MOVED INT64_MIN

enum {
    MOST_STEPS = 32,
    BR_X17 = 0xD61F0220,
    BINDER_FIRST_PUSH = 0xA9B327E8, /* stp x8, x9, [sp, -208]! */
    STUB_PUSHES_BYTES = 16,
};

/* Offsets from the stack pointer at the start of a run of instructions. */
struct edge_run {
    bool is_epilogue;
    int64_t sp;
    int64_t fp_slot; /* where an epilogue loads it from, or a prologue stores it */
    int64_t link_slot;
};

static uint32_t word_at(uintptr_t address)
{
    return *(const uint32_t *)address;
}

static bool is_straight(uintptr_t address)
{
    struct ct_instruction instruction = ct_cpu_decode(address);
    return instruction.falls_through && !instruction.is_call && !instruction.target;
}

static bool follow_access(struct edge_run *run, struct ct_a64_access access)
{
    for (unsigned i = 0; i < access.count && !access.is_vector; i++) {
        if (access.registers[i] != CT_A64_FP && access.registers[i] != CT_A64_LINK)
            continue;
        if (access.base != CT_A64_SP || access.is_indexed || access.is_load != run->is_epilogue)
            return false;
        *(access.registers[i] == CT_A64_FP ? &run->fp_slot : &run->link_slot) =
            run->sp + access.offset + (int64_t)i * access.size_bytes;
    }
    if (access.base == CT_A64_SP)
        run->sp += access.base_change;
    return true;
}

/* Returns false at what no prologue or epilogue of the plain kind does. */
static bool follow(struct edge_run *run, uint32_t word)
{
    int64_t amount;
    if (ct_a64_is_memory_access(word)) {
        struct ct_a64_access access = ct_a64_access_of(word);
        return access.count ? follow_access(run, access) : ct_a64_source(word) != CT_A64_SP;
    }
    if (!ct_a64_is_integer_operation(word))
        return (word & 0x1E000000) != 0x04000000; /* SVE, whose frames have no fixed size */
    if (!ct_a64_sets_sp(word))
        return !run->is_epilogue || (ct_a64_destination(word) != CT_A64_FP && ct_a64_destination(word) != CT_A64_LINK);
    if (!ct_a64_adds_constant(word, &amount) || ct_a64_source(word) != CT_A64_SP)
        return false;
    run->sp += amount;
    return true;
}

static uintptr_t start_of_straight_code(uintptr_t address, struct ct_range code)
{
    for (unsigned steps = 0; steps < MOST_STEPS && address > code.low && is_straight(address - CT_A64_BYTES); steps++)
        address -= CT_A64_BYTES;
    return address;
}

/* Tells a call by jumping from a switch, or from a jump to the function's cold part. */
static bool follows_restored_link(uintptr_t jump, struct ct_range code)
{
    for (uintptr_t address = start_of_straight_code(jump, code); address < jump; address += CT_A64_BYTES) {
        struct edge_run run = {true, 0, NOT_MOVED, NOT_MOVED};
        if (follow(&run, word_at(address)) && run.link_slot != NOT_MOVED)
            return true;
    }
    return false;
}

static bool leaves_function(uintptr_t address, struct ct_range code, enum ct_table_says says)
{
    struct ct_instruction last = ct_cpu_decode(address);
    if (last.falls_through)
        return false;
    if (says == CT_TABLE_SAYS_NOTHING && word_at(address) == BR_X17)
        return true;
    if (last.jumps_anywhere || last.target)
        return !ct_range_holds(code, last.target) && follows_restored_link(address, code);
    return last.returns || (word_at(address) & 0xFFFFFBFF) == 0xD65F0BFF; /* retaa, retab */
}

static bool describe(const struct edge_run *run, int64_t cfa, struct ct_saves *saves)
{
    return ct_cpu_make_saves(saves, run->fp_slot == NOT_MOVED ? 0 : run->fp_slot - cfa,
                             run->link_slot == NOT_MOVED ? 0 : run->link_slot - cfa);
}

static bool is_in_epilogue(uintptr_t address, struct ct_range code, enum ct_table_says says, struct edge_run *run)
{
    for (unsigned steps = 0; steps < MOST_STEPS && address + CT_A64_BYTES - 1 <= code.high; steps++) {
        if (!is_straight(address))
            return leaves_function(address, code, says);
        if (!follow(run, word_at(address)) || run->sp < 0)
            return false;
        address += CT_A64_BYTES;
    }
    return false;
}

static bool is_in_prologue(uintptr_t address, struct ct_range code, struct edge_run *run)
{
    for (uintptr_t done = start_of_straight_code(address, code); done < address; done += CT_A64_BYTES)
        if (!follow(run, word_at(done)))
            return false;
    return run->sp < 0;
}

bool ct_cpu_frame_at_edge(uintptr_t address, struct ct_range code, enum ct_table_says says, int32_t *cfa_offset,
                          struct ct_saves *saves)
{
    struct edge_run prologue = {false, 0, NOT_MOVED, NOT_MOVED};
    struct edge_run epilogue = {true, 0, NOT_MOVED, NOT_MOVED};
    if (address % CT_A64_BYTES || !ct_range_holds(code, address))
        return false;
    /* At the first instruction of glibc's lazy binder, its table does not yet know what the PLT entry has pushed. */
    if (says == CT_TABLE_SAYS_NO_FRAME && address == code.low && address + CT_A64_BYTES < code.high &&
        word_at(address + CT_A64_BYTES) == BINDER_FIRST_PUSH) {
        *cfa_offset = STUB_PUSHES_BYTES;
        return ct_cpu_make_saves(saves, 0, 0);
    }
    bool is_leaving = is_in_epilogue(address, code, says, &epilogue);
    /* The stub that binds lazily pushes two words before it jumps. */
    bool is_in_stub = is_leaving && says == CT_TABLE_SAYS_NOTHING && !epilogue.sp;
    if ((is_in_stub || (!is_leaving && says == CT_TABLE_SAYS_NO_FRAME)) && is_in_prologue(address, code, &prologue)) {
        *cfa_offset = (int32_t)-prologue.sp;
        return describe(&prologue, 0, saves);
    }
    *cfa_offset = (int32_t)epilogue.sp;
    return is_leaving && describe(&epilogue, epilogue.sp, saves);
}
