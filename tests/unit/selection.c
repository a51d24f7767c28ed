/* What --hide, --function, --thread, --pid, --from, --to, --min-duration and --by leave. */
#include "tests/unit/story.h"

TestSuite(selection, .init = story_begin, .fini = story_end);

#define TIMES "name,calls,total,self"

static void write_server(void)
{
    story_chunk(1, "0 +main 10 +wrap 20 +parse 30 +scan 35 return 50 return 60 return 70 +scan 72 return 100 return");
    story_chunk(2, "40 +work 50 +scan 80 return 90 return");
    story_finish(CT_IMAGE_EXITED, 100);
}

Test(selection, hidden_function_gives_its_time_and_callees_to_its_caller)
{
    write_server();

    expect_text(story_report("--format folded --hide 'w*'"), "main 68\nmain;parse 25\nmain;parse;scan 5\nmain;scan 2\n"
                                                             "scan 30\n");
    expect_text(story_rows("calls --hide wrap --hide scan --thread app", "depth,name,self"), "0,main,70\n1,parse,30\n");
    expect_text(story_rows("threads --hide work", "tid,calls,total"), "1,5,100\n2,1,30\n");
}

Test(selection, function_picks_rows_and_roots_trees)
{
    write_server();

    expect_text(story_rows("functions --function parse", TIMES), "parse,1,30,25\n");
    expect_text(story_rows("calls --function scan", "start,total"), "30,5\n70,2\n50,30\n");
    expect_text(story_report("--format folded --function parse"), "parse 25\nparse;scan 5\n");
    expect_text(story_report("--format folded --function wrap --hide parse"), "wrap 45\nwrap;scan 5\n");
}

Test(selection, window_clips_the_calls_that_it_meets)
{
    write_server();

    expect_text(story_rows("calls --from 33ns --to 55ns", "name,start,total,self,began_earlier"),
                "main,33,22,0,true\nwrap,33,22,5,true\nparse,33,17,15,true\nscan,33,2,2,true\n"
                "work,40,15,10,false\nscan,50,5,5,false\n");
    expect_text(story_rows("threads --to 30ns", "tid,calls,total"), "1,3,30\n");
}

Test(selection, window_within_one_gap_gets_its_share_of_the_wait)
{
    story_chunk(1, "0 +main +nap 1000 waited:800 return return");
    story_finish(CT_IMAGE_EXITED, 1000);

    expect_text(story_rows("functions --from 100ns --to 600ns", "name,total,cpu_total"), "nap,500,100\nmain,500,100\n");
}

Test(selection, short_calls_give_their_time_to_their_callers)
{
    write_server();

    expect_text(story_rows("functions --min-duration 30ns --thread 1", TIMES),
                "main,1,100,50\nparse,1,30,30\nwrap,1,50,20\n");
}

Test(selection, fiber_ages_only_on_the_selected_thread)
{
    story_chunk(1, "0 @1.1: +task 10 @0.1: 100 @1.3:1 103 return @0.2:");
    story_chunk(2, "20 @1.2:1 +step 25 return 40 @0.1:");
    story_finish(CT_IMAGE_EXITED, 200);

    expect_text(story_rows("functions --thread 1", TIMES), "task,1,13,13\n");
    expect_text(story_rows("functions --thread worker --by thread", "tid," TIMES), "2,task,1,20,15\n2,step,1,5,5\n");
}

Test(selection, threads_and_processes_are_kept_apart)
{
    write_server();
    story_fork(200);
    story_chunk(1, "200 +scan 211 return");
    story_finish(CT_IMAGE_EXITED, 300);

    expect_text(story_rows("functions --function scan --by thread", "pid,tid,calls,self,max"),
                "101,2,1,30,30\n102,1,1,11,11\n101,1,2,7,5\n");
    expect_text(story_rows("functions --function scan --by process", "pid,calls,self"), "101,3,37\n102,1,11\n");
    expect_text(story_rows("functions --pid 102", TIMES), "scan,1,11,11\n");
    expect_text(story_report("--format folded --function scan --by process"),
                "(process 101 app);scan 37\n(process 102 app);scan 11\n");
    expect_text(story_rows("functions --function scan --function work", "name,processes,process_self"),
                "scan,2,11,24,37\nwork,1,0,10,20\n");
}

