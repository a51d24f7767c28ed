/* Cuts a call tree to a depth at which every path can be written out in full.
 *
 * Past 256 frames, a run of functions that are already on the path is left out, except for its last. That keeps each
 * function's calls, self time and total. Past 1,024 frames, functions that are new to the path are left out too. */
#pragma once

#include "report/reduce/findings.h"
#include "report/reduce/paths.h"

/* Replaces a summed tree with one that has no unused paths, and adds a note or a warning if a path became shorter. */
bool ct_paths_shorten(struct ct_paths *paths, struct ct_findings *findings, GError **error);
