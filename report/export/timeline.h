/* The longest calls of a trace and its first marks and events: as many as a browser can show, in bounded memory. */
#pragma once

#include "report/reduce/findings.h"

struct ct_timeline_limits {
    uint32_t calls;
    uint32_t instants;
    uint32_t depth;
    uint32_t instant_bytes;
    uint64_t value_bytes; /* when values exceed this, the shorter half of the calls is dropped */
};

/* A call, or an instant: a mark or user event. */
struct ct_slice {
    const struct ct_stream *stream;
    uint32_t fiber;
    uint32_t row; /* CT_NO_ROW for an instant */
    uint64_t start_ns;
    uint64_t end_ns;

    /* Slices are numbered as they begin. The numbers show the nesting even where the times are equal. */
    uint64_t number;
    uint64_t last_inner_number;

    union {
        struct {
            uint64_t total_ns;  /* less than end_ns - start_ns if the stack was suspended or stalled */
            uint64_t weight_ns; /* what it is ranked by */
            enum ct_origin origin;
            enum ct_code ending;
            struct ct_values *values; /* a counted reference, or NULL */
        };
        const struct ct_happening *happening; /* size_bytes is the full size, but at most instant_bytes are kept */
    };
};

struct ct_timeline {
    struct ct_sink sink;
    struct ct_timeline_limits limits;
    bool by_cpu;    /* the longest calls are those with the most CPU time */
    GArray *slices; /* struct ct_slice; after ct_timeline_finish(), track by track in the order in which they began */

    /* Private. */
    GArray *instants;
    GPtrArray *happenings;
    GArray *frames;
    uint32_t free_frame;
    uint64_t begun;
    uint64_t value_bytes;
    uint64_t short_calls;
    uint64_t deep_calls;
    uint64_t late_instants;
};

void ct_timeline_init(struct ct_timeline *timeline, struct ct_timeline_limits limits, bool by_cpu);
void ct_timeline_clear(struct ct_timeline *timeline);

/* After the replay: makes the last cut, sorts the slices, and adds notes on what was left out. */
void ct_timeline_finish(struct ct_timeline *timeline, struct ct_findings *findings);

/* A track is a thread's own stack, or a fiber on whichever threads ran it. Returns 0 for slices of one track. */
int ct_slice_compare_tracks(const struct ct_slice *a, const struct ct_slice *b);
