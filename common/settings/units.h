/* Numbers with units. Letter case, spaces and a trailing B or iB do not matter; fractions are allowed.
 * Each returns false, leaving *out alone, for anything else or for a value past 2^63. Context: signal. */
#pragma once

#include "common/base/span.h"

#include <stdint.h>

bool ct_parse_count(struct ct_span text, uint64_t *out);
bool ct_parse_percentage(struct ct_span text, uint64_t *basis_points);
bool ct_parse_duration_ns(struct ct_span text, uint64_t *out); /* ns, us, ms or s; only 0 needs no unit */
bool ct_parse_size_bytes(struct ct_span text, uint64_t *out);  /* bytes, or K, M or G, in powers of 1,024 */
