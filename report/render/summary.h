/* The lines above and below a table. */
#pragma once

#include "report/view/table.h"

/* Appends what ran, whether anything is missing, and what kind of times follow. */
void ct_summary_append(GString *text, const struct ct_table *table);

/* Appends what follows the rows: how many were left out, and the notes. */
void ct_summary_append_notes(GString *text, const struct ct_table *table, size_t width);
