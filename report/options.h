/* The command line. */
#pragma once

#include "report/render/format.h"

enum ct_action {
    CT_ACTION_REPORT,
    CT_ACTION_HELP,
    CT_ACTION_VERSION,
};

/* Its strings are borrowed from the arguments. */
struct ct_options {
    enum ct_action action;
    const struct ct_view *view;
    const struct ct_format *format;
    struct ct_layout layout;
    enum ct_weight weight;
    struct ct_selection selection;
    const struct ct_view *places; /* the view for --by module or --by file, or NULL */
    GPtrArray *bases;             /* the files of --diff, or NULL */
    GPtrArray *source_folders;    /* or NULL */
    bool browses;
    bool embeds_source;
    bool suggests_filter;
    bool has_gate;
    double fail_above_percent;
    bool strict;
    const char *output;        /* NULL for standard output */
    const char *const *inputs; /* at least one; ends with NULL */
    struct ct_limits limits;
    char *warning; /* about the options themselves, or NULL; owned */
};

/* The caller must clear the options even if parsing fails. */
bool ct_options_parse(struct ct_options *options, int argc, char **argv, GError **error);
void ct_options_clear(struct ct_options *options);
void ct_options_print_help(FILE *file);
