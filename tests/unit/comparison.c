/* --diff and the gate, on runs that count different functions or have no samples. */
#include "tests/unit/story.h"

#include <unistd.h>

static char *base;

static void forget_base(void)
{
    unlink(base);
    g_free(base);
    story_end();
}

TestSuite(comparison, .init = story_begin, .fini = forget_base);

/* main runs for 1,000 ns, and then calls serve, in which hot takes hot_ns and serve itself 1,000 ns more. hot is called
 * 1,000 times, or once if that call is timed. */
enum way {
    TIMED,
    COUNTED,
    SAMPLED,
};

static void tell(enum way way, int hot_ns, int period_ns)
{
    g_autoptr(GString) words = g_string_new("0 +main");
    for (int ns = 0; way == SAMPLED && ns < 2000; ns += period_ns)
        g_string_append_printf(words, ns == 1000 ? " 1000 +serve sample:%d:" : " sample:%d:", period_ns);
    g_string_append_printf(words, "%s +hot %d return", way == SAMPLED ? "" : " 1000 +serve",
                           1000 + (way == TIMED ? hot_ns : 0) + 1);
    for (int ns = 0; way == SAMPLED && ns < hot_ns; ns += period_ns)
        g_string_append_printf(words, " sample:%d:serve,hot", period_ns);
    g_string_append_printf(words, " %d return return", 2001 + hot_ns);
    story_chunk(1, words->str);
    if (way != TIMED) {
        story_throttled("hot");
        story_counter(1, 2001 + hot_ns, "hot", 999);
    }
    story_finish(CT_IMAGE_EXITED, 2001 + hot_ns);
}

static void tell_base(enum way way, int hot_ns, int period_ns)
{
    tell(way, hot_ns, period_ns);
    base = g_strconcat(story.path, ".base", NULL);
    cr_assert_eq(link(story.path, base), 0);
    story_end();
    story_begin();
}

static const char *changes(const char *function)
{
    g_autofree char *diff = g_strdup_printf("functions --diff '%s' --fail-above 25 --function '%s'", base, function);
    return story_rows(diff, "name,status,base_self,self --sort name");
}

static int gate(const char *function)
{
    changes(function);
    return story.status;
}

Test(comparison, function_that_only_one_run_counted_is_compared_with_its_caller)
{
    tell_base(TIMED, 3000, 0);
    tell(COUNTED, 3000, 0);

    expect_text(changes("*"), "hot,counted,,\nmain,same,1000,1000\nserve,same,4001,4001\n");
    expect_text(changes("hot"), "hot,counted,,\nserve,same,4001,4001\n");
    cr_expect(gate("hot") == 0 && gate("serve") == 0 && gate("main") == 0);
}

Test(comparison, samples_in_one_run_change_nothing)
{
    tell_base(COUNTED, 3000, 0);
    tell(SAMPLED, 3000, 10);
    story_reduce();

    expect_text(changes("*"), "hot,counted,,\nmain,same,1000,1000\nserve,same,4001,4001\n");
    cr_expect(gate("hot") == 0 && gate("serve") == 0);
}

Test(comparison, slower_counted_function_trips_the_gate_without_samples)
{
    tell_base(COUNTED, 3000, 0);
    tell(COUNTED, 6000, 0);

    cr_expect(gate("main") == 0 && gate("serve") == 3 && gate("hot") == 3);
    expect_part(story.err, "with the timed functions that hold the counted matches, self time went from 5.00 us");
}

Test(comparison, slower_counted_function_is_named_with_samples)
{
    tell_base(SAMPLED, 3000, 10);
    tell(SAMPLED, 4000, 10);

    expect_text(changes("*"), "hot,slower,3001,4001\nmain,same,1000,1000\nserve,same,1000,1000\n");
    cr_expect(gate("hot") == 3 && gate("serve") == 0);
}

Test(comparison, few_samples_prove_nothing)
{
    tell_base(SAMPLED, 500, 250);
    tell(SAMPLED, 1250, 250);

    expect_text(changes("hot"), "hot,same,501,1251\n");
    cr_expect_eq(story.status, 0);
    expect_part(story.err, "give or take");
}

Test(comparison, timing_more_calls_is_no_slowdown)
{
    story.info.counter_per_64_reads = 64 * 200;
    tell_base(SAMPLED, 1000, 10);
    story.info.counter_per_64_reads = 64 * 200;
    tell(TIMED, 1400, 0);

    cr_expect_eq(gate("hot"), 0, "%s", story.err);
}
