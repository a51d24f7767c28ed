#include "report/reduce/digest.h"

#include "common/format/trace/events.h"
#include "report/reduce/grow.h"

/* A stamp is a time above an event's index, so one subtraction gives both a call's duration and its hooks. Stamps
 * count modulo 2^64. No sum of them exceeds the stretch itself, so neither part overflows. */
enum {
    INDEX_BITS = 17
};
_Static_assert(CT_MAX_CHUNK_EVENTS < 1 << INDEX_BITS && INDEX_BITS + CT_DURATION_BITS <= 64, "a stamp holds both");

/* One row's calls in the current stretch. */
struct row_sum {
    uint64_t self;
    uint64_t total;
    uint64_t counts;   /* the high half counts the calls that ended, and the low half the open frames */
    uint64_t too_long; /* the stretch stops before the return of a call that lasts this long */
    uint32_t row;
    bool is_used;
    bool is_hidden;
};

#define ONE_CALL ((uint64_t)1 << 32)

struct digest_frame {
    struct row_sum *sum; /* NULL in frames[0], and at depths that the stretch has not reached */
    uint64_t start;
    uint64_t earlier_callees; /* the time of its caller's callees when this frame was entered */
};

struct ct_digester {
    const struct ct_traced_image *image;
    size_t code_room;
    uint32_t *rows;           /* by the code that enters a function of that image; CT_NO_ROW until first met */
    GArray *known_codes;      /* the codes that have an entry in rows */
    struct row_sum **by_code; /* NULL until the stretch meets the code */

    struct row_sum *sums; /* by row */
    uint64_t *durations;
    uint32_t used_count;
    uint32_t *used_codes; /* the codes that the current stretch has met */
    struct digest_frame *frames;
    bool *scratch;
    uint32_t event_room; /* the arrays from durations on fit a chunk of this many events */
    uint32_t *callee_places;
    uint64_t too_long; /* for the rows that are picked */
    struct ct_digest_wants wants;
    struct ct_trail_finder trail_finder;
};

void ct_digest_init(struct ct_digest *digest)
{
    *digest = (struct ct_digest){
        .stretches = g_array_new(false, false, sizeof(struct ct_stretch)),
        .sums = g_array_new(false, false, sizeof(struct ct_stretch_sum)),
        .frames = g_array_new(false, false, sizeof(struct ct_stretch_frame)),
        .durations = g_array_new(false, false, sizeof(uint64_t)),
        .trails = g_array_new(false, false, sizeof(struct ct_trail)),
        .callees = g_array_new(false, false, sizeof(struct ct_stretch_callee)),
        .depths = g_array_new(false, false, sizeof(uint32_t)),
    };
}

void ct_digest_clear(struct ct_digest *digest)
{
    g_array_unref(digest->stretches);
    g_array_unref(digest->sums);
    g_array_unref(digest->frames);
    g_array_unref(digest->durations);
    g_array_unref(digest->trails);
    g_array_unref(digest->callees);
    g_array_unref(digest->depths);
}

struct ct_digester *ct_digester_open(uint32_t row_count, struct ct_digest_wants wants)
{
    struct ct_digester *digester = g_new0(struct ct_digester, 1);
    digester->known_codes = g_array_new(false, false, sizeof(uint32_t));
    digester->sums = g_new0(struct row_sum, row_count);
    digester->callee_places = wants.callees ? g_new0(uint32_t, row_count) : NULL;
    digester->wants = wants;
    return digester;
}

void ct_digester_close(struct ct_digester *digester)
{
    g_free(digester->trail_finder.slots);
    g_free(digester->callee_places);
    g_free(digester->scratch);
    g_free(digester->frames);
    g_free(digester->used_codes);
    g_free(digester->durations);
    g_free(digester->sums);
    g_array_unref(digester->known_codes);
    g_free(digester->by_code);
    g_free(digester->rows);
    g_free(digester);
}

static void make_room(struct ct_digester *digester, uint32_t events)
{
    digester->event_room = 1U << g_bit_storage(events - 1);
    digester->durations = g_renew(uint64_t, digester->durations, digester->event_room);
    digester->used_codes = g_renew(uint32_t, digester->used_codes, digester->event_room);
    g_free(digester->frames);
    digester->frames = g_new0(struct digest_frame, digester->event_room + 2); /* with an empty one at each end */
    digester->scratch = g_renew(bool, digester->scratch, digester->event_room);
}

static void turn_to_image(struct ct_digester *digester, const struct ct_traced_image *image)
{
    for (guint i = 0; i < digester->known_codes->len; i++)
        digester->rows[g_array_index(digester->known_codes, uint32_t, i)] = CT_NO_ROW;
    g_array_set_size(digester->known_codes, 0);
    digester->image = image;
}

