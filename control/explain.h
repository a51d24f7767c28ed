#pragma once

#include "control/run_options.h"

/* Says why `calltime run` has no trace: the cause if that can be told, or else those that can apply. */
void ct_explain_empty_recording(const struct ct_run_options *options);
