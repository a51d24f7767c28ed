#include "common/settings/pattern.h"

bool ct_pattern_next(struct ct_span *rest, struct ct_pattern_piece *piece)
{
    *piece = (struct ct_pattern_piece){CT_PIECE_TEXT, {rest->chars, 1}};
    if (ct_span_take_prefix(rest, "%p")) {
        piece->kind = CT_PIECE_PID;
    } else if (ct_span_take_prefix(rest, "%h")) {
        piece->kind = CT_PIECE_HOST;
    } else if (ct_span_take_prefix(rest, "%q{")) {
        *piece = (struct ct_pattern_piece){CT_PIECE_VARIABLE, ct_span_split(rest, '}')};
        return rest->chars && piece->text.length;
    } else if (!ct_span_take_prefix(rest, "%%")) {
        *rest = ct_span_skip(*rest, 1);
        return piece->text.chars[0] != '%';
    }
    return true;
}
