/* CALLTIME_PATCH: recording functions that call no hook. A jump takes the place of a function's pad, or of its first
 * instructions. Refusing a function is always allowed, and harming the program never is. */
#pragma once

#include "preload/host/features.h"

CT_SHARED const struct ct_feature ct_entries_feature;
