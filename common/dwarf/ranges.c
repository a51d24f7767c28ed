#include "common/dwarf/ranges.h"

#include <stddef.h>

#ifndef DW_LIBDWARF_VERSION
#define dwarf_dealloc_ranges dwarf_ranges_dealloc
#endif

static void visit_range_list(Dwarf_Attribute attribute, ct_range_visitor *visit, void *context)
{
    Dwarf_Half form = 0;
    dwarf_whatform(attribute, &form, NULL);
    Dwarf_Unsigned value;
    int result = form == DW_FORM_rnglistx ? dwarf_formudata(attribute, &value, NULL)
                                          : dwarf_global_formref(attribute, &value, NULL);
    Dwarf_Rnglists_Head list;
    Dwarf_Unsigned count;
    Dwarf_Unsigned offset;
    if (result != DW_DLV_OK ||
        dwarf_rnglists_get_rle_head(attribute, form, value, &list, &count, &offset, NULL) != DW_DLV_OK)
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size_bytes;
        unsigned kind;
        Dwarf_Unsigned raw[2];
        Dwarf_Bool unavailable = false;
        Dwarf_Unsigned start;
        Dwarf_Unsigned end;
        if (dwarf_get_rnglists_entry_fields_a(list, i, &size_bytes, &kind, &raw[0], &raw[1], &unavailable, &start, &end,
                                              NULL) == DW_DLV_OK &&
            !unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address && kind != DW_RLE_base_addressx)
            visit(context, start, end);
    }
    dwarf_dealloc_rnglists_head(list);
}

/* Reads .debug_ranges, which .debug_rnglists replaced in DWARF 5. */
static void visit_old_ranges(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Attribute attribute, Dwarf_Addr base,
                             ct_range_visitor *visit, void *context)
{
    Dwarf_Off offset;
    Dwarf_Ranges *ranges;
    Dwarf_Signed count;
    Dwarf_Unsigned size_bytes;
    if (dwarf_global_formref(attribute, &offset, NULL) != DW_DLV_OK ||
        dwarf_get_ranges_b(debug, offset, die, &offset, &ranges, &count, &size_bytes, NULL) != DW_DLV_OK)
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (ranges[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = ranges[i].dwr_addr2;
        else if (ranges[i].dwr_type == DW_RANGES_ENTRY)
            visit(context, base + ranges[i].dwr_addr1, base + ranges[i].dwr_addr2);
    }
    dwarf_dealloc_ranges(debug, ranges, count);
}

void ct_ranges_visit(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Addr unit_base, ct_range_visitor *visit, void *context)
{
    Dwarf_Attribute ranges;
    Dwarf_Addr start;
    if (dwarf_attr(die, DW_AT_ranges, &ranges, NULL) == DW_DLV_OK) {
        if (ct_die_version(die) >= 5)
            visit_range_list(ranges, visit, context);
        else
            visit_old_ranges(debug, die, ranges, unit_base, visit, context);
        dwarf_dealloc_attribute(ranges);
    } else if (dwarf_lowpc(die, &start, NULL) == DW_DLV_OK) {
        Dwarf_Addr high = start;
        Dwarf_Half form;
        enum Dwarf_Form_Class class = DW_FORM_CLASS_ADDRESS;
        dwarf_highpc_b(die, &high, &form, &class, NULL);
        visit(context, start, class == DW_FORM_CLASS_CONSTANT ? start + high : high);
    }
}
