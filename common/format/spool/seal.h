/* Whole recordings: a trace together with every spool that belongs to it. Context: signal.
 * Functions that return false set errno. */
#pragma once

#include "common/format/spool/drain.h"

/* The spool folder of the trace that is open as fd. A folder that the header names only ever has spool files of
 * this very recording read from it or removed. */
void ct_seal_find_spool(struct ct_text *spool_folder, const char *trace_path, int fd,
                        const struct ct_file_header *header);

/* Folds the spools of dead images into the held output, and removes them, and the folder with the last one.
 * Counts the images that still live. With NULL for that count this is a routine sweep, which may stop early, and
 * which shelves the ended processes of a flight recording. */
bool ct_seal_dead_images(struct ct_packer *packer, struct ct_output *output, const char *trace_path, unsigned *living);

/* Appends to copy what every spool of its recording holds, changing and locking none of them.
 * To miss nothing of a running program, read the trace's own header after this, not before. */
bool ct_seal_copy_spools(struct ct_packer *packer, struct ct_output *copy, const char *spool_folder);

/* Writes the recording so far to a new trace at path, replacing an older trace there. The program keeps running.
 * first_record may have no bytes, and may be the packer's. */
bool ct_seal_snapshot(struct ct_packer *packer, const char *trace_path, uint64_t recording, const char *path,
                      struct ct_packed first_record);
