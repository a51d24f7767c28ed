/* CPU time, percentiles, overhead, the slowest calls, callers and comparisons. */
#include "report/reduce/histogram.h"
#include "tests/unit/story.h"

#include <unistd.h>

TestSuite(analysis, .init = story_begin, .fini = story_end);

Test(analysis, wait_is_charged_to_its_gap_and_no_further)
{
    story_chunk(1, "0 +main 100 +nap 200 waited:70 return 210 +nap 220 waited:5000 return 300 return");
    story_finish(CT_IMAGE_EXITED, 300);

    expect_text(story_rows("functions", "name,total,cpu_total,self,cpu_self"),
                "main,300,220,190,190\nnap,110,30,110,30\n");
    expect_text(story_rows("tree", "name,cpu_total,cpu_self"), "main,220,190\nnap,30,30\n");
    expect_text(story_rows("threads", "total,cpu_total"), "300,220\n");
    expect_text(story_report("--format folded --weight cpu"), "main 190\nmain;nap 30\n");
}

Test(analysis, time_after_a_threads_last_event_is_not_taken_for_work)
{
    story_chunk(1, "0 +worker 10 +block");
    story_finish(CT_IMAGE_EXITED, 50000000);

    expect_text(story_rows("functions", "name,cpu_total"), "block,0\nworker,10\n");
    expect_part(story.err, "50.0 ms passed in open calls after their threads' last events");
}

Test(analysis, restart_takes_back_the_wait_before_it)
{
    story_chunk(1, "0 +main +nap 100 waited:100 150 return return");
    story_restart(60, "nap");
    story_finish(CT_IMAGE_EXITED, 150);

    expect_text(story_rows("functions", "name,total,cpu_total,cpu_self"), "nap,90,50,50\nmain,150,50,0\n");
}

Test(histogram, every_duration_is_in_a_narrow_bucket)
{
    for (uint64_t ns = 0; ns < UINT64_MAX - UINT64_MAX / 100; ns += ns / 101 + 1) {
        uint32_t bucket = ct_bucket_of(ns);
        cr_assert(ct_bucket_low_ns(bucket) <= ns && ns <= ct_bucket_high_ns(bucket));
        cr_assert(ct_bucket_high_ns(bucket) - ct_bucket_low_ns(bucket) <= ns / 32);
    }
    cr_expect_eq(ct_bucket_of(UINT64_MAX), CT_BUCKETS - 1);
}

Test(histogram, merged_halves_give_the_percentiles_of_the_whole)
{
    struct ct_histogram halves[2] = {0};
    for (uint64_t i = 1; i <= 1000; i++)
        ct_histogram_add(&halves[i <= 500], i * 1001);
    ct_histogram_merge(&halves[0], &halves[1]);

    for (unsigned percent = 1; percent <= 100; percent++) {
        double exact_ns = percent * 10010.0;
        cr_expect_float_eq((double)ct_histogram_percentile_ns(&halves[0], percent), exact_ns, exact_ns * 0.016);
    }
    cr_expect(halves[0].min_ns == 1001 && halves[0].max_ns == 1001000);
    ct_histogram_clear(&halves[0]);
    ct_histogram_clear(&halves[1]);
}

Test(analysis, durations_are_unknown_without_a_timed_call)
{
    story_chunk(1, "0 +f 10 return +f 30 return +f 90 return counted:g");
    story_finish(CT_IMAGE_EXITED, 100);

    expect_text(story_rows("functions", "name,min,mean,p50,p90,max"), "f,10,30,20,60,60\ng,,,,,\n");
}

/* A read costs 10 ns, and so a hook 20. */
static void write_tiny_calls(const char *tiny)
{
    g_autoptr(GString) words = g_string_new("0 +main +plain 1000000 return +loop");
    uint32_t id = story_function_at(tiny, 0x10);
    for (unsigned i = 0; i < 10000; i++)
        g_string_append_printf(words, " %u +#%u %u return", 1000022 + 50 * i, id, 1000050 + 50 * i);
    story_chunk(1, g_string_append(words, " return return")->str);
    story.info.counter_per_64_reads = 640;
    story_finish(CT_IMAGE_EXITED, 1500000);
}

Test(analysis, rows_that_are_mostly_overhead_are_marked)
{
    write_tiny_calls("tiny");

    expect_text(story_rows("functions", "name,self,overhead,distorted,remark"),
                "plain,1000000,20,false,\ntiny,280000,200000,true,mostly overhead\n"
                "loop,220000,200020,true,mostly overhead\nmain,0,0,false,\n");
    expect_text(story_rows("functions --hide tiny --function loop", "self,overhead"), "500000,400020\n");
}

Test(analysis, suggested_rule_spells_any_name)
{
    write_tiny_calls("op*[?];\\\n");

    expect_part(story_report("--suggest-filter"), "FILE.\ncount=op\\*\\[\\?]?\\\\?\n");
    expect_part(story.out, "about 380 us of 400 us");
}

