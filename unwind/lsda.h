/* The call-site table of a function's language-specific data area. Context: signal. */
#pragma once

#include "unwind/cfi.h"

/* Where an exception from the call that returns to this address lands in the container, or 0 if it passes through. */
uintptr_t ct_lsda_pad_of(const struct ct_container *container, uintptr_t return_address);

bool ct_lsda_is_pad(const struct ct_container *container, uintptr_t address);
