/* A recording, as a process outside it sees it. */
#pragma once

#include "common/format/spool/seal.h"

#include <glib.h>

struct ct_process {
    int fd;
    struct ct_spool spool;
    char *file_name;
};

struct ct_recording {
    char *trace_path;
    struct ct_file_header header; /* when it was opened */
    struct ct_text spool_folder;
    GPtrArray *processes; /* struct ct_process: those that were running at the last look */
    unsigned dead_count;  /* spools that wait to be sealed */
    bool has_shelf;       /* a flight recording's latest ended processes are in the spool too */
    struct ct_packer *packer;
};

/* Returns NULL, and says why in *fault, which the caller frees. */
struct ct_recording *ct_recording_open(const char *trace_path, char **fault);
void ct_recording_close(struct ct_recording *recording);
typedef struct ct_recording CtRecording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRecording, ct_recording_close)

/* The next three set errno when they fail. */

/* Updates the list of processes. */
bool ct_recording_look(struct ct_recording *recording);

bool ct_recording_hold(const struct ct_recording *recording, struct ct_output *output);

/* Folds the spools of dead processes into the trace, thoroughly or as a routine. */
bool ct_recording_seal(struct ct_recording *recording, bool is_thorough);

struct ct_drain ct_recording_drain(const struct ct_recording *recording, struct ct_process *process);

/* Opens the recording and looks at it. Returns NULL after a message. */
struct ct_recording *ct_recording_open_or_say(const char *trace_path);
