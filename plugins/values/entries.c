#include "plugins/values/entries.h"

#include "plugins/values/list.h"

static struct {
    Dwarf_Debug debug;
    struct ct_list held; /* of Dwarf_Die */
    bool failed;
} request;

void ct_entries_begin(Dwarf_Debug debug)
{
    request.debug = debug;
    request.failed = false;
}

Dwarf_Debug ct_entries_debug(void)
{
    return request.debug;
}

bool ct_entries_end(void)
{
    Dwarf_Die *held = request.held.items;
    for (size_t i = 0; i < request.held.size_bytes / sizeof(Dwarf_Die); i++)
        dwarf_dealloc_die(held[i]);
    request.held.size_bytes = 0;
    return !request.failed;
}

/* Takes an entry that ought to exist. */
static Dwarf_Die hold(Dwarf_Die die)
{
    if (die && ct_list_append(&request.held, &die, sizeof(Dwarf_Die)))
        return die;
    if (die)
        dwarf_dealloc_die(die);
    request.failed = true;
    return NULL;
}

Dwarf_Die ct_entry_at(Dwarf_Off offset)
{
    return hold(ct_die_at(request.debug, offset));
}

Dwarf_Die ct_entry_child(Dwarf_Die die)
{
    Dwarf_Die child = NULL;
    return !die || dwarf_child(die, &child, NULL) == DW_DLV_NO_ENTRY ? NULL : hold(child);
}

Dwarf_Die ct_entry_sibling(Dwarf_Die die)
{
    Dwarf_Die next = NULL;
    if (!die ||
        dwarf_siblingof_b(request.debug, die, dwarf_get_die_infotypes_flag(die), &next, NULL) == DW_DLV_NO_ENTRY)
        return NULL;
    return hold(next);
}

Dwarf_Die ct_entry_unit(Dwarf_Die die)
{
    Dwarf_Off offset;
    return die && dwarf_CU_dieoffset_given_die(die, &offset, NULL) == DW_DLV_OK ? ct_entry_at(offset) : NULL;
}

Dwarf_Die ct_entry_referent(Dwarf_Die die, Dwarf_Half name)
{
    return ct_entry_has(die, name) ? hold(ct_die_referent(request.debug, die, name)) : NULL;
}

Dwarf_Off ct_entry_offset(Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    if (die)
        dwarf_dieoffset(die, &offset, NULL);
    return offset;
}

bool ct_entry_has(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Bool has = false;
    return die && dwarf_hasattr(die, name, &has, NULL) == DW_DLV_OK && has;
}

Dwarf_Die ct_entry_abstract(Dwarf_Die die)
{
    for (int hops = 0; hops < CT_MAX_REFERENCE_HOPS && ct_entry_has(die, DW_AT_abstract_origin); hops++)
        die = ct_entry_referent(die, DW_AT_abstract_origin);
    return die;
}

Dwarf_Die ct_entry_holder(Dwarf_Die die, Dwarf_Half name)
{
    for (int hops = 0; die && hops < CT_MAX_REFERENCE_HOPS; hops++) {
        if (ct_entry_has(die, name))
            return die;
        die = ct_entry_referent(die, DW_AT_abstract_origin) ?: ct_entry_referent(die, DW_AT_specification);
    }
    return NULL;
}

const char *ct_entry_text(Dwarf_Die die, Dwarf_Half name)
{
    Dwarf_Die holder = ct_entry_holder(die, name);
    char *text;
    return holder && dwarf_die_text(holder, name, &text, NULL) == DW_DLV_OK ? text : NULL;
}

Dwarf_Unsigned ct_entry_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned absent)
{
    Dwarf_Unsigned number;
    return ct_die_number(ct_entry_holder(die, name), name, &number) ? number : absent;
}

Dwarf_Die ct_entry_type(Dwarf_Die die)
{
    Dwarf_Die type = ct_entry_referent(ct_entry_holder(die, DW_AT_type), DW_AT_type);
    /* Under -fdebug-types-section, a stub stands for the type. */
    return ct_entry_referent(type, DW_AT_signature) ?: type;
}

bool ct_entry_is_c(Dwarf_Die die)
{
    enum {
        LANGUAGE_C17 = 0x2C, /* newer than the header of 2021 */
    };
    if (!die || !dwarf_get_die_infotypes_flag(die))
        return false;
    Dwarf_Unsigned language = ct_entry_number(ct_entry_unit(die), DW_AT_language, 0);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANGUAGE_C17;
}
