#include "report/reduce/reduced.h"

#include "report/error.h"

struct unread {
    const char *bytes;
    size_t left_bytes;
};

static bool take(struct unread *body, void *into, size_t size_bytes)
{
    if (body->left_bytes < size_bytes)
        return false;
    memcpy(into, body->bytes, size_bytes);
    body->bytes += size_bytes;
    body->left_bytes -= size_bytes;
    return true;
}

/* Returns the name of what the query needs and a reduced image lacks, or NULL. */
static const char *unanswerable(const struct ct_ledger *ledger)
{
    const struct ct_selection *selection = ledger->selection;
    bool wants_paths = false;
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++) {
        if (!(*sink)->add_path && ((*sink)->enter || (*sink)->leave || (*sink)->happen))
            return "this view or format";
        wants_paths |= (*sink)->add_path != NULL;
    }
    if (selection->hidden)
        return "--hide";
    if (ct_selection_has_focus(selection))
        return "--function with this view or format";
    if (ct_selection_needs_times(selection))
        return "--from, --to or --min-duration";
    return wants_paths && (selection->threads || selection->by == CT_BY_THREAD) ? "the paths of single threads" : NULL;
}

static bool take_visits(struct ct_ledger *ledger, const struct ct_stream *stream, struct unread body)
{
    if (!take(&body, &(struct ct_stream_info){0}, sizeof(struct ct_stream_info)))
        return false;
    for (struct ct_stored_visit visit; take(&body, &visit, sizeof visit);)
        for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++)
            if ((*sink)->visit)
                (*sink)->visit(*sink, stream, &visit);
    return !body.left_bytes;
}

static bool take_durations(struct ct_histogram *durations, const struct ct_stored_tally *stored, struct unread *body)
{
    if (!stored->bucket_count || stored->min_ns > stored->max_ns)
        return !stored->bucket_count;
    ct_histogram_widen(durations, stored->min_ns, stored->max_ns);
    durations->sum_ns = stored->sum_ns;
    for (uint32_t i = 0; i < stored->bucket_count; i++) {
        struct ct_stored_bucket bucket;
        if (!take(body, &bucket, sizeof bucket) || bucket.bucket - durations->first >= durations->length)
            return false;
        durations->counts[bucket.bucket - durations->first] += bucket.calls;
    }
    return true;
}

static bool take_tallies(struct ct_ledger *ledger, const struct ct_stream *stream, struct unread body)
{
    ct_ledger_turn_to(ledger, stream);
    bool is_intact = true;
    for (struct ct_stored_tally stored; is_intact && take(&body, &stored, sizeof stored);) {
        struct ct_tally tally = {
            .self_ns = stored.self_ns,
            .total_ns = stored.total_ns,
            .off_cpu_self_ns = stored.off_cpu_self_ns,
            .off_cpu_total_ns = stored.off_cpu_total_ns,
            .overhead_self_ps = stored.overhead_self_ps,
            .overhead_total_ps = stored.overhead_total_ps,
            .counted_calls = stored.counted_calls,
            .earlier_calls = stored.earlier_calls,
        };
        memcpy(tally.ended, stored.ended, sizeof tally.ended);
        is_intact = take_durations(&tally.durations, &stored, &body);
        if (is_intact)
            ct_tally_add(&ct_ledger_use(ledger, ct_ledger_row(ledger, stored.function))->tally, &tally);
        ct_tally_clear(&tally);
    }
    return is_intact && !body.left_bytes;
}

static bool take_sampled_tallies(struct ct_ledger *ledger, const struct ct_stream *stream, struct unread body)
{
    ct_ledger_turn_to(ledger, stream);
    for (struct ct_stored_sampled_tally stored; take(&body, &stored, sizeof stored);) {
        struct ct_tally tally = {.sampled_ns = stored.sampled_ns,
                                 .sampled_total_ns = stored.sampled_total_ns,
                                 .lent_ns = stored.lent_ns,
                                 .profiler_ns = stored.profiler_ns};
        uint32_t row = ct_ledger_row(ledger, MIN(stored.function, CT_UNLISTED_FUNCTION));
        ct_tally_add(&ct_ledger_use(ledger, row)->tally, &tally);
    }
    return !body.left_bytes;
}

