#include "report/export/timeline.h"

#include "report/compare.h"
#include "report/words.h"

/* An open call. Its token is its index in frames, where 0 is above the roots. */
struct open_slice {
    uint64_t start_ns;
    uint64_t number;
    uint32_t depth;
    uint32_t next_free;
};

static struct open_slice *frame_at(const struct ct_timeline *timeline, uint64_t token)
{
    return &g_array_index(timeline->frames, struct open_slice, token);
}

static uint64_t weight_ns(const struct ct_slice *call)
{
    return call->weight_ns;
}

static int compare_longest_first(const void *left, const void *right)
{
    return CT_COMPARE(weight_ns(right), weight_ns(left));
}

/* Keeps at most count calls. Equal calls go together, so a kept call has its caller, and the cut is one duration. */
static void drop_shortest(struct ct_timeline *timeline, guint count)
{
    GArray *slices = timeline->slices;
    if (slices->len <= count)
        return;
    g_array_sort(slices, compare_longest_first);
    timeline->sink.least_ns = weight_ns(&g_array_index(slices, struct ct_slice, count)) + 1;
    while (count && weight_ns(&g_array_index(slices, struct ct_slice, count - 1)) < timeline->sink.least_ns)
        count--;
    timeline->short_calls += slices->len - count;
    for (guint i = count; i < slices->len; i++)
        timeline->value_bytes -= ct_values_size_bytes(g_array_index(slices, struct ct_slice, i).values);
    g_array_set_size(slices, count);
}

static uint64_t enter(struct ct_sink *sink, const struct ct_event_place *place, uint64_t caller)
{
    struct ct_timeline *timeline = (struct ct_timeline *)sink;
    uint32_t token = timeline->free_frame;
    if (token)
        timeline->free_frame = frame_at(timeline, token)->next_free;
    else
        token = g_array_set_size(timeline->frames, timeline->frames->len + 1)->len - 1;
    uint32_t depth = frame_at(timeline, caller)->depth + 1;
    *frame_at(timeline, token) = (struct open_slice){place->time_ns, ++timeline->begun, depth, 0};
    return token;
}

static void clear_slice(void *pointer)
{
    struct ct_slice *slice = pointer;
    if (slice->row != CT_NO_ROW)
        ct_values_unref(slice->values);
}

static void keep_call(struct ct_timeline *timeline, const struct ct_slice *slice)
{
    timeline->value_bytes += ct_values_size_bytes(ct_values_ref(slice->values));
    if (g_array_append_vals(timeline->slices, slice, 1)->len == 2 * timeline->limits.calls)
        drop_shortest(timeline, timeline->limits.calls);
    while (timeline->value_bytes > timeline->limits.value_bytes)
        drop_shortest(timeline, timeline->slices->len / 2);
}

static void add_call(struct ct_timeline *timeline, const struct ct_event_place *place, const struct ct_call *call,
                     const struct open_slice *frame)
{
    struct ct_slice slice = {
        .stream = place->stream,
        .fiber = place->fiber,
        .row = place->row,
        .start_ns = frame->start_ns,
        .end_ns = MAX(place->time_ns, frame->start_ns),
        .number = frame->number,
        .last_inner_number = timeline->begun,
        .total_ns = call->total_ns,
        .origin = call->origin,
        .ending = call->ending,
        .values = call->values,
    };
    slice.weight_ns = timeline->by_cpu ? call->cpu_total_ns : slice.end_ns - slice.start_ns;
    if (frame->depth > timeline->limits.depth)
        timeline->deep_calls++;
    else if (weight_ns(&slice) < timeline->sink.least_ns)
        timeline->short_calls++;
    else
        keep_call(timeline, &slice);
}

static void leave(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_call *call, uint64_t token)
{
    struct ct_timeline *timeline = (struct ct_timeline *)sink;
    if (call->kept)
        add_call(timeline, place, call, frame_at(timeline, token));
    frame_at(timeline, token)->next_free = timeline->free_frame;
    timeline->free_frame = token;
}

static void count_calls(struct ct_sink *sink, uint32_t depth, uint64_t calls)
{
    struct ct_timeline *timeline = (struct ct_timeline *)sink;
    *(depth > timeline->limits.depth ? &timeline->deep_calls : &timeline->short_calls) += calls;
}

