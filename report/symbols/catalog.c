#include "report/symbols/catalog.h"

#include "common/base/demangle.h"
#include "common/base/glob.h"
#include "common/base/names/fortran.h"
#include "common/base/text.h"
#include "common/format/trace/trace.h"
#include "report/compare.h"
#include "report/symbols/files.h"

#include <inttypes.h>

struct ct_catalog {
    GStringChunk *strings; /* source files are interned: equal ones are equal pointers */
    GHashTable *modules;   /* by file name and build id, or by path and fingerprint for want of one */
    GHashTable *function_set;
    GPtrArray *functions;
    GPtrArray *rows;
    ct_source_finder *find_sources;
};

static const char *intern(struct ct_catalog *catalog, const char *string)
{
    return g_string_chunk_insert_const(catalog->strings, string);
}

static guint hash_function(const void *key)
{
    const struct ct_catalog_function *function = key;
    return g_int64_hash(&function->address) * 31 + g_direct_hash(function->module) + g_str_hash(function->symbol ?: "");
}

static gboolean is_same_function(const void *left, const void *right)
{
    const struct ct_catalog_function *a = left;
    const struct ct_catalog_function *b = right;
    return a->module == b->module && a->address == b->address && g_strcmp0(a->symbol, b->symbol) == 0;
}

static void free_module(void *module)
{
    g_ptr_array_unref(((struct ct_catalog_module *)module)->functions);
    g_free(module);
}

static uint32_t add_row(struct ct_catalog *catalog, struct ct_catalog_function *function, const char *name)
{
    struct ct_function_row row = {.catalog = catalog, .function = function, .name = name, .id = catalog->rows->len};
    g_ptr_array_add(catalog->rows, g_memdup2(&row, sizeof row));
    return row.id;
}

struct ct_catalog *ct_catalog_open(ct_source_finder *find_sources)
{
    struct ct_catalog *catalog = g_new(struct ct_catalog, 1);
    *catalog = (struct ct_catalog){
        .find_sources = find_sources,
        .strings = g_string_chunk_new(1 << 16),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_module),
        .function_set = g_hash_table_new(hash_function, is_same_function),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .rows = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(catalog->rows, NULL);
    add_row(catalog, NULL, "(unknown)");
    return catalog;
}

void ct_catalog_close(struct ct_catalog *catalog)
{
    g_ptr_array_unref(catalog->rows);
    g_hash_table_unref(catalog->function_set);
    g_ptr_array_unref(catalog->functions);
    g_hash_table_unref(catalog->modules);
    g_string_chunk_free(catalog->strings);
    g_free(catalog);
}

struct ct_catalog_module *ct_catalog_add_module(struct ct_catalog *catalog, const char *path, const char *build_id,
                                                uint64_t fingerprint)
{
    g_autofree char *key =
        g_strdup_printf("%s %" PRIx64 " %s", build_id, fingerprint, *build_id ? ct_path_file_name(path) : path);
    struct ct_catalog_module *module = g_hash_table_lookup(catalog->modules, key);
    if (module)
        return module;
    module = g_new(struct ct_catalog_module, 1);
    *module = (struct ct_catalog_module){
        .path = intern(catalog, path),
        .file_name = intern(catalog, ct_path_file_name(path)),
        .build_id = intern(catalog, build_id),
        .fingerprint = fingerprint,
        .functions = g_ptr_array_new(),
    };
    g_hash_table_insert(catalog->modules, g_steal_pointer(&key), module);
    return module;
}

struct ct_catalog_function *ct_catalog_add_function(struct ct_catalog *catalog, struct ct_catalog_module *module,
                                                    uint64_t address, struct ct_span symbols)
{
    struct ct_catalog_function key = {
        .module = module, .address = address, .symbol = *symbols.chars ? symbols.chars : NULL};
    struct ct_catalog_function *function = g_hash_table_lookup(catalog->function_set, &key);
    if (function)
        return function;
    function = g_memdup2(&key, sizeof key);
    if (function->symbol) {
        function->symbol = g_string_chunk_insert_len(catalog->strings, symbols.chars, (gssize)symbols.length);
        function->symbols_length = symbols.length;
    }
    g_ptr_array_add(catalog->functions, function);
    g_hash_table_add(catalog->function_set, function);
    if (module) {
        g_ptr_array_add(module->functions, function);
        module->has_unnamed |= !function->symbol;
    }
    return function;
}