/* Returns CT_NO_ROW if the code enters no function, or a nameless one, whose row only the replay's thread can add, or
 * one whose values are wanted. */
__attribute__((noinline)) static uint32_t look_up_row(struct ct_digester *digester, uint32_t code)
{
    uint32_t id = code - CT_CODE_FIRST_FUNCTION;
    const struct ct_catalog_function *function = id < CT_MAX_FUNCTIONS ? ct_image_function(digester->image, id) : NULL;
    if (!function || (uint64_t)function->row >> (64 - CT_DURATION_BITS) ||
        (digester->wants.values && ct_image_signature(digester->image, id)))
        return CT_NO_ROW;
    if (code >= digester->code_room) {
        size_t room = 2 * (size_t)code;
        digester->rows = ct_grow_zeroed(digester->rows, digester->code_room, room, sizeof *digester->rows);
        digester->by_code = ct_grow_zeroed(digester->by_code, digester->code_room, room, sizeof(struct row_sum *));
        digester->code_room = room;
    }
    g_array_append_val(digester->known_codes, code);
    return digester->rows[code] = function->row;
}

/* Returns false if the stretch cannot go on with this code. */
static inline bool meet_code(struct ct_digester *digester, uint32_t code)
{
    uint32_t row = code < digester->code_room ? digester->rows[code] : CT_NO_ROW;
    if (!row && !(row = look_up_row(digester, code)))
        return false;
    struct row_sum *sum = digester->by_code[code] = &digester->sums[row];
    sum->row = row;
    sum->is_hidden = digester->wants.roles[row] & CT_ROLE_HIDDEN;
    sum->too_long = digester->wants.roles[row] & CT_ROLE_UNPICKED ? UINT64_MAX : digester->too_long;
    sum->is_used = !sum->is_hidden;
    digester->used_codes[digester->used_count++] = code;
    return true;
}

/* How far a stretch has come. */
struct digest_walk {
    size_t index;
    struct digest_frame *top;
    uint64_t callees; /* of the top frame */
    uint64_t *next_duration;
};

static inline uint64_t stamp_at(const uint64_t *times_ns, size_t index)
{
    return (times_ns[index] << INDEX_BITS) + index;
}

static inline void end_call(struct digest_walk *walk, struct row_sum *sum, uint64_t total, uint64_t counted,
                            bool with_durations)
{
    if (!(uint32_t)(sum->counts += counted))
        sum->total += total;
    walk->callees += total;
    if (with_durations)
        *walk->next_duration++ = (uint64_t)sum->row << CT_DURATION_BITS | total >> INDEX_BITS;
}

static inline void open_frame(struct digest_walk *walk, struct row_sum *sum, const uint64_t *times_ns)
{
    sum->counts++;
    walk->top++;
    walk->top->start = stamp_at(times_ns, walk->index);
    walk->top->earlier_callees = walk->callees;
    walk->callees = 0;
}

/* The loop is compiled for each common choice, so that it pays only for what is wanted. */
struct extras {
    bool durations;
    bool hides;
    bool stops_at_long_calls;
};

/* Nearly every event of a trace goes through here. Stops at a code that the stretch has not met, such as the one after
 * the last event, or at a return that is not the stretch's to take. */
__attribute__((always_inline)) static inline void take_met_calls(const struct ct_digester *digester,
                                                                 struct ct_events events, struct digest_walk *walk,
                                                                 struct extras extras)
{
    struct row_sum *const *by_code = digester->by_code;
    size_t code_room = digester->code_room;
    for (size_t code = events.codes[walk->index];;) {
        for (; code == CT_END_RETURN; code = events.codes[++walk->index]) {
            const struct digest_frame *frame = walk->top;
            struct row_sum *sum = frame->sum;
            if (G_UNLIKELY(!sum))
                return;
            if (extras.hides && sum->is_hidden) {
                walk->callees += frame->earlier_callees; /* its callees become its caller's */
                walk->top--;
                continue;
            }
            uint64_t total = stamp_at(events.times_ns, walk->index) - frame->start;
            if (extras.stops_at_long_calls && G_UNLIKELY(total >= sum->too_long))
                return;
            sum->self += total - walk->callees;
            walk->callees = frame->earlier_callees;
            walk->top--;
            end_call(walk, sum, total, ONE_CALL - 1, extras.durations);
        }
        struct row_sum *sum;
        for (;; walk->index++) {
            if (G_UNLIKELY(code >= code_room || !(sum = by_code[code])))
                return;
            walk->top[1].sum = sum;
            if ((code = events.codes[walk->index + 1]) == CT_END_RETURN)
                break;
            open_frame(walk, sum, events.times_ns);
        }
        /* A call that has no callees needs no frame, unless it is to be left open. */
        uint64_t total = ((events.times_ns[walk->index + 1] - events.times_ns[walk->index]) << INDEX_BITS) + 1;
        if (extras.stops_at_long_calls && G_UNLIKELY(total >= sum->too_long)) {
            open_frame(walk, sum, events.times_ns);
            walk->index++;
            return;
        }
        sum->self += total;
        if (!extras.hides || !sum->is_hidden)
            end_call(walk, sum, total, ONE_CALL, extras.durations);
        code = events.codes[walk->index += 2];
    }
}

