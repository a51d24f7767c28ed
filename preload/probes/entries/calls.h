/* What is decided about a patched function when it is first called, and when it is called from a new place. */
#pragma once

#include "preload/probes/relays.h"

CT_SHARED const struct ct_way_kind ct_patched_calls;