static const char *file_of(struct ct_catalog *catalog, const struct ct_catalog_function *function)
{
    if (function->module && !function->module->sources_sought) {
        function->module->sources_sought = true;
        catalog->find_sources(function->module, CT_SEEK_SOURCES, catalog->strings);
    }
    return function->file;
}

/* Returns 0 for namesakes, which are functions that only their source files can tell apart. */
static int compare_names(const struct ct_catalog_function *a, const struct ct_catalog_function *b)
{
    int order = g_strcmp0(a->module ? a->module->file_name : NULL, b->module ? b->module->file_name : NULL);
    if (!order)
        order = g_strcmp0(a->symbol, b->symbol);
    return order || a->symbol ? order : CT_COMPARE(a->address, b->address);
}

static int compare_functions(const void *left, const void *right)
{
    const struct ct_catalog_function *a = *(struct ct_catalog_function *const *)left;
    const struct ct_catalog_function *b = *(struct ct_catalog_function *const *)right;
    int order = compare_names(a, b);
    if (!order && a->module != b->module)
        order = strcmp(a->module->build_id, b->module->build_id) ?: strcmp(a->module->path, b->module->path) ?: CT_COMPARE(a->module->fingerprint, b->module->fingerprint);
    return order ?: CT_COMPARE(a->address, b->address);
}

/* One function can be there twice, if only some of its processes could read its name. */
static bool are_apart_in_one_build(const struct ct_catalog_function *a, const struct ct_catalog_function *b)
{
    return a->module == b->module && a->address != b->address;
}

/* Namesakes are one function in several builds if no build has two of them and their source files agree. In that case
 * this returns one of them, preferably with a source file. Otherwise it returns NULL. */
static struct ct_catalog_function *sole_function(struct ct_catalog *catalog, struct ct_catalog_function **namesakes,
                                                 size_t count)
{
    struct ct_catalog_function *best = namesakes[0];
    for (size_t i = 1; i < count; i++) {
        const char *file = file_of(catalog, namesakes[i]);
        if (are_apart_in_one_build(namesakes[i], namesakes[i - 1]) ||
            (file_of(catalog, best) && file && file != best->file))
            return NULL;
        if (!best->file)
            best = namesakes[i];
    }
    return best;
}

/* Where the file is not known, a function's place among its namesakes in the module stands in for it. */
static void split_namesakes(struct ct_catalog *catalog, struct ct_catalog_function **namesakes, size_t count)
{
    g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_place = g_hash_table_new(NULL, NULL);
    for (size_t i = 0, place = 0; i < count; i++) {
        struct ct_catalog_function *function = namesakes[i];
        place = i && function->module == namesakes[i - 1]->module
                    ? place + are_apart_in_one_build(function, namesakes[i - 1])
                    : 0;
        GHashTable *rows = file_of(catalog, function) ? by_file : by_place;
        void *key = function->file ? (void *)function->file : GSIZE_TO_POINTER(place);
        function->row = GPOINTER_TO_UINT(g_hash_table_lookup(rows, key)) ?: add_row(catalog, function, NULL);
        g_hash_table_insert(rows, key, GUINT_TO_POINTER(function->row));
    }
}

static void find_missing_symbols(struct ct_catalog *catalog)
{
    g_hash_table_remove_all(catalog->function_set); /* its keys are about to change */
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, catalog->modules);
    for (void *module; g_hash_table_iter_next(&modules, NULL, &module);)
        if (((struct ct_catalog_module *)module)->has_unnamed)
            catalog->find_sources(module, CT_SEEK_SYMBOLS, catalog->strings);
}

