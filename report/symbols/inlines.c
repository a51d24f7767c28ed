#include "report/symbols/inlines.h"

#include "common/dwarf/ranges.h"
#include "report/symbols/hook_calls.h"
#include "report/symbols/origins.h"
#include "report/symbols/sources.h"

enum {
    MAX_NESTING = 256,
};

/* A range of code that is an inlined copy of a function. A subprogram's are listed outermost first. */
struct inlined_range {
    uint64_t start;
    uint64_t end;
    uint32_t row;
    uint32_t depth;
};

struct module_inlines {
    const struct ct_catalog_module *module;
    struct ct_module_files files;
    struct ct_hook_calls hook_calls;
    bool has_sought_debug_info;
    struct ct_index *index; /* these two are NULL if it has none */
    struct ct_origins *origins;
    GHashTable *hook_counts; /* by the start of a machine function */
    GHashTable *ranges;      /* by the offset of a subprogram */
    GHashTable *answers;     /* by address */
    GHashTable *called;      /* the set of addresses that its recorded functions call; NULL until it is needed */
    bool has_inlined_hooks;  /* set with it */
};

struct ct_inlines {
    const struct ct_catalog *catalog;
    GHashTable *symbols; /* NULL until debug info is read */
    GHashTable *modules;
};

static void close_module(void *pointer)
{
    struct module_inlines *known = pointer;
    g_clear_pointer(&known->called, g_hash_table_unref);
    g_hash_table_unref(known->answers);
    g_hash_table_unref(known->ranges);
    g_hash_table_unref(known->hook_counts);
    g_clear_pointer(&known->origins, ct_origins_close);
    ct_index_close(known->index);
    ct_module_files_unmap(&known->files);
    g_free(known);
}

