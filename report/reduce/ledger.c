#include "report/reduce/ledger.h"

#include "report/compare.h"
#include "report/reduce/grow.h"

static uint32_t room_for(uint32_t needed, uint32_t room)
{
    return MAX(needed, MIN(2 * room, CT_MAX_FUNCTIONS));
}

static void tally_every_row(struct ct_ledger *ledger)
{
    struct ct_totals *totals = ledger->totals;
    totals->row_count = ct_query_row_count(ledger->query);
    if (totals->row_count <= ledger->account_room)
        return;
    uint32_t room = room_for(totals->row_count, ledger->account_room);
    totals->tallies = ct_grow_zeroed(totals->tallies, ledger->account_room, room, sizeof *totals->tallies);
    totals->spreads = ct_grow_zeroed(totals->spreads, ledger->account_room, room, sizeof *totals->spreads);
    ledger->accounts = ct_grow_zeroed(ledger->accounts, ledger->account_room, room, sizeof *ledger->accounts);
    ledger->account_room = room;
}

static bool needs_only_long_calls(const struct ct_sink *sink)
{
    return sink->add_callee || sink->count_calls;
}

void ct_ledger_set_sinks(struct ct_ledger *ledger, struct ct_sink *const *sinks, struct ct_sink *part_holder)
{
    ledger->sinks = sinks;
    ledger->part_holder = part_holder;
    ledger->sinks_follow_frames = ledger->sinks_need_each_call = ledger->follows_values = false;
    for (ledger->sink_count = 0; *sinks; sinks++, ledger->sink_count++) {
        const struct ct_sink *sink = *sinks;
        ledger->sinks_follow_frames |= sink->enter || sink->leave;
        ledger->sinks_need_each_call |= (sink->enter || sink->leave) && !sink->add_path && !needs_only_long_calls(sink);
        ledger->follows_values |= sink->leave && sink->wants_values && ledger->trace->has_values;
    }
}

/* Fills in the roles too, since only the replay's thread may match names. */
static struct ct_digest_wants digest_wants(struct ct_ledger *ledger)
{
    const struct ct_trace *trace = ledger->trace;
    uint32_t row_count = ct_catalog_row_count(trace->catalog);
    struct ct_digest_wants wants = {
        .durations = !ledger->selection->skips_durations,
        .values = ledger->follows_values,
        .roles = ledger->roles = g_new0(uint8_t, row_count),
    };
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++) {
        wants.trails |= ((*sink)->enter || (*sink)->leave) && (*sink)->add_path;
        wants.callees |= (*sink)->add_callee != NULL;
        wants.depths |= (*sink)->count_calls != NULL;
    }
    for (guint i = 0; i < trace->images->len; i++)
        wants.trails |= ct_image_may_have_samples(trace->images->pdata[i]);
    for (uint32_t row = CT_UNKNOWN_ROW; row < row_count; row++) {
        if (ct_query_hides(ledger->query, row))
            ledger->roles[row] = CT_ROLE_HIDDEN | CT_ROLE_UNPICKED;
        else if ((wants.callees || wants.depths) && !ct_query_picks(ledger->query, row))
            ledger->roles[row] = CT_ROLE_UNPICKED;
        wants.hides |= ledger->roles[row] & CT_ROLE_HIDDEN;
    }
    return wants;
}

bool ct_ledger_plan_digest(const struct ct_ledger *ledger, const struct ct_stream *stream, struct ct_digest_plan *plan)
{
    const struct ct_selection *selection = ledger->selection;
    *plan = (struct ct_digest_plan){
        .from_ns = ledger->from_ns,
        .to_ns = ct_selection_has_stream(selection, stream) ? ledger->to_ns : 0,
        .keeps_watched =
            ledger->sinks_need_each_call || selection->min_duration_ns || ct_selection_has_focus(selection),
        .least_ns = UINT64_MAX,
    };
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++)
        if (needs_only_long_calls(*sink))
            plan->least_ns = MIN(plan->least_ns, (*sink)->least_ns);
    plan->keeps_watched |= !plan->least_ns && !selection->functions;
    bool keeps_all = plan->keeps_watched && !plan->from_ns && plan->to_ns == UINT64_MAX;
    return !keeps_all && !ledger->image->restart_times_ns->len;
}

void ct_ledger_open(struct ct_ledger *ledger, struct ct_query *query, struct ct_sink *const *sinks,
                    struct ct_totals *totals)
{
    const struct ct_trace *trace = query->trace;
    const struct ct_selection *selection = &query->selection;
    *totals = (struct ct_totals){.summary.end_ns = trace->start_ns, .flawed_inputs = g_hash_table_new(NULL, NULL)};
    *ledger = (struct ct_ledger){
        .query = query,
        .trace = trace,
        .totals = totals,
        .selection = selection,
        .cuts_stacks = ct_selection_cuts_stacks(selection) || query->window_start_ns,
        .from_ns = selection->from_ns ? trace->start_ns + selection->from_ns : query->window_start_ns,
        .to_ns = selection->to_ns ? trace->start_ns + selection->to_ns : UINT64_MAX,
        .used_functions = g_array_new(false, false, sizeof(uint32_t)),
        .used_rows = g_array_new(false, false, sizeof(uint32_t)),
    };
    ct_ledger_set_sinks(ledger, sinks, NULL);
    ledger->feed = ct_feed_open(trace, digest_wants(ledger));
    tally_every_row(ledger);
    ledger->accounts[CT_UNKNOWN_ROW].function = CT_UNLISTED_FUNCTION;
}

