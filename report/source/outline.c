#include "report/source/outline.h"

#include "common/base/demangle.h"
#include "common/base/text.h"
#include "common/dwarf/ranges.h"
#include "common/format/trace/trace.h"
#include "report/render/shorten.h"
#include "report/source/callees.h"
#include "report/source/text.h"
#include "report/symbols/origins.h"
#include "report/symbols/sources.h"

enum {
    MAX_NESTING = 256,
    NEAR_LINES = 5,
};

/* A machine function's are listed outermost first, so the last that holds an address is the innermost. */
struct scope_range {
    uint64_t start;
    uint64_t end;
    struct ct_scope *scope;
};

struct binary {
    struct ct_module_files files;
    struct ct_call_targets *targets;
    struct ct_index *index; /* these three are NULL if it has no debug info */
    struct ct_origins *origins;
    struct ct_units *units;
    GHashTable *ranges; /* by the offset of a subprogram */
    GHashTable *spots;  /* by address */
};

struct ct_outlines {
    const struct ct_catalog *catalog;
    GHashTable *symbols; /* NULL until debug info is read */
    GHashTable *binaries;
    GPtrArray *scopes;
    GStringChunk *names;
};

static void close_binary(void *pointer)
{
    struct binary *binary = pointer;
    g_hash_table_unref(binary->spots);
    g_hash_table_unref(binary->ranges);
    g_clear_pointer(&binary->units, ct_units_close);
    g_clear_pointer(&binary->origins, ct_origins_close);
    g_clear_pointer(&binary->targets, ct_call_targets_close);
    ct_index_close(binary->index);
    ct_module_files_unmap(&binary->files);
    g_free(binary);
}

static void free_scope(void *pointer)
{
    struct ct_scope *scope = pointer;
    g_array_unref(scope->places);
    g_clear_pointer(&scope->inlined, g_ptr_array_unref);
    g_free(scope);
}

struct ct_outlines *ct_outlines_open(const struct ct_catalog *catalog)
{
    struct ct_outlines outlines = {catalog, NULL, g_hash_table_new_full(NULL, NULL, NULL, close_binary),
                                   g_ptr_array_new_with_free_func(free_scope), g_string_chunk_new(1 << 12)};
    return g_memdup2(&outlines, sizeof outlines);
}

void ct_outlines_close(struct ct_outlines *outlines)
{
    g_string_chunk_free(outlines->names);
    g_ptr_array_unref(outlines->scopes);
    g_hash_table_unref(outlines->binaries);
    g_clear_pointer(&outlines->symbols, g_hash_table_unref);
    g_free(outlines);
}

static struct binary *binary_of(struct ct_outlines *outlines, const struct ct_catalog_module *module)
{
    struct binary *binary = g_hash_table_lookup(outlines->binaries, module);
    if (binary)
        return binary;
    g_hash_table_insert(outlines->binaries, (void *)module, binary = g_new0(struct binary, 1));
    binary->files = ct_module_files_map(module, CT_SEEK_SOURCES);
    binary->ranges = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    binary->spots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!(binary->index = ct_index_open(ct_module_files_debug(&binary->files))))
        return binary;
    outlines->symbols = outlines->symbols ?: ct_origins_list_symbols(outlines->catalog);
    binary->origins = ct_origins_open(module, binary->index, outlines->symbols);
    binary->units =
        ct_units_open(module, binary->index, binary->files.own.file.chars ? ct_written_ns(module->path) : 0);
    return binary;
}

enum ct_binary_state ct_outlines_state(struct ct_outlines *outlines, const struct ct_catalog_module *module)
{
    const struct binary *binary = binary_of(outlines, module);
    if (binary->index)
        return CT_BINARY_DESCRIBED;
    if (binary->files.own.file.chars)
        return CT_BINARY_UNDESCRIBED;
    return g_file_test(module->path, G_FILE_TEST_IS_REGULAR) ? CT_BINARY_REBUILT : CT_BINARY_GONE;
}

static const char *keep_name(struct ct_outlines *outlines, const char *symbol)
{
    if (!symbol)
        return NULL;
    char name[CT_MAX_NAME_BYTES + 1];
    ct_demangle(symbol, CT_NAME_QUALIFIED, name, sizeof name);
    g_autoptr(GString) short_name = g_string_new(name);
    ct_shorten_templates(short_name, 0);
    return g_string_chunk_insert_const(outlines->names, short_name->str);
}

