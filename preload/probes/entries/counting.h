/* Leads the entry of a hot, counted function past the thunk, to a stub that only counts. */
#pragma once

#include "preload/host/features.h"

bool ct_counting_speed_up(const struct ct_hot_hook *hook);
