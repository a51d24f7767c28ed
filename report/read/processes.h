/* Works out which images are one process. A pid does not tell: pids are reused, and every container has its own.
 * Private to read/. */
#pragma once

#include "report/read/trace.h"

/* Once every record is in: numbers the processes, and puts the trace's images in their order. */
void ct_processes_settle(struct ct_trace *trace);
