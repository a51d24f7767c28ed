/* Appending to a trace that several processes share, any of which may be killed at any moment. Context: signal.
 * Functions that return false set errno. */
#pragma once

#include "common/format/codec/pack.h"

/* A trace, open and locked. It is held for one append at a time, so that a program never meets the descriptor. */
struct ct_output {
    int fd;
    struct ct_file_header header;
    int beacon_fd; /* holds the lock where the file cannot, or is -1 */
};

/* Opens and locks path, creating it if flags has O_CREAT. Gives up on a holder that does not let go.
 * header is zeroed unless the file is a trace of this version. */
bool ct_output_open(struct ct_output *output, const char *path, int flags);

/* As above, but fails with ESTALE unless the file belongs to this recording. */
bool ct_output_reopen(struct ct_output *output, const char *path, uint64_t recording);
void ct_output_close(struct ct_output *output);

/* Writes the header of a new trace to the empty file in output->fd. spool_folder may be "". */
bool ct_output_begin(struct ct_output *output, uint64_t recording, const char *spool_folder);

/* The record is in the trace whole, or not at all. */
bool ct_output_append(struct ct_output *output, struct ct_packed packed);

/* Needs no new disk block, so it works on a full disk. */
bool ct_output_add_loss(struct ct_output *output, uint64_t calls, enum ct_file_flag cause);

/* Reads the header of a trace that may be growing, without its lock. False, with EINVAL, if it is not intact. */
bool ct_output_peek(int fd, struct ct_file_header *header);

/* False if path is a regular file with something other than a trace in it, which must never be destroyed. */
bool ct_output_is_replaceable(const char *path);

/* Renames the trace at path to NAME.old. Fails with EEXIST if either name belongs to a file that is not a trace. */
bool ct_output_set_aside(const char *path);
