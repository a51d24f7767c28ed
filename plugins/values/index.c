#include "plugins/values/index.h"

#include "plugins/values/entries.h"
#include "plugins/values/list.h"

#include <stdlib.h>

enum {
    MAX_NESTING = 64,
};

/* Addresses or offsets from start up to end belong to an entry. */
struct span {
    uint64_t start;
    uint64_t end;
    Dwarf_Off owner;
};

struct unit {
    Dwarf_Off offset;
    Dwarf_Addr base;
    bool is_read;
    bool has_types;
    struct ct_list subprograms; /* spans of code */
    struct ct_list parents;     /* spans of one offset */
};

struct ct_index {
    const struct ct_debug_module *module;
    struct ct_list units; /* in order of offset */
    struct ct_list code;  /* spans that units own */
};

struct collector {
    const struct ct_elf *file;
    struct ct_list *spans;
};

static void collect_code(void *context, Dwarf_Die die, uint64_t start, uint64_t end)
{
    struct collector *collector = context;
    /* What the linker discarded is still described, at or near address 0. */
    if (start < end && ct_elf_constant_at(collector->file, start, SHF_EXECINSTR).length)
        ct_list_append(collector->spans, &(struct span){start, end, ct_entry_offset(die)}, sizeof(struct span));
}

static void add_code(const struct ct_index *index, struct ct_list *spans, Dwarf_Die die, Dwarf_Addr base)
{
    ct_die_visit_ranges(index->module->debug, die, base, collect_code,
                        &(struct collector){&index->module->loaded, spans});
}

/* Several units can claim an inline function. The linker kept the first one's, so that sorts last, where it is found.
 */
static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->owner < b->owner) - (a->owner > b->owner);
}

static void sort_spans(struct ct_list *spans)
{
    if (spans->items)
        qsort(spans->items, spans->size_bytes / sizeof(struct span), sizeof(struct span), compare_spans);
}

/* 0 if there is none. */
static Dwarf_Off owner_of(const struct ct_list *list, uint64_t point)
{
    const struct span *spans = list->items;
    size_t low = 0;
    for (size_t high = list->size_bytes / sizeof *spans; low < high;) {
        size_t middle = (low + high) / 2;
        if (spans[middle].start <= point)
            low = middle + 1;
        else
            high = middle;
    }
    return low && point < spans[low - 1].end ? spans[low - 1].owner : 0;
}

struct ct_index *ct_index_open(const struct ct_debug_module *module)
{
    struct ct_index *index = calloc(1, sizeof *index);
    if (!index)
        return NULL;
    index->module = module;
    for (Dwarf_Die die; (die = ct_dwarf_next_unit(module->debug)); dwarf_dealloc_die(die)) {
        struct unit unit = {.offset = ct_entry_offset(die)};
        dwarf_lowpc(die, &unit.base, NULL);
        if (ct_list_append(&index->units, &unit, sizeof unit))
            add_code(index, &index->code, die, unit.base);
    }
    sort_spans(&index->code);
    if (index->code.size_bytes)
        return index;
    ct_index_close(index);
    return NULL;
}

void ct_index_close(struct ct_index *index)
{
    if (!index)
        return;
    struct unit *units = index->units.items;
    for (size_t i = 0; i < index->units.size_bytes / sizeof *units; i++) {
        free(units[i].subprograms.items);
        free(units[i].parents.items);
    }
    free(units);
    free(index->code.items);
    free(index);
}

static bool is_named_scope(Dwarf_Half tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type;
}

/* A unit can have millions of entries, so these are released one by one. */
static void read_children(const struct ct_index *index, struct unit *unit, Dwarf_Die parent, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die, NULL) != DW_DLV_OK)
        return;
    Dwarf_Off scope = is_named_scope(ct_die_tag(parent)) ? ct_entry_offset(parent) : 0;
    while (die) {
        Dwarf_Half tag = ct_die_tag(die);
        unit->has_types |= tag == DW_TAG_base_type || tag == DW_TAG_pointer_type;
        if (tag == DW_TAG_subprogram)
            add_code(index, &unit->subprograms, die, unit->base);
        if (scope && (is_named_scope(tag) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef)) {
            Dwarf_Off offset = ct_entry_offset(die);
            ct_list_append(&unit->parents, &(struct span){offset, offset + 1, scope}, sizeof(struct span));
        }
        if (ct_tag_may_hold_functions(tag))
            read_children(index, unit, die, depth + 1);
        Dwarf_Die next;
        if (dwarf_siblingof_b(index->module->debug, die, true, &next, NULL) != DW_DLV_OK)
            next = NULL;
        dwarf_dealloc_die(die);
        die = next;
    }
}

static int compare_unit(const void *key, const void *item)
{
    Dwarf_Off wanted = *(const Dwarf_Off *)key;
    Dwarf_Off offset = ((const struct unit *)item)->offset;
    return (wanted > offset) - (wanted < offset);
}

static const struct unit *unit_at(struct ct_index *index, Dwarf_Off offset)
{
    static const struct unit EMPTY;
    struct unit *unit =
        bsearch(&offset, index->units.items, index->units.size_bytes / sizeof *unit, sizeof *unit, compare_unit);
    if (unit && !unit->is_read) {
        unit->is_read = true;
        Dwarf_Die die = ct_entry_at(offset);
        if (die)
            read_children(index, unit, die, 0);
        sort_spans(&unit->subprograms);
    }
    return unit ?: &EMPTY;
}

static const struct unit *unit_of(struct ct_index *index, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    if (die && dwarf_get_die_infotypes_flag(die))
        dwarf_CU_dieoffset_given_die(die, &offset, NULL);
    return unit_at(index, offset);
}

Dwarf_Die ct_index_subprogram(struct ct_index *index, uint64_t address)
{
    Dwarf_Off offset = owner_of(&unit_at(index, owner_of(&index->code, address))->subprograms, address);
    return offset ? ct_entry_at(offset) : NULL;
}

Dwarf_Die ct_index_parent(struct ct_index *index, Dwarf_Die die)
{
    die = ct_entry_referent(die, DW_AT_specification) ?: die;
    Dwarf_Off offset = owner_of(&unit_of(index, die)->parents, ct_entry_offset(die));
    return offset ? ct_entry_at(offset) : NULL;
}

bool ct_index_has_types(struct ct_index *index, Dwarf_Die die)
{
    return unit_of(index, die)->has_types;
}
