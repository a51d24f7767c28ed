/* CALLTIME_TRIGGER: has the snapshot of each spike written, by the launcher if there is one. */
#pragma once

#include "preload/host/features.h"

CT_SHARED const struct ct_feature ct_spikes_feature;
