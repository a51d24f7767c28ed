/* Makes up a trace from a few words, and reports on it as calltime-report would. A tick is one nanosecond. */
#pragma once

#include "common/format/spool/output.h"
#include "common/format/trace/notes.h"
#include "report/options.h"

#include <criterion/criterion.h>

/* The trace being written, and the latest report on it. Tests change the fields as they go. */
struct story {
    struct ct_image_info info;   /* of the current image */
    struct ct_image_extra extra; /* written only if it has a pid namespace; its window is in story time */
    struct ct_limits limits;
    struct ct_output output;
    char *path;
    uint64_t last_record_offset;
    struct ct_trace *trace; /* if set, reports query this trace and do not read the file again */

    int status;
    char *out;
    char *err;
};

extern struct story story;

/* A suite's fixtures. The story begins with image 1, which is process 101 running "app". */
void story_begin(void);
void story_end(void);

/* Appends a chunk to a stream, whose thread id is its number. The words are:
 *     40                 the time from here on
 *     @2.1:main,parse    STACK: fiber 2, visit 1, and its frames; a chunk that starts without one gets @0.1:
 *     +parse             an entry
 *     return, dropped, throw, landed, stall and so on
 *     counted:parse  waited:30  mark:text  event:bytes
 *     arguments:0107  result:00    in hexadecimal, where dots are ignored
 *     sample:250:main,parse        of 250 ns, with its frames from the top timed one's on; cut:250:parse lacks some
 *     profiler:250                 a sample in a hook
 *     raised:St9bad_alloc  jumping:-1
 *     type7:St9bad_alloc  type7    RAISED with the id 7, with its name and without */
void story_chunk(uint32_t stream, const char *words);

/* Moves the place of the stream's next chunk, as if events were lost or written again. */
void story_skip(uint32_t stream, int64_t events);

uint32_t story_function(const char *symbol);
uint32_t story_function_at(const char *symbol, uint64_t address); /* a new one, whatever its symbol */

/* Gives a function a signature: the result's type, then the parameters, as in "i4 count:i4 unit:s8". A type is a letter
 * of "voiubcfps." for its kind, a size, and any enumerators, as in "u4,RED=0,BLUE=2". Its name is the letter and size.
 */
void story_signature(const char *symbol, const char *types);

void story_note(struct ct_note note, const void *payload);
void story_waited(uint32_t stream, uint64_t off_cpu_ns, uint64_t until);
void story_unrecorded(enum ct_unrecorded what, const char *name);
void story_restart(uint64_t time, const char *symbol);
void story_stray_exits(uint32_t stream, uint64_t count);
void story_counter(uint32_t stream, uint64_t time, const char *symbol, uint64_t calls); /* a STREAM record */
void story_counters(uint32_t stream, uint64_t time, const char *counters); /* likewise, from "parse=7 scan=2" */
void story_throttled(const char *symbol);

/* Ends the current image, with totals that agree with its chunks. */
void story_finish(enum ct_image_state state, uint64_t time);
void story_fork(uint64_t time); /* starts a child of the image that has just finished */

void story_flip_byte(uint64_t offset);

/* Runs a report with these options, and returns its output. */
const char *story_report(const char *options);

/* Replaces the trace with its reduction, for the reports that follow. */
void story_reduce(void);

/* The rows of a report in CSV, without the line of names. */
const char *story_rows(const char *view, const char *columns);

#define expect_text(seen, expected)                                                                                    \
    do {                                                                                                               \
        const char *seen_text = (seen);                                                                                \
        cr_expect(strcmp(seen_text, expected) == 0, "got\n%s\nexpected\n%s", seen_text, expected);                     \
    } while (0)

#define expect_no_part(seen, part)                                                                                     \
    do {                                                                                                               \
        const char *seen_text = (seen);                                                                                \
        cr_expect_null(strstr(seen_text, part), "got\n%s\nwhich has\n%s", seen_text, part);                            \
    } while (0)

#define expect_part(seen, part)                                                                                        \
    do {                                                                                                               \
        const char *seen_text = (seen);                                                                                \
        cr_expect(strstr(seen_text, part), "got\n%s\nwhich lacks\n%s", seen_text, part);                               \
    } while (0)
