#include "common/dwarf/die.h"

#include <stddef.h>

#ifndef DW_LIBDWARF_VERSION
#define dwarf_dealloc_ranges dwarf_ranges_dealloc
#endif

void ct_dwarf_ignore_error(Dwarf_Error error __attribute__((unused)), Dwarf_Ptr context __attribute__((unused)))
{
}

Dwarf_Die ct_dwarf_next_unit(Dwarf_Debug debug)
{
    Dwarf_Unsigned next_offset;
    Dwarf_Half type;
    Dwarf_Die unit;
    bool found = dwarf_next_cu_header_d(debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &next_offset,
                                        &type, NULL) == DW_DLV_OK &&
                 dwarf_siblingof_b(debug, NULL, true, &unit, NULL) == DW_DLV_OK;
    return found ? unit : NULL;
}

Dwarf_Die ct_die_at(Dwarf_Debug debug, Dwarf_Off offset)
{
    Dwarf_Die die;
    return dwarf_offdie_b(debug, offset, true, &die, NULL) == DW_DLV_OK ? die : NULL;
}

static Dwarf_Half form_of(Dwarf_Attribute attribute)
{
    Dwarf_Half form = 0;
    dwarf_whatform(attribute, &form, NULL);
    return form;
}

Dwarf_Die ct_die_referent(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
        return NULL;
    Dwarf_Half form = form_of(attribute);
    bool is_in_this_file = form != DW_FORM_GNU_ref_alt && form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8;
    Dwarf_Bool is_info = dwarf_get_die_infotypes_flag(die);
    Dwarf_Die referent = NULL;
    Dwarf_Sig8 signature;
    Dwarf_Off offset;
    int result = DW_DLV_NO_ENTRY;
    if (form == DW_FORM_ref_sig8) {
        if (dwarf_formsig8(attribute, &signature, NULL) == DW_DLV_OK)
            result = dwarf_find_die_given_sig8(debug, &signature, &referent, &is_info, NULL);
    } else if (is_in_this_file && dwarf_global_formref(attribute, &offset, NULL) == DW_DLV_OK) {
        result = dwarf_offdie_b(debug, offset, is_info || form == DW_FORM_ref_addr, &referent, NULL);
    }
    dwarf_dealloc_attribute(attribute);
    return result == DW_DLV_OK ? referent : NULL;
}

Dwarf_Half ct_die_tag(Dwarf_Die die)
{
    Dwarf_Half tag = 0;
    if (die)
        dwarf_tag(die, &tag, NULL);
    return tag;
}

Dwarf_Half ct_die_version(Dwarf_Die die)
{
    Dwarf_Half version = 0;
    Dwarf_Half offset_bytes;
    dwarf_get_version_of_die(die, &version, &offset_bytes);
    return version;
}

bool ct_die_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number)
{
    Dwarf_Attribute attribute;
    if (!die || dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
        return false;
    /* The 2021 library reads DW_FORM_implicit_const only as a signed number. */
    Dwarf_Half form = form_of(attribute);
    int result = form == DW_FORM_implicit_const || form == DW_FORM_sdata
                     ? dwarf_formsdata(attribute, (Dwarf_Signed *)number, NULL)
                     : dwarf_formudata(attribute, number, NULL);
    dwarf_dealloc_attribute(attribute);
    return result == DW_DLV_OK;
}

bool ct_tag_may_hold_functions(Dwarf_Half tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

static void visit_range_list(Dwarf_Die die, Dwarf_Attribute attribute, ct_range_visitor *visit, void *context)
{
    Dwarf_Half form = form_of(attribute);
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
            visit(context, die, start, end);
    }
    dwarf_dealloc_rnglists_head(list);
}

/* Before DWARF 5. */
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
            visit(context, die, base + ranges[i].dwr_addr1, base + ranges[i].dwr_addr2);
    }
    dwarf_dealloc_ranges(debug, ranges, count);
}

void ct_die_visit_ranges(Dwarf_Debug debug, Dwarf_Die die, Dwarf_Addr unit_base, ct_range_visitor *visit, void *context)
{
    Dwarf_Attribute ranges;
    Dwarf_Addr start;
    if (dwarf_attr(die, DW_AT_ranges, &ranges, NULL) == DW_DLV_OK) {
        if (ct_die_version(die) >= 5)
            visit_range_list(die, ranges, visit, context);
        else
            visit_old_ranges(debug, die, ranges, unit_base, visit, context);
        dwarf_dealloc_attribute(ranges);
    } else if (dwarf_lowpc(die, &start, NULL) == DW_DLV_OK) {
        Dwarf_Addr high = start;
        Dwarf_Half form;
        enum Dwarf_Form_Class class = DW_FORM_CLASS_ADDRESS;
        dwarf_highpc_b(die, &high, &form, &class, NULL);
        visit(context, die, start, class == DW_FORM_CLASS_CONSTANT ? start + high : high);
    }
}
