#include "unwind/rule.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <string.h>

/* One row of an unwind table, in libunwind's private layout. unw_step() would spare us this, but it gives a value
 * and not a rule, and probes memory through a pipe whose descriptors the program may have reused. */
enum {
    CFA_REGISTER = CT_DWARF_REGISTERS,
    CFA_OFFSET,
    COLUMNS
};
enum {
    WHERE_UNDEFINED = 0,
    WHERE_CFA_RELATIVE = 2,
    WHERE_REGISTER = 3
};
struct row {
    uint64_t return_column;
    char where[COLUMNS];
    uint64_t value[COLUMNS];
};

struct row_search {
    uintptr_t address;
    bool found;
    struct row row;
};

static int keep_covering_row(void *context, void *row, size_t size_bytes, unw_word_t start, unw_word_t end)
{
    struct row_search *search = context;
    if (size_bytes == sizeof search->row && start <= search->address && search->address < end) {
        memcpy(&search->row, row, sizeof search->row);
        search->found = true;
    }
    return 0;
}

struct ct_rule ct_rule_without_frame(enum ct_rule_kind kind)
{
    return (struct ct_rule){.cfa_offset = 1, .kind = kind};
}

struct ct_rule ct_rule_by_frame_pointer(void)
{
    return (struct ct_rule){CT_FRAME_RECORD_BYTES, -CT_FRAME_RECORD_BYTES, true, CT_RULE_LAST_FRAME};
}

static struct ct_rule rule_of(const struct row *row)
{
    if (row->where[CT_DWARF_RETURN] == WHERE_UNDEFINED)
        return ct_rule_without_frame(CT_RULE_OUTERMOST);
    /* gcc describes a realigned stack by expressions, and builds a frame record on it all the same. */
    if (row->where[CFA_REGISTER] != WHERE_REGISTER)
        return row->where[CT_DWARF_FP] > WHERE_REGISTER ? ct_rule_by_frame_pointer()
                                                        : ct_rule_without_frame(CT_RULE_UNKNOWN);
    uint64_t base = row->value[CFA_REGISTER];
    int64_t fp_offset = row->where[CT_DWARF_FP] == WHERE_CFA_RELATIVE ? (int64_t)row->value[CT_DWARF_FP] : 0;
    if ((base != CT_DWARF_SP && base != CT_DWARF_FP) || row->value[CFA_OFFSET] > INT32_MAX ||
        fp_offset != (int16_t)fp_offset || row->where[CT_DWARF_RETURN] != WHERE_CFA_RELATIVE ||
        row->value[CT_DWARF_RETURN] != ct_arch_return_slot(0))
        return ct_rule_without_frame(CT_RULE_UNKNOWN);
    return (struct ct_rule){(int32_t)row->value[CFA_OFFSET], (int16_t)fp_offset, base == CT_DWARF_FP, CT_RULE_FRAME};
}

struct ct_rule ct_rule_find(uintptr_t address, bool is_next_instruction, struct ct_range mapped,
                            struct ct_container *container)
{
    *container = (struct ct_container){0};
    bool is_mapped = ct_range_holds(mapped, address - CT_MAX_INSTRUCTION_BYTES) &&
                     ct_range_holds(mapped, address + 2 * (uintptr_t)CT_MAX_INSTRUCTION_BYTES);
    if (!is_mapped && !ct_memory_is_readable(address))
        return ct_rule_without_frame(CT_RULE_NOT_CALLED);
    if (ct_arch_is_signal_return(address))
        return ct_rule_without_frame(CT_RULE_SIGNAL);
    if (!is_next_instruction &&
        !((is_mapped || ct_memory_is_readable(address - sizeof address)) && ct_arch_follows_call(address)))
        return ct_rule_without_frame(CT_RULE_NOT_CALLED);

    /* A signal can land in a linkage stub, which has no frame yet and is described by an expression. */
    if (is_next_instruction && is_mapped && ct_arch_stub_slot(address))
        return ct_rule_before_frame();

    struct row_search search = {.address = address - !is_next_instruction};
    unw_context_t context = {0};
    unw_cursor_t cursor;
    unw_proc_info_t info;
    ct_arch_set_context_pc(&context, search.address);
    if (unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME) != 0 ||
        unw_reg_states_iterate(&cursor, keep_covering_row, &search) < 0 || !search.found)
        return ct_rule_without_frame(CT_RULE_UNKNOWN);
    if (unw_get_proc_info_by_ip(unw_local_addr_space, search.address, &info, &cursor) == 0)
        *container = (struct ct_container){info.start_ip, info.end_ip, info.lsda};
    return rule_of(&search.row);
}
