/* What a reader must know to trust a report: what was lost or left out, as counts and as sentences. */
#pragma once

#include "report/reduce/replay.h"

struct ct_findings {
    bool complete;       /* all that was recorded was kept and read */
    GPtrArray *warnings; /* sentences about numbers that are missing or may be wrong */
    GPtrArray *notes;    /* sentences about what the recording's settings did */

    uint64_t lost_calls; /* those that the recorder could not keep, less any that the replay found open later */
    bool is_flight_recording;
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

void ct_findings_draw(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals);
void ct_findings_clear(struct ct_findings *findings); /* accepts zeroes */
