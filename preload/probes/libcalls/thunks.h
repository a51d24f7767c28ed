/* What the assembly in thunks.S and relays.c agree on. */
#pragma once

#include "unwind/trampoline.h"

#define CT_MAX_IMPORTS 16384
#define CT_IMPORT_BYTES 64
#define CT_STUB_BYTES 16