static const struct ct_happening *keep_happening(struct ct_timeline *timeline, const struct ct_happening *happening)
{
    size_t kept_bytes = MIN(happening->size_bytes, timeline->limits.instant_bytes);
    struct ct_happening *copy = g_malloc(sizeof *copy + kept_bytes);
    *copy = *happening;
    copy->bytes = memcpy(copy + 1, happening->bytes, kept_bytes);
    g_ptr_array_add(timeline->happenings, copy);
    return copy;
}

static void happen(struct ct_sink *sink, const struct ct_event_place *place, const struct ct_happening *happening)
{
    struct ct_timeline *timeline = (struct ct_timeline *)sink;
    if (happening->code != CT_OP_MARK && happening->code != CT_OP_USER_EVENT)
        return;
    if (timeline->instants->len == timeline->limits.instants) {
        timeline->late_instants++;
        return;
    }
    struct ct_slice instant = {
        .stream = place->stream,
        .fiber = place->fiber,
        .start_ns = place->time_ns,
        .end_ns = place->time_ns,
        .number = ++timeline->begun,
        .happening = keep_happening(timeline, happening),
    };
    g_array_append_val(timeline->instants, instant);
}

void ct_timeline_init(struct ct_timeline *timeline, struct ct_timeline_limits limits, bool by_cpu)
{
    *timeline = (struct ct_timeline){
        .sink = {.enter = enter, .leave = leave, .happen = happen, .count_calls = count_calls, .wants_values = true},
        .limits = limits,
        .by_cpu = by_cpu,
        .slices = g_array_new(false, false, sizeof(struct ct_slice)),
        .instants = g_array_new(false, false, sizeof(struct ct_slice)),
        .happenings = g_ptr_array_new_with_free_func(g_free),
        .frames = g_array_set_size(g_array_new(false, true, sizeof(struct open_slice)), 1),
    };
    g_array_set_clear_func(timeline->slices, clear_slice);
}

void ct_timeline_clear(struct ct_timeline *timeline)
{
    g_clear_pointer(&timeline->slices, g_array_unref);
    g_clear_pointer(&timeline->instants, g_array_unref);
    g_clear_pointer(&timeline->happenings, g_ptr_array_unref);
    g_clear_pointer(&timeline->frames, g_array_unref);
}

int ct_slice_compare_tracks(const struct ct_slice *a, const struct ct_slice *b)
{
    const struct ct_traced_image *image_a = a->stream->image;
    const struct ct_traced_image *image_b = b->stream->image;
    if (image_a->process != image_b->process)
        return CT_COMPARE(image_a->process, image_b->process);
    if (image_a != image_b)
        return CT_COMPARE(image_a->info.start.ns, image_b->info.start.ns) ?: CT_COMPARE(image_a->id, image_b->id);
    return a->fiber || b->fiber ? CT_COMPARE(a->fiber, b->fiber) : CT_COMPARE(a->stream->number, b->stream->number);
}

static int compare_by_track(const void *left, const void *right)
{
    const struct ct_slice *a = left;
    const struct ct_slice *b = right;
    return ct_slice_compare_tracks(a, b) ?: CT_COMPARE(a->number, b->number);
}

static void add_notes(const struct ct_timeline *timeline, GPtrArray *notes)
{
    if (timeline->short_calls)
        CT_SAY(notes,
               "the timeline leaves out %s shorter than %s ns%s; --from, --to and "
               "--thread make room for them",
               ct_words_quantity(timeline->short_calls, "call", "calls").chars,
               ct_words_count(timeline->sink.least_ns).chars, timeline->by_cpu ? " of CPU time" : "");
    if (timeline->deep_calls)
        CT_SAY(notes, "the timeline leaves out %s more than %u frames deep",
               ct_words_quantity(timeline->deep_calls, "call", "calls").chars, timeline->limits.depth);
    if (timeline->late_instants)
        CT_SAY(notes, "the timeline has %s marks and events, and leaves out %s more",
               ct_words_count(timeline->limits.instants).chars, ct_words_count(timeline->late_instants).chars);
}

void ct_timeline_finish(struct ct_timeline *timeline, struct ct_findings *findings)
{
    drop_shortest(timeline, timeline->limits.calls);
    g_array_append_vals(timeline->slices, timeline->instants->data, timeline->instants->len);
    g_array_sort(timeline->slices, compare_by_track);
    add_notes(timeline, findings->notes);
}