void ct_ledger_close(struct ct_ledger *ledger)
{
    ct_feed_close(ledger->feed);
    ct_totals_finish(ledger->totals);
    g_array_unref(ledger->used_rows);
    g_array_unref(ledger->used_functions);
    g_free(ledger->accounts);
    g_free(ledger->rows);
    g_free(ledger->roles);
}

void ct_account_release(struct ct_account *account, uint32_t row)
{
    GHashTable **holder = g_steal_pointer(&account->holder);
    if (!account->open_frames)
        return;
    *holder = *holder ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(*holder, GUINT_TO_POINTER(row), GSIZE_TO_POINTER(account->open_frames));
    account->open_frames = 0;
}

void ct_ledger_file(struct ct_ledger *ledger, const struct ct_part *part)
{
    ct_totals_add_tally(ledger->totals, ledger->image, part->row, &part->tally);
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++)
        if ((*sink)->add_part)
            (*sink)->add_part(*sink, part);
}

static void file_account(struct ct_ledger *ledger, uint32_t row)
{
    struct ct_account *account = &ledger->accounts[row];
    account->tally.open_at_exit = ct_ledger_saw_exit(ledger) ? account->tally.ended[CT_END_UNFINISHED] : 0;
    struct ct_part part = {ledger->stream, row, account->function, account->tally};
    if (ledger->part_holder)
        ledger->part_holder->add_part(ledger->part_holder, &part);
    else
        ct_ledger_file(ledger, &part);
    ct_tally_clear(&account->tally);
    ct_account_release(account, row);
    account->is_in_use = false;
}

void ct_ledger_turn_to(struct ct_ledger *ledger, const struct ct_stream *stream)
{
    if (stream == ledger->stream)
        return;
    for (guint i = 0; i < ledger->used_rows->len; i++)
        file_account(ledger, g_array_index(ledger->used_rows, uint32_t, i));
    g_array_set_size(ledger->used_rows, 0);
    ledger->stream = stream;
}

void ct_ledger_begin_image(struct ct_ledger *ledger, const struct ct_traced_image *image)
{
    for (guint i = 0; i < ledger->used_functions->len; i++)
        ledger->rows[g_array_index(ledger->used_functions, uint32_t, i)] = CT_NO_ROW;
    g_array_set_size(ledger->used_functions, 0);
    ledger->image = image;
    ledger->summary = (struct ct_summary){.window_start_ns = image->recording->window_start_ns};
}

void ct_ledger_end_image(struct ct_ledger *ledger)
{
    const struct ct_summary *summary = &ledger->summary;
    ct_ledger_turn_to(ledger, NULL);
    ct_totals_end_image(ledger->totals, ledger->image, summary);
    if (summary->damaged_chunks || summary->gaps || summary->imbalances)
        g_hash_table_add(ledger->totals->flawed_inputs, ledger->image->input);
    for (struct ct_sink *const *sink = ledger->sinks; *sink; sink++)
        if ((*sink)->end_image)
            (*sink)->end_image(*sink, ledger->image, summary);
}

struct ct_account *ct_ledger_use(struct ct_ledger *ledger, uint32_t row)
{
    struct ct_account *account = &ledger->accounts[row];
    if (!account->is_in_use)
        g_array_append_val(ledger->used_rows, row);
    account->is_in_use = true;
    return account;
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
    const struct ct_catalog_function *function = ct_image_function(ledger->image, id);
    if (function)
        return function->row;
    if (ledger->totals->row_count >= ledger->trace->limits.functions) {
        ct_refuse_past_limit(&ledger->error, ledger->trace->limits.functions, "functions");
        return CT_UNKNOWN_ROW;
    }
    g_autofree char *name = g_strdup_printf("(function %u of process %u)", id, ledger->image->info.pid);
    uint32_t row = ct_query_add_label(ledger->query, name);
    tally_every_row(ledger);
    return row;
}

uint32_t ct_ledger_row(struct ct_ledger *ledger, uint32_t function)
{
    if (function < ledger->row_room && ledger->rows[function])
        return ledger->rows[function];
    if (function >= CT_MAX_FUNCTIONS)
        return CT_UNKNOWN_ROW;
    if (function >= ledger->row_room) {
        uint32_t room = room_for(function + 1, ledger->row_room);
        ledger->rows = ct_grow_zeroed(ledger->rows, ledger->row_room, room, sizeof *ledger->rows);
        ledger->row_room = room;
    }
    g_array_append_val(ledger->used_functions, function);
    uint32_t row = ledger->rows[function] = look_up_row(ledger, function);
    ledger->accounts[row].function = function;
    return row;
}

