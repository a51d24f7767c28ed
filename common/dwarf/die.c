#include "common/dwarf/die.h"

#include "common/dwarf/list.h"

static struct {
    Dwarf_Debug debug;
    struct ct_list held; /* of Dwarf_Die */
    bool failed;
} request;

void ct_dies_begin(Dwarf_Debug debug)
{
    request.debug = debug;
    request.failed = false;
}

Dwarf_Debug ct_dies_debug(void)
{
    return request.debug;
}

bool ct_dies_end(void)
{
    Dwarf_Die *held = request.held.items;
    for (size_t i = 0; i < request.held.count; i++)
        dwarf_dealloc_die(held[i]);
    request.held.count = 0;
    return !request.failed;
}

/* Keeps a DIE until ct_dies_end(). The DIE ought to exist, so NULL counts as a failure. */
static Dwarf_Die hold(Dwarf_Die die)
{
    if (die && ct_list_append(&request.held, &die, sizeof(Dwarf_Die)))
        return die;
    if (die)
        dwarf_dealloc_die(die);
    request.failed = true;
    return NULL;
}

Dwarf_Die ct_die_at(Dwarf_Off offset)
{
    Dwarf_Die die;
    return hold(dwarf_offdie_b(request.debug, offset, true, &die, NULL) == DW_DLV_OK ? die : NULL);
}

Dwarf_Die ct_die_child(Dwarf_Die die)
{
    Dwarf_Die child = NULL;
    return !die || dwarf_child(die, &child, NULL) == DW_DLV_NO_ENTRY ? NULL : hold(child);
}

Dwarf_Die ct_die_sibling(Dwarf_Die die)
{
    Dwarf_Die next = NULL;
    if (!die ||
        dwarf_siblingof_b(request.debug, die, dwarf_get_die_infotypes_flag(die), &next, NULL) == DW_DLV_NO_ENTRY)
        return NULL;
    return hold(next);
}

Dwarf_Off ct_die_unit_offset(Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    if (die && dwarf_get_die_infotypes_flag(die))
        dwarf_CU_dieoffset_given_die(die, &offset, NULL);
    return offset;
}

Dwarf_Die ct_die_unit(Dwarf_Die die)
{
    Dwarf_Off offset = ct_die_unit_offset(die);
    return offset ? ct_die_at(offset) : NULL;
}

static Dwarf_Half form_of(Dwarf_Attribute attribute)
{
    Dwarf_Half form = 0;
    dwarf_whatform(attribute, &form, NULL);
    return form;
}

Dwarf_Die ct_die_referent(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Attribute attribute;
    int result = die ? dwarf_attr(die, name, &attribute, NULL) : DW_DLV_NO_ENTRY;
    if (result != DW_DLV_OK)
        return result == DW_DLV_NO_ENTRY ? NULL : hold(NULL);
    Dwarf_Half form = form_of(attribute);
    bool is_in_this_file = form != DW_FORM_GNU_ref_alt && form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8;
    Dwarf_Bool is_info = dwarf_get_die_infotypes_flag(die);
    Dwarf_Die referent = NULL;
    Dwarf_Sig8 signature;
    Dwarf_Off offset;
    result = DW_DLV_NO_ENTRY;
    if (form == DW_FORM_ref_sig8) {
        if (dwarf_formsig8(attribute, &signature, NULL) == DW_DLV_OK)
            result = dwarf_find_die_given_sig8(request.debug, &signature, &referent, &is_info, NULL);
    } else if (is_in_this_file && dwarf_global_formref(attribute, &offset, NULL) == DW_DLV_OK) {
        result = dwarf_offdie_b(request.debug, offset, is_info || form == DW_FORM_ref_addr, &referent, NULL);
    }
    dwarf_dealloc_attribute(attribute);
    return hold(result == DW_DLV_OK ? referent : NULL);
}

Dwarf_Off ct_die_offset(Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    if (die)
        dwarf_dieoffset(die, &offset, NULL);
    return offset;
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
    if (die)
        dwarf_get_version_of_die(die, &version, &offset_bytes);
    return version;
}

bool ct_die_is_record(Dwarf_Die die)
{
    Dwarf_Half tag = ct_die_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool ct_die_own_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number)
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

bool ct_die_has(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Bool has = false;
    return die && dwarf_hasattr(die, name, &has, NULL) == DW_DLV_OK && has;
}

Dwarf_Die ct_die_abstract(Dwarf_Die die)
{
    for (int hops = 0; hops < CT_MAX_REFERENCE_HOPS && ct_die_has(die, DW_AT_abstract_origin); hops++)
        die = ct_die_referent(die, DW_AT_abstract_origin);
    return die;
}

Dwarf_Die ct_die_holder(Dwarf_Die die, Dwarf_Half name)
{
    for (int hops = 0; die && hops < CT_MAX_REFERENCE_HOPS; hops++) {
        if (ct_die_has(die, name))
            return die;
        die = ct_die_referent(die, DW_AT_abstract_origin) ?: ct_die_referent(die, DW_AT_specification);
    }
    return NULL;
}

const char *ct_die_text(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Die holder = ct_die_holder(die, name);
    char *text;
    return holder && dwarf_die_text(holder, name, &text, NULL) == DW_DLV_OK ? text : NULL;
}

Dwarf_Unsigned ct_die_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned absent)
{
    Dwarf_Unsigned number;
    return ct_die_own_number(ct_die_holder(die, name), name, &number) ? number : absent;
}

Dwarf_Die ct_die_type(Dwarf_Die die)
{
    Dwarf_Die type = ct_die_referent(ct_die_holder(die, DW_AT_type), DW_AT_type);
    /* Under -fdebug-types-section, the DIE is a stub that names the real type by its signature. */
    return ct_die_referent(type, DW_AT_signature) ?: type;
}
