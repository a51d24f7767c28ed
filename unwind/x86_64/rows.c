/* Asks libunwind for a row. unw_step() would spare us its private layout, but it gives the CFA and not how to compute
 * it, and probes memory through a pipe whose descriptors the program may have reused. */
#include "unwind/row.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <string.h>

struct row_search {
    uintptr_t address;
    bool found;
    struct ct_row row;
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

bool ct_cpu_find_row(uintptr_t address, struct ct_row *row, struct ct_container *container)
{
    struct row_search search = {.address = address};
    unw_context_t context = {0};
    unw_cursor_t cursor;
    unw_proc_info_t info;
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)address;
    if (unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME) != 0 ||
        unw_reg_states_iterate(&cursor, keep_covering_row, &search) < 0 || !search.found)
        return false;
    if (unw_get_proc_info_by_ip(unw_local_addr_space, address, &info, &cursor) == 0)
        *container = (struct ct_container){info.start_ip, info.end_ip, info.lsda};
    *row = search.row;
    return true;
}
