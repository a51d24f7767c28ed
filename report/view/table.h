/* A view makes a table and a renderer shows it. A table is rows of typed columns, and knows no output format. */
#pragma once

#include "report/view/analysis.h"
#include "report/view/column.h"

struct ct_table;

/* Takes one row, which is only borrowed. Returns false to be given no more. */
typedef bool ct_item_taker(const void *item, void *context);

struct ct_view {
    const char *name;
    const char *purpose;
    const char *option;              /* what chooses it, unless that is --view */
    const struct ct_column *columns; /* ends with a NULL name */
    const char *brief_columns;       /* those that people get by default */
    const char *nested_columns;      /* those that a format that can nest adds to the default; or NULL */
    uint64_t brief_top;              /* how many rows people get by default; 0 for all */
    uint64_t top;                    /* the same for programs */
    const char *order;               /* the default for --sort; NULL if the view cannot be sorted */
    const char *cpu_brief_columns;   /* under --weight cpu, these two replace brief_columns and order; or NULL */
    const char *cpu_order;
    size_t item_bytes;
    size_t depth_offset;  /* of a uint64_t in the item, if a column is indented */
    bool picks_functions; /* its rows are of single functions, and --function chooses among them */
    bool takes_by;        /* --by splits its rows, or each is of one thread already */
    bool takes_depth;
    bool sums_threads; /* a row adds up the times of several threads */

    /* Runs the analysis, and puts the rows in table->items. */
    bool (*fill)(struct ct_table *table, GError **error);
    /* A view with too many rows to hold makes none in fill. This passes each row to take as the replay reaches it. */
    bool (*stream)(struct ct_table *table, ct_item_taker *take, void *context, GError **error);
};

/* Every view, the default first. Ends with NULL. */
extern const struct ct_view *const ct_views[];

/* What --diff, --by module and --by file show in place of the functions view. */
extern const struct ct_view ct_diff_view, ct_modules_view, ct_files_view;

/* What the user asked of a table. Either list is NULL for the view's default. */
struct ct_layout {
    const char *columns;
    const char *sort;
    uint64_t top; /* 0 for all rows; CT_UNKNOWN for the view's default */
    bool brief;   /* for people: fewer rows and columns, and repetition summed up */
    bool by_cpu;
};

struct ct_table {
    const struct ct_view *view;
    struct ct_analysis *analysis;
    GPtrArray *columns; /* the chosen ones */
    GArray *sort_keys;
    uint64_t top;
    bool brief;
    bool has_default_columns;
    /* Optional and borrowed: by row id, names that all differ. The texts that a view writes about calls use them, and
     * remarks do not tell namesakes apart. */
    const GPtrArray *names;

    GArray *items;
    GStringChunk *strings; /* for the texts that items point to */
    uint64_t all_ns;       /* what percentages are of */
    uint64_t left_out_ns;  /* time that a view has taken out of its rows, and so is not in all_ns */
    uint64_t left_out;     /* rows beyond top */
    void *state;           /* a streaming view's own */
    GDestroyNotify free_state;
};

/* Checks the layout against the view, and needs no trace. The caller must clear the table even on failure. */
bool ct_table_init(struct ct_table *table, const struct ct_view *view, const struct ct_layout *layout, GError **error);
void ct_table_clear(struct ct_table *table);

bool ct_table_fill(struct ct_table *table, struct ct_analysis *analysis, GError **error);
bool ct_table_each(struct ct_table *table, ct_item_taker *take, void *context, GError **error);

/* For views. Compares two items by the sort keys; a GCompareDataFunc. */
int ct_table_compare(const void *left, const void *right, void *table);

/* For views. Sorts the items, which must own nothing, and keeps the top ones. */
void ct_table_rank(struct ct_table *table);

/* For views. Returns text that lives as long as the table. */
const char *ct_table_printf(struct ct_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For views of paths, which know only the timed calls. Both mark a figure of the function in this row. */
struct ct_figure ct_table_path_calls(const struct ct_table *table, uint32_t row, uint64_t calls);
struct ct_figure ct_table_path_total(const struct ct_table *table, uint32_t row, uint64_t ns);

/* For views. Replaces the default columns, unless the user has chosen some. */
void ct_table_default_to(struct ct_table *table, const char *columns);

/* For views. Adds columns after the default ones, unless the user has chosen some. */
void ct_table_default_also(struct ct_table *table, const char *columns);

/* Whether a column that is shown or sorted by has this trait. */
bool ct_table_uses(const struct ct_table *table, enum ct_column_trait trait);
bool ct_table_shows(const struct ct_table *table, const char *column_name);
