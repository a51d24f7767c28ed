/* A progress bar on a terminal. It appears only if reading takes more than half a second. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Lets another thread see how far a replay has come, and call it off. */
struct ct_watch {
    atomic_uint percent;
    atomic_bool is_called_off;
};

struct ct_progress {
    FILE *terminal; /* or NULL */
    uint64_t total;
    uint64_t done;
    int64_t next_draw_us;
    int drawn_width;
    struct ct_watch *watch; /* or NULL */
};

void ct_progress_begin(struct ct_progress *progress, FILE *terminal, struct ct_watch *watch, uint64_t total);
bool ct_progress_advance(struct ct_progress *progress, uint64_t amount); /* false once it has been called off */
void ct_progress_end(struct ct_progress *progress);                      /* erases the bar */
