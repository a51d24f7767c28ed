/* What detour.S and the C code agree on. */
#pragma once

#define CT_DETOURS 32768
#define CT_DETOUR_BYTES 8 /* as far apart as their destinations */
