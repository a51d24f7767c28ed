/* CALLTIME_LIBCALLS: chooses imported functions, and leads their GOT slots to the stubs of relays.h. */
#pragma once

#include "preload/host/features.h"

CT_SHARED const struct ct_feature ct_libcalls_feature;
