/* A drainer against a failing disk and against the lane's owner. The linker sends each append through this file. */
#include "common/format/spool/drain.h"

#include "common/format/trace/events.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BUFFER_EVENTS = 1024,
    BUFFERS = 4
};

static struct ct_spool spool;
static struct ct_output output;
static struct ct_drain drain;
static struct ct_lane *lane;
static bool (*before_append)(void);

bool __real_ct_output_append(struct ct_output *to, struct ct_packed packed);

bool __wrap_ct_output_append(struct ct_output *to, struct ct_packed packed)
{
    return (!before_append || before_append()) && __real_ct_output_append(to, packed);
}

/* One full buffer of entries, and one entry in the next. */
static void record(uint32_t stream)
{
    for (size_t i = 0; i <= BUFFER_EVENTS; i++)
        ct_lane_buffer(&spool.blocks[0], 0)[i] = ct_event_make(CT_CODE_FIRST_FUNCTION + 1, i);
    lane->begun = 2;
    lane->cursor = (BUFFER_EVENTS + 1ULL) << CT_CURSOR_COUNT_SHIFT;
    lane->stream = stream;
}

static void begin(void)
{
    output.fd = memfd_create("trace", 0);
    cr_assert(ct_output_begin(&output, 1, "") && ct_spool_create(&spool, NULL));
    lane = ct_spool_add_lane(&spool, NULL, BUFFER_EVENTS, BUFFERS);
    drain = (struct ct_drain){.packer = ct_packer_open(), .spool = &spool, .output = &output};
    record(1);
}

TestSuite(drain, .init = begin);

static bool exceed_quota(void)
{
    errno = EDQUOT;
    return false;
}

Test(drain, size_limit_counts_the_calls_that_do_not_fit)
{
    spool.header->max_output_bytes = output.header.committed_bytes;

    cr_assert(ct_drain_stream(&drain, &spool.blocks[0]));

    cr_assert_eq(output.header.lost_calls, BUFFER_EVENTS + 1);
    cr_assert_eq(output.header.flags, CT_FILE_SIZE_LIMIT);
}

Test(drain, exceeded_quota_is_not_the_size_limit)
{
    spool.header->max_output_bytes = 1 << 30;
    before_append = exceed_quota;

    cr_assert_not(ct_drain_stream(&drain, &spool.blocks[0]));

    cr_assert_eq(errno, EDQUOT);
    cr_assert_eq(output.header.flags, 0);
}

Test(drain, exceeded_quota_in_a_snapshot_leaves_the_spool_alone)
{
    spool.header->max_output_bytes = 1 << 30;
    before_append = exceed_quota;
    drain.copying = true;
    cr_assert_eq(mprotect(lane, spool.blocks[0].size_bytes, PROT_READ), 0);

    cr_assert_not(ct_drain_stream(&drain, &spool.blocks[0]));
}

static bool give_lane_to_another_thread(void)
{
    ct_lane_reset(&spool.blocks[0]);
    record(2);
    return true;
}

Test(drain, late_drainer_leaves_the_next_stream_of_a_lane_alone)
{
    before_append = give_lane_to_another_thread;

    cr_assert(ct_drain_oldest_buffer(&drain, &spool.blocks[0]));

    cr_assert_eq(ct_lane_drained(lane), 0);
}
