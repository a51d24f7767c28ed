#include "report/reduce/sift.h"

#include "common/format/trace/events.h"

/* No processor can predict whether the next event is an entry or a return, so these loops do not branch on that. */

uint32_t ct_sift_out_hidden(struct ct_events stretch, const uint32_t *rows, const uint8_t *roles, bool *scratch)
{
    bool *is_hidden = scratch; /* by depth */
    size_t kept = 0;
    for (size_t i = 0, depth = 0; i < stretch.count; i++) {
        uint32_t code = stretch.codes[i];
        size_t is_return = code == CT_END_RETURN;
        is_hidden[depth] = roles[rows[code]] & CT_ROLE_HIDDEN;
        stretch.codes[kept] = code;
        stretch.times_ns[kept] = stretch.times_ns[i];
        kept += !is_hidden[depth - is_return];
        depth += 1 - 2 * is_return;
    }
    return kept;
}

void ct_sift_depths(struct ct_events stretch, uint32_t greatest_depth, GArray *depths)
{
    guint first = depths->len;
    uint32_t *ended = &g_array_index(g_array_set_size(depths, first + greatest_depth + 1), uint32_t, first);
    memset(ended, 0, (greatest_depth + 1) * sizeof *ended);
    for (size_t i = 0, depth = 0; i < stretch.count; i++) {
        size_t is_return = stretch.codes[i] == CT_END_RETURN;
        ended[depth - is_return] += is_return;
        depth += 1 - 2 * is_return;
    }
    g_array_set_size(depths, first + greatest_depth);
}

/* The sums from first on are those of the same caller. */
static void add_callee(GArray *callees, guint first, uint32_t *place, struct ct_stretch_callee call)
{
    struct ct_stretch_callee *sums = (struct ct_stretch_callee *)callees->data;
    if (*place >= first && *place < callees->len && sums[*place].row == call.row) {
        sums[*place].calls++;
        sums[*place].total_ns += call.total_ns;
    } else {
        *place = callees->len;
        g_array_append_val(callees, call);
    }
}

/* Goes backwards, because only then is it known at once that an entry has no return. */
void ct_sift_callees(struct ct_events stretch, const uint32_t *rows, uint32_t *places, GArray *callees)
{
    guint first = callees->len;
    uint32_t caller = 0;
    for (size_t i = stretch.count; i--;) {
        if (stretch.codes[i] != CT_END_RETURN) {
            caller++;
            first = callees->len;
            continue;
        }
        uint64_t end_ns = stretch.times_ns[i];
        for (ptrdiff_t depth = 1; depth;)
            depth += 2 * (stretch.codes[--i] == CT_END_RETURN) - 1;
        uint32_t row = rows[stretch.codes[i]];
        add_callee(callees, first, &places[row],
                   (struct ct_stretch_callee){row, caller, 1, end_ns - stretch.times_ns[i]});
    }
}
