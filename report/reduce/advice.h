/* The notes of a report. Each says what is unusual about the figures, and what its reader can do. */
#pragma once

#include "report/reduce/findings.h"

/* Call this after ct_findings_draw(). */
void ct_advice_add(struct ct_findings *findings, const struct ct_query *query, const struct ct_totals *totals);

/* For the reports of single calls: says so if the chosen functions have calls that were only counted. */
void ct_advice_add_unlisted(struct ct_findings *findings, struct ct_query *query, const struct ct_totals *totals);
