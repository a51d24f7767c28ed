/* What the assembly in thunks.S and preload/probes/libcalls/relays.c agree on. */
#pragma once

#include "stubs.h" /* from the architecture's folder */

#define CT_MAX_IMPORTS 16384
#define CT_MAX_RELAYS 32768
#define CT_IMPORT_BYTES 64
#define CT_RELAY_BYTES 32
#define CT_RELAY_RETURN_AT 8
