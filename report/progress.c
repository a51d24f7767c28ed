#include "report/progress.h"

#include <glib.h>

enum {
    QUIET_US = 500000,
    REDRAW_US = 100000,
    BAR_WIDTH = 24,
};

void ct_progress_begin(struct ct_progress *progress, FILE *terminal, struct ct_watch *watch, uint64_t total)
{
    *progress = (struct ct_progress){terminal, MAX(total, 1), .next_draw_us = g_get_monotonic_time() + QUIET_US,
                                     .watch = watch};
}

static void draw(struct ct_progress *progress, int percent)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us < progress->next_draw_us)
        return;
    progress->next_draw_us = now_us + REDRAW_US;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', progress->done * BAR_WIDTH / progress->total);
    progress->drawn_width = fprintf(progress->terminal, "\rreading [%-*s] %3d%%", BAR_WIDTH, bar, percent) - 1;
    fflush(progress->terminal);
}

bool ct_progress_advance(struct ct_progress *progress, uint64_t amount)
{
    progress->done = MIN(progress->done + amount, progress->total);
    int percent = (int)(progress->done * 100 / progress->total);
    if (progress->terminal)
        draw(progress, percent);
    if (progress->watch)
        progress->watch->percent = percent;
    return !progress->watch || !progress->watch->is_called_off;
}

void ct_progress_end(struct ct_progress *progress)
{
    if (progress->drawn_width <= 0)
        return;
    fprintf(progress->terminal, "\r%*s\r", progress->drawn_width, "");
    fflush(progress->terminal);
}