struct path_reader {
    GArray *tokens;         /* one for each sink and each path so far, after those for the caller of the roots */
    GHashTable *sampled_ns; /* by the number of a path */
};

static bool take_sampled_paths(struct path_reader *paths, struct unread body)
{
    for (struct ct_stored_sampled_path stored; take(&body, &stored, sizeof stored);)
        g_hash_table_insert(paths->sampled_ns, GSIZE_TO_POINTER(stored.path), GSIZE_TO_POINTER(stored.sampled_ns));
    return !body.left_bytes;
}

static bool take_paths(struct ct_ledger *ledger, struct path_reader *paths, uint64_t earlier_paths, struct unread body)
{
    GArray *tokens = paths->tokens;
    const GPtrArray *streams = ledger->image->streams;
    size_t count = ledger->sink_count;
    if (tokens->len / count != earlier_paths + 1)
        return false;
    for (struct ct_stored_path stored; take(&body, &stored, sizeof stored);) {
        if (stored.parent >= tokens->len / count)
            return false;
        if (tokens->len / count > ledger->trace->limits.paths)
            return ct_refuse_past_limit(&ledger->error, ledger->trace->limits.paths, "call paths");
        uint64_t cpu_self_ns = MIN(stored.cpu_self_ns, stored.self_ns);
        void *sampled_ns = g_hash_table_lookup(paths->sampled_ns, GSIZE_TO_POINTER(tokens->len / count));
        struct ct_summed_path path = {streams->len ? streams->pdata[0] : NULL,
                                      ct_ledger_row(ledger, stored.function),
                                      stored.calls,
                                      stored.self_ns,
                                      cpu_self_ns,
                                      MIN(GPOINTER_TO_SIZE(sampled_ns), cpu_self_ns)};
        for (size_t i = 0; i < count; i++) {
            struct ct_sink *sink = ledger->sinks[i];
            uint64_t caller = g_array_index(tokens, uint64_t, stored.parent * count + i);
            uint64_t token = sink->add_path ? sink->add_path(sink, &path, caller) : 0;
            g_array_append_val(tokens, token);
        }
    }
    return !body.left_bytes;
}

/* Returns false if it is damaged. */
static bool take_record(struct ct_ledger *ledger, const struct ct_reduced_record *record, struct path_reader *paths)
{
    if (record->stream ? !ct_selection_has_stream(ledger->selection, record->stream) : !ledger->sinks_follow_frames)
        return true;
    struct unread body;
    if (!(body.bytes = ct_fetch_body(ct_feed_fetcher(ledger->feed), record->body, &body.left_bytes)))
        return false;
    switch (record->kind) {
    case CT_RECORD_THREAD:
        return take_visits(ledger, record->stream, body);
    case CT_RECORD_TALLIES:
        return take_tallies(ledger, record->stream, body);
    case CT_RECORD_SAMPLED_TALLIES:
        return take_sampled_tallies(ledger, record->stream, body);
    case CT_RECORD_SAMPLED_PATHS:
        return take_sampled_paths(paths, body);
    default:
        return take_paths(ledger, paths, record->earlier_paths, body);
    }
}

void ct_reduced_replay(struct ct_ledger *ledger)
{
    const struct ct_reduction *reduction = ledger->image->reduction;
    const char *missing = unanswerable(ledger);
    if (missing) {
        g_set_error(&ledger->error, CT_ERROR, CT_ERROR_INPUT,
                    "%s is reduced, and keeps too little for %s; use the full trace", reduction->input->name, missing);
        return;
    }
    ledger->summary = reduction->summary;
    ledger->summary.window_start_ns =
        MAX(reduction->summary.window_start_ns, ledger->image->recording->window_start_ns);
    ledger->summary.cut_files = ledger->summary.unreadable_spools = 0; /* the trace has counted them */
    g_autoptr(GArray) tokens = g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), ledger->sink_count);
    g_autoptr(GHashTable) sampled_ns = g_hash_table_new(NULL, NULL);
    struct path_reader paths = {tokens, sampled_ns};
    for (guint i = 0; i < reduction->records->len && !ct_ledger_is_stopped(ledger); i++)
        ledger->summary.damaged_chunks +=
            !take_record(ledger, &g_array_index(reduction->records, struct ct_reduced_record, i), &paths);
}
