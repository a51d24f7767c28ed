#include "report/symbols/sources.h"

#include "format/trace.h"
#include "report/symbols/build_id.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION
#define OPEN_DWARF(path, found, size, handler, debug)                                                                  \
    dwarf_init_path(path, found, size, DW_GROUPNUMBER_ANY, handler, NULL, debug, NULL)
#define CLOSE_DWARF(debug) dwarf_finish(debug)
#define FREE_RANGES dwarf_dealloc_ranges
#else /* the API of 2021, which Debian 12 has */
#define OPEN_DWARF(path, found, size, handler, debug)                                                                  \
    dwarf_init_path(path, found, size, DW_DLC_READ, DW_GROUPNUMBER_ANY, handler, NULL, debug, NULL, 0, NULL, NULL)
#define CLOSE_DWARF(debug) dwarf_finish(debug, NULL)
#define FREE_RANGES dwarf_ranges_dealloc
#endif

enum {
    MAX_REFERENCE_HOPS = 8, /* an instance, its abstract origin and that one's declaration make two */
};

struct search {
    Dwarf_Debug debug;
    GStringChunk *strings;
    GHashTable *wanted;     /* functions not yet placed, by address */
    GHashTable *unit_files; /* each unit's file names, by the offset of its DIE */
};

/* A function that cannot be placed simply has no file. Without a handler, libdwarf would abort. */
static void ignore_error(Dwarf_Error error G_GNUC_UNUSED, Dwarf_Ptr context G_GNUC_UNUSED)
{
}

static bool read_number(Dwarf_Die die, Dwarf_Half name, Dwarf_Unsigned *number)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr(die, name, &attribute, NULL) != DW_DLV_OK)
        return false;
    /* The 2021 library reads DW_FORM_implicit_const only as a signed number. */
    Dwarf_Half form = 0;
    dwarf_whatform(attribute, &form, NULL);
    int result = form == DW_FORM_implicit_const ? dwarf_formsdata(attribute, (Dwarf_Signed *)number, NULL)
                                                : dwarf_formudata(attribute, number, NULL);
    dwarf_dealloc_attribute(attribute);
    return result == DW_DLV_OK;
}

static Dwarf_Die die_at(struct search *search, Dwarf_Off offset)
{
    Dwarf_Die die;
    return dwarf_offdie_b(search->debug, offset, true, &die, NULL) == DW_DLV_OK ? die : NULL;
}

/* The DIE that this one completes, if any. */
static Dwarf_Die origin_of(struct search *search, Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr(die, DW_AT_abstract_origin, &attribute, NULL) != DW_DLV_OK &&
        dwarf_attr(die, DW_AT_specification, &attribute, NULL) != DW_DLV_OK)
        return NULL;
    Dwarf_Half form = 0;
    Dwarf_Off offset;
    dwarf_whatform(attribute, &form, NULL);
    bool is_in_this_file = form != DW_FORM_GNU_ref_alt && form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8;
    bool found = is_in_this_file && dwarf_global_formref(attribute, &offset, NULL) == DW_DLV_OK;
    dwarf_dealloc_attribute(attribute);
    return found ? die_at(search, offset) : NULL;
}

static Dwarf_Half version_of(Dwarf_Die die)
{
    Dwarf_Half version = 0;
    Dwarf_Half offset_bytes;
    dwarf_get_version_of_die(die, &version, &offset_bytes);
    return version;
}

static GPtrArray *read_unit_files(struct search *search, Dwarf_Off unit_offset)
{
    GPtrArray *files = g_ptr_array_new();
    Dwarf_Die unit = die_at(search, unit_offset);
    if (!unit)
        return files;
    if (version_of(unit) < 5)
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
    if (!read_number(die, DW_AT_decl_file, &index) ||
        dwarf_CU_dieoffset_given_die(die, &unit_offset, NULL) != DW_DLV_OK)
        return NULL;
    GPtrArray *files = g_hash_table_lookup(search->unit_files, GSIZE_TO_POINTER(unit_offset));
    if (!files) {
        files = read_unit_files(search, unit_offset);
        g_hash_table_insert(search->unit_files, GSIZE_TO_POINTER(unit_offset), files);
    }
    return index < files->len ? files->pdata[index] : NULL;
}

static void place_function(struct search *search, Dwarf_Die subprogram, uint64_t address)
{
    struct ct_function *function = g_hash_table_lookup(search->wanted, &address);
    if (!function)
        return;
    g_hash_table_remove(search->wanted, &address);
    /* Each DIE states only what differs from its origin. */
    Dwarf_Die die = subprogram;
    for (int hops = 0; die; hops++) {
        Dwarf_Unsigned line;
        if (!function->line && read_number(die, DW_AT_decl_line, &line))
            function->line = line;
        if (!function->file)
            function->file = declared_file(search, die);
        bool done = (function->file && function->line) || hops == MAX_REFERENCE_HOPS;
        Dwarf_Die origin = done ? NULL : origin_of(search, die);
        if (die != subprogram)
            dwarf_dealloc_die(die);
        die = origin;
    }
}

