/* A call's values in JSON: an array of objects for its arguments, and one for its result. */
#pragma once

#include "report/reduce/values.h"

void ct_json_append_arguments(GString *out, const struct ct_values *values);
void ct_json_append_result(GString *out, const struct ct_values *values);