void ct_catalog_assign_rows(struct ct_catalog *catalog)
{
    find_missing_symbols(catalog);
    g_ptr_array_sort(catalog->functions, compare_functions);
    struct ct_catalog_function **functions = (struct ct_catalog_function **)catalog->functions->pdata;
    for (size_t first = 0, end = 0; first < catalog->functions->len; first = end) {
        while (end < catalog->functions->len && compare_names(functions[first], functions[end]) == 0)
            end++;
        struct ct_catalog_function *sole = sole_function(catalog, functions + first, end - first);
        if (!sole) {
            split_namesakes(catalog, functions + first, end - first);
            continue;
        }
        uint32_t row = add_row(catalog, sole, NULL);
        for (size_t i = first; i < end; i++)
            functions[i]->row = row;
    }
}

const GPtrArray *ct_catalog_functions(const struct ct_catalog *catalog)
{
    return catalog->functions;
}

uint32_t ct_catalog_row_count(const struct ct_catalog *catalog)
{
    return catalog->rows->len;
}

struct ct_function_row *ct_catalog_row(const struct ct_catalog *catalog, uint32_t id)
{
    return catalog->rows->pdata[id];
}

static struct ct_named named(const struct ct_catalog_function *function)
{
    if (!function)
        return (struct ct_named){ct_span_of(""), "", 0};
    return (struct ct_named){{function->symbol ?: "", function->symbols_length},
                             function->module ? function->module->file_name : "",
                             function->address};
}

bool ct_function_needs_source_name(const struct ct_catalog_function *function)
{
    if (!function->symbol)
        return false;
    size_t length = strlen(function->symbol);
    return ct_fortran_is_main(function->symbol) ||
           (length < function->symbols_length && function->symbol[length + 1] == CT_SYMBOL_WRITTEN);
}

struct ct_span ct_row_spellings(struct ct_function_row *row)
{
    if (row->spellings.chars)
        return row->spellings;
    if (!row->function)
        return row->spellings = ct_spellings_of(row->name ?: "");
    struct ct_named function = named(row->function);
    if (ct_function_needs_source_name(row->function))
        file_of(row->catalog, row->function);
    const char *source_name = row->function->source_name;
    if (!source_name && ct_named_is_plain(&function))
        return row->spellings = ct_spellings_of(function.symbols.chars);
    char buffer[2 * CT_MAX_NAME_BYTES];
    size_t length = source_name ? MIN(g_strlcpy(buffer, source_name, CT_MAX_NAME_BYTES) + 1, CT_MAX_NAME_BYTES) : 0;
    length += ct_named_spell(&function, buffer + length, sizeof buffer - length).length;
    return row->spellings =
               (struct ct_span){g_string_chunk_insert_len(row->catalog->strings, buffer, (gssize)length), length};
}

bool ct_row_matches(struct ct_function_row *row, struct ct_span selector)
{
    struct ct_span file_glob;
    if (ct_selector_is_file(selector, &file_glob))
        return ct_file_glob_matches(file_glob, ct_row_file(row));
    struct ct_named function = named(row->function);
    return ct_named_matches(&function, ct_row_spellings(row), selector);
}

const char *ct_row_name(struct ct_function_row *row)
{
    return row->name ?: (row->name = ct_row_spellings(row).chars);
}

const char *ct_row_signature(struct ct_function_row *row)
{
    if (!ct_row_symbol(row))
        return NULL;
    char name[CT_MAX_NAME_BYTES + 1];
    ct_demangle(row->function->symbol, CT_NAME_SIGNATURE, name, sizeof name);
    return intern(row->catalog, name);
}

const char *ct_row_symbol(struct ct_function_row *row)
{
    return row->function ? row->function->symbol : NULL;
}

const char *ct_row_module(struct ct_function_row *row)
{
    return row->function && row->function->module ? row->function->module->file_name : NULL;
}

const char *ct_row_file(struct ct_function_row *row)
{
    return row->function ? file_of(row->catalog, row->function) : NULL;
}

uint32_t ct_row_line(struct ct_function_row *row)
{
    return ct_row_file(row) ? row->function->line : 0;
}