static void visit_range_list(struct search *search, Dwarf_Die die, Dwarf_Attribute attribute)
{
    Dwarf_Half form = 0;
    Dwarf_Unsigned value;
    dwarf_whatform(attribute, &form, NULL);
    int result = form == DW_FORM_rnglistx ? dwarf_formudata(attribute, &value, NULL)
                                          : dwarf_global_formref(attribute, &value, NULL);
    Dwarf_Rnglists_Head list;
    Dwarf_Unsigned count;
    Dwarf_Unsigned offset;
    if (result != DW_DLV_OK ||
        dwarf_rnglists_get_rle_head(attribute, form, value, &list, &count, &offset, NULL) != DW_DLV_OK)
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size_bytes;
        unsigned kind;
        Dwarf_Unsigned raw[2];
        Dwarf_Bool unavailable = false;
        Dwarf_Unsigned start;
        Dwarf_Unsigned end;
        if (dwarf_get_rnglists_entry_fields_a(list, i, &size_bytes, &kind, &raw[0], &raw[1], &unavailable, &start, &end,
                                              NULL) == DW_DLV_OK &&
            !unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address && kind != DW_RLE_base_addressx)
            place_function(search, die, start);
    }
    dwarf_dealloc_rnglists_head(list);
}

/* Before DWARF 5. */
static void visit_ranges(struct search *search, Dwarf_Die die, Dwarf_Attribute attribute, Dwarf_Addr base)
{
    Dwarf_Off offset;
    Dwarf_Ranges *ranges;
    Dwarf_Signed count;
    Dwarf_Unsigned size_bytes;
    if (dwarf_global_formref(attribute, &offset, NULL) != DW_DLV_OK ||
        dwarf_get_ranges_b(search->debug, offset, die, &offset, &ranges, &count, &size_bytes, NULL) != DW_DLV_OK)
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (ranges[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = ranges[i].dwr_addr2;
        else if (ranges[i].dwr_type == DW_RANGES_ENTRY)
            place_function(search, die, base + ranges[i].dwr_addr1);
    }
    FREE_RANGES(search->debug, ranges, count);
}

/* A function that was split into hot and cold parts has ranges, one of which starts at its entry. */
static void visit_subprogram(struct search *search, Dwarf_Die die, Dwarf_Addr unit_base)
{
    Dwarf_Addr address;
    Dwarf_Attribute ranges;
    if (dwarf_lowpc(die, &address, NULL) == DW_DLV_OK) {
        place_function(search, die, address);
    } else if (dwarf_attr(die, DW_AT_ranges, &ranges, NULL) == DW_DLV_OK) {
        if (version_of(die) >= 5)
            visit_range_list(search, die, ranges);
        else
            visit_ranges(search, die, ranges, unit_base);
        dwarf_dealloc_attribute(ranges);
    }
}

static bool may_hold_functions(Dwarf_Half tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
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
        Dwarf_Half tag = 0;
        dwarf_tag(die, &tag, NULL);
        if (tag == DW_TAG_subprogram)
            visit_subprogram(search, die, base);
        if (dwarf_siblingof_b(search->debug, die, true, &next, NULL) == DW_DLV_OK)
            g_ptr_array_add(pending, next);
        if (may_hold_functions(tag) && dwarf_child(die, &next, NULL) == DW_DLV_OK)
            g_ptr_array_add(pending, next);
        dwarf_dealloc_die(die);
    }
}

static Dwarf_Die next_unit(Dwarf_Debug debug)
{
    Dwarf_Unsigned next_offset;
    Dwarf_Half type;
    Dwarf_Die unit;
    bool found = dwarf_next_cu_header_d(debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &next_offset,
                                        &type, NULL) == DW_DLV_OK &&
                 dwarf_siblingof_b(debug, NULL, true, &unit, NULL) == DW_DLV_OK;
    return found ? unit : NULL;
}

/* libdwarf follows the file's debug link or build id to a separate debug file, if it has one. */
static Dwarf_Debug open_matching(const char *path, const char *build_id)
{
    char found[CT_MAX_PATH_BYTES] = "";
    Dwarf_Debug debug = NULL;
    if (!ct_build_id_matches(path, build_id) ||
        OPEN_DWARF(path, found, sizeof found, ignore_error, &debug) != DW_DLV_OK)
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
    for (Dwarf_Die unit; g_hash_table_size(wanted) && (unit = next_unit(debug));) {
        visit_unit(&search, unit);
        dwarf_dealloc_die(unit);
    }
    CLOSE_DWARF(debug);
}
