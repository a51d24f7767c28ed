/* A report says what it knows to be missing, and so does one on the reduced trace. */
#include "tests/unit/story.h"

TestSuite(omissions, .init = story_begin, .fini = story_end);

static void finish_reduced(uint32_t flags)
{
    story_chunk(1, "0 +main 10 return");
    story.info.flags = flags;
    story_finish(CT_IMAGE_EXITED, 10);
    story_reduce();
}

static void expect_incomplete(const char *cause)
{
    expect_part(story_report("--strict"), "INCOMPLETE");
    expect_part(story.err, cause);
    cr_expect_eq(story.status, 1);
}

Test(omissions, lack_of_memory)
{
    finish_reduced(CT_IMAGE_OUT_OF_MEMORY);
    expect_incomplete("out of memory");
}

Test(omissions, lost_child)
{
    finish_reduced(CT_IMAGE_LOST_CHILD);
    expect_incomplete("its child may be missing");
}

Test(omissions, counter_that_was_reset)
{
    story_chunk(1, "0 +main 10 return");
    story.info.end = (struct ct_clock_pair){.counter = 5, .ns = story.info.start.ns + 1000000000};
    story_finish(CT_IMAGE_VANISHED, 0);
    expect_incomplete("the cycle counter was reset");
    story_reduce();
    expect_incomplete("the cycle counter was reset");
}

Test(omissions, unrecorded_libraries)
{
    story_unrecorded(CT_UNRECORDED_LIBRARY, "b.so");
    story_unrecorded(CT_UNRECORDED_LIBRARY, "a.so");
    finish_reduced(0);
    expect_incomplete("calls in a.so, b.so went");
}

Test(omissions, exits_that_match_no_call)
{
    story_stray_exits(1, 2);
    finish_reduced(0);
    expect_incomplete("2 exit hooks matched no open call");
}

Test(omissions, sandbox_explains_lost_calls)
{
    story.info.lost_calls = 5;
    finish_reduced(CT_IMAGE_SANDBOXED);
    expect_incomplete("seccomp");
}

Test(omissions, coarse_results_are_notes_and_a_harmless_sandbox_is_not_mentioned)
{
    finish_reduced(CT_IMAGE_SANDBOXED | CT_IMAGE_NO_CPU_CLOCK | CT_IMAGE_NO_JMP_BUF | CT_IMAGE_NO_CFI);

    expect_part(story_report(""), "nothing lost");
    expect_part(story.out, "waiting counts as CPU time");
    expect_part(story.out, "jump buffers");
    expect_part(story.out, "libunwind");
    expect_no_part(story_report("--format json"), "seccomp");
}

Test(omissions, unrecorded_child_is_named_in_a_complete_trace)
{
    story_unrecorded(CT_UNRECORDED_CHILD, "sh");
    story_unrecorded(CT_UNRECORDED_CHILD, "helper");
    story_unrecorded(CT_UNRECORDED_CHILD, "sh");
    finish_reduced(0);

    expect_part(story_report("--strict"), "1 call, 2 programs not recorded\n");
    cr_expect_eq(story.status, 0);
    expect_part(story.out, "not recorded: helper, sh.");
    expect_part(story_report("--format json"), "\"unrecorded_children\": [\"helper\", \"sh\"]");
}

Test(omissions, empty_recording_gives_the_causes)
{
    story_unrecorded(CT_UNRECORDED_CHILD, "server");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_part(story_report(""), "nothing was recorded\n");
    expect_part(story.out, "not recorded: server.");
    const char *causes[] = {"-finstrument-functions", "statically", "LD_PRELOAD", "could not write"};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        expect_part(story.err, causes[i]);
}

/* main runs for 60 ms, waits for 30 and is stalled for 10. */
static void write_process(uint64_t cpu_ns)
{
    story_chunk(1, "0 +main 90000000 waited:30000000 100000000 stall return");
    story.extra = (struct ct_image_extra){1, .cpu_ns = cpu_ns};
    story_finish(CT_IMAGE_EXITED, 100000000);
}

Test(omissions, much_unseen_cpu_time_comes_before_the_rows)
{
    write_process(250000000);

    expect_part(story_report(""), "of pauses is in no row\n180 ms of CPU time (75%) was used outside every call");
    expect_part(story_report("--format json --hide main"), "\"unseen_cpu_ns\": null");
    story_reduce();
    expect_part(story_report("--format json"), "\"unseen_cpu_ns\": 180000000,");
}

Test(omissions, start_up_is_no_news)
{
    write_process(72000000);

    expect_no_part(story_report(""), "outside");
    expect_part(story_report("--format json"), "\"unseen_cpu_ns\": 2000000,");
}

Test(omissions, killed_child_leaves_only_a_lower_bound)
{
    write_process(250000000);
    story_fork(5);
    story_chunk(1, "5 +child");
    story_finish(CT_IMAGE_VANISHED, 0);

    expect_part(story_report("--format json"), "\"unseen_cpu_ns\": null");
    expect_part(story.out, "at least 180 ms");
}
