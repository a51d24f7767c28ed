/* A flight recording keeps only the last few processes that have ended, so that a server that forks for each request
 * does not fill the disk. Their spools wait on a shelf: files in the spool folder whose names are the numbers from 1.
 * Context: signal. */
#pragma once

#include "common/format/spool/spool.h"

bool ct_shelf_holds(const char *file_name);

/* With the trace held. Moves the spool of an ended image to the shelf, where it may take the place of the oldest.
 * Returns false if the image is not expendable, or cannot be moved. */
bool ct_shelf_add(const struct ct_spool_file *file);
