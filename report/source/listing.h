/* The samples of some functions, by line. */
#pragma once

#include "report/reduce/sink.h"
#include "report/source/outline.h"

struct ct_library_time {
    const char *name;
    uint64_t ns;
};

struct ct_listed_line {
    struct ct_source_place place; /* without a column */
    uint64_t self_ns;
    uint64_t inlined_ns; /* in code that was inlined here, which has lines of its own */
    uint64_t samples;
    GArray *library; /* struct ct_library_time: parts of self_ns; or NULL */
};

/* The lines of a function itself, or of all the copies of one that was inlined into it. */
struct ct_section {
    const struct ct_scope *scope; /* the first; NULL if no debug info describes it */
    GHashTable *scopes;           /* the set of them all */
    GHashTable *lines;            /* the set of its struct ct_listed_line */
    uint64_t self_ns;
};

struct ct_listing {
    uint32_t row;
    GPtrArray *sections;            /* the function's own, and then the others */
    struct ct_listed_line unplaced; /* samples that have no line */
    uint64_t sampled_ns;            /* of all its samples */
    uint64_t samples;
    uint64_t inferred_ns;       /* the part of sampled_ns whose line is inferred */
    uint64_t guessed_ns;        /* time that outlasted the samples, and is not in sampled_ns */
    bool is_inlined_in_another; /* some of those are in the inlined_ns of another listing */
    bool has_inlined_time;
};

struct ct_listings {
    struct ct_outlines *outlines; /* borrowed */
    GHashTable *by_row;
};

struct ct_listings ct_listings_make(struct ct_outlines *outlines);
void ct_listings_clear(struct ct_listings *listings);

/* Returns the row's listing, which is new and empty the first time. */
struct ct_listing *ct_listings_add(struct ct_listings *listings, const struct ct_function_row *row);

/* Ignores the samples unless their row has a listing. */
void ct_listings_add_samples(struct ct_listings *listings, const struct ct_sample_trail *trail, uint64_t ns,
                             uint64_t samples);

/* Returns the line, which is new and empty the first time. */
struct ct_listed_line *ct_section_line(struct ct_section *section, struct ct_source_place place);
