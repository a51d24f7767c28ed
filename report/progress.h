/* A progress bar on a terminal. It appears only if reading takes more than half a second. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct ct_progress {
    FILE *terminal;
    uint64_t total;
    uint64_t done;
    int64_t next_draw_us;
    int drawn_width;
};

void ct_progress_begin(struct ct_progress *progress, FILE *terminal, uint64_t total);
void ct_progress_advance(struct ct_progress *progress, uint64_t amount);
void ct_progress_end(struct ct_progress *progress); /* erases the bar */
