/* Between the quick checks and the slow path: a walk through known sites shows where the thread is. Whatever returns
 * false here has left the rest to the slow path. Context: hook. */
#pragma once

#include "preload/engine/balance.h"
#include "preload/record/bundle.h"

/* ct_balance_locate() for a bundle, which fails if the stack is not known. */
void ct_walking_locate(struct ct_bundle *bundle, const struct ct_subject *subject, struct ct_located *located);

/* Whether a walk shows that none of these frames has been left. */
bool ct_walking_finds_all_open(const struct ct_frames *frames, uint32_t depth, const struct ct_walk *walk);

/* These make the append ready for a hook's own event, which may mean following a switch that no wrapper saw. After the
 * second, the walk has found all of the append's frames alive. */
bool ct_walking_to_entry(struct ct_append *append, const struct ct_site *site, const struct ct_hook_call *call,
                         struct ct_walk *walk);
bool ct_walking_to_exit(struct ct_append *append, const struct ct_hook_call *call, struct ct_walk *walk);
