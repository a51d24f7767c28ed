/* What a reader must know to trust a report: what was lost or left out, as counts and as sentences. */
#pragma once

#include "report/reduce/replay.h"

struct ct_findings {
    bool complete;       /* all that was recorded was kept and read */
    GPtrArray *warnings; /* sentences about numbers that are missing or may be wrong */
    GPtrArray *notes;    /* sentences about what the recording's settings did, and what to do about it */
    const char *alert;   /* one of the notes, which changes how every row must be read; or NULL */

    uint64_t lost_calls;      /* those that the recorder could not keep, less any that the replay found open later */
    bool knows_unseen_cpu;    /* the totals' figure is that of all the selected processes */
    bool has_samples;         /* some were taken, and hardly any counted call is where none could be */
    uint32_t image_flags;     /* enum ct_image_flag, of any image */
    uint64_t window_start_ns; /* from the trace's start; every thread's events are there from this time on */
    uint64_t running_images;
    uint64_t killed_images;
    uint64_t restarted_images;
    uint64_t clockless_images; /* their calls are counted, and all take no time */
    uint64_t outcomes[CT_OUTCOMES];
    uint64_t stray_exits;
    uint64_t refused_events;
    uint64_t min_duration_ns;
};

/* Adds a formatted sentence to the warnings or the notes. */
#define CT_SAY(sentences, ...) g_ptr_array_add(sentences, g_strdup_printf(__VA_ARGS__))

/* Sets the counts and the warnings. advice.h adds the notes. */
void ct_findings_draw(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals);
/* Whether some threads of a flight recording may have events from before its window. */
bool ct_window_is_uneven(const struct ct_trace *trace, const struct ct_totals *totals);

void ct_findings_clear(struct ct_findings *findings); /* accepts zeroes */
