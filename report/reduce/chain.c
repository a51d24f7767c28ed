#include "report/reduce/chain.h"

#include "report/symbols/inlines.h"

static uint32_t last_row(const GArray *rows, uint32_t top)
{
    return rows->len ? g_array_index(rows, uint32_t, rows->len - 1) : top;
}

/* Appends the frame's machine function, and those that were inlined at its address. */
static void append_frame(struct ct_chain *chain, struct ct_ledger *ledger, uint32_t top, struct ct_operands frame)
{
    uint32_t id = ct_operand(frame, 0);
    const struct ct_catalog_function *function = id ? ct_image_function(ledger->image, id) : NULL;
    const struct ct_catalog_module *module = ct_image_module(ledger->image, ct_operand(frame, 1));
    if (function)
        g_array_append_val(chain->rows, function->row);
    /* A function that has left by a tail call has no address. */
    if (!module || (function && !ct_operand(frame, 2)))
        return;
    const struct ct_inlined *inlined = ct_inlines_at(ledger->query->inlines, module, ct_operand(frame, 2), function);
    chain->lacks_inlined |= inlined->is_unknown;
    /* A part that the compiler split off a function has no entry hook, and is no new call of that function. */
    if (!function && inlined->container && inlined->container != last_row(chain->rows, top))
        g_array_append_val(chain->rows, inlined->container);
    bool is_split = inlined->count && inlined->rows[0] == inlined->container;
    g_array_append_vals(chain->rows, inlined->rows + is_split, inlined->count - is_split);
}

/* The top frame's own machine frame is left out if it is a library call's. */
static bool is_in_module(struct ct_ledger *ledger, uint32_t row, struct ct_operands frame)
{
    const struct ct_catalog_module *module = ct_image_module(ledger->image, ct_operand(frame, 1));
    const char *file_name = ct_row_module(ct_query_row(ledger->query, row));
    return !module || !file_name || strcmp(module->file_name, file_name) == 0;
}

/* Of the outermost frame, keeps only what is inside the top frame's function. */
static void start_inside(GArray *rows, struct ct_ledger *ledger, uint32_t top, struct ct_operands frame)
{
    guint outside = rows->len;
    while (outside && g_array_index(rows, uint32_t, outside - 1) != top)
        outside--;
    if (!outside && is_in_module(ledger, top, frame))
        outside = rows->len;
    g_array_remove_range(rows, 0, outside);
}

/* A function that is always timed has all its time from the clock, though a compiler moves some of its instructions
 * past its hooks. One that has no calls has no row. */
static void keep_counted(GArray *rows, struct ct_ledger *ledger)
{
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++)
        if (ct_ledger_has_counted(ledger, g_array_index(rows, uint32_t, i)))
            g_array_index(rows, uint32_t, kept++) = g_array_index(rows, uint32_t, i);
    g_array_set_size(rows, kept);
}

void ct_chain_read(struct ct_chain *chain, struct ct_ledger *ledger, uint32_t top, uint32_t flags,
                   struct ct_operands frames)
{
    g_array_set_size(chain->rows, 0);
    chain->lacks_inlined = false;
    if (flags & CT_SAMPLE_PROFILER) {
        g_array_append_vals(chain->rows, &(uint32_t){CT_PROFILER_ROW}, 1);
        return;
    }
    for (uint32_t end = frames.count; end; end -= CT_SAMPLE_FRAME_OPERANDS) {
        struct ct_operands frame = {frames.codes + end - CT_SAMPLE_FRAME_OPERANDS, CT_SAMPLE_FRAME_OPERANDS};
        bool is_top = end == frames.count && top && flags & CT_SAMPLE_REACHED;
        append_frame(chain, ledger, is_top ? CT_NO_ROW : top, frame);
        if (is_top)
            start_inside(chain->rows, ledger, top, frame);
    }
    keep_counted(chain->rows, ledger);
    if (chain->rows->len && top && !(flags & CT_SAMPLE_REACHED))
        g_array_prepend_vals(chain->rows, &(uint32_t){CT_UNKNOWN_ROW}, 1);
}

struct ct_sample_trail *ct_chain_trail(const struct ct_ledger *ledger, uint32_t top, uint32_t flags,
                                       struct ct_operands frames)
{
    uint32_t count = frames.count / CT_SAMPLE_FRAME_OPERANDS;
    struct ct_sample_trail *trail = g_malloc(ct_sample_trail_bytes(count));
    *trail = (struct ct_sample_trail){.top = top, .flags = flags, .count = count};
    for (uint32_t i = 0, at = 0; i < count; i++, at += CT_SAMPLE_FRAME_OPERANDS) {
        uint32_t id = ct_operand(frames, at);
        const struct ct_catalog_function *function = id ? ct_image_function(ledger->image, id) : NULL;
        trail->frames[i] = (struct ct_sample_frame){ct_image_module(ledger->image, ct_operand(frames, at + 1)),
                                                    ct_operand(frames, at + 2), function ? function->row : CT_NO_ROW};
    }
    return trail;
}
