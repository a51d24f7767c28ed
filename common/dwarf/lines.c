#include "common/dwarf/lines.h"

#include "common/dwarf/line_program.h"

#include <string.h>

void ct_lines_visit_files(Dwarf_Die unit, void (*visit)(void *context, const char *name), void *context)
{
    char **names;
    Dwarf_Signed count;
    if (!unit || dwarf_srcfiles(unit, &names, &count, NULL) != DW_DLV_OK)
        return;
    if (ct_die_version(unit) < 5) /* files are then numbered from 1 */
        visit(context, NULL);
    for (Dwarf_Signed i = 0; i < count; i++) {
        visit(context, names[i]);
        dwarf_dealloc(ct_dies_debug(), names[i], DW_DLA_STRING);
    }
    dwarf_dealloc(ct_dies_debug(), names, DW_DLA_LIST);
}

static void visit_checksums(Dwarf_Line_Context table, const struct ct_lines_visitor *visitor, void *context)
{
    Dwarf_Signed file;
    Dwarf_Signed count;
    Dwarf_Signed end;
    if (dwarf_srclines_files_indexes(table, &file, &count, &end, NULL) != DW_DLV_OK)
        return;
    static const Dwarf_Form_Data16 none;
    for (; file < end; file++) {
        Dwarf_Form_Data16 *md5 = NULL;
        if (dwarf_srclines_files_data_b(table, file, NULL, NULL, NULL, NULL, &md5, NULL) == DW_DLV_OK && md5 &&
            memcmp(md5, &none, sizeof none) != 0)
            visitor->checksum(context, file, md5->fd_data);
    }
}

static void visit_row(Dwarf_Line row, bool is_in_default_file, const struct ct_lines_visitor *visitor, void *context)
{
    Dwarf_Addr address;
    Dwarf_Unsigned file = 1;
    Dwarf_Unsigned line = 0;
    Dwarf_Unsigned column = 0;
    Dwarf_Bool is_end = false;
    if (dwarf_lineaddr(row, &address, NULL) != DW_DLV_OK)
        return;
    if (!is_in_default_file)
        dwarf_line_srcfileno(row, &file, NULL);
    dwarf_lineno(row, &line, NULL);
    dwarf_lineoff_b(row, &column, NULL);
    dwarf_lineendsequence(row, &is_end, NULL);
    visitor->row(context, (struct ct_line_row){address, file, is_end ? 0 : line, column}, is_end);
}

void ct_lines_visit_table(const struct ct_index *index, Dwarf_Die unit, const struct ct_lines_visitor *visitor,
                          void *context)
{
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context table;
    if (!unit || dwarf_srclines_b(unit, &version, &table_count, &table, NULL) != DW_DLV_OK)
        return;
    visit_checksums(table, visitor, context);
    struct ct_span section = ct_index_section(index, ".debug_line");
    Dwarf_Unsigned offset = section.length;
    dwarf_srclines_table_offset(table, &offset, NULL);
    struct ct_line_program program =
        ct_line_program_of(offset < section.length ? ct_span_skip(section, offset) : (struct ct_span){0});
    Dwarf_Line *rows;
    Dwarf_Signed count;
    if (dwarf_srclines_from_linecontext(table, &rows, &count, NULL) == DW_DLV_OK)
        for (Dwarf_Signed i = 0; i < count; i++)
            visit_row(rows[i], ct_line_program_next_is_in_default_file(&program), visitor, context);
    dwarf_srclines_dealloc_b(table);
}
