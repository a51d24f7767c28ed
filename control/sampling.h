/* The first perf event on an idle machine makes its opener wait for a dozen milliseconds. */
#pragma once

#include "common/settings/settings.h"

/* Takes that wait on a thread of the launcher's, so that it does not fall into one of the program's calls. */
void ct_sampling_warm_up(const struct ct_settings *settings);
