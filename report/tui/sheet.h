/* A copy of a filled table that outlives its trace. It never changes once it is handed over. All text is printable. */
#pragma once

#include "report/view/table.h"

struct ct_sheet_function {
    uint64_t key; /* the same in every reading of a recording; never 0 */
    const char *name;
    const char *bare_name; /* without template arguments */
    const char *symbol;    /* these two are NULL if they are not known */
    const char *module;
};

/* A struct ct_cell in a third of the room, since there can be millions. */
struct ct_sheet_cell {
    union {
        uint64_t number;
        const char *text;
    };
    uint32_t whole_tail_bytes;
    char mark;
    bool known : 1;
    bool is_text : 1;
    bool is_name : 1;
    bool is_negative : 1;
};

#define CT_NO_PARENT UINT32_MAX

struct ct_sheet_row {
    uint64_t key;                             /* the same in every reading of a recording */
    const struct ct_sheet_function *function; /* or NULL; of a pair, the callee or the catcher */
    const struct ct_sheet_function *origin;   /* the other one of a pair, or NULL */
    uint64_t weight_ns; /* its total in a tree, and otherwise its self time; 0 for source that is no line */
    const char *place;  /* the module or file that it sums, empty if that is not known; or NULL */
    bool is_heading;    /* within source text */
    uint32_t depth;
    uint32_t parent;
    uint32_t end; /* the first row that is not beneath it */
};

struct ct_sheet {
    GPtrArray *columns;
    GArray *rows;
    GArray *cells;       /* row by row */
    uint32_t table_rows; /* any rows after these have functions' own figures */
    bool is_tree;
    uint32_t deepest;
    uint64_t all_ns;
    uint64_t heaviest_ns; /* of all rows */
    uint64_t left_out;

    char **summary; /* at least one line */
    GPtrArray *warnings;
    GPtrArray *notes;
    guint general_notes; /* how many are about the recording. The view has added the others */
    const char *alert;   /* one of the notes, or NULL */
    bool is_complete;

    /* Private. */
    GStringChunk *strings;
    GPtrArray *functions;
};

/* own is NULL, or a table of functions whose rows are added under the columns of the same names. */
struct ct_sheet *ct_sheet_copy(const struct ct_table *table, const struct ct_table *own);
void ct_sheet_free(struct ct_sheet *sheet);

/* Returns NULL if the view has no such column. */
const struct ct_column *ct_view_column(const struct ct_view *view, const char *name);

uint64_t ct_function_key(struct ct_function_row *row);

static inline const struct ct_column *ct_sheet_column(const struct ct_sheet *sheet, guint column)
{
    return sheet->columns->pdata[column];
}

static inline const struct ct_sheet_row *ct_sheet_row(const struct ct_sheet *sheet, uint32_t row)
{
    return &g_array_index(sheet->rows, struct ct_sheet_row, row);
}

static inline const struct ct_sheet_cell *ct_sheet_cell(const struct ct_sheet *sheet, uint32_t row, guint column)
{
    return &g_array_index(sheet->cells, struct ct_sheet_cell, (size_t)row * sheet->columns->len + column);
}

static inline bool ct_sheet_has_children(const struct ct_sheet *sheet, uint32_t row)
{
    return ct_sheet_row(sheet, row)->end > row + 1;
}

/* Replaces out with the cell in the words of the table format, and returns its text. */
const char *ct_sheet_spell(GString *out, const struct ct_sheet *sheet, guint column, const struct ct_sheet_cell *cell);
