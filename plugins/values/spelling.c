/* A declarator surrounds the place of its name, as in int (*)[3], so each type has a left part and a right part. */
#include "plugins/values/spelling.h"

#include "plugins/values/types.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = CT_MAX_SPELLING_BYTES - sizeof "...",
    MAX_STEPS = 256, /* damaged types can form a cycle */
};

struct speller {
    struct ct_index *index;
    char *text;
    size_t size_bytes;
    int steps;
};

static void put(struct speller *speller, const char *text)
{
    size_t size_bytes = strnlen(text, MAX_NAME_BYTES - speller->size_bytes);
    memcpy(speller->text + speller->size_bytes, text, size_bytes);
    speller->size_bytes += size_bytes;
}

static void put_word(struct speller *speller, const char *word)
{
    if (speller->size_bytes && !strchr(" *&(", speller->text[speller->size_bytes - 1]))
        put(speller, " ");
    put(speller, word);
}

static const char *qualifier_of(Dwarf_Die type)
{
    Dwarf_Half tag = ct_die_tag(type);
    return tag == DW_TAG_const_type      ? "const"
           : tag == DW_TAG_volatile_type ? "volatile"
           : tag == DW_TAG_restrict_type ? "restrict"
           : tag == DW_TAG_atomic_type   ? "_Atomic"
                                         : NULL;
}

static const char *sigil_of(Dwarf_Die type)
{
    Dwarf_Half tag = ct_die_tag(type);
    return tag == DW_TAG_pointer_type            ? "*"
           : tag == DW_TAG_reference_type        ? "&"
           : tag == DW_TAG_rvalue_reference_type ? "&&"
           : tag == DW_TAG_ptr_to_member_type    ? "::*"
                                                 : NULL;
}

static const char *keyword_of(Dwarf_Die type)
{
    Dwarf_Half tag = ct_die_tag(type);
    return tag == DW_TAG_structure_type     ? "struct"
           : tag == DW_TAG_class_type       ? "class"
           : tag == DW_TAG_union_type       ? "union"
           : tag == DW_TAG_enumeration_type ? "enum"
                                            : NULL;
}

static Dwarf_Die unqualified(Dwarf_Die type)
{
    for (int hops = 0; hops < CT_MAX_REFERENCE_HOPS && qualifier_of(type); hops++)
        type = ct_die_type(type);
    return type;
}

static bool has_suffix(Dwarf_Die type)
{
    return ct_die_tag(type) == DW_TAG_array_type || ct_die_tag(type) == DW_TAG_subroutine_type;
}

/* gcc writes "long unsigned int" where people and clang write "unsigned long". */
static const char *usual_name(const char *name)
{
    static const char *const NAMES[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"_Bool", "bool"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        if (strcmp(name, NAMES[i][0]) == 0)
            return NAMES[i][1];
    }
    return name;
}

static void put_scoped_name(struct speller *speller, Dwarf_Die die)
{
    Dwarf_Die parent = ++speller->steps < MAX_STEPS ? ct_index_parent(speller->index, die) : NULL;
    if (parent) {
        put_scoped_name(speller, parent);
        put(speller, "::");
    }
    put(speller, usual_name(ct_die_text(die, DW_AT_name) ?: "(anonymous)"));
}

static void put_name(struct speller *speller, Dwarf_Die type)
{
    bool needs_keyword = keyword_of(type) && (!ct_die_text(type, DW_AT_name) || ct_type_is_from_c(type));
    if (needs_keyword)
        put_word(speller, keyword_of(type));
    put_word(speller, type ? "" : "void");
    if (type)
        put_scoped_name(speller, type);
}

static void put_left(struct speller *speller, Dwarf_Die type)
{
    if (++speller->steps >= MAX_STEPS)
        return;
    Dwarf_Die inner = ct_die_type(type);
    if (qualifier_of(type) && sigil_of(unqualified(inner))) {
        put_left(speller, inner);
        put_word(speller, qualifier_of(type));
    } else if (qualifier_of(type)) {
        if (ct_die_tag(inner) != DW_TAG_array_type) /* an array's element type repeats the qualifier */
            put_word(speller, qualifier_of(type));
        put_left(speller, inner);
    } else if (sigil_of(type)) {
        put_left(speller, inner);
        put_word(speller, has_suffix(unqualified(inner)) ? "(" : "");
        if (ct_die_tag(type) == DW_TAG_ptr_to_member_type)
            put_scoped_name(speller, ct_die_referent(type, DW_AT_containing_type));
        put(speller, sigil_of(type));
    } else if (has_suffix(type)) {
        put_left(speller, inner);
    } else {
        put_name(speller, type);
    }
}

static void put_bounds(struct speller *speller, Dwarf_Die array)
{
    for (CT_EACH_CHILD(range, array)) {
        char bound[sizeof "[18446744073709551615]"];
        snprintf(bound, sizeof bound, "[%.0llu]", ct_type_element_count(range));
        put(speller, bound);
    }
}

static void put_right(struct speller *speller, Dwarf_Die type);

static void put_parameters(struct speller *speller, Dwarf_Die function)
{
    const char *separator = "";
    put(speller, "(");
    for (CT_EACH_CHILD(parameter, function)) {
        if (ct_die_has(parameter, DW_AT_artificial))
            continue;
        put(speller, separator);
        if (ct_die_tag(parameter) == DW_TAG_formal_parameter) {
            put_left(speller, ct_die_type(parameter));
            put_right(speller, ct_die_type(parameter));
        } else if (*separator) {
            put(speller, "...");
        }
        separator = ", ";
    }
    put(speller, !*separator && ct_type_is_from_c(function) ? "void)" : ")");
}

static void put_right(struct speller *speller, Dwarf_Die type)
{
    type = unqualified(type);
    if (++speller->steps >= MAX_STEPS || !(sigil_of(type) || has_suffix(type)))
        return;
    Dwarf_Die inner = ct_die_type(type);
    if (ct_die_tag(type) == DW_TAG_array_type)
        put_bounds(speller, type);
    else if (ct_die_tag(type) == DW_TAG_subroutine_type)
        put_parameters(speller, type);
    else if (has_suffix(unqualified(inner)))
        put(speller, ")");
    put_right(speller, inner);
}

char *ct_spell_type(char *text, struct ct_index *index, Dwarf_Die type)
{
    struct speller speller = {.index = index, .text = text};
    put_left(&speller, type);
    put_right(&speller, type);
    return stpcpy(text + speller.size_bytes,
                  speller.size_bytes == MAX_NAME_BYTES || speller.steps >= MAX_STEPS ? "..." : "");
}
