#include "report/symbols/sources.h"

#include "common/base/text.h"
#include "common/dwarf/debug_file.h"
#include "common/dwarf/index.h"
#include "common/dwarf/lines.h"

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

void ct_sources_find(struct ct_catalog_module *module, GStringChunk *strings)
{
    char id[CT_MAX_BUILD_ID_BYTES];
    size_t id_bytes = strlen(module->build_id) / 2;
    if (!id_bytes || id_bytes > sizeof id)
        return;
    for (size_t i = 0; i < id_bytes; i++)
        id[i] = ct_hex_digit(module->build_id[2 * i]) << 4 | ct_hex_digit(module->build_id[2 * i + 1]);
    /* The path comes from a trace, and merely opening a device or a pipe can have effects. */
    struct ct_elf own =
        g_file_test(module->path, G_FILE_TEST_IS_REGULAR) ? ct_elf_map(module->path) : (struct ct_elf){0};
    struct ct_span found = ct_elf_build_id(&own);
    if (found.length != id_bytes || memcmp(found.chars, id, id_bytes) != 0) {
        ct_elf_unmap(&own);
        own = (struct ct_elf){0};
    }
    struct ct_elf separate =
        ct_debug_file_find(&(struct ct_debug_search){&own, module->path, .build_id = {id, id_bytes}});
    struct ct_index *index = ct_index_open(separate.file.chars ? &separate : &own);

    g_autoptr(GHashTable) by_unit = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    struct source_files files = {.strings = strings, .by_unit = by_unit};
    for (guint i = 0; index && i < module->functions->len; i++) {
        struct ct_catalog_function *function = module->functions->pdata[i];
        ct_dies_begin(ct_index_debug(index));
        Dwarf_Die subprogram = ct_index_subprogram(index, function->address, true);
        function->file = declared_file(&files, subprogram);
        function->line = ct_die_number(subprogram, DW_AT_decl_line, 0);
        ct_dies_end();
    }
    ct_index_close(index);
    ct_elf_unmap(&separate);
    ct_elf_unmap(&own);
}