__attribute__((always_inline)) static inline struct digest_walk
take_calls_with(struct ct_digester *digester, struct ct_events events, size_t first, struct extras extras)
{
    struct digest_walk walk = {first, digester->frames, 0, digester->durations};
    while (meet_code(digester, events.codes[walk.index]))
        take_met_calls(digester, events, &walk, extras);
    return walk;
}

__attribute__((noinline)) static struct digest_walk take_calls(struct ct_digester *digester, struct ct_events events,
                                                               size_t first)
{
    const struct ct_digest_wants *wants = &digester->wants;
    bool stops_at_long_calls = wants->callees || wants->depths;
    if (wants->hides || (stops_at_long_calls && wants->durations))
        return take_calls_with(digester, events, first, (struct extras){wants->durations, true, true});
    if (stops_at_long_calls)
        return take_calls_with(digester, events, first, (struct extras){.stops_at_long_calls = true});
    if (wants->durations)
        return take_calls_with(digester, events, first, (struct extras){.durations = true});
    return take_calls_with(digester, events, first, (struct extras){0});
}

static struct ct_cost cost_of(uint64_t stamp)
{
    return (struct ct_cost){stamp >> INDEX_BITS, stamp & ((1 << INDEX_BITS) - 1)};
}

/* Moves the stretch's sums into the digest and zeroes them. Several codes can share one sum. */
static void file_sums(struct ct_digester *digester, GArray *sums)
{
    guint count = sums->len;
    g_array_set_size(sums, count + digester->used_count);
    for (uint32_t i = 0; i < digester->used_count; i++) {
        uint32_t code = digester->used_codes[i];
        struct row_sum *sum = g_steal_pointer(&digester->by_code[code]);
        if (sum->is_used)
            g_array_index(sums, struct ct_stretch_sum, count++) =
                (struct ct_stretch_sum){sum->row, code - CT_CODE_FIRST_FUNCTION, sum->counts / ONE_CALL,
                                        cost_of(sum->self), cost_of(sum->total)};
        *sum = (struct row_sum){0};
    }
    g_array_set_size(sums, count);
    digester->used_count = 0;
}

static void file_frames(const struct ct_digester *digester, const struct ct_events *events, uint32_t first,
                        const struct digest_walk *walk, GArray *frames)
{
    for (const struct digest_frame *frame = digester->frames + 1; frame <= walk->top; frame++) {
        uint32_t index = cost_of(frame->start).hooks;
        struct ct_stretch_frame open = {
            .function = events->codes[index] - CT_CODE_FIRST_FUNCTION,
            .start = {events->times_ns[index], index - first},
            .callees = cost_of(frame < walk->top ? frame[1].earlier_callees : walk->callees),
        };
        g_array_append_val(frames, open);
    }
}

/* It overwrites the events, but for the last one's time. */
static void sift(struct ct_digester *digester, struct ct_events stretch, uint32_t greatest_depth,
                 struct ct_digest *digest)
{
    const struct ct_digest_wants *wants = &digester->wants;
    if (wants->hides && (wants->trails || wants->callees || wants->depths))
        stretch.count = ct_sift_out_hidden(stretch, digester->rows, wants->roles, digester->scratch);
    if (wants->trails)
        ct_trails_find(&digester->trail_finder, stretch, digester->rows, digest->trails);
    if (wants->callees)
        ct_sift_callees(stretch, digester->rows, digester->callee_places, digest->callees);
    if (wants->depths)
        ct_sift_depths(stretch, greatest_depth, digest->depths);
}

/* A chunk whose stretches are being replaced. */
struct progress {
    struct ct_events *events;
    uint32_t index; /* of the next event to read */
    uint32_t kept;  /* and of the next to write */
    uint64_t least_ns;
    struct ct_digest *digest;
};

