#include "report/reduce/trails.h"

#include "common/format/trace/events.h"

void ct_trails_begin_chunk(struct ct_trail_finder *finder, uint32_t event_count)
{
    /* At most half full, even if every event is an entry. */
    finder->slot_bits = g_bit_storage(event_count - 1) + 1;
    g_free(finder->slots);
    finder->slots = g_new0(uint32_t, (size_t)1 << finder->slot_bits);
}

static inline uint32_t *slot_for(struct ct_trail_finder finder, const struct ct_trail *trails, uint32_t parent,
                                 uint32_t row)
{
    size_t mask = ((size_t)1 << finder.slot_bits) - 1;
    for (size_t i = ((uint64_t)row << 32 | parent) * 0x9E3779B97F4A7C15 >> 40;; i++) {
        uint32_t *slot = &finder.slots[i & mask];
        if (!*slot || (trails[*slot].parent == parent && trails[*slot].row == row))
            return slot;
    }
}

void ct_trails_find(const struct ct_trail_finder *finder, struct ct_events stretch, const uint32_t *rows,
                    GArray *trails)
{
    struct ct_trail_finder table = *finder;
    uint32_t top = trails->len;
    uint32_t count = top + 1;
    struct ct_trail *all = (struct ct_trail *)g_array_set_size(trails, count + stretch.count)->data;
    all[top] = (struct ct_trail){0};
    uint64_t then_ns = stretch.times_ns[0];
    for (size_t i = 0; i < stretch.count; i++) {
        struct ct_trail *trail = &all[top];
        uint64_t passed_ns = stretch.times_ns[i] - then_ns;
        then_ns = stretch.times_ns[i];
        if (stretch.codes[i] == CT_END_RETURN) {
            trail->calls++;
            trail->self_ns += trail->open_ns + passed_ns;
            top = trail->parent;
            continue;
        }
        trail->open_ns += passed_ns;
        uint32_t row = rows[stretch.codes[i]];
        uint32_t *slot = slot_for(table, all, top, row);
        if (G_UNLIKELY(!*slot))
            all[ *slot = count++] = (struct ct_trail){.parent = top, .row = row};
        top = *slot;
        all[top].open_ns = 0;
    }
    g_array_set_size(trails, count);
}
