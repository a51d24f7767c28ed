/* What a replay tells those who listen. Stacks are well nested: every frame that is entered is left.
 * Images come one after another, and so do streams, unless one must wait for a fiber that another has. */
#pragma once

#include "format/events.h"
#include "report/read/trace.h"

/* Where and when something happened. */
struct ct_place {
    const struct ct_stream *stream;
    uint64_t stack; /* a number that no other stack of the replay has */
    uint32_t fiber; /* 0 for the thread's own stack */
    uint32_t depth; /* how many frames are open, with the one that is being entered or left */
    uint32_t row;   /* of the top frame, or CT_NO_ROW */
    uint64_t time_ns;
    uint64_t age_ns; /* the stack's own clock, which stands still while it is not current and during pauses */
};

enum ct_origin {
    CT_ORIGIN_ENTERED,
    CT_ORIGIN_EARLIER,   /* a call that began before a flight recording's window, or in a lost chunk */
    CT_ORIGIN_INHERITED, /* open at a fork: it has time, but is no call of this image */
};

struct ct_call {
    enum ct_origin origin;
    enum ct_code ending;
    bool kept;           /* if not, it was too short or came before a restart, and its time is its caller's */
    uint64_t restart_ns; /* if it was open at this time, it counts from here */
    uint64_t total_ns;
    uint64_t self_ns;
};

/* A THROW, CATCH, JUMP, LANDED, MARK or USER_EVENT. */
struct ct_happening {
    enum ct_code code;
    uint64_t type;        /* of a user event */
    const uint8_t *bytes; /* of a mark or user event; borrowed for the call */
    size_t size_bytes;
};

/* What a stack did from being made current until it stopped being so. */
struct ct_visit {
    uint64_t start_ns;
    uint64_t calls;  /* kept ones that ended */
    int64_t busy_ns; /* time with a frame open; negative if a restart took back time of earlier visits */
};

/* Embed it first in a struct of your own. Any function may be NULL. A replay is fastest with no enter and leave. */
struct ct_sink {
    /* Returns a token for the new frame. Roots have the caller token 0. */
    uint64_t (*enter)(struct ct_sink *sink, const struct ct_place *place, uint64_t caller_token);
    void (*leave)(struct ct_sink *sink, const struct ct_place *place, const struct ct_call *call, uint64_t token);
    void (*happen)(struct ct_sink *sink, const struct ct_place *place, const struct ct_happening *happening);
    void (*visit)(struct ct_sink *sink, const struct ct_place *place, const struct ct_visit *visit);

    /* The sink sets either to stop the replay soon. The replay takes the error. */
    bool satisfied;
    GError *error;
};
