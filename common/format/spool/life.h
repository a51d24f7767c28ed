/* Does the process that owns a spool still live? Context: signal.
 *
 * The owner takes a flock on the file, and keeps it by a mapping. That fails on overlayfs, where a mapping holds only
 * the file beneath, and on file systems without flock. There the owner lights a beacon instead, and says so in the
 * spool's header. */
#pragma once

#include "common/format/spool/spool.h"

/* For the owner, before it publishes its new spool: looks whether the lock has lasted. */
void ct_life_prove(struct ct_spool *spool, const char *path);

bool ct_spool_owner_lives(int fd);
