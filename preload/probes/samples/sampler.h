/* CALLTIME_SAMPLE. The kernel samples each thread into a ring, and the thread's hooks watch that ring. So a sample is
 * logged before any later event, while the call in which it was taken is still the top frame. */
#pragma once

#include "preload/host/features.h"

CT_SHARED const struct ct_feature ct_samples_feature;
