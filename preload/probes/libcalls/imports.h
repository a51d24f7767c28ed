/* CALLTIME_LIBCALLS: chooses imported functions, and leads their slots to the stubs of
 * preload/probes/libcalls/relays.h. */
#pragma once

#include "preload/host/runtime.h"

/* From the library's constructor, after the settings have been read. Later libraries announce themselves.
 * Context: normal; without the lock. */
void ct_imports_start(void);

/* Whether a hook may be running between a call and its callee, with arguments or results in any register. */
CT_SHARED bool ct_imports_are_timed;