static struct module_inlines *module_for(struct ct_inlines *inlines, const struct ct_catalog_module *module)
{
    struct module_inlines *known = g_hash_table_lookup(inlines->modules, module);
    if (known)
        return known;
    known = g_new(struct module_inlines, 1);
    *known = (struct module_inlines){
        .module = module,
        .files = ct_module_files_map(module, CT_SEEK_SOURCES),
        .hook_counts = g_hash_table_new(NULL, NULL),
        .ranges = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .answers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    known->hook_calls = ct_hook_calls_of(&known->files.own, module);
    g_hash_table_insert(inlines->modules, (void *)module, known);
    return known;
}

struct ct_inlines *ct_inlines_open(const struct ct_catalog *catalog)
{
    struct ct_inlines inlines = {catalog, .modules = g_hash_table_new_full(NULL, NULL, NULL, close_module)};
    return g_memdup2(&inlines, sizeof inlines);
}

void ct_inlines_close(struct ct_inlines *inlines)
{
    g_hash_table_unref(inlines->modules);
    g_clear_pointer(&inlines->symbols, g_hash_table_unref);
    g_free(inlines);
}

static uint32_t count_hooks(struct module_inlines *known, uint64_t address)
{
    void *start = GSIZE_TO_POINTER(ct_hook_calls_container(&known->hook_calls, address));
    void *count;
    if (!g_hash_table_lookup_extended(known->hook_counts, start, NULL, &count))
        g_hash_table_insert(known->hook_counts, start,
                            count = GUINT_TO_POINTER(ct_hook_calls_count(&known->hook_calls, address)));
    return GPOINTER_TO_UINT(count);
}

static void survey_calls(struct module_inlines *known)
{
    known->called = g_hash_table_new(NULL, NULL);
    for (guint i = 0; known->hook_calls.entry_hook && i < known->module->functions->len; i++) {
        uint64_t address = ((struct ct_catalog_function *)known->module->functions->pdata[i])->address;
        uint32_t hooks = count_hooks(known, address);
        known->has_inlined_hooks |= hooks > 1 && hooks != UINT32_MAX;
        ct_hook_calls_add_callees(&known->hook_calls, address, known->called);
    }
}

bool ct_inlines_seem_to_include(struct ct_inlines *inlines, const struct ct_catalog_function *function)
{
    if (!function->module || function->module->is_patched)
        return false;
    struct module_inlines *known = module_for(inlines, function->module);
    if (!known->called)
        survey_calls(known);
    return known->has_inlined_hooks && !g_hash_table_contains(known->called, GSIZE_TO_POINTER(function->address));
}

static bool has_debug_info(struct ct_inlines *inlines, struct module_inlines *known)
{
    if (!known->has_sought_debug_info && (known->index = ct_index_open(ct_module_files_debug(&known->files)))) {
        inlines->symbols = inlines->symbols ?: ct_origins_list_symbols(inlines->catalog);
        known->origins = ct_origins_open(known->module, known->index, inlines->symbols);
    }
    known->has_sought_debug_info = true;
    return known->index;
}

struct range_lister {
    struct ct_origins *origins;
    Dwarf_Addr unit_base;
    GArray *ranges;
    struct inlined_range next;
};

static void add_range(void *context, uint64_t start, uint64_t end)
{
    struct range_lister *lister = context;
    lister->next.start = start;
    lister->next.end = end;
    g_array_append_val(lister->ranges, lister->next);
}

static void list_ranges(struct range_lister *lister, Dwarf_Die scope, uint32_t depth) // NOLINT(misc-no-recursion)
{
    for (CT_EACH_CHILD(child, depth < MAX_NESTING ? scope : NULL)) {
        Dwarf_Half tag = ct_die_tag(child);
        uint32_t row = tag == DW_TAG_inlined_subroutine ? ct_origins_row(lister->origins, child) : CT_NO_ROW;
        lister->next = (struct inlined_range){.row = row, .depth = depth};
        if (row)
            ct_ranges_visit(ct_dies_debug(), child, lister->unit_base, add_range, lister);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            list_ranges(lister, child, depth + 1);
    }
}

/* An interpreter's loop has thousands of inlined calls and of sampled addresses, so its DIEs are read only once. */
static const GArray *ranges_of(struct module_inlines *known, Dwarf_Die subprogram)
{
    void *key = GSIZE_TO_POINTER(ct_die_offset(subprogram));
    struct range_lister lister = {known->origins, .ranges = g_hash_table_lookup(known->ranges, key)};
    if (lister.ranges)
        return lister.ranges;
    g_hash_table_insert(known->ranges, key, lister.ranges = g_array_new(false, false, sizeof(struct inlined_range)));
    Dwarf_Die unit = ct_die_unit(subprogram);
    if (unit)
        dwarf_lowpc(unit, &lister.unit_base, NULL);
    list_ranges(&lister, subprogram, 0);
    return lister.ranges;
}

static void read_debug_info(struct module_inlines *known, uint64_t address, struct ct_inlined *answer, uint32_t *rows)
{
    ct_dies_begin(ct_index_debug(known->index));
    Dwarf_Die subprogram = ct_index_subprogram(known->index, address, false);
    const GArray *ranges = subprogram ? ranges_of(known, subprogram) : NULL;
    answer->is_unknown = !subprogram;
    answer->container = subprogram ? ct_origins_row(known->origins, subprogram) : CT_NO_ROW;
    ct_dies_end();
    for (guint i = 0, least_depth = 0; ranges && i < ranges->len; i++) {
        const struct inlined_range *range = &g_array_index(ranges, struct inlined_range, i);
        if (range->start <= address && address < range->end && range->depth >= least_depth) {
            rows[answer->count++] = range->row;
            least_depth = range->depth + 1;
        }
    }
}

const struct ct_inlined *ct_inlines_at(struct ct_inlines *inlines, const struct ct_catalog_module *module,
                                       uint64_t address, bool has_own_hook)
{
    static const struct ct_inlined none = {0};
    static const struct ct_inlined unknown = {.is_unknown = true};
    struct module_inlines *known = module_for(inlines, module);
    if (!known->files.own.file.chars)
        return module->is_patched ? &none : &unknown;
    if (count_hooks(known, address) <= has_own_hook)
        return &none;
    if (!has_debug_info(inlines, known))
        return &unknown;
    struct ct_inlined *answer = g_hash_table_lookup(known->answers, GSIZE_TO_POINTER(address));
    if (answer)
        return answer;
    struct ct_inlined head = {0};
    uint32_t rows[MAX_NESTING];
    read_debug_info(known, address, &head, rows);
    answer = g_malloc(sizeof head + head.count * sizeof *rows);
    *answer = head;
    memcpy(answer->rows, rows, head.count * sizeof *rows);
    g_hash_table_insert(known->answers, GSIZE_TO_POINTER(address), answer);
    return answer;
}
