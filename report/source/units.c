#include "report/source/units.h"

#include "report/compare.h"

struct ct_units {
    const struct ct_catalog_module *module;
    struct ct_index *index;
    int64_t built_ns;
    GHashTable *files; /* by path */
    GHashTable *by_offset;
};

struct reading {
    struct ct_units *units;
    struct ct_unit *unit;
    Dwarf_Off offset;
    guint sequence; /* the index of the current sequence's first row */
};

static void free_file(void *file)
{
    g_free(((struct ct_source_file *)file)->path);
    g_free(file);
}

static void free_unit(void *pointer)
{
    struct ct_unit *unit = pointer;
    g_ptr_array_unref(unit->files);
    g_array_unref(unit->rows);
    g_free(unit);
}

struct ct_units *ct_units_open(const struct ct_catalog_module *module, struct ct_index *index, int64_t built_ns)
{
    struct ct_units units = {module, index, built_ns, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_file),
                             g_hash_table_new_full(NULL, NULL, NULL, free_unit)};
    return g_memdup2(&units, sizeof units);
}

void ct_units_close(struct ct_units *units)
{
    g_hash_table_unref(units->by_offset);
    g_hash_table_unref(units->files);
    g_free(units);
}

static struct ct_source_file *file_named(struct ct_units *units, const char *name)
{
    while (g_str_has_prefix(name, "./"))
        name += 1 + strspn(name + 1, "/");
    g_autofree char *path = g_path_is_absolute(name) ? g_canonicalize_filename(name, NULL) : g_strdup(name);
    struct ct_source_file *file = g_hash_table_lookup(units->files, path);
    if (file)
        return file;
    file = g_new(struct ct_source_file, 1);
    *file =
        (struct ct_source_file){.path = g_steal_pointer(&path), .module = units->module, .built_ns = units->built_ns};
    g_hash_table_insert(units->files, file->path, file);
    return file;
}

static void add_file(void *context, const char *name)
{
    struct reading *reading = context;
    g_ptr_array_add(reading->unit->files, name ? file_named(reading->units, name) : NULL);
}

static void add_checksum(void *context, uint32_t number, const uint8_t md5[CT_MD5_BYTES])
{
    const GPtrArray *files = ((struct reading *)context)->unit->files;
    struct ct_source_file *file = number < files->len ? files->pdata[number] : NULL;
    if (file) {
        file->has_md5 = true;
        memcpy(file->md5, md5, CT_MD5_BYTES);
    }
}

/* Of the rows at one address, only the last has any code. What the linker discarded is still listed, near address 0,
 * where it can overlap real code. */
static void add_row(void *context, struct ct_line_row row, bool ends_sequence)
{
    struct reading *reading = context;
    GArray *rows = reading->unit->rows;
    if (rows->len > reading->sequence && g_array_index(rows, struct ct_line_row, rows->len - 1).address == row.address)
        g_array_set_size(rows, rows->len - 1);
    g_array_append_val(rows, row);
    if (!ends_sequence)
        return;
    uint64_t start = g_array_index(rows, struct ct_line_row, reading->sequence).address;
    if (start == row.address || ct_index_unit_offset(reading->units->index, start) != reading->offset)
        g_array_set_size(rows, reading->sequence);
    reading->sequence = rows->len;
}

/* One sequence can start where another ends. */
static int compare_rows(const void *left, const void *right)
{
    const struct ct_line_row *a = left;
    const struct ct_line_row *b = right;
    return CT_COMPARE(a->address, b->address) ?: CT_COMPARE(a->line, b->line);
}

const struct ct_unit *ct_units_at(struct ct_units *units, Dwarf_Off offset)
{
    struct ct_unit *unit = g_hash_table_lookup(units->by_offset, GSIZE_TO_POINTER(offset));
    if (unit)
        return unit;
    unit = g_new(struct ct_unit, 1);
    *unit = (struct ct_unit){g_ptr_array_new(), g_array_new(false, false, sizeof(struct ct_line_row))};
    g_hash_table_insert(units->by_offset, GSIZE_TO_POINTER(offset), unit);
    struct reading reading = {units, unit, offset, 0};
    Dwarf_Die die = offset ? ct_die_at(offset) : NULL;
    ct_lines_visit_files(die, add_file, &reading);
    ct_lines_visit_table(units->index, die, &(struct ct_lines_visitor){add_checksum, add_row}, &reading);
    g_array_sort(g_array_set_size(unit->rows, reading.sequence), compare_rows);
    return unit;
}

guint ct_unit_row_after(const struct ct_unit *unit, uint64_t address)
{
    guint low = 0;
    for (guint high = unit->rows->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(unit->rows, struct ct_line_row, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct ct_source_place ct_unit_place(const struct ct_unit *unit, struct ct_line_row row)
{
    const struct ct_source_file *file = row.line && row.file < unit->files->len ? unit->files->pdata[row.file] : NULL;
    return file ? (struct ct_source_place){file, row.line, row.column} : (struct ct_source_place){0};
}
