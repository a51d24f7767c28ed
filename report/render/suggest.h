#pragma once

#include "report/render/format.h"

/* What --suggest-filter writes. It is not among ct_formats. */
extern const struct ct_format ct_suggested_filter;