void ct_ledger_count_row(struct ct_ledger *ledger, uint32_t row, uint64_t calls)
{
    ledger->accounts[row].counted_as = ledger->accounts[row].function + 1;
    if (ct_query_hides(ledger->query, row))
        return;
    if (ct_selection_needs_times(ledger->selection))
        ct_totals_add_unplaced(ledger->totals, calls);
    else
        ct_ledger_use(ledger, row)->tally.counted_calls += calls;
}

bool ct_ledger_has_counted(struct ct_ledger *ledger, uint32_t row)
{
    struct ct_account *account = &ledger->accounts[row];
    const struct ct_catalog_function *function =
        account->counted_as ? ct_image_function(ledger->image, account->counted_as - 1) : NULL;
    if (!function || function->row != row)
        return false;
    account->function = account->counted_as - 1;
    return true;
}

void ct_ledger_count_call(struct ct_ledger *ledger, uint32_t function, uint64_t time_ns)
{
    if (!ledger->image->restart_times_ns->len || time_ns >= ct_image_restart_ns(ledger->image, function))
        ct_ledger_count_row(ledger, ct_ledger_row(ledger, function), 1);
}

struct counter {
    uint32_t function;
    uint64_t calls;
};

static int compare_counters(const void *left, const void *right)
{
    return CT_COMPARE(((const struct counter *)left)->function, ((const struct counter *)right)->function);
}

/* Returns a checkpoint's counters, added up so that each function has one, for the caller to free. */
static GArray *read_counters(struct ct_ledger *ledger, const struct ct_checkpoint *checkpoint)
{
    GArray *counters = g_array_new(false, false, sizeof(struct counter));
    size_t size_bytes;
    const char *body = ct_fetch_body(ct_feed_fetcher(ledger->feed), checkpoint->body, &size_bytes);
    ledger->summary.damaged_chunks += !body || size_bytes < sizeof(struct ct_stream_info);
    uint64_t stored;
    for (size_t at = sizeof(struct ct_stream_info); body && at + sizeof stored <= size_bytes; at += sizeof stored) {
        memcpy(&stored, body + at, sizeof stored);
        struct counter counter = {ct_counter_function(stored), ct_counter_calls(stored)};
        g_array_append_val(counters, counter);
    }
    g_array_sort(counters, compare_counters);
    struct counter *all = (struct counter *)counters->data;
    guint count = 0;
    for (guint i = 0; i < counters->len; i++) {
        if (count && all[count - 1].function == all[i].function)
            all[count - 1].calls += all[i].calls;
        else
            all[count++] = all[i];
    }
    return g_array_set_size(counters, count);
}

/* Returns what each restarted function's counter stood at when it restarted, by its id. */
static GHashTable *counts_at_restart(struct ct_ledger *ledger, const struct ct_stream *stream)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; ledger->image->restart_times_ns->len && i < stream->checkpoints->len; i++) {
        const struct ct_checkpoint *checkpoint = &g_array_index(stream->checkpoints, struct ct_checkpoint, i);
        g_autoptr(GArray) counters = read_counters(ledger, checkpoint);
        for (guint k = 0; k < counters->len; k++) {
            struct counter counter = g_array_index(counters, struct counter, k);
            if (checkpoint->info.at_ns &&
                checkpoint->info.at_ns <= ct_image_restart_ns(ledger->image, counter.function))
                g_hash_table_insert(counts, GUINT_TO_POINTER(counter.function), GSIZE_TO_POINTER(counter.calls));
        }
    }
    return counts;
}

void ct_ledger_count_stream(struct ct_ledger *ledger, const struct ct_stream *stream)
{
    if (!stream->checkpoints->len || !ct_selection_has_stream(ledger->selection, stream))
        return;
    ct_ledger_turn_to(ledger, stream);
    g_autoptr(GHashTable) before = counts_at_restart(ledger, stream);
    g_autoptr(GArray) counters =
        read_counters(ledger, &g_array_index(stream->checkpoints, struct ct_checkpoint, stream->checkpoints->len - 1));
    for (guint i = 0; i < counters->len; i++) {
        struct counter counter = g_array_index(counters, struct counter, i);
        uint64_t earlier_calls = GPOINTER_TO_SIZE(g_hash_table_lookup(before, GUINT_TO_POINTER(counter.function)));
        if (counter.calls <= earlier_calls)
            continue;
        uint32_t row = look_up_row(ledger, counter.function);
        ledger->accounts[row].function = counter.function;
        ct_ledger_count_row(ledger, row, counter.calls - earlier_calls);
    }
}
