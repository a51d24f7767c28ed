/* What the assembly in thunks.S and records.c agree on. */
#pragma once

#include "unwind/trampoline.h"

#define CT_MAX_IMPORTS 16384
#define CT_IMPORT_BYTES 128
#define CT_STUB_BYTES 16
