/* Writing notes, such as names, to this process's spool. All of this needs the lock. */
#pragma once

#include "common/base/span.h"
#include "common/format/trace/notes.h"

/* The payload is the two pieces, one after the other. Does nothing before this process's image has started. */
void ct_notes_write(struct ct_note note, struct ct_span first, struct ct_span second);

static inline void ct_notes_write_text(struct ct_note note, const char *text)
{
    ct_notes_write(note, ct_span_of(text), ct_span_of(""));
}

/* Names a program or a library whose calls are missing, once. */
void ct_notes_name_unrecorded(enum ct_unrecorded kind, const char *name);

/* In a forked child, whose block of notes is its parent's. */
void ct_notes_forget_parent(void);
