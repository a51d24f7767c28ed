/* Keeps the latest sheet of each topic, runs one job at a time, and reads a running recording again and again.
 * It lasts as long as the process. */
#pragma once

#include "report/tui/job.h"

struct ct_shelf {
    struct ct_topic topic;
    struct ct_sheet *sheet; /* or NULL. It is freed when ct_library_collect() replaces it */
    GError *error;          /* why the latest job made no sheet, or NULL */
    unsigned edition;       /* rises with each job for this shelf */
    unsigned reading;       /* of the trace that the job used */
};

/* Sums over the input files. */
struct ct_input_stamp {
    uint64_t inodes;
    uint64_t bytes;
};

struct ct_library {
    const struct ct_options *options;
    int done_fd;
    bool is_paused;
    bool is_running;  /* the recording, when it was last read */
    bool has_run;     /* it was seen running */
    char *read_error; /* why the inputs could not be read again, or NULL */

    /* Private. */
    GPtrArray *shelves;
    struct ct_trace *trace;
    unsigned reading;
    bool can_follow;
    bool must_reread;
    struct ct_input_stamp stamp;
    int64_t next_look_us;
    struct ct_job job;
    struct ct_shelf *job_shelf; /* NULL if no job is running */
    bool job_reads;
    struct ct_input_stamp job_stamp;
    int64_t job_start_us;
};

bool ct_library_open(struct ct_library *library, const struct ct_options *options, GError **error);
struct ct_shelf *ct_library_shelf(struct ct_library *library, struct ct_topic topic);

/* Starts or calls off a job, so that this shelf comes up to date. Returns the ms until it wants to be called again, or
 * -1 for never. */
int ct_library_tend(struct ct_library *library, struct ct_shelf *wanted);

/* Waits for a job that has only just started, but never so long that a user would notice. */
bool ct_library_is_done_at_once(const struct ct_library *library);

/* Call this when done_fd can be read. Returns the shelf that has a new sheet or error, or NULL. */
const struct ct_shelf *ct_library_collect(struct ct_library *library);

/* Returns false if an input, such as a pipe, can be read only once. */
bool ct_library_reread(struct ct_library *library);

/* Returns the percentage of a replay that the user is waiting for, or -1. A brief refresh is not worth telling. */
int ct_library_progress(const struct ct_library *library, const struct ct_shelf *shelf);
