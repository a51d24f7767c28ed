/* calltime-report --tui.
 *
 * A *job* (job.h) fills a view's table on a thread of its own, and copies it to a *sheet* (sheet.h), which needs no
 * trace. The *library* (library.h) keeps the latest sheet of each *topic* on a *shelf*, and follows the recording.
 * A *screen* (screen.h) is a sheet as the user has sorted, folded and filtered it, and the *browser* (browser.h) goes
 * from screen to screen. The main thread never touches a trace, so no key waits for one. */
#pragma once

#include "report/options.h"

/* Returns the exit status. A job may still be running and using the options, so the process must end at once. */
int ct_tui_run(const struct ct_options *options);
