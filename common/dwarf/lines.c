#include "common/dwarf/lines.h"

#include <stddef.h>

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
