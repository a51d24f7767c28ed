/* Output formats. Each either shows any table, or exports the whole trace. Write errors are left on the stream. */
#pragma once

#include "report/view/table.h"

#include <stdio.h>

struct ct_destination {
    FILE *file;
    unsigned width; /* of the terminal, in columns; 0 if it is not one */
    bool embeds_source;
};

struct ct_format {
    const char *name;
    const char *purpose;
    bool is_for_people;
    bool shows_notes;       /* if not, they go to stderr */
    bool takes_depth;       /* it is an export that --depth can cut */
    bool exports_durations; /* it has histograms, which take time to fill */

    /* A format has exactly one of these two. */
    bool (*render)(struct ct_table *table, const struct ct_destination *destination, GError **error);
    bool (*export)(struct ct_analysis *analysis, const struct ct_destination *destination, GError **error);
};

/* Returns the value of a CT_TYPE_SHARE cell as a percentage. */
static inline double ct_percent_of_all(const struct ct_table *table, uint64_t ns)
{
    return table->all_ns ? 100.0 * (double)ns / (double)table->all_ns : 0;
}

/* Appends a known cell that is not text, as programs read it. */
void ct_append_plain_cell(GString *out, const struct ct_table *table, enum ct_type type, struct ct_cell cell);

/* Puts a known cell that is not text into an empty string, as people read it. Of the table it needs only all_ns. */
void ct_spell_number(GString *out, const struct ct_table *table, enum ct_type type, struct ct_cell cell);

/* A binary format calls this before it does any work. It fails if the destination is a terminal. */
bool ct_takes_binary(const struct ct_destination *destination, GError **error);

/* Writes and empties text. Returns false once the stream has failed. */
bool ct_write(FILE *file, GString *text);
