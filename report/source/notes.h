/* Says why a function lacks samples, lines or text, and what to do about it. */
#pragma once

#include "report/source/rows.h"

void ct_source_add_notes(const struct ct_source_report *report);
