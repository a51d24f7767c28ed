#include "unwind/cfi.h"

#include "common/base/cpu/decode.h"
#include "common/base/system.h"
#include "unwind/row.h"

/* A walk guesses the CFA of such a frame. Its return slot is then the word below that guess. */
struct ct_cfi ct_cfi_without_frame(enum ct_cfi_kind kind)
{
    struct ct_cfi cfi = {.cfa_offset = 1, .kind = kind};
    ct_cpu_make_saves(&cfi.saves, 0, -(int64_t)sizeof(uintptr_t));
    return cfi;
}

struct ct_cfi ct_cfi_by_frame_pointer(void)
{
    struct ct_cfi cfi = {.cfa_offset = CT_FRAME_RECORD_BYTES, .from_fp = true, .kind = CT_CFI_LAST_FRAME};
    ct_cpu_make_saves(&cfi.saves, -CT_FRAME_RECORD_BYTES, -(int64_t)sizeof(uintptr_t));
    return cfi;
}

static int64_t saved_offset(const struct ct_row *row, unsigned column)
{
    return row->where[column] == CT_WHERE_CFA_RELATIVE ? (int64_t)row->value[column] : 0;
}

static struct ct_cfi cfi_of(const struct ct_row *row, bool is_next_instruction)
{
    if (row->where[CT_DWARF_RETURN] == CT_WHERE_UNDEFINED)
        return ct_cfi_without_frame(CT_CFI_OUTERMOST);
    /* gcc describes a realigned stack by expressions, and builds a frame record on it all the same. */
    if (row->where[CT_COLUMN_CFA_REGISTER] != CT_WHERE_REGISTER)
        return row->where[CT_DWARF_FP] > CT_WHERE_REGISTER ? ct_cfi_by_frame_pointer()
                                                           : ct_cfi_without_frame(CT_CFI_UNKNOWN);
    uint64_t base = row->value[CT_COLUMN_CFA_REGISTER];
    /* glibc's lazy binder for aarch64 leaves out of its frame the return address that the PLT entry pushed. */
    int64_t return_offset = saved_offset(row, CT_DWARF_RETURN);
    int64_t left_out_bytes = !CT_CALL_PUSHES_BYTES && return_offset > 0 ? return_offset + (int64_t)sizeof base : 0;
    int64_t fp_offset = saved_offset(row, CT_DWARF_FP);
    struct ct_cfi cfi = {.cfa_offset = (int32_t)(row->value[CT_COLUMN_CFA_OFFSET] + left_out_bytes),
                         .from_fp = base == CT_DWARF_FP};
    /* A call overwrites the link register. */
    bool has_return_address = row->where[CT_DWARF_RETURN] == CT_WHERE_CFA_RELATIVE ||
                              (row->where[CT_DWARF_RETURN] == CT_WHERE_UNCHANGED && is_next_instruction);
    if ((base != CT_DWARF_SP && base != CT_DWARF_FP) || row->value[CT_COLUMN_CFA_OFFSET] > INT32_MAX ||
        !has_return_address ||
        !ct_cpu_make_saves(&cfi.saves, fp_offset ? fp_offset - left_out_bytes : 0, return_offset - left_out_bytes))
        return ct_cfi_without_frame(CT_CFI_UNKNOWN);
    return cfi;
}

static struct ct_cfi corrected_at_edge(struct ct_cfi cfi, uintptr_t address, struct ct_range mapped,
                                       const struct ct_container *container)
{
    if (container->start && cfi.kind != CT_CFI_FRAME)
        return cfi;
    enum ct_table_says says = !container->start ? CT_TABLE_SAYS_NOTHING
                              : cfi.cfa_offset  ? CT_TABLE_SAYS_FRAME
                                                : CT_TABLE_SAYS_NO_FRAME;
    struct ct_range code = container->start ? (struct ct_range){container->start, container->end - 1} : mapped;
    struct ct_cfi from_code = {.kind = CT_CFI_FRAME};
    return ct_cpu_frame_at_edge(address, code, says, &from_code.cfa_offset, &from_code.saves) ? from_code : cfi;
}

struct ct_cfi ct_cfi_find(uintptr_t address, bool is_next_instruction, struct ct_range mapped,
                          struct ct_container *container)
{
    *container = (struct ct_container){0};
    bool is_mapped = ct_range_holds(mapped, address - CT_MAX_INSTRUCTION_BYTES) &&
                     ct_range_holds(mapped, address + 2 * (uintptr_t)CT_MAX_INSTRUCTION_BYTES);
    if (!is_mapped && !ct_sys_is_readable(address))
        return ct_cfi_without_frame(CT_CFI_NOT_CALLED);
    if (ct_cpu_is_signal_return(address))
        return ct_cfi_without_frame(CT_CFI_SIGNAL);
    if (!is_next_instruction &&
        !((is_mapped || ct_sys_is_readable(address - sizeof address)) && ct_cpu_follows_call(address)))
        return ct_cfi_without_frame(CT_CFI_NOT_CALLED);

    /* A signal can land in a PLT entry, which has no frame yet and is described by an expression. */
    if (is_next_instruction && is_mapped && ct_cpu_stub_slot(address))
        return ct_cfi_before_frame();

    struct ct_row row;
    struct ct_cfi cfi = ct_cpu_find_row(address - !is_next_instruction, &row, container)
                            ? cfi_of(&row, is_next_instruction)
                            : ct_cfi_without_frame(CT_CFI_UNKNOWN);
    return is_next_instruction ? corrected_at_edge(cfi, address, mapped, container) : cfi;
}
