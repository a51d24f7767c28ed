/* The runtime's side of plugins/values/plan.h: loading the plug-in, and calling it from inside a hook. */
#pragma once

#include "plugins/values/plan.h"
#include "preload/code/modules.h"

/* Context: normal, once; hooks must be doing nothing on this thread. */
void ct_planner_load(void);

/* The rest needs the lock. */

/* Returns NULL, or why the plug-in cannot be asked. */
const char *ct_planner_fault(void);

/* Only when there is no fault. */
enum ct_plan_outcome ct_planner_ask(const struct ct_plan_request *request, struct ct_plan *plan);

void ct_planner_forget(const struct ct_module *module);
