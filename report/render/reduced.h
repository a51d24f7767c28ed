#pragma once

#include "report/render/format.h"

/* A trace with each image's sums in place of its events. It takes no selection, since it passes for the whole. */
extern const struct ct_format ct_reduced_format;
