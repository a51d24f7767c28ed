#include "common/dwarf/index.h"

#include "common/dwarf/list.h"
#include "common/dwarf/ranges.h"

#include <stdlib.h>

enum {
    MAX_NESTING = 64,
};

/* The addresses or offsets from start up to end belong to the DIE at the offset owner. */
struct owned_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Off owner;
};

struct indexed_unit {
    struct owned_range self; /* the offset of its own DIE; stays first, for range_at() */
    Dwarf_Addr base;
    bool is_read;
    bool has_types;
    struct ct_list subprograms; /* the ranges of code that each subprogram owns */
    struct ct_list parents;     /* the offset of each nested type or namespace, owned by its scope */
};

struct ct_index {
    struct ct_debug_info *info;
    struct ct_list units; /* in order of offset */
    struct ct_list code;  /* the ranges of code that each unit owns */
};

struct code_collector {
    const struct ct_elf *elf;
    struct ct_list *ranges;
    Dwarf_Die owner;
};

static void collect_code(void *context, uint64_t start, uint64_t end)
{
    struct code_collector *collector = context;
    /* Code that the linker discarded is still described, at or near address 0. */
    if (start < end && ct_elf_constant_section(collector->elf, start, SHF_EXECINSTR))
        ct_list_append(collector->ranges, &(struct owned_range){start, end, ct_die_offset(collector->owner)},
                       sizeof(struct owned_range));
}

static void add_code(const struct ct_index *index, struct ct_list *ranges, Dwarf_Die die, Dwarf_Addr base)
{
    struct code_collector collector = {&index->info->elf, ranges, die};
    ct_ranges_visit(index->info->debug, die, base, collect_code, &collector);
}

/* Several units can claim the code of one inline function, and the linker kept the first unit's copy. So among ranges
 * with one start, the first owner sorts last, which is where range_at() looks. */
static int compare_ranges(const void *left, const void *right)
{
    const struct owned_range *a = left;
    const struct owned_range *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->owner < b->owner) - (a->owner > b->owner);
}

static void sort_ranges(struct ct_list *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, ranges->item_bytes, compare_ranges);
}

/* The item that holds the point, or NULL. The list is sorted, and each of its items begins with an owned_range. */
static void *range_at(const struct ct_list *list, uint64_t point)
{
    struct owned_range *last = NULL;
    for (size_t low = 0, high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        struct owned_range *range = (void *)((char *)list->items + middle * list->item_bytes);
        if (range->start <= point) {
            last = range;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last && point < last->end ? last : NULL;
}

static bool is_named_scope(Dwarf_Die die)
{
    return ct_die_tag(die) == DW_TAG_namespace || ct_die_is_record(die);
}

/* A unit can have millions of DIEs, so this walk releases each one at once and not in ct_dies_end(). */
static void read_children(const struct ct_index *index, struct indexed_unit *unit, Dwarf_Die parent, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die, NULL) != DW_DLV_OK)
        return;
    Dwarf_Off scope = is_named_scope(parent) ? ct_die_offset(parent) : 0;
    while (die) {
        Dwarf_Half tag = ct_die_tag(die);
        bool has_members = is_named_scope(die) || tag == DW_TAG_enumeration_type;
        unit->has_types |= tag == DW_TAG_base_type || tag == DW_TAG_pointer_type;
        if (tag == DW_TAG_subprogram)
            add_code(index, &unit->subprograms, die, unit->base);
        if (scope && (has_members || tag == DW_TAG_typedef)) {
            struct owned_range child = {ct_die_offset(die), ct_die_offset(die) + 1, scope};
            ct_list_append(&unit->parents, &child, sizeof child);
        }
        if (has_members || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_module)
            read_children(index, unit, die, depth + 1);
        Dwarf_Die next;
        if (dwarf_siblingof_b(index->info->debug, die, true, &next, NULL) != DW_DLV_OK)
            next = NULL;
        dwarf_dealloc_die(die);
        die = next;
    }
}

struct ct_index *ct_index_open(const struct ct_elf *elf)
{
    struct ct_index *index = calloc(1, sizeof *index);
    if (!index)
        return NULL;
    index->info = ct_debug_info_open(elf);
    Dwarf_Unsigned next;
    Dwarf_Half type;
    Dwarf_Die die;
    while (index->info &&
           dwarf_next_cu_header_d(index->info->debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &next,
                                  &type, NULL) == DW_DLV_OK &&
           dwarf_siblingof_b(index->info->debug, NULL, true, &die, NULL) == DW_DLV_OK) {
        Dwarf_Off offset = ct_die_offset(die);
        struct indexed_unit unit = {.self = {offset, offset + 1, offset}};
        dwarf_lowpc(die, &unit.base, NULL);
        size_t known = index->code.count;
        add_code(index, &index->code, die, unit.base);
        if ((unit.is_read = index->code.count == known)) /* a unit may leave it to its subprograms to give addresses */
            read_children(index, &unit, die, 0);
        sort_ranges(&unit.subprograms);
        for (struct owned_range *own = unit.subprograms.items, *end = own + unit.subprograms.count; own < end; own++)
            ct_list_append(&index->code, &(struct owned_range){own->start, own->end, offset}, sizeof *own);
        ct_list_append(&index->units, &unit, sizeof unit);
        dwarf_dealloc_die(die);
    }
    sort_ranges(&index->code);
    if (index->code.count)
        return index;
    ct_index_close(index);
    return NULL;
}

void ct_index_close(struct ct_index *index)
{
    if (!index)
        return;
    struct indexed_unit *units = index->units.items;
    for (size_t i = 0; i < index->units.count; i++) {
        free(units[i].subprograms.items);
        free(units[i].parents.items);
    }
    free(units);
    free(index->code.items);
    ct_debug_info_close(index->info);
    free(index);
}

Dwarf_Debug ct_index_debug(const struct ct_index *index)
{
    return index->info->debug;
}

struct ct_span ct_index_section(const struct ct_index *index, const char *name)
{
    return ct_debug_info_section(index->info, name);
}

static const struct indexed_unit *unit_at(struct ct_index *index, Dwarf_Off offset)
{
    static const struct indexed_unit EMPTY;
    struct indexed_unit *unit = range_at(&index->units, offset);
    if (unit && !unit->is_read) {
        unit->is_read = true;
        Dwarf_Die die = ct_die_at(offset);
        if (die)
            read_children(index, unit, die, 0);
        sort_ranges(&unit->subprograms);
    }
    return unit ?: &EMPTY;
}

Dwarf_Off ct_index_unit_offset(const struct ct_index *index, uint64_t address)
{
    const struct owned_range *unit = range_at(&index->code, address);
    return unit ? unit->owner : 0;
}

Dwarf_Die ct_index_subprogram(struct ct_index *index, uint64_t address, bool must_start)
{
    const struct owned_range *unit = range_at(&index->code, address);
    const struct owned_range *code = unit ? range_at(&unit_at(index, unit->owner)->subprograms, address) : NULL;
    return code && (!must_start || code->start == address) ? ct_die_at(code->owner) : NULL;
}

Dwarf_Die ct_index_parent(struct ct_index *index, Dwarf_Die die)
{
    die = ct_die_referent(die, DW_AT_specification) ?: die;
    const struct owned_range *child = range_at(&unit_at(index, ct_die_unit_offset(die))->parents, ct_die_offset(die));
    return child ? ct_die_at(child->owner) : NULL;
}

bool ct_index_has_types(struct ct_index *index, Dwarf_Die die)
{
    return unit_at(index, ct_die_unit_offset(die))->has_types;
}
