/* The formats that the command line can choose. */
#pragma once

#include "report/render/format.h"

/* The formats that --format can name, with the default first. The list ends with NULL. */
extern const struct ct_format *const ct_formats[];

/* Returns the format that the name of an output file asks for, or NULL. */
const struct ct_format *ct_format_for_file(const char *path);

extern const struct ct_format ct_html_format;

/* Writes a trace with sums in place of events. It takes no selection, because readers treat it as the whole run. */
extern const struct ct_format ct_reduced_format;

/* What --suggest-filter writes. It is not among ct_formats. */
extern const struct ct_format ct_suggested_filter;