Test(analysis, no_rule_is_suggested_for_a_slow_wrapper)
{
    story.info.counter_per_64_reads = 64 * 2000;
    g_autoptr(GString) words = g_string_new("0 +main");
    for (int i = 0; i < 100; i++)
        g_string_append_printf(words, " +request +serve %d return return", (i + 1) * 100000);
    story_chunk(1, words->str);
    story_finish(CT_IMAGE_EXITED, 10000000);

    expect_text(story_report("--suggest-filter"), "");
    expect_part(story.err, "no function is worth a rule");
}

Test(analysis, waiting_does_not_hide_overhead)
{
    story.info.counter_per_64_reads = 64 * 50000;
    story_chunk(1, "0 +main +nap 9000000 waited:8850000 return return");
    story_finish(CT_IMAGE_EXITED, 9000000);

    expect_part(story_report(""), "nap  [cpu mostly overhead]");
    expect_part(story.out, "about 100 us of these times is overhead (67% of their CPU time)");
}

Test(analysis, slowest_calls_tell_where_they_were_and_what_they_did)
{
    story_chunk(1, "0 +main +serve 10 return +retry 20 +serve +read 50 return +read 60 return +log 65 return 90 return "
                   "return +serve 105 longjmp +serve 106 return return");
    story_finish(CT_IMAGE_EXITED, 110);

    expect_part(story_report("--view slowest --function serve --top 2"),
                "70 ns      70 ns  0.000000020    1  app     serve\n"
                "    path: main / retry / serve\n"
                "    spent: 40 ns in read (2 calls), 5 ns in log (1 call), 25 ns in itself\n"
                "  15 ns  15 ns      15 ns  0.000000090    1  app     serve  [longjmp]\n"
                "    path: main / serve\n"
                "    spent: 15 ns in itself\n\n"
                "2 more rows left out");
    expect_text(story_rows("slowest --top 2", "path"), "main\n\"main;retry\"\n");
}

Test(analysis, callers_count_a_recursion_once)
{
    story_chunk(1, "0 +main +walk 10 +walk 20 +walk +leaf 30 return return 40 return 50 return +leaf 55 return return");
    story_finish(CT_IMAGE_EXITED, 60);

    expect_text(story_rows("callers --function walk", "caller,callee,calls,total,self"),
                "main,walk,1,50,20\nwalk,walk,2,30,20\nwalk,leaf,1,10,10\n");
}

/* Returns the path of a trace that outlives its story. */
static char *write_base(const char *words)
{
    story_chunk(1, words);
    story_finish(CT_IMAGE_EXITED, 1000);
    char *path = g_strconcat(story.path, ".base", NULL);
    cr_assert_eq(link(story.path, path), 0);
    story_end();
    story_begin();
    return path;
}

Test(analysis, diff_tells_changes_from_the_spread_of_its_bases)
{
    g_autofree char *first = write_base("0 +noisy 100 return +hot.isra.0 200 return +old 210 return");
    g_autofree char *second = write_base("0 +noisy 300 return +hot 400 return +old 410 return");
    story_chunk(1, "0 +fresh 5 return +noisy 285 return +hot 435 return");
    story_finish(CT_IMAGE_EXITED, 1000);
    g_autofree char *diff = g_strdup_printf("functions --diff '%s' --diff '%s'", first, second);

    expect_text(story_rows(diff, "name,status,change,change_percent"),
                "hot,slower,50,50.000\nold,vanished,-10,-100.000\nfresh,new,5,\nnoisy,same,80,40.000\n");
    expect_text(story_rows(diff, "name --sort +change"), "old\nfresh\nhot\nnoisy\n");
    g_autofree char *table = g_strconcat("--view ", diff, NULL);
    expect_part(story_report(table), "1 function is within the spread");
    cr_expect_null(strstr(story.out, "noisy"));

    const struct {
        const char *options;
        int status;
    } gates[] = {
        {"50 --function 'hot*'", 0}, {"49.9% --function 'hot*'", 3}, {"41", 0}, {"40", 3}, {"5 --function no", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(gates); i++) {
        g_autofree char *options = g_strconcat(table, " --fail-above ", gates[i].options, NULL);
        story_report(options);
        cr_expect_eq(story.status, gates[i].status, "%s: %s", gates[i].options, story.err);
    }
    unlink(first);
    unlink(second);
}

Test(analysis, gate_on_cpu_time_ignores_waiting)
{
    g_autofree char *base = write_base("0 +work 110 waited:10 return");
    story_chunk(1, "0 +work 900 waited:790 return");
    story_finish(CT_IMAGE_EXITED, 1000);
    g_autofree char *diff = g_strdup_printf("functions --weight cpu --fail-above 20 --diff '%s'", base);

    expect_text(story_rows(diff, "base_self,self,change_percent"), "100,110,10.000\n");
    cr_expect_eq(story.status, 0, "%s", story.err);
    unlink(base);
}

Test(analysis, call_seen_open_after_a_loss_is_not_also_lost)
{
    story_chunk(1, "0 +main");
    story_skip(1, 100);
    story_chunk(1, "50 @0.1:main,late 60 return return");
    story_finish(CT_IMAGE_EXITED, 60);
    cr_assert(ct_output_add_loss(&story.output, 50, CT_FILE_WRITE_FAILED));

    expect_part(story_report("--format json"), "\"lost_calls\": 49,");
}
