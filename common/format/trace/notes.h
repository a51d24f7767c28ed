/* Notes: facts about an image that hold whenever they are read, such as names. Reading one twice changes nothing. */
#pragma once

#include <stdint.h>
#include <string.h>

enum ct_note_kind {
    CT_NOTE_MODULE = 1,   /* id; value is the length of the build id; the build id, the path, perhaps a fingerprint */
    CT_NOTE_FUNCTION = 2, /* id; module; value is the link-time address; its mangled symbols, empty if none */
    CT_NOTE_RULE = 3,     /* id; the rule as typed */
    CT_NOTE_RULE_MATCHED = 4, /* id of a rule that matched a function */
    CT_NOTE_THROTTLED = 5,    /* id of a function that dropped to counting by itself */
    CT_NOTE_RESTART = 6,      /* value is CLOCK_BOOTTIME in ns; the 32-bit ids of the functions that restart then */
    CT_NOTE_SIGNATURE = 7, /* id of a function whose values are recorded; their types (common/format/trace/values.h) */
    CT_NOTE_SKIPPED_IMPORT = 8, /* module is CT_NO_MODULE; value is an enum ct_skip_reason; the mangled symbol */
    CT_NOTE_UNRECORDED = 9,     /* value is an enum ct_unrecorded; the program's or the library's name */
    CT_NOTE_WAITED = 10, /* id of a stream; value is its thread's off-CPU ns after its last event; a u64: until when */
    /* The id is a module's, above an enum ct_patch_outcome; module; value is how many of its functions met with that.
     */
    CT_NOTE_PATCHED = 11,
    CT_NOTE_NOT_TIMED = 12, /* id of a patched function that is only counted; value is an enum ct_patch_outcome */
    /* The call that a trigger took this snapshot for: id of its function; module is its stream; value is its start on
     * CLOCK_BOOTTIME; a u64: how long it lasted. */
    CT_NOTE_SPIKE = 13,
};

/* What ran as part of a recording, and is not in it. */
enum ct_unrecorded {
    CT_UNRECORDED_CHILD = 1,   /* a program that was started without the profiler's environment */
    CT_UNRECORDED_LIBRARY = 2, /* an instrumented library, some of whose calls went to glibc's empty hooks */
};

/* Why calls of an imported function that CALLTIME_LIBCALLS chose are not timed. */
enum ct_skip_reason {
    CT_SKIP_UNSAFE = 1,        /* it returns twice, switches stacks, unwinds or asks who called it */
    CT_SKIP_ADDRESS_TAKEN = 2, /* some calls go through a pointer, which has to stay the function's real address */
    CT_SKIP_NO_ROOM = 3, /* some calls are missing: there were too many imports, or too many places that call them */
    CT_SKIP_NOT_WRITABLE = 4, /* some calls are missing: the system would not let their table be changed */
};

#define CT_NO_MODULE UINT32_MAX

/* payload_bytes follow, and then the next note, with no padding. */
struct ct_note {
    uint32_t kind;
    uint32_t payload_bytes;
    uint32_t id;
    uint32_t module;
    uint64_t value;
};
_Static_assert(sizeof(struct ct_note) == 24, "on disk");

/* Takes the first note from the bytes. Returns its payload, or NULL if no whole note is left. */
static inline const char *ct_note_take(const char **bytes, size_t *size_bytes, struct ct_note *note)
{
    if (*size_bytes < sizeof *note)
        return NULL;
    memcpy(note, *bytes, sizeof *note);
    if (note->payload_bytes > *size_bytes - sizeof *note)
        return NULL;
    const char *payload = *bytes + sizeof *note;
    *bytes = payload + note->payload_bytes;
    *size_bytes -= sizeof *note + note->payload_bytes;
    return payload;
}