/* Returns how many events the next stretch has. If there are any, it is added to the digest. */
static uint32_t take_stretch(struct ct_digester *digester, const struct progress *progress, bool is_watched)
{
    const struct ct_events *events = progress->events;
    struct ct_digest *digest = progress->digest;
    uint32_t first = progress->index;
    uint32_t code = events->codes[first];
    if (code < CT_CODE_FIRST_FUNCTION || code >= CT_CODE_OPERAND ||
        (events->times_ns[events->count - 1] - events->times_ns[first]) >> CT_DURATION_BITS)
        return 0;
    struct digest_walk walk = take_calls(digester, *events, first);
    if (walk.index == first)
        return 0;

    struct ct_stretch stretch = {
        .index = progress->kept,
        .is_watched = is_watched,
        .start_ns = events->times_ns[first],
        .events = walk.index - first,
        .callees = cost_of(walk.top > digester->frames ? digester->frames[1].earlier_callees : walk.callees),
        .first_sum = digest->sums->len,
        .first_frame = digest->frames->len,
        .frame_count = walk.top - digester->frames,
        .first_duration = digest->durations->len,
        .duration_count = is_watched ? walk.next_duration - digester->durations : 0,
        .first_trail = digest->trails->len,
        .first_callee = digest->callees->len,
        .first_depth = digest->depths->len,
    };
    while (digester->frames[stretch.greatest_depth + 1].sum)
        digester->frames[++stretch.greatest_depth].sum = NULL;
    file_sums(digester, digest->sums);
    stretch.sum_count = digest->sums->len - stretch.first_sum;
    file_frames(digester, events, first, &walk, digest->frames);
    g_array_append_vals(digest->durations, digester->durations, stretch.duration_count);
    struct ct_events own = {stretch.events, events->codes + first, events->times_ns + first};
    if (is_watched)
        sift(digester, own, stretch.greatest_depth, digest);
    stretch.trail_count = digest->trails->len - stretch.first_trail;
    stretch.callee_count = digest->callees->len - stretch.first_callee;
    stretch.depth_count = digest->depths->len - stretch.first_depth;
    g_array_append_val(digest->stretches, stretch);
    return stretch.events;
}

static void keep_until(struct progress *progress, uint32_t end)
{
    struct ct_events *events = progress->events;
    uint32_t count = end - progress->index;
    memmove(events->codes + progress->kept, events->codes + progress->index, count * sizeof *events->codes);
    memmove(events->times_ns + progress->kept, events->times_ns + progress->index, count * sizeof *events->times_ns);
    progress->index = end;
    progress->kept += count;
}

static void digest_until(struct ct_digester *digester, struct progress *progress, uint32_t end, bool is_watched)
{
    struct ct_events *events = progress->events;
    bool is_limited = is_watched && !(progress->least_ns >> CT_DURATION_BITS);
    digester->too_long = is_limited ? progress->least_ns << INDEX_BITS : UINT64_MAX;
    uint32_t next_code = events->codes[end];
    events->codes[end] = CT_OP_NOTHING;
    for (; progress->index < end; progress->kept++) {
        uint32_t taken = take_stretch(digester, progress, is_watched);
        events->codes[progress->kept] = taken ? CT_OP_NOTHING : events->codes[progress->index];
        progress->index += taken ?: 1;
        events->times_ns[progress->kept] = events->times_ns[progress->index - 1];
    }
    events->codes[end] = next_code;
}

/* Returns the index of the first unread event that is not before this time, or else the count. */
static uint32_t index_at(const struct progress *progress, uint64_t time_ns)
{
    const struct ct_events *events = progress->events;
    uint32_t index = events->times_ns[events->count - 1] < time_ns ? events->count : progress->index;
    while (index < events->count && events->times_ns[index] < time_ns)
        index++;
    return index;
}

void ct_digest_events(struct ct_digester *digester, const struct ct_traced_image *image, struct ct_events *events,
                      uint32_t first, struct ct_digest_plan plan, struct ct_digest *digest)
{
    if (events->count > digester->event_room)
        make_room(digester, events->count);
    if (image != digester->image)
        turn_to_image(digester, image);
    g_array_set_size(digest->stretches, 0);
    g_array_set_size(digest->sums, 0);
    g_array_set_size(digest->frames, 0);
    g_array_set_size(digest->durations, 0);
    g_array_set_size(digest->trails, 0);
    g_array_set_size(digest->callees, 0);
    g_array_set_size(digest->depths, 0);
    if (digester->wants.trails)
        ct_trails_begin_chunk(&digester->trail_finder, events->count);
    events->codes[events->count] = CT_OP_NOTHING;

    struct progress progress = {events, first, first, plan.least_ns, digest};
    digest_until(digester, &progress, index_at(&progress, plan.from_ns), false);
    uint32_t watched_end = index_at(&progress, plan.to_ns);
    if (plan.keeps_watched)
        keep_until(&progress, watched_end);
    else
        digest_until(digester, &progress, watched_end, true);
    digest_until(digester, &progress, events->count, false);
    events->count = progress.kept;
}
