/* The sizes of the stubs in thunks.S. */
#pragma once

#define CT_STUB_BYTES 16
#define CT_RELAY_CALL_BYTES 3

/* mold's linkage code passes it in r11, which the stubs need. */
#define CT_STUBS_LOSE_RELOCATION_INDEX 1
