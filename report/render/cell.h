/* Numbers that may have a sign. */
#pragma once

#include "report/render/format.h"

#include <inttypes.h>

/* Appends a known cell that is not text, as programs read it. */
static inline void ct_append_plain_cell(GString *out, const struct ct_table *table, enum ct_type type,
                                        struct ct_cell cell)
{
    if (cell.is_negative)
        g_string_append_c(out, '-');
    if (type == CT_TYPE_PERCENT)
        g_string_append_printf(out, "%" PRIu64 ".%03" PRIu64, cell.number / 1000, cell.number % 1000);
    else
        ct_append_plain_value(out, table, type, cell.number);
}
