#include "report/reduce/ledger.h"

const char *const ct_ending_names[CT_END_KINDS] = {
    [CT_END_RETURN] = "return",           [CT_END_EXCEPTION] = "exception", [CT_END_LONGJMP] = "longjmp",
    [CT_END_THREAD_EXIT] = "thread_exit", [CT_END_INFERRED] = "inferred",   [CT_END_UNFINISHED] = "unfinished",
};

/* Into fresh zeroed memory, which costs nothing where it is never touched. */
static void *grow(void *array, uint32_t *room, uint32_t needed, size_t element_bytes)
{
    if (needed <= *room)
        return array;
    uint32_t grown_room = MAX(needed, MIN(2 * *room, CT_MAX_FUNCTIONS));
    void *grown = g_malloc0_n(grown_room, element_bytes);
    if (array)
        memcpy(grown, array, *room * element_bytes);
    g_free(array);
    *room = grown_room;
    return grown;
}

static void tally_every_row(struct ct_ledger *ledger)
{
    struct ct_totals *totals = ledger->totals;
    totals->row_count = ct_catalog_row_count(ledger->trace->catalog);
    totals->tallies = grow(totals->tallies, &ledger->tally_room, totals->row_count, sizeof *totals->tallies);
}

void ct_ledger_open(struct ct_ledger *ledger, struct ct_trace *trace, struct ct_sink *const *sinks,
                    struct ct_totals *totals)
{
    *totals = (struct ct_totals){.end_ns = trace->start_ns};
    *ledger = (struct ct_ledger){
        .trace = trace,
        .totals = totals,
        .sinks = sinks,
        .used_functions = g_array_new(false, false, sizeof(uint32_t)),
    };
    for (; sinks[ledger->sink_count]; ledger->sink_count++)
        ledger->sinks_follow_frames |= sinks[ledger->sink_count]->enter || sinks[ledger->sink_count]->leave;
    tally_every_row(ledger);
}

void ct_ledger_close(struct ct_ledger *ledger)
{
    struct ct_totals *totals = ledger->totals;
    for (uint32_t row = 0; row < totals->row_count; row++) {
        struct ct_tally *tally = &totals->tallies[row];
        /* A recursion's total comes from its outermost call, which may be one that was not kept. */
        tally->total_ns = MAX(tally->total_ns, tally->self_ns);
        totals->sum.self_ns += tally->self_ns;
        totals->sum.counted_calls += tally->counted_calls;
        totals->sum.earlier_calls += tally->earlier_calls;
        for (int i = 0; i < CT_END_KINDS; i++)
            totals->sum.ended[i] += tally->ended[i];
    }
    g_array_unref(ledger->used_functions);
    g_free(ledger->rows);
}

void ct_totals_clear(struct ct_totals *totals)
{
    g_free(totals->tallies);
    *totals = (struct ct_totals){0};
}

void ct_ledger_turn_to(struct ct_ledger *ledger, const struct ct_image *image)
{
    for (guint i = 0; i < ledger->used_functions->len; i++)
        ledger->rows[g_array_index(ledger->used_functions, uint32_t, i)] = CT_NO_ROW;
    g_array_set_size(ledger->used_functions, 0);
    ledger->image = image;
}

bool ct_ledger_is_stopped(struct ct_ledger *ledger)
{
    bool satisfied = false;
    for (size_t i = 0; i < ledger->sink_count; i++) {
        satisfied |= ledger->sinks[i]->satisfied;
        if (!ledger->error)
            ledger->error = g_steal_pointer(&ledger->sinks[i]->error);
    }
    return satisfied || ledger->error;
}

static uint32_t look_up_row(struct ct_ledger *ledger, uint32_t id)
{
    const struct ct_function *function = ct_image_function(ledger->image, id);
    if (function)
        return function->row;
    if (ledger->totals->row_count >= ledger->trace->limits.functions) {
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.functions, "functions");
        return CT_UNKNOWN_ROW;
    }
    uint32_t row = ct_catalog_nameless_row(ledger->trace->catalog, ledger->image->info.pid, id);
    tally_every_row(ledger);
    return row;
}

uint32_t ct_ledger_row(struct ct_ledger *ledger, uint32_t function)
{
    if (function < ledger->row_room && ledger->rows[function])
        return ledger->rows[function];
    if (function >= CT_MAX_FUNCTIONS)
        return CT_UNKNOWN_ROW;
    ledger->rows = grow(ledger->rows, &ledger->row_room, function + 1, sizeof *ledger->rows);
    g_array_append_val(ledger->used_functions, function);
    return ledger->rows[function] = look_up_row(ledger, function);
}

static void count_calls(struct ct_ledger *ledger, uint32_t row, uint64_t calls)
{
    ledger->totals->tallies[row].counted_calls += calls;
}

void ct_ledger_count_call(struct ct_ledger *ledger, uint32_t function, uint64_t time_ns)
{
    if (!ledger->image->restart_times_ns->len || time_ns >= ct_image_restart_ns(ledger->image, function))
        count_calls(ledger, ct_ledger_row(ledger, function), 1);
}

/* Returns a checkpoint's counters, for the caller to free. */
static GArray *read_counters(struct ct_ledger *ledger, const struct ct_checkpoint *checkpoint)
{
    GArray *counters = g_array_new(false, false, sizeof(uint64_t));
    size_t size_bytes;
    const char *body = ct_trace_read_body(ledger->trace, checkpoint->body, &size_bytes);
    if (body && size_bytes >= sizeof(struct ct_stream_info))
        g_array_append_vals(counters, body + sizeof(struct ct_stream_info),
                            (size_bytes - sizeof(struct ct_stream_info)) / sizeof(uint64_t));
    else
        ledger->totals->damaged_chunks++;
    return counters;
}

/* Returns what each restarted function's counter stood at when it restarted, by its id. */
static GHashTable *counts_at_restart(struct ct_ledger *ledger, const struct ct_stream *stream)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; ledger->image->restart_times_ns->len && i < stream->checkpoints->len; i++) {
        const struct ct_checkpoint *checkpoint = &g_array_index(stream->checkpoints, struct ct_checkpoint, i);
        g_autoptr(GArray) counters = read_counters(ledger, checkpoint);
        for (guint k = 0; k < counters->len; k++) {
            uint64_t counter = g_array_index(counters, uint64_t, k);
            uint64_t restart_ns = ct_image_restart_ns(ledger->image, ct_counter_function(counter));
            if (restart_ns && checkpoint->at_ns <= restart_ns)
                g_hash_table_insert(counts, GUINT_TO_POINTER(ct_counter_function(counter)),
                                    GSIZE_TO_POINTER(ct_counter_calls(counter)));
        }
    }
    return counts;
}

void ct_ledger_count_stream(struct ct_ledger *ledger, const struct ct_stream *stream)
{
    if (!stream->checkpoints->len)
        return;
    g_autoptr(GHashTable) before = counts_at_restart(ledger, stream);
    g_autoptr(GArray) counters =
        read_counters(ledger, &g_array_index(stream->checkpoints, struct ct_checkpoint, stream->checkpoints->len - 1));
    for (guint i = 0; i < counters->len; i++) {
        uint64_t counter = g_array_index(counters, uint64_t, i);
        uint32_t function = ct_counter_function(counter);
        uint64_t earlier_calls = GPOINTER_TO_SIZE(g_hash_table_lookup(before, GUINT_TO_POINTER(function)));
        if (ct_counter_calls(counter) > earlier_calls)
            count_calls(ledger, look_up_row(ledger, function), ct_counter_calls(counter) - earlier_calls);
    }
}
