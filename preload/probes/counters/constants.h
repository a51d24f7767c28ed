/* Which calls in a machine function always have the same first argument? Constants are followed through the registers
 * along every branch. Code that no branch leads to, such as a switch's cases and landing pads, starts with none. */
#pragma once

#include "preload/probes/counters/code.h"

/* argument is 0 if it may vary. With CT_LOADED set in it, it is the word at the address in its other bits. */
typedef void ct_constants_visitor(uintptr_t address, uintptr_t argument, void *context);

/* Visits each call, and each jump out of the code, whose high end is past its last byte. Returns false, having visited
 * none, if the code cannot be read or is too large. */
bool ct_constants_visit_calls(struct ct_range code, ct_constants_visitor *visit, void *context);
