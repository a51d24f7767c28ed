/* Makes one sheet on a thread of its own. From its start to its finish, nobody else may touch the job's trace. */
#pragma once

#include "report/options.h"
#include "report/tui/sheet.h"

/* What a sheet is about. */
struct ct_topic {
    const struct ct_view *view;
    uint64_t function_key; /* the one function to pick, or 0 for those that the options pick */
    bool is_graph;         /* every pair of caller and callee, and then each function's own figures */
    const char *place;     /* interned: only the functions of this row of --by module or --by file; or NULL */
};

struct ct_job {
    /* Set by the caller, who zeroes the rest. */
    const struct ct_options *options;
    struct ct_topic topic;
    struct ct_trace *trace; /* if NULL, the job reads the inputs, and the caller owns what it leaves here */
    int done_fd;            /* an eventfd, which the job signals last */

    struct ct_watch watch;

    /* Once it has finished, exactly one of these is set, and the caller owns it. */
    struct ct_sheet *sheet;
    GError *error;

    GThread *thread; /* private */
};

void ct_job_start(struct ct_job *job);
void ct_job_finish(struct ct_job *job); /* after done_fd was signalled */

/* Returns NULL if there is no such view. */
const struct ct_view *ct_view_called(const char *name);
