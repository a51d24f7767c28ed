#include "report/symbols/sources.h"

#include "common/base/text.h"
#include "common/dwarf/die.h"
#include "common/format/trace/trace.h"
#include "report/symbols/build_id.h"

#ifdef DW_LIBDWARF_VERSION
#define OPEN_DWARF(path, found, size, handler, debug)                                                                  \
    dwarf_init_path(path, found, size, DW_GROUPNUMBER_ANY, handler, NULL, debug, NULL)
#define CLOSE_DWARF(debug) dwarf_finish(debug)
#else /* the API of 2021, which Debian 12 has */
#define OPEN_DWARF(path, found, size, handler, debug)                                                                  \
    dwarf_init_path(path, found, size, DW_DLC_READ, DW_GROUPNUMBER_ANY, handler, NULL, debug, NULL, 0, NULL, NULL)
#define CLOSE_DWARF(debug) dwarf_finish(debug, NULL)
#endif

struct search {
    Dwarf_Debug debug;
    GStringChunk *strings;
    GHashTable *wanted;     /* functions not yet placed, by address */
    GHashTable *unit_files; /* each unit's file names, by the offset of its DIE */
};

/* The DIE that this one completes, if any. */
static Dwarf_Die origin_of(struct search *search, Dwarf_Die die)
{
    return ct_die_referent(search->debug, die, DW_AT_abstract_origin)
               ?: ct_die_referent(search->debug, die, DW_AT_specification);
}

static GPtrArray *read_unit_files(struct search *search, Dwarf_Off unit_offset)
{
    GPtrArray *files = g_ptr_array_new();
    Dwarf_Die unit = ct_die_at(search->debug, unit_offset);
    if (!unit)
        return files;
    if (ct_die_version(unit) < 5)
        g_ptr_array_add(files, NULL); /* files count from 1 */
    char **names;
    Dwarf_Signed count;
    if (dwarf_srcfiles(unit, &names, &count, NULL) == DW_DLV_OK) {
        for (Dwarf_Signed i = 0; i < count; i++) {
            /* One header is reached by many relative paths, and must still be one file. */
            g_autofree char *plain = g_path_is_absolute(names[i]) ? g_canonicalize_filename(names[i], NULL) : NULL;
            g_ptr_array_add(files, g_string_chunk_insert_const(search->strings, plain ?: names[i]));
            dwarf_dealloc(search->debug, names[i], DW_DLA_STRING);
        }
        dwarf_dealloc(search->debug, names, DW_DLA_LIST);
    }
    dwarf_dealloc_die(unit);
    return files;
}

static const char *declared_file(struct search *search, Dwarf_Die die)
{
    Dwarf_Unsigned index;
    Dwarf_Off unit_offset;
    if (!ct_die_number(die, DW_AT_decl_file, &index) ||
        dwarf_CU_dieoffset_given_die(die, &unit_offset, NULL) != DW_DLV_OK)
        return NULL;
    GPtrArray *files = g_hash_table_lookup(search->unit_files, GSIZE_TO_POINTER(unit_offset));
    if (!files) {
        files = read_unit_files(search, unit_offset);
        g_hash_table_insert(search->unit_files, GSIZE_TO_POINTER(unit_offset), files);
    }
    return index < files->len ? files->pdata[index] : NULL;
}

/* A function that was split into hot and cold parts has several ranges, one of which starts at its entry. */
static void place_function(void *context, Dwarf_Die subprogram, uint64_t address, uint64_t end G_GNUC_UNUSED)
{
    struct search *search = context;
    struct ct_function *function = g_hash_table_lookup(search->wanted, &address);
    if (!function)
        return;
    g_hash_table_remove(search->wanted, &address);
    /* Each DIE states only what differs from its origin. */
    Dwarf_Die die = subprogram;
    for (int hops = 0; die; hops++) {
        Dwarf_Unsigned line;
        if (!function->line && ct_die_number(die, DW_AT_decl_line, &line))
            function->line = line;
        if (!function->file)
            function->file = declared_file(search, die);
        bool done = (function->file && function->line) || hops == CT_MAX_REFERENCE_HOPS;
        Dwarf_Die origin = done ? NULL : origin_of(search, die);
        if (die != subprogram)
            dwarf_dealloc_die(die);
        die = origin;
    }
}

static void visit_unit(struct search *search, Dwarf_Die unit)
{
    Dwarf_Addr base = 0;
    dwarf_lowpc(unit, &base, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    Dwarf_Die next;
    if (dwarf_child(unit, &next, NULL) == DW_DLV_OK)
        g_ptr_array_add(pending, next);
    while (pending->len) {
        Dwarf_Die die = g_ptr_array_steal_index_fast(pending, pending->len - 1);
        Dwarf_Half tag = ct_die_tag(die);
        if (tag == DW_TAG_subprogram)
            ct_die_visit_ranges(search->debug, die, base, place_function, search);
        if (dwarf_siblingof_b(search->debug, die, true, &next, NULL) == DW_DLV_OK)
            g_ptr_array_add(pending, next);
        if (ct_tag_may_hold_functions(tag) && dwarf_child(die, &next, NULL) == DW_DLV_OK)
            g_ptr_array_add(pending, next);
        dwarf_dealloc_die(die);
    }
}

/* libdwarf follows the file's debug link or build id to a separate debug file, if it has one. */
static Dwarf_Debug open_matching(const char *path, const char *build_id)
{
    char found[CT_MAX_PATH_BYTES] = "";
    Dwarf_Debug debug = NULL;
    if (!ct_build_id_matches(path, build_id) ||
        OPEN_DWARF(path, found, sizeof found, ct_dwarf_ignore_error, &debug) != DW_DLV_OK)
        return NULL;
    if (!*found || ct_build_id_matches(found, build_id))
        return debug;
    CLOSE_DWARF(debug);
    return NULL;
}

void ct_sources_find(struct ct_module *module, GStringChunk *strings)
{
    const char *id = module->build_id;
    if (!*id)
        return;
    g_autofree char *installed = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    Dwarf_Debug debug = open_matching(module->path, id) ?: open_matching(installed, id);
    if (!debug)
        return;

    g_autoptr(GHashTable) wanted = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) unit_files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < module->functions->len; i++) {
        struct ct_function *function = module->functions->pdata[i];
        g_hash_table_insert(wanted, &function->address, function);
    }
    struct search search = {debug, strings, wanted, unit_files};
    for (Dwarf_Die unit; g_hash_table_size(wanted) && (unit = ct_dwarf_next_unit(debug));) {
        visit_unit(&search, unit);
        dwarf_dealloc_die(unit);
    }
    CLOSE_DWARF(debug);
}
