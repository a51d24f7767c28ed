/* What the assembly knows of the runtime's structures. The build compiles this and keeps its .equ lines as layout.inc.
 */
#include "preload/code/levels.h"
#include "preload/probes/libcalls/records.h"
#include "preload/probes/x86_64/neighbours.h"
#include "preload/record/log.h"

#include <sys/rseq.h>

#define VALUE(name, value) __asm__(".equ " #name ", %c0" : : "i"(value))
#define FIELD(name, type, field) VALUE(name, offsetof(struct type, field))

_Static_assert(!(CT_LANE_VARIANTS & ~0xFF00), "the low byte closes the fast path, and the high two are a site's route");
_Static_assert(offsetof(struct ct_site, route.level) == offsetof(struct ct_site, route) + 3, "it is read by a shift");
_Static_assert(!offsetof(struct ct_live, recording) && !offsetof(struct ct_levels, any_untimed), "both are read bare");
_Static_assert(sizeof(struct ct_call_tally) == 32, "it is found by a shift");

void ct_layout(void)
{
    FIELD(THREAD_LANE, ct_thread, lane);
    FIELD(THREAD_FRAMES, ct_thread, frames);
    FIELD(THREAD_BUFFER, ct_thread, buffer);
    FIELD(THREAD_LAST_TICKS, ct_thread, last_ticks);
    FIELD(THREAD_INDEX_MASK, ct_thread, index_mask);
    FIELD(THREAD_TOP, ct_thread, top);
    FIELD(THREAD_RSEQ_CS, ct_thread, rseq_cs);
    FIELD(THREAD_FIBER, ct_thread, fiber);
    FIELD(THREAD_LAST_TOP, ct_thread, last_top);
    FIELD(THREAD_OUTERMOST, ct_thread, outermost);
    FIELD(THREAD_SAMPLE_HEAD, ct_thread, sample_head);
    FIELD(THREAD_SAMPLE_TAIL, ct_thread, sample_tail);
    FIELD(THREAD_FUEL, ct_thread, attention.fuel);
    FIELD(THREAD_TALLIES, ct_thread, tallies);
    FIELD(THREAD_READINGS_LEFT, ct_thread, sharing.readings_left);
    FIELD(THREAD_GAP, ct_thread, sharing.gap);
    FIELD(THREAD_HOOKS_UNTIL_LESSON, ct_thread, sharing.hooks_until_lesson);
    VALUE(MOST_SHARED_READINGS, CT_MOST_SHARED_READINGS);
    VALUE(NEIGHBOUR_MASK, (CT_NEIGHBOUR_PLACES - 1) * sizeof *ct_neighbours);
    VALUE(OUTERMOST_MASK, CT_OUTERMOST_PLACES - 1);
    FIELD(FIBER_LAG_TICKS, ct_fiber, lag_ticks);

    FIELD(LANE_CURSOR, ct_lane, cursor);
    FIELD(LANE_FLAGS, ct_lane, flags);
    FIELD(LANE_TABLE_HITS, ct_lane, info.outcomes[CT_OUTCOME_TABLE]);
    FIELD(LANE_COUNTERS, ct_lane, counters);
    VALUE(LANE_COUNTER_MASK, CT_LANE_COUNTERS - 1);
    VALUE(COUNTER_ID_MASK, (1 << CT_COUNTER_ID_BITS) - 1);

    FIELD(SITE_ADDRESS, ct_site, address);
    FIELD(SITE_FUNCTION, ct_site, function);
    FIELD(SITE_NEXT, ct_site, next);
    FIELD(SITE_CFA_OFFSET, ct_site, cfi.cfa_offset);
    FIELD(SITE_FROM_FP, ct_site, route.from_fp);
    FIELD(SITE_CFI_FROM_FP, ct_site, cfi.from_fp);
    FIELD(SITE_CFI_KIND, ct_site, cfi.kind);
    VALUE(CFI_FRAME, CT_CFI_FRAME);
    FIELD(SITE_BIT, ct_site, bit);
    FIELD(SITE_CONFLICTS, ct_site, conflicts);
    FIELD(SITE_ID, ct_site, id);
    FIELD(SITE_CODE, ct_site, code);
    FIELD(SITE_ROUTE, ct_site, route);
    FIELD(SITE_LEVEL, ct_site, route.level);
    FIELD(SITE_RELAY, ct_site, relay);
    VALUE(SITE_BUCKET_MASK, (CT_SITE_BUCKETS - 1) * sizeof(void *));

    /* The top frame's fields, from the frames plus a cursor's low half. */
    VALUE(FRAME_BYTES, sizeof(struct ct_frame));
    FIELD(TOP_CFA, ct_frames, at[0].cfa);
    FIELD(TOP_SP, ct_frames, at[0].sp);
    FIELD(TOP_RETURN, ct_frames, at[0].return_address);
    FIELD(TOP_FUNCTION, ct_frames, at[0].function);
    FIELD(TOP_SITE, ct_frames, at[0].site);
    FIELD(TOP_BITS, ct_frames, at[0].group_bits);
    FIELD(TOP_ENTERED_TICKS, ct_frames, at[0].entered_ticks);

    FIELD(TALLY_ID, ct_call_tally, id);
    FIELD(TALLY_LEFT, ct_call_tally, left);
    FIELD(TALLY_TICKS, ct_call_tally, ticks);
    VALUE(TALLY_MASK, CT_TALLIES - 1);
    VALUE(TALLY_SHIFT, __builtin_ctz(sizeof(struct ct_call_tally)));

    FIELD(WAY_TARGET, ct_way_in, target);
    FIELD(WAY_SITE, ct_way_in, site);
    FIELD(IMPORT_UNBOUND, ct_import, unbound);
    FIELD(IMPORT_RELOCATION_INDEX, ct_import, relocation_index);
    FIELD(TRAMPOLINE_DESTINATION, ct_trampoline, destination);
    FIELD(TRAMPOLINE_RETURN_ADDRESS, ct_trampoline, return_address);

    VALUE(CURSOR_COUNT_SHIFT, CT_CURSOR_COUNT_SHIFT);
    VALUE(LANE_MEASURING, CT_LANE_MEASURING);
    VALUE(RSEQ_SIGNATURE, RSEQ_SIG);
    VALUE(END_RETURN, CT_END_RETURN);
    VALUE(SAME_TIME, CT_EVENT_SAME_TIME);
    VALUE(LEVEL_COUNT, CT_LEVEL_COUNT);
    VALUE(TICK_SHIFT, CT_CYCLE_TICK_SHIFT);
    VALUE(LONG_GAP_TICKS, CT_LONG_GAP_TICKS);
}
