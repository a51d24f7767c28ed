#include "unwind/detour.h"

enum {
    MOST_INSTRUCTIONS = 256 /* on all paths together */
};

ct_detour_observer *ct_detour_observe;

/* A compiler may put off the load behind __builtin_return_address() until after the exit hook. */
static bool may_use_return_slot(const struct ct_detour_query *query, uintptr_t address,
                                const struct ct_instruction *instruction)
{
    if (!instruction->frame_base)
        return false;
    const struct ct_site *site = query->learn(address, CT_SITE_NEXT_INSTRUCTION);
    if (!site || site->cfi.kind != CT_CFI_FRAME)
        return true;
    return instruction->frame_base == (site->cfi.from_fp ? CT_DWARF_FP : CT_DWARF_SP) &&
           instruction->frame_offset - ct_cfi_return_slot(site->cfi, site->cfi.cfa_offset) < sizeof address;
}

bool ct_detour_is_safe_from(const struct ct_site *site, const struct ct_detour_query *query)
{
    uintptr_t pending[MOST_INSTRUCTIONS + 1] = {site->address};
    unsigned pending_count = 1;
    bool returns = false;
    for (unsigned steps = 0; pending_count; steps++) {
        uintptr_t address = pending[--pending_count];
        if (steps == MOST_INSTRUCTIONS || address <= site->container.start || address >= site->container.end)
            return false;
        struct ct_instruction instruction = ct_cpu_decode(address);
        if (!instruction.length || instruction.reads_return || may_use_return_slot(query, address, &instruction))
            return false;
        if (instruction.returns || (instruction.is_call && query->is_fatal(&instruction))) {
            returns |= instruction.returns;
            continue;
        }
        if (instruction.is_call || (!instruction.target && !instruction.falls_through))
            return false;
        if (instruction.target)
            pending[pending_count++] = instruction.target;
        if (instruction.falls_through)
            pending[pending_count++] = address + instruction.length;
    }
    return returns && site->cfi.kind == CT_CFI_FRAME;
}
