#include "report/symbols/sources.h"

#include "common/base/debug_file.h"
#include "common/base/names/symbol_index.h"
#include "common/base/text.h"
#include "common/dwarf/index.h"
#include "common/dwarf/lines.h"
#include "common/format/trace/trace.h"

struct source_files {
    GStringChunk *strings;
    GHashTable *by_unit; /* each unit's array of file names, by the offset of the unit's DIE */
    GPtrArray *names;    /* the array that is in use */
};

static void add_file(void *context, const char *name)
{
    struct source_files *files = context;
    /* One header is reached by many relative paths, and must still be one file. */
    g_autofree char *plain = name && g_path_is_absolute(name) ? g_canonicalize_filename(name, NULL) : NULL;
    g_ptr_array_add(files->names, name ? g_string_chunk_insert_const(files->strings, plain ?: name) : NULL);
}

static const char *declared_file(struct source_files *files, Dwarf_Die subprogram)
{
    /* The file's number belongs to the unit of the DIE that states it, which under LTO is not the subprogram's. */
    Dwarf_Die holder = ct_die_holder(subprogram, DW_AT_decl_file);
    Dwarf_Unsigned number;
    if (!ct_die_own_number(holder, DW_AT_decl_file, &number))
        return NULL;
    void *unit = GSIZE_TO_POINTER(ct_die_unit_offset(holder));
    if (!(files->names = g_hash_table_lookup(files->by_unit, unit))) {
        g_hash_table_insert(files->by_unit, unit, files->names = g_ptr_array_new());
        ct_lines_visit_files(ct_die_unit(holder), add_file, files);
    }
    return number < files->names->len ? files->names->pdata[number] : NULL;
}

static void find_sources(struct ct_catalog_module *module, const struct ct_elf *file, GStringChunk *strings)
{
    struct ct_index *index = ct_index_open(file);
    g_autoptr(GHashTable) by_unit = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    struct source_files files = {.strings = strings, .by_unit = by_unit};
    for (guint i = 0; index && i < module->functions->len; i++) {
        struct ct_catalog_function *function = module->functions->pdata[i];
        ct_dies_begin(ct_index_debug(index));
        Dwarf_Die subprogram = ct_index_subprogram(index, function->address, true);
        function->file = declared_file(&files, subprogram);
        function->line = ct_die_number(subprogram, DW_AT_decl_line, 0);
        const char *name = ct_function_needs_source_name(function) ? ct_die_text(subprogram, DW_AT_name) : NULL;
        /* Older versions of flang give the main program its symbol for a name. */
        if (name && g_ascii_isalpha(*name))
            function->source_name = g_string_chunk_insert(strings, name);
        ct_dies_end();
    }
    ct_index_close(index);
}

static void find_symbols(struct ct_catalog_module *module, const struct ct_elf *own, const struct ct_elf *separate,
                         GStringChunk *strings)
{
    struct ct_symbol_index index = {0};
    ct_symbol_index_add_file(&index, own);
    ct_symbol_index_add_file(&index, separate);
    char buffer[CT_MAX_NAME_BYTES];
    for (guint i = 0; i < module->functions->len; i++) {
        struct ct_catalog_function *function = module->functions->pdata[i];
        if (function->symbol)
            continue;
        struct ct_span symbols = ct_symbols_at(&index, function->address, buffer, sizeof buffer);
        if (symbols.length)
            function->symbol = g_string_chunk_insert_len(strings, symbols.chars, (gssize)symbols.length);
        function->symbols_length = symbols.length;
    }
    ct_symbol_index_clear(&index);
}

static struct ct_elf map_if_unchanged(const struct ct_catalog_module *module, struct ct_span build_id)
{
    /* The path comes from a trace, and merely opening a device or a pipe can have effects. */
    struct ct_elf own =
        g_file_test(module->path, G_FILE_TEST_IS_REGULAR) ? ct_elf_map(module->path) : (struct ct_elf){0};
    if (build_id.length ? ct_span_equals(ct_elf_build_id(&own), build_id)
                        : ct_elf_fingerprint(&own) == module->fingerprint)
        return own;
    ct_elf_unmap(&own);
    return (struct ct_elf){0};
}

struct ct_module_files ct_module_files_map(const struct ct_catalog_module *module, enum ct_sought sought)
{
    char id[CT_MAX_BUILD_ID_BYTES];
    struct ct_span build_id = {id, strlen(module->build_id) / 2};
    if ((!build_id.length && !module->fingerprint) || build_id.length > sizeof id)
        return (struct ct_module_files){0};
    for (size_t i = 0; i < build_id.length; i++)
        id[i] = ct_hex_digit(module->build_id[2 * i]) << 4 | ct_hex_digit(module->build_id[2 * i + 1]);
    struct ct_elf own = map_if_unchanged(module, build_id);
    struct ct_elf separate = ct_debug_file_find(
        &(struct ct_debug_search){&own, module->path, build_id, .wants_symbols = sought == CT_SEEK_SYMBOLS});
    return (struct ct_module_files){own, separate};
}

void ct_module_files_unmap(const struct ct_module_files *files)
{
    ct_elf_unmap(&files->separate);
    ct_elf_unmap(&files->own);
}

void ct_sources_find(struct ct_catalog_module *module, enum ct_sought sought, GStringChunk *strings)
{
    struct ct_module_files files = ct_module_files_map(module, sought);
    if (sought == CT_SEEK_SYMBOLS)
        find_symbols(module, &files.own, &files.separate, strings);
    else
        find_sources(module, ct_module_files_debug(&files), strings);
    ct_module_files_unmap(&files);
}
