#include "plugins/values/function.h"

#include "common/dwarf/ranges.h"
#include "plugins/values/types.h"

#include <string.h>

enum {
    MAX_SCOPE_DEPTH = 512,
};

struct scope_search {
    Dwarf_Addr unit_base;
    uint64_t address;
    bool has_code;
    bool covers;
};

static void note_range(void *context, uint64_t start, uint64_t end)
{
    struct scope_search *search = context;
    search->has_code = true;
    search->covers |= start <= search->address && search->address < end;
}

/* The innermost inlined subroutine at the address, or NULL. */
static Dwarf_Die inlined_within(struct scope_search *search, Dwarf_Die parent, int depth)
{
    for (CT_EACH_CHILD(child, depth < MAX_SCOPE_DEPTH ? parent : NULL)) {
        bool is_inlined = ct_die_tag(child) == DW_TAG_inlined_subroutine;
        if (!is_inlined && ct_die_tag(child) != DW_TAG_lexical_block)
            continue;
        search->has_code = search->covers = false;
        ct_ranges_visit(ct_dies_debug(), child, search->unit_base, note_range, search);
        bool covers = search->covers;
        Dwarf_Die inner = covers || !search->has_code ? inlined_within(search, child, depth + 1) : NULL;
        if (inner || (covers && is_inlined))
            return inner ?: child;
    }
    return NULL;
}

/* Both compilers list the range of a function's hot part first, and that part starts at the entry. */
static void note_entry(void *context, uint64_t start, uint64_t end)
{
    struct ct_copy *copy = context;
    if (!copy->entry) {
        copy->entry = start;
        copy->entry_end = end;
    }
}

static const char *linkage_name_of(Dwarf_Die die)
{
    return ct_die_text(die, DW_AT_linkage_name) ?: ct_die_text(die, DW_AT_MIPS_linkage_name);
}

/* Compilers merge the hook calls of different functions, so the scope at an address need not be the one asked about. */
static bool is_copy_of(Dwarf_Die scope, Dwarf_Die original, const char *symbol)
{
    if (original && ct_die_offset(ct_die_abstract(scope)) == ct_die_offset(ct_die_abstract(original)))
        return true;
    const char *name = linkage_name_of(scope) ?: ct_die_text(scope, DW_AT_name);
    return name && *name && (strcmp(name, symbol) == 0 || strcmp(name, linkage_name_of(original) ?: "") == 0);
}

struct ct_copy ct_copy_find(struct ct_index *index, const struct ct_plan_request *request)
{
    struct scope_search search = {.address = request->hook_return - 1};
    struct ct_copy copy = {.container = ct_index_subprogram(index, search.address, false),
                           .original = ct_index_subprogram(index, request->function, false)};
    Dwarf_Die unit = ct_die_unit(copy.container);
    if (!unit)
        return copy;
    dwarf_lowpc(unit, &search.unit_base, NULL);
    ct_ranges_visit(ct_dies_debug(), copy.container, search.unit_base, note_entry, &copy);
    Dwarf_Die scope = inlined_within(&search, copy.container, 0) ?: copy.container;
    if (is_copy_of(scope, copy.original, request->symbol))
        copy.scope = scope;
    return copy;
}

struct ct_copy ct_copy_find_patched(struct ct_index *index, uint64_t function, uint64_t pad_end)
{
    struct ct_copy copy = {.container = ct_index_subprogram(index, function, false)
                                            ?: ct_index_subprogram(index, pad_end, false)};
    Dwarf_Die unit = ct_die_unit(copy.container);
    Dwarf_Addr unit_base = 0;
    if (!unit)
        return copy;
    dwarf_lowpc(unit, &unit_base, NULL);
    ct_ranges_visit(ct_dies_debug(), copy.container, unit_base, note_entry, &copy);
    if (function <= copy.entry && copy.entry <= pad_end)
        copy.scope = copy.original = copy.container;
    return copy;
}

typedef void parameter_visitor(struct ct_declaration *declaration, Dwarf_Die parameter);

static void visit_parameters(struct ct_declaration *declaration, Dwarf_Die function, parameter_visitor *visit)
{
    for (CT_EACH_CHILD(child, function)) {
        Dwarf_Half tag = ct_die_tag(child);
        declaration->has_more |= tag == DW_TAG_unspecified_parameters;
        if (tag == DW_TAG_formal_parameter)
            visit(declaration, child);
        for (CT_EACH_CHILD(packed, tag == DW_TAG_GNU_formal_parameter_pack ? child : NULL))
            visit(declaration, packed);
    }
}

static void declare(struct ct_declaration *declaration, Dwarf_Die die)
{
    if (declaration->count == CT_MAX_PARAMETERS) {
        declaration->has_more = true;
        return;
    }
    bool is_hidden = declaration->count && ct_die_holder(die, DW_AT_artificial);
    declaration->parameters[declaration->count++] =
        (struct ct_parameter){.declared = die, .type = ct_type_classify(ct_die_type(die)), .is_hidden = is_hidden};
}

/* A copy lists its parameters in any order, and may leave some out. */
static void instantiate(struct ct_declaration *declaration, Dwarf_Die die)
{
    Dwarf_Off origin = ct_die_offset(ct_die_abstract(die));
    for (unsigned i = 0; i < declaration->count; i++) {
        if (ct_die_offset(declaration->parameters[i].declared) == origin)
            declaration->parameters[i].instance = die;
    }
}

bool ct_declaration_read(struct ct_declaration *declaration, struct ct_index *index, Dwarf_Die instance)
{
    Dwarf_Die die = ct_die_abstract(instance);
    *declaration = (struct ct_declaration){.die = die};
    visit_parameters(declaration, die, declare);
    if (declaration->has_more && declaration->count == CT_MAX_PARAMETERS)
        declaration->count--;
    visit_parameters(declaration, instance, instantiate);
    return die && (declaration->count || ct_die_holder(die, DW_AT_type) || ct_die_holder(die, DW_AT_prototyped) ||
                   ct_index_has_types(index, die));
}

bool ct_function_has_usual_convention(Dwarf_Die function)
{
    return ct_die_number(function, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
}