/* The state of reading one subprogram. */
struct scope_survey {
    struct ct_outlines *outlines;
    struct binary *binary;
    Dwarf_Addr unit_base;
    GArray *ranges;
    GPtrArray *inlined;
    struct ct_scope *latest;
};

/* A file's number belongs to the unit of the DIE that states it, which under LTO is not the code's. */
static struct ct_source_place stated_place(const struct scope_survey *survey, Dwarf_Die die, Dwarf_Half file,
                                           Dwarf_Half line)
{
    Dwarf_Die holder = ct_die_holder(die, file);
    struct ct_line_row row = {.file = ct_die_number(holder, file, UINT32_MAX), .line = ct_die_number(die, line, 0)};
    return ct_unit_place(ct_units_at(survey->binary->units, ct_die_unit_offset(holder)), row);
}

static void add_range(void *context, uint64_t start, uint64_t end)
{
    struct scope_survey *survey = context;
    if (start < end)
        g_array_append_vals(survey->ranges, (&(struct scope_range){start, end, survey->latest}), 1);
}

static struct ct_scope *add_scope(struct scope_survey *survey, Dwarf_Die die, struct ct_scope *outer)
{
    const char *name = ct_die_text(die, DW_AT_name);
    struct ct_scope *scope = survey->latest = g_new(struct ct_scope, 1);
    *scope = (struct ct_scope){
        .outer = outer,
        .row = ct_origins_row(survey->binary->origins, die),
        .name = keep_name(survey->outlines, ct_die_text(die, DW_AT_linkage_name) ?: name),
        .declared = stated_place(survey, die, DW_AT_decl_file, DW_AT_decl_line),
        .called = stated_place(survey, die, DW_AT_call_file, DW_AT_call_line),
        .places = g_array_new(false, false, sizeof(struct ct_source_place)),
    };
    if (name && scope->declared.file && !ct_die_holder(die, DW_AT_artificial))
        scope->written_name = g_string_chunk_insert_const(survey->outlines->names, name);
    g_ptr_array_add(survey->outlines->scopes, scope);
    if (outer)
        g_ptr_array_add(survey->inlined, scope);
    if (outer && scope->called.file)
        g_array_append_val(outer->places, scope->called);
    ct_ranges_visit(ct_dies_debug(), die, survey->unit_base, add_range, survey);
    return scope;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_inlined(struct scope_survey *survey, Dwarf_Die parent, struct ct_scope *scope, unsigned depth)
{
    for (CT_EACH_CHILD(child, depth < MAX_NESTING ? parent : NULL)) {
        if (ct_die_tag(child) == DW_TAG_inlined_subroutine)
            add_inlined(survey, child, add_scope(survey, child, scope), depth + 1);
        else if (ct_die_tag(child) == DW_TAG_lexical_block)
            add_inlined(survey, child, scope, depth + 1);
    }
}

/* Gives each row of the line table to the innermost scope in which it starts. */
static void share_out_rows(const struct ct_unit *unit, const GArray *ranges)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint left = ranges->len; left--;) {
        const struct scope_range *range = &g_array_index(ranges, struct scope_range, left);
        for (guint i = ct_unit_row_after(unit, range->start - 1), end = ct_unit_row_after(unit, range->end - 1);
             i < end; i++) {
            struct ct_source_place place = ct_unit_place(unit, g_array_index(unit->rows, struct ct_line_row, i));
            if (place.file && g_hash_table_add(taken, GUINT_TO_POINTER(i)))
                g_array_append_val(range->scope->places, place);
        }
    }
}

/* -gline-tables-only declares nothing, and gcc gives a lambda no line. */
static void declare_by_code(struct ct_scope *scope)
{
    if (scope->declared.file || !scope->places->len)
        return;
    scope->declared = g_array_index(scope->places, struct ct_source_place, 0);
    for (guint i = 0; i < scope->places->len; i++) {
        struct ct_source_place place = g_array_index(scope->places, struct ct_source_place, i);
        if (place.file == scope->declared.file && place.line < scope->declared.line)
            scope->declared = place;
    }
}

