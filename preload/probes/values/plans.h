/* CALLTIME_VALUES: which functions are chosen, and where their values are at each entry hook or patched entry. */
#pragma once

#include "preload/host/features.h"

CT_SHARED const struct ct_feature ct_values_feature;
