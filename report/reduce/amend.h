/* Makes a sampled image's sums by function and by stack agree with its settled tree. Private to reduce/. */
#pragma once

#include "report/reduce/claims.h"
#include "report/reduce/sums.h"

/* The tree has been summed, and its roots have CT_NO_ROW. parts are the image's, by thread. */
void ct_amend_parts(struct ct_ledger *ledger, const struct ct_paths *tree, const GArray *payments,
                    struct ct_sums *parts);

/* Tells the sinks to take the profiler's time out of the visits that they were given, which visits has added up. */
void ct_amend_visits(struct ct_ledger *ledger, const GArray *payments, const struct ct_sums *visits);
