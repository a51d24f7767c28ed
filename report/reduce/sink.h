/* The callbacks through which a replay reports calls. Stacks are well nested: every frame that is entered is left.
 * Images come one after another, and so do streams, unless a stream must wait for a fiber that another is running.
 * Sinks never see the frames that the selection hides, and depths and callers leave those frames out. */
#pragma once

#include "common/format/trace/reduced.h"
#include "report/read/trace.h"
#include "report/reduce/tally.h"
#include "report/reduce/values.h"

/* Where and when something happened. */
struct ct_event_place {
    const struct ct_stream *stream;
    uint64_t stack; /* a number that no other stack of the replay has */
    uint32_t fiber; /* 0 for the thread's own stack */
    uint32_t depth; /* how many frames are open, with the one that is being entered or left */
    uint32_t row;   /* of the top frame, or CT_NO_ROW */
    uint64_t time_ns;
    uint64_t age_ns;     /* the stack's own clock, which stops during stalls and while another stack is current */
    uint64_t cpu_age_ns; /* likewise, and it also stops while the thread is not running */
    uint64_t restart_ns; /* only for enter: what the call will have as its own restart_ns */
};

enum ct_origin {
    CT_ORIGIN_ENTERED,
    CT_ORIGIN_EARLIER,   /* a call that began before the selection or a flight recording, or in a lost chunk */
    CT_ORIGIN_INHERITED, /* open at a fork: it has time, but is no call of this image */
};

struct ct_call {
    enum ct_origin origin;
    enum ct_code ending;
    bool kept;            /* if not, it was too short or came before a restart, and its time is its caller's */
    bool is_open_at_exit; /* it is unfinished only because its process exited in the ordinary way */
    uint64_t restart_ns;  /* if it was open at this time, it counts from here */
    uint64_t elapsed_ns;  /* by the clock, with suspensions and stalls */
    uint64_t total_ns;
    uint64_t self_ns;
    uint64_t cpu_total_ns;
    uint64_t cpu_self_ns;
    struct ct_values *values; /* borrowed; NULL unless the function has a signature and a sink wants values */
};

/* A THROW, CATCH, JUMP, LANDED, MARK or USER_EVENT. Within reduce/, also an operation that carries values. */
struct ct_happening {
    enum ct_code code;
    uint64_t type;        /* of a user event; the number in a JUMP_VALUE; for the first four, the stream's gaps */
    const uint8_t *bytes; /* of a mark or user event, or a THROW's mangled type and a NUL; borrowed for the call */
    size_t size_bytes;
};

/* Some of one function's calls on one thread. */
struct ct_part {
    const struct ct_stream *stream;
    uint32_t row;
    uint32_t function; /* an id that the row has in the stream's image */
    struct ct_tally tally;
};

/* Some of an image's calls along one path. */
struct ct_summed_path {
    const struct ct_stream *stream; /* where the calls ran; in a reduced image, its first stream or NULL */
    uint32_t row;
    uint64_t calls;
    uint64_t self_ns;
    uint64_t cpu_self_ns;
    uint64_t sampled_ns; /* the part of both that comes from samples */
};

/* One machine frame of a sample. */
struct ct_sample_frame {
    const struct ct_catalog_module *module; /* or NULL */
    uint32_t address;                       /* at link time; 0 if the function has left by a tail call */
    uint32_t row;                           /* or CT_NO_ROW */
};

/* Where a sample was taken, and whose self time it is under the selection. It has no padding. */
struct ct_sample_trail {
    uint32_t row;
    uint32_t top;   /* the row of the top timed frame, which the selection may hide */
    uint32_t flags; /* enum ct_sample_flag */
    uint32_t count;
    struct ct_sample_frame frames[]; /* innermost first */
};

static inline size_t ct_sample_trail_bytes(uint32_t count)
{
    return sizeof(struct ct_sample_trail) + count * sizeof(struct ct_sample_frame);
}

/* Embed it first in a struct of your own. Any function may be NULL. A replay is fastest with no enter and leave. */
struct ct_sink {
    /* Returns a token for the new frame. Roots have the caller token 0. */
    uint64_t (*enter)(struct ct_sink *sink, const struct ct_event_place *place, uint64_t caller_token);
    void (*leave)(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call, uint64_t token);
    void (*happen)(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_happening *happening);

    /* Tells what a stack did while it was current: the kept calls that ended, the time with a frame open, and the CPU
     * time within that. The times are negative if a restart or samples took back time from earlier visits. */
    void (*visit)(struct ct_sink *sink, const struct ct_stream *stream, const struct ct_stored_visit *visit);

    /* An image's parts add up to its share of the totals, and all come before its end. */
    void (*add_part)(struct ct_sink *sink, const struct ct_part *part);
    void (*end_image)(struct ct_sink *sink, const struct ct_traced_image *image, const struct ct_summary *summary);

    /* Replaces enter, leave and happen for a reduced image, whose replay fails if a sink has one of those without this.
     * Parents come before their children, and tokens work as for enter. If every sink that follows frames has add_path,
     * most calls of other images come this way too, which is much faster. So do all the paths of a sampled image. */
    uint64_t (*add_path)(struct ct_sink *sink, const struct ct_summed_path *path, uint64_t caller_token);

    /* A sink that follows frames, and needs only the long calls one by one, has either of these in place of add_path.
     * A call that is shorter than least_ns, or that --function does not pick, may then never be entered. Such a call
     * returned, and had no values, waits, stalls or restart. add_callee gets those whose caller was entered, summed by
     * row. count_calls gets them all, by the depth that enter would have been told. */
    void (*add_callee)(struct ct_sink *sink, uint32_t row, uint64_t calls, uint64_t total_ns, uint64_t caller_token);
    void (*count_calls)(struct ct_sink *sink, uint32_t depth, uint64_t calls);
    uint64_t least_ns; /* the sink may raise it at any time */

    /* A sample as it was taken, before the clock bounds it. Only a sink without add_path gets them. */
    void (*add_sample)(struct ct_sink *sink, const struct ct_sample_trail *trail, uint64_t ns);

    bool wants_values; /* fills in the values of the calls that are passed to leave */

    /* The sink sets either of these to stop the replay soon. The replay takes ownership of the error. */
    bool satisfied;
    GError *error;
};
