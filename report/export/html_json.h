/* The JSON that the page embeds. Its lists are {"columns": [...], "rows": [[...], ...]}, which is a third of the size
 * of an object for each row. A member of an object is written with a comma after it. */
#pragma once

#include "report/view/table.h"

struct ct_page_list {
    FILE *file;
    bool has_rows;
};

/* NULL is written as null. */
void ct_page_write_text(FILE *file, const char *text);
void ct_page_write_cell(FILE *file, struct ct_cell cell);
void ct_page_write_texts(FILE *file, const char *name, const GPtrArray *texts);

/* columns has commas between its names. After beginning a row, write its cells with commas between them. */
struct ct_page_list ct_page_list_begin(FILE *file, const char *name, const char *columns);
void ct_page_list_begin_row(struct ct_page_list *list);
void ct_page_list_end(const struct ct_page_list *list);

/* Writes the chosen columns of a table as a list. A column of functions' names becomes "fn", and holds row ids. */
void ct_page_write_table(FILE *file, const char *name, struct ct_table *table);

/* The id of the function whose name this column reads. */
uint32_t ct_page_row_id(const struct ct_column *name_column, const void *item);
