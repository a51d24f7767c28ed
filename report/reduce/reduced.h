/* Replays an image from its reduced records. Private to reduce/. */
#pragma once

#include "report/reduce/ledger.h"

/* Fails the replay if the selection or a sink needs the calls themselves. */
void ct_reduced_replay(struct ct_ledger *ledger);
