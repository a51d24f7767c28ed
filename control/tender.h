/* What `calltime run` does beside the program: finds its traces, compresses their spools, and writes the snapshots of
 * spikes. */
#pragma once

#include "common/base/span.h"
#include "control/recording.h"

struct ct_tender {
    uint64_t recording_id;
    char *glob;           /* matches every name that the output pattern can take */
    bool has_many_traces; /* the pattern depends on the process */
    bool is_quiet;
    GPtrArray *recordings;
    int64_t next_look_us;
    int64_t look_interval_us;
};

void ct_tender_open(struct ct_tender *tender, uint64_t recording_id, struct ct_span output_pattern, bool is_quiet);
void ct_tender_close(struct ct_tender *tender);

/* Closes every descriptor that it holds. The next look opens them again. */
void ct_tender_close_files(struct ct_tender *tender);

/* Writes any spikes, drains one buffer of each thread, and returns whether there were any. A failure is ignored,
 * because the program then drains the buffer itself. */
bool ct_tender_work(struct ct_tender *tender);

/* Folds what is left in the spools into the traces. Call it after the program has ended. */
void ct_tender_seal(struct ct_tender *tender);