static const GArray *ranges_of(struct ct_outlines *outlines, struct binary *binary, Dwarf_Die subprogram)
{
    void *key = GSIZE_TO_POINTER(ct_die_offset(subprogram));
    struct scope_survey survey = {outlines, binary, .ranges = g_hash_table_lookup(binary->ranges, key)};
    if (survey.ranges)
        return survey.ranges;
    g_hash_table_insert(binary->ranges, key, survey.ranges = g_array_new(false, false, sizeof(struct scope_range)));
    Dwarf_Die unit = ct_die_unit(subprogram);
    if (unit)
        dwarf_lowpc(unit, &survey.unit_base, NULL);
    struct ct_scope *scope = add_scope(&survey, subprogram, NULL);
    survey.inlined = scope->inlined = g_ptr_array_new();
    add_inlined(&survey, subprogram, scope, 0);
    share_out_rows(ct_units_at(binary->units, ct_die_unit_offset(subprogram)), survey.ranges);
    declare_by_code(scope);
    for (guint i = 0; i < scope->inlined->len; i++)
        declare_by_code(scope->inlined->pdata[i]);
    return survey.ranges;
}

static struct ct_spot spot_in_row(const struct ct_unit *unit, const GArray *ranges, guint index, uint64_t address)
{
    struct ct_spot spot = {.place = ct_unit_place(unit, g_array_index(unit->rows, struct ct_line_row, index))};
    for (guint left = ranges ? ranges->len : 0; left-- && !spot.scope;) {
        const struct scope_range *range = &g_array_index(ranges, struct scope_range, left);
        if (range->start <= address && address < range->end)
            spot.scope = range->scope;
    }
    return spot;
}

/* Where the nearest row that has a line, in one direction, is within this scope. */
static struct ct_source_place neighbour(const struct ct_unit *unit, const GArray *ranges, guint index, int step,
                                        const struct ct_scope *scope)
{
    while (index < unit->rows->len && !g_array_index(unit->rows, struct ct_line_row, index).line)
        index += step;
    if (index >= unit->rows->len)
        return (struct ct_source_place){0};
    struct ct_spot spot =
        spot_in_row(unit, ranges, index, g_array_index(unit->rows, struct ct_line_row, index).address);
    while (spot.scope && spot.scope != scope)
        spot = ct_scope_call(spot.scope);
    return spot.place;
}

static struct ct_spot read_spot(struct ct_outlines *outlines, struct binary *binary, uint64_t address)
{
    ct_dies_begin(ct_index_debug(binary->index));
    const struct ct_unit *unit = ct_units_at(binary->units, ct_index_unit_offset(binary->index, address));
    Dwarf_Die subprogram = ct_index_subprogram(binary->index, address, false);
    const GArray *ranges = subprogram ? ranges_of(outlines, binary, subprogram) : NULL;
    ct_dies_end();
    guint after = ct_unit_row_after(unit, address);
    if (!after)
        return (struct ct_spot){0};
    struct ct_spot spot = spot_in_row(unit, ranges, after - 1, address);
    if (spot.place.file)
        return spot;
    /* clang gives no line to code that it has made out of several, which can be most of an unrolled loop. Such code
     * runs on into the next row, unless it jumps away, and then the rows around it are seldom near each other. */
    struct ct_source_place before = neighbour(unit, ranges, after - 1, -1, spot.scope);
    struct ct_source_place next = neighbour(unit, ranges, after, 1, spot.scope);
    if (next.file && next.file == before.file &&
        MAX(next.line, before.line) - MIN(next.line, before.line) <= NEAR_LINES)
        return (struct ct_spot){spot.scope, next, true};
    return spot;
}

struct ct_spot ct_outlines_spot(struct ct_outlines *outlines, const struct ct_catalog_module *module, uint64_t address)
{
    struct binary *binary = module && address ? binary_of(outlines, module) : NULL;
    if (!binary || !binary->index)
        return (struct ct_spot){0};
    struct ct_spot *known = g_hash_table_lookup(binary->spots, GSIZE_TO_POINTER(address));
    if (known)
        return *known;
    struct ct_spot spot = read_spot(outlines, binary, address);
    g_hash_table_insert(binary->spots, GSIZE_TO_POINTER(address), g_memdup2(&spot, sizeof spot));
    return spot;
}

const char *ct_outlines_callee(struct ct_outlines *outlines, const struct ct_catalog_module *module, uint64_t address)
{
    struct binary *binary = binary_of(outlines, module);
    binary->targets = binary->targets ?: ct_call_targets_open(&binary->files);
    return keep_name(outlines, ct_call_targets_symbol(binary->targets, address + 1));
}
