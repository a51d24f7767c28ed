/* The formats that the command line can choose. */
#pragma once

#include "report/render/format.h"

/* Every one that --format names, the default first. Ends with NULL. */
extern const struct ct_format *const ct_formats[];

/* A trace with each image's sums in place of its events. It takes no selection, since it passes for the whole. */
extern const struct ct_format ct_reduced_format;

/* What --suggest-filter writes. It is not among ct_formats. */
extern const struct ct_format ct_suggested_filter;
