/* The sizes of the stubs in thunks.S. */
#pragma once

#define CT_STUB_BYTES 16
#define CT_RELAY_CALL_BYTES 4
#define CT_STUBS_LOSE_RELOCATION_INDEX 0
