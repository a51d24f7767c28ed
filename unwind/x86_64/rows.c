/* Asks libunwind for a row. unw_step() would spare us its private layout, but it gives the CFA and not how to compute
 * it, and probes memory through a pipe whose descriptors the program may have reused. */
#include "unwind/row.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <string.h>

static bool misreads_rows;

struct row_search {
    uintptr_t address;
    bool found;
    struct ct_row row;
};

/* libunwind's row is a struct ct_row, but some builds have columns for more registers before the two of the CFA. */
static bool copy_row(struct ct_row *row, const char *bytes, size_t size_bytes)
{
    if (size_bytes < sizeof *row)
        return false;
    size_t columns = (size_bytes - offsetof(struct ct_row, where)) / (sizeof *row->where + sizeof *row->value);
    const char *where = bytes + offsetof(struct ct_row, where);
    const char *values = bytes + size_bytes - columns * sizeof *row->value;
    for (size_t to = 0; to < CT_COLUMNS; to++) {
        size_t from = to < CT_DWARF_REGISTERS ? to : to + columns - CT_COLUMNS;
        row->where[to] = where[from];
        memcpy(&row->value[to], values + from * sizeof *row->value, sizeof *row->value);
    }
    return true;
}

static int keep_covering_row(void *context, void *row, size_t size_bytes, unw_word_t start, unw_word_t end)
{
    struct row_search *search = context;
    if (start <= search->address && search->address < end)
        search->found = copy_row(&search->row, row, size_bytes);
    return 0;
}

bool ct_cpu_find_row(uintptr_t address, struct ct_row *row, struct ct_container *container)
{
    struct row_search search = {.address = address};
    unw_context_t context = {0};
    unw_cursor_t cursor;
    unw_proc_info_t info;
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)address;
    if (misreads_rows || unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME) != 0 ||
        unw_reg_states_iterate(&cursor, keep_covering_row, &search) < 0 || !search.found)
        return false;
    if (unw_get_proc_info_by_ip(unw_local_addr_space, address, &info, &cursor) == 0)
        *container = (struct ct_container){info.start_ip, info.end_ip, info.lsda};
    *row = search.row;
    return true;
}

/* Three bytes of code that never run. Their rows have every kind of rule that unwind/cfi.c tells apart. */
extern const char ct_cpu_known_rows[] __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "ct_cpu_known_rows: .cfi_startproc\n"
        "nop\n"
        ".cfi_def_cfa %rbp, 4120; .cfi_offset %rbp, -40\n"
        "nop\n"
        ".cfi_undefined %rip; .cfi_escape 0x0F, 2, 0x76, 0, 0x10, 6, 2, 0x76, 0\n" /* the CFA and rbp by expressions */
        "nop\n"
        ".cfi_endproc\n"
        ".popsection");

static bool has_rule(const struct ct_row *row, unsigned column, enum ct_where where, int64_t value)
{
    return row->where[column] == (char)where && row->value[column] == (uint64_t)value;
}

static bool has_frame(const struct ct_row *row, unsigned base, uint64_t offset)
{
    return has_rule(row, CT_COLUMN_CFA_REGISTER, CT_WHERE_REGISTER, base) &&
           row->value[CT_COLUMN_CFA_OFFSET] == offset &&
           has_rule(row, CT_DWARF_RETURN, CT_WHERE_CFA_RELATIVE, -CT_CALL_PUSHES_BYTES);
}

static bool reads_known_rows(void)
{
    struct ct_row rows[3];
    struct ct_container container;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (!ct_cpu_find_row((uintptr_t)ct_cpu_known_rows + i, &rows[i], &container))
            return false;
    return has_frame(&rows[0], CT_DWARF_SP, CT_CALL_PUSHES_BYTES) && rows[0].where[CT_DWARF_FP] == CT_WHERE_UNCHANGED &&
           has_frame(&rows[1], CT_DWARF_FP, 4120) && has_rule(&rows[1], CT_DWARF_FP, CT_WHERE_CFA_RELATIVE, -40) &&
           rows[2].where[CT_DWARF_RETURN] == CT_WHERE_UNDEFINED && rows[2].where[CT_DWARF_FP] == CT_WHERE_EXPRESSION &&
           rows[2].where[CT_COLUMN_CFA_REGISTER] == CT_WHERE_EXPRESSION;
}

bool ct_cpu_check_rows(void)
{
    misreads_rows = !reads_known_rows();
    return !misreads_rows;
}