Test(selection, calls_without_times_are_not_guessed_into_a_window)
{
    story_chunk(1, "0 +main 100 return");
    story_counter(1, 100, "tiny", 30);
    story_finish(CT_IMAGE_EXITED, 100);

    expect_text(story_rows("functions --to 50ns", "name,calls"), "main,1\n");
    expect_part(story.err, "leaves out 30 calls that were only counted");
    expect_text(story_rows("functions --thread 1", "name,calls"), "main,1\ntiny,30\n");
    expect_text(story_rows("functions --hide tiny", "name,calls"), "main,1\n");
}

Test(selection, glob_that_matches_nothing_is_a_warning)
{
    write_server();

    expect_text(story_rows("functions --function pars", "name"), "");
    expect_text(story.err, "calltime-report: warning: --function pars matches nothing; did you mean parse?\n");
}

/* The second image has lost calls, one of which turns up later, a function with no name, and a counter. The first has
 * an event that fits no stack, which only a replay of that process finds. */
static void write_flawed_server(void)
{
    story_chunk(3, "0 return");
    write_server();
    story_fork(200);
    story_chunk(1, "200 +scan 205 +#40 208 return 211 return");
    story_chunk(2, "220 @0.1:work 230 return");
    story_counter(1, 240, "tiny", 30);
    story.info.lost_calls = 5;
    story_finish(CT_IMAGE_EXITED, 300);
}

static char *answer_to(const char *options)
{
    story_report(options);
    return g_strdup_printf("%s\nstatus %d\n%s%s", options, story.status, story.err, story.out);
}

Test(selection, queries_on_one_trace_do_not_affect_each_other)
{
    const char *queries[] = {"--function parse",
                             "--function scan --view callers",
                             "--hide wrap --view tree",
                             "--hide scan --format folded",
                             "--by thread --view tree",
                             "--by process --format callgrind",
                             "--view tree --format csv",
                             "--pid 101 --function '(*' --format json",
                             "--pid 102 --format json",
                             "--thread worker --view calls",
                             "--from 30ns --to 60ns --view slowest",
                             "--view health",
                             "--format html"};
    enum {
        COUNT = G_N_ELEMENTS(queries)
    };
    write_flawed_server();
    g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COUNT; i++) {
        g_ptr_array_add(fresh, answer_to(queries[i]));
        cr_assert_eq(story.status, 0, "%s: %s", queries[i], story.err);
    }

    story.trace = ct_trace_read((const char *[]){story.path, NULL}, &story.limits, NULL);
    cr_assert(story.trace);
    /* The second round asks each query after all the others. */
    for (size_t i = 0; i < 2 * (size_t)COUNT; i++) {
        g_autofree char *answer = answer_to(queries[i % COUNT]);
        expect_text(answer, (const char *)fresh->pdata[i % COUNT]);
    }
    ct_trace_close(story.trace);
}

Test(selection, flaw_that_one_query_finds_is_not_blamed_on_the_next)
{
    story_chunk(1, "0 return");
    story_finish(CT_IMAGE_EXITED, 10);
    story_fork(20);
    story_finish(CT_IMAGE_EXITED, 30);
    story.trace = ct_trace_read((const char *[]){story.path, NULL}, &story.limits, NULL);
    cr_assert(story.trace);

    story_report("--pid 101");
    expect_part(story.err, ".zst: the trace is incomplete: 1 event does not fit its stack");
    cr_expect_not(((const struct ct_input *)story.trace->inputs->pdata[0])->is_flawed);
    story_report("--pid 102");
    expect_text(story.err, "");
    ct_trace_close(story.trace);
}

Test(selection, options_that_cannot_be_met_are_usage_errors)
{
    const char *options[] = {"--from 5",
                             "--from 2s --to 1s",
                             "--to 0",
                             "--pid me",
                             "--by host",
                             "--by thread --view health",
                             "--fail-above 5",
                             "--diff a --view tree",
                             "--diff a --fail-above much",
                             "--suggest-filter --hide f",
                             "--format reduced --hide f"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        expect_text(story_report(options[i]), "");
        cr_expect_eq(story.status, 2, "%s", options[i]);
    }
}
