/* Traces that are cut, damaged or too large. */
#include "tests/unit/story.h"

#include <unistd.h>

TestSuite(damage, .init = story_begin, .fini = story_end);

static uint64_t middle_chunk;
static uint64_t last_chunk;

static void write_three_chunks(void)
{
    story_chunk(1, "0 +main 10 +first 20 return");
    story_chunk(1, "20 @0.1:main 30 +second 40 return 50 +third");
    middle_chunk = story.last_record_offset;
    story_chunk(1, "50 @0.1:main,third 60 return 70 return");
    last_chunk = story.last_record_offset;
    story_finish(CT_IMAGE_EXITED, 1000);
}

static void expect_incomplete(const char *cause)
{
    expect_part(story_report("--format json"), "\"complete\": false");
    cr_expect_eq(story.status, 0);
    expect_part(story.err, cause);
    story_report("--strict");
    cr_expect_eq(story.status, 1);
}

static void expect_refusal(const char *options, const char *cause)
{
    expect_text(story_report(options), "");
    cr_expect_eq(story.status, 1);
    expect_part(story.err, cause);
    cr_expect_eq(strchr(story.err, '\n')[1], '\0');
}

Test(damage, any_bad_byte_in_a_chunk_costs_that_chunk_alone)
{
    write_three_chunks();
    unsigned noticed = 0;
    for (uint64_t offset = middle_chunk; offset < last_chunk; offset++) {
        story_flip_byte(offset);
        const char *rows = story_rows("functions", "name,calls,total");
        noticed += *story.err != '\0';
        /* zstd ignores a few bits of its own. */
        if (*story.err)
            expect_text(rows, "main,1,40\nfirst,1,10\nthird,1,10\n");
        else
            expect_text(rows, "main,1,70\nfirst,1,10\nsecond,1,10\nthird,1,10\n");
        story_flip_byte(offset);
    }
    cr_expect_gt(noticed, (last_chunk - middle_chunk) * 9 / 10);
}

Test(damage, frames_do_not_last_past_a_damaged_last_chunk)
{
    write_three_chunks();
    story_flip_byte(last_chunk + sizeof(struct ct_record));

    expect_text(story_rows("functions", "name,total"), "main,50\nfirst,10\nsecond,10\nthird,0\n");
    expect_incomplete("1 part is damaged");
}

Test(damage, damaged_file_header_costs_no_call)
{
    write_three_chunks();
    story_flip_byte(0);

    expect_text(story_rows("functions", "name,total"), "main,70\nfirst,10\nsecond,10\nthird,10\n");
    expect_incomplete("damaged");
}

Test(damage, every_cut_is_noticed)
{
    write_three_chunks();
    for (uint64_t size = story.output.header.committed_bytes - 1; size >= sizeof story.output.header; size--) {
        cr_assert_eq(ftruncate(story.output.fd, size), 0);
        expect_incomplete("cut short");
        if (size == last_chunk)
            expect_text(story_rows("functions", "name,total"), "main,50\nfirst,10\nsecond,10\nthird,0\n");
    }
    cr_assert_eq(ftruncate(story.output.fd, 30), 0);
    expect_refusal("", "no part is intact");
}

Test(damage, concatenated_traces_are_merged_and_a_repeat_counts_once)
{
    write_three_chunks();
    g_autofree char *bytes = NULL;
    gsize size_bytes;
    cr_assert(g_file_get_contents(story.path, &bytes, &size_bytes, NULL));
    cr_assert_eq(pwrite(story.output.fd, bytes, size_bytes, size_bytes), (ssize_t)size_bytes);
    story_flip_byte(middle_chunk + sizeof(struct ct_record));

    expect_text(story_rows("functions", "name,calls"), "main,1\nfirst,1\nsecond,1\nthird,1\n");
}

Test(damage, losses_while_recording_are_told)
{
    write_three_chunks();
    cr_assert(ct_output_add_loss(&story.output, 1234, CT_FILE_SIZE_LIMIT));

    expect_incomplete("CALLTIME_MAX_SIZE was reached; 1,234 calls were lost");
    expect_part(story_report("--format json"), "\"lost_calls\": 1234");
}

Test(damage, stream_shorter_than_it_promises)
{
    story_chunk(1, "0 +main");
    story_skip(1, 5);
    story_finish(CT_IMAGE_EXITED, 10);

    expect_incomplete("1 stretch of events is missing");
}

Test(damage, image_with_no_end_and_no_spool)
{
    story_chunk(1, "0 +main");

    expect_incomplete("no spool");
}

Test(damage, killed_image_with_private_buffers)
{
    story_chunk(1, "0 +main");
    story.info.flags = CT_IMAGE_UNSPOOLED;
    story_finish(CT_IMAGE_VANISHED, 0);

    expect_incomplete("no spool");
}

Test(damage, ending_with_no_frame)
{
    story_chunk(1, "0 +main 5 return 6 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_incomplete("1 event does not fit its stack");
}

Test(damage, outcomes_that_do_not_add_up_are_warned_of)
{
    story_chunk(1, "0 +main 1 return");
    story_counter(1, 1, "main", 0);
    story_chunk(1, "2 +main 3 return +main 4 return");
    story_finish(CT_IMAGE_EXITED, 10);

    story_report("--view health");
    expect_part(story.err, "outcomes add up to 1, but there are 3 calls");
}

Test(damage, function_whose_name_was_lost_keeps_its_own_row)
{
    story_chunk(1, "0 +#5 7 return +#6 9 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_text(story_rows("functions", "name,self"), "(function 5 of process 101),7\n(function 6 of process 101),2\n");
}

Test(damage, claim_of_an_absurd_depth_is_refused_at_once)
{
    story_chunk(1, "0 @0.1:2000000000");

    expect_refusal("", "limit of 16777216 calls open at once");
}

Test(damage, each_limit_is_enforced)
{
    story_chunk(1, "0 +a +b +c +d +e +f +g +h +i +j");
    story_chunk(2, "0 +a");
    story_finish(CT_IMAGE_EXITED, 10);
    story_fork(5);

    uint32_t *limits[] = {&story.limits.images, &story.limits.streams, &story.limits.depth, &story.limits.paths,
                          &story.limits.functions};
    const uint32_t values[] = {1, 1, 9, 9, 9};
    const char *causes[] = {"1 processes", "1 threads", "9 calls open", "9 call paths", "9 functions"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        *limits[i] = values[i];
        expect_refusal("--view tree", causes[i]);
        story.limits = ct_default_limits;
    }
    story.limits.note_bytes = 100;
    expect_refusal("", "100 bytes of names");
}
