/* Lays a listing out as rows of the table. */
#pragma once

#include "report/reduce/claims.h"
#include "report/source/listing.h"
#include "report/source/search.h"
#include "report/view/table.h"

/* A figure that people get as a blank where it says nothing. */
struct ct_sparse {
    uint64_t number;
    bool is_blank;
};

struct ct_source_item {
    struct ct_function_row *row;
    const char *kind;
    const char *inlined;
    const char *file;
    struct ct_sparse line;
    const char *text;
    struct ct_sparse self;
    struct ct_sparse inlined_time;
    struct ct_sparse samples;
    const char *library;
    struct ct_sparse library_time;
};

/* What the view has worked out. */
struct ct_source_report {
    struct ct_table *table;
    struct ct_outlines *outlines;
    GPtrArray *shown;    /* struct ct_listing, in order */
    GHashTable *sources; /* struct ct_found_source, by struct ct_source_file */
};

/* Samples can add up to more than the clock allows a function, and are then scaled down. They are never scaled up. */
static inline uint64_t ct_listing_covered_ns(const struct ct_listing *listing, const struct ct_tally *tally)
{
    uint64_t claimed_ns = listing->sampled_ns + listing->guessed_ns;
    return ct_shares_take(&(struct ct_shares){MIN(claimed_ns, ct_tally_cpu_self_ns(tally)), claimed_ns},
                          listing->sampled_ns);
}

/* A name for a heading or a note, which lives as long as the table. */
const char *ct_source_short_name(struct ct_table *table, uint32_t row);

void ct_source_add_rows(const struct ct_source_report *report, struct ct_listing *listing);
