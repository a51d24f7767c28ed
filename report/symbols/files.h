/* Chooses functions by their source files, for file:GLOB. */
#pragma once

#include "common/base/span.h"

/* A glob without a slash is for the file's own name. One with a slash is for the end of the path, in whole folders, or
 * for all of it if it starts with the slash. One that ends with a slash takes all that is beneath. path may be NULL. */
bool ct_file_glob_matches(struct ct_span glob, const char *path);
