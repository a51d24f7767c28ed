#include "report/symbols/origins.h"

struct ct_origins {
    const struct ct_catalog_module *module;
    struct ct_index *index;
    GHashTable *symbols;
    GHashTable *read_units;
    GHashTable *rows; /* by the offset of an abstract DIE */
};

/* Link-time optimisation adds suffixes such as .lto_priv.0, which the debug info lacks. */
static void add_symbol(GHashTable *symbols, const char *symbol, struct ct_catalog_function *function)
{
    g_autofree char *stem = g_strndup(symbol, strcspn(symbol, "."));
    GPtrArray *functions = g_hash_table_lookup(symbols, stem);
    if (!functions)
        g_hash_table_insert(symbols, g_steal_pointer(&stem), functions = g_ptr_array_new());
    g_ptr_array_add(functions, function);
}

GHashTable *ct_origins_list_symbols(const struct ct_catalog *catalog)
{
    GHashTable *symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    const GPtrArray *functions = ct_catalog_functions(catalog);
    for (guint i = 0; i < functions->len; i++) {
        struct ct_catalog_function *function = functions->pdata[i];
        for (size_t at = 0; at < function->symbols_length; at += strlen(function->symbol + at) + 2) /* NUL, role */
            add_symbol(symbols, function->symbol + at, function);
    }
    return symbols;
}

struct ct_origins *ct_origins_open(const struct ct_catalog_module *module, struct ct_index *index, GHashTable *symbols)
{
    struct ct_origins origins = {module, index, symbols, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return g_memdup2(&origins, sizeof origins);
}

void ct_origins_close(struct ct_origins *origins)
{
    g_hash_table_unref(origins->rows);
    g_hash_table_unref(origins->read_units);
    g_free(origins);
}

/* A hook is given its function's address, so even one that is always inlined has a copy of its own somewhere. If that
 * is in the same unit, the two share an abstract DIE, which tells static functions of one name apart. */
static void read_unit(struct ct_origins *origins, Dwarf_Off unit)
{
    if (!g_hash_table_add(origins->read_units, GSIZE_TO_POINTER(unit)))
        return;
    for (guint i = 0; i < origins->module->functions->len; i++) {
        const struct ct_catalog_function *function = origins->module->functions->pdata[i];
        if (ct_index_unit_offset(origins->index, function->address) != unit)
            continue;
        Dwarf_Die origin = ct_die_abstract(ct_index_subprogram(origins->index, function->address, true));
        if (origin)
            g_hash_table_insert(origins->rows, GSIZE_TO_POINTER(ct_die_offset(origin)),
                                GUINT_TO_POINTER(function->row));
    }
}

/* The one row with this symbol in the module, or failing that in any other. */
static uint32_t row_of_symbol(const struct ct_origins *origins, const char *symbol)
{
    const GPtrArray *functions = g_hash_table_lookup(origins->symbols, symbol);
    bool is_own = false;
    for (guint i = 0; functions && i < functions->len; i++)
        is_own |= ((struct ct_catalog_function *)functions->pdata[i])->module == origins->module;
    uint32_t row = CT_NO_ROW;
    for (guint i = 0; functions && i < functions->len; i++) {
        const struct ct_catalog_function *function = functions->pdata[i];
        if (is_own && function->module != origins->module)
            continue;
        if (row && row != function->row)
            return CT_NO_ROW;
        row = function->row;
    }
    return row;
}

/* A constructor or destructor has a symbol for each variant, such as C1 and C2, and DWARF may name any of them. */
static uint32_t row_of_variant(const struct ct_origins *origins, const char *linkage_name)
{
    g_autofree char *symbol = g_strdup(linkage_name);
    uint32_t row = CT_NO_ROW;
    for (char *letter = symbol; !row && (letter = strpbrk(letter, "CD")); letter++) {
        char variant = letter[1];
        for (const char *other = "21"; !row && *other && variant >= '1' && variant <= '5'; other++) {
            letter[1] = *other;
            row = row_of_symbol(origins, symbol);
        }
        letter[1] = variant;
    }
    return row;
}

static uint32_t row_by_name(const struct ct_origins *origins, Dwarf_Die origin)
{
    const char *symbol = ct_die_text(origin, DW_AT_linkage_name) ?: ct_die_text(origin, DW_AT_MIPS_linkage_name);
    if (symbol)
        return row_of_symbol(origins, symbol) ?: row_of_variant(origins, symbol);
    /* A C++ member's bare name could be that of an unrelated C function. */
    bool is_member = ct_die_holder(origin, DW_AT_specification) || ct_die_holder(origin, DW_AT_object_pointer);
    const char *name = is_member ? NULL : ct_die_text(origin, DW_AT_name);
    return name ? row_of_symbol(origins, name) : CT_NO_ROW;
}

uint32_t ct_origins_row(struct ct_origins *origins, Dwarf_Die instance)
{
    read_unit(origins, ct_die_unit_offset(instance));
    Dwarf_Die origin = ct_die_abstract(instance);
    void *key = GSIZE_TO_POINTER(ct_die_offset(origin));
    void *row;
    if (!g_hash_table_lookup_extended(origins->rows, key, NULL, &row))
        g_hash_table_insert(origins->rows, key, row = GUINT_TO_POINTER(row_by_name(origins, origin)));
    return GPOINTER_TO_UINT(row);
}
