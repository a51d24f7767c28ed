/* An image's names, rules and restarts. Private to read/. */
#pragma once

#include "report/read/trace.h"

/* Keeps the notes of one record. Returns false if some were malformed. */
bool ct_notes_add(struct ct_trace *trace, struct ct_traced_image *image, const uint8_t *body, size_t size_bytes);

/* Once every note is in and images know their parents: fills the catalog, and finds the rules that never matched. */
bool ct_notes_settle(struct ct_trace *trace, GError **error);
