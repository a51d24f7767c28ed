/* Adds up most of a chunk without knowing the stack that it starts on, so that chunks can be worked on side by side.
 * Private to reduce/.
 *
 * A stretch is a run of entries and returns that never ends a frame older than itself. Nothing else happens in it, so
 * its calls last the same whatever lies beneath. A digest has one event in place of each stretch.
 *
 * A stretch is watched (stack.h) from its first event to its last, or not at all. Of one that is not, only the
 * frames that it leaves open matter. */
#pragma once

#include "report/read/trace.h"
#include "report/reduce/sift.h"
#include "report/reduce/trails.h"

/* Time, and the number of hooks that ran in it. */
struct ct_cost {
    uint64_t ns;
    uint32_t hooks;
};

/* The calls of one row that ended in a stretch. */
struct ct_stretch_sum {
    uint32_t row;
    uint32_t function;
    uint32_t calls;
    struct ct_cost self;
    struct ct_cost total; /* of those with no frame of the same row beneath them in the stretch */
};

/* A frame that a stretch leaves open. */
struct ct_stretch_frame {
    uint32_t function;
    struct ct_cost start; /* the time, and the stretch's hooks before this entry */
    struct ct_cost callees;
};

struct ct_stretch {
    uint32_t index; /* of the CT_OP_NOTHING that stands for it, which has the time of its last event */
    uint32_t events;
    uint32_t greatest_depth;
    bool is_watched;
    uint64_t start_ns;
    struct ct_cost callees; /* of the frame that it starts in */

    /* Its ranges in the digest's arrays. */
    uint32_t first_sum, sum_count;
    uint32_t first_frame, frame_count;
    uint32_t first_duration, duration_count;
    uint32_t first_trail, trail_count;
    uint32_t first_callee, callee_count;
    uint32_t first_depth, depth_count;
};

enum {
    /* A duration is a row above this many bits of nanoseconds. No stretch lasts longer than they hold. */
    CT_DURATION_BITS = 40
};

struct ct_digest {
    GArray *stretches; /* struct ct_stretch */
    GArray *sums;      /* struct ct_stretch_sum, in the order in which a stretch first entered them */
    GArray *frames;    /* struct ct_stretch_frame, outermost first */
    GArray *durations; /* uint64_t: one for each call, if they are wanted */
    GArray *trails;    /* struct ct_trail, if they are wanted */
    GArray *callees;   /* struct ct_stretch_callee, if they are wanted */
    GArray *depths;    /* uint32_t: the calls that ended at each depth of a stretch, if they are wanted */
};

struct ct_digest_wants {
    bool durations;
    bool trails;
    bool callees;
    bool depths;
    bool values;          /* no stretch has a function with a signature */
    bool hides;           /* some row is hidden */
    const uint8_t *roles; /* enum ct_role, by row; borrowed */
};

/* Which of a chunk's calls must be played one by one. */
struct ct_digest_plan {
    uint64_t from_ns;   /* the events from this time on are watched, */
    uint64_t to_ns;     /* and those from this time on are not */
    bool keeps_watched; /* every watched event is left as it is */
    uint64_t least_ns;  /* no watched stretch ends a picked call this long; it needs callees or depths */
};

void ct_digest_init(struct ct_digest *digest);
void ct_digest_clear(struct ct_digest *digest);

/* Each thread needs its own digester. It only reads images, whose functions must have rows below row_count. */
struct ct_digester *ct_digester_open(uint32_t row_count, struct ct_digest_wants wants);
void ct_digester_close(struct ct_digester *digester);

/* Replaces each stretch from event first on with a single event, and refills the digest with those stretches. events
 * must have room for one more code. */
void ct_digest_events(struct ct_digester *digester, const struct ct_traced_image *image, struct ct_events *events,
                      uint32_t first, struct ct_digest_plan plan, struct ct_digest *digest);
