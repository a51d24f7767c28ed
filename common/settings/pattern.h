/* The pattern in CALLTIME_OUTPUT. Context: signal. */
#pragma once

#include "common/base/span.h"

struct ct_pattern_piece {
    enum {
        CT_PIECE_TEXT,
        CT_PIECE_PID,
        CT_PIECE_HOST,
        CT_PIECE_VARIABLE
    } kind;
    struct ct_span text; /* or the variable's name */
};

/* Takes the next piece from *rest, which is not empty. Returns false if it is malformed. */
bool ct_pattern_next(struct ct_span *rest, struct ct_pattern_piece *piece);
