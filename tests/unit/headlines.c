/* What a report leads with: idle threads, CPU weights, elapsed times, open calls and a flight recording's window. */
#include "tests/unit/story.h"

TestSuite(headlines, .init = story_begin, .fini = story_end);

static void write_server(void)
{
    story_chunk(1, "0 +main +serve 10000 return +poll 40000 waited:30000 return return");
    story_chunk(2, "0 +parked +poll 10 nothing 40000 waited:39990");
    story_chunk(3, "0 +parked +poll 10 nothing 40000 waited:39990");
    story_finish(CT_IMAGE_EXITED, 40000);
}

Test(headlines, table_leaves_out_only_the_waiting_of_idle_threads)
{
    write_server();
    const char *table = "app: 40.0 us, 3 threads, 7 calls, nothing lost\n"
                        "times are summed over threads, so they can exceed the run's\n"
                        "\n"
                        "   self  self%  self cpu    total  total%  calls  function\n"
                        "30.0 us  75.0%     20 ns  30.0 us   75.0%      3  poll\n"
                        "10.0 us  25.0%   10.0 us  10.0 us   25.0%      1  serve\n"
                        "   0 ns   0.0%      0 ns  40.0 us  100.0%      1  main\n"
                        "   0 ns   0.0%      0 ns    20 ns    0.0%      2  parked\n"
                        "\n"
                        "note: left out: 80.0 us of waiting by 2 idle threads, chiefly in poll; --by thread shows it\n";

    expect_text(story_report(""), table);
    expect_text(story_rows("functions --top 1", "name,self"), "poll,110000\n");
    expect_part(story_report("--function parked"), "80.0 us");
    story_reduce();
    expect_text(story_report(""), table);
}

Test(headlines, waiting_stays_when_no_thread_works)
{
    story_chunk(1, "0 +main 40000 waited:39000 return");
    story_chunk(2, "0 +fetch 40000 waited:39990 return");
    story_finish(CT_IMAGE_EXITED, 40000);

    expect_no_part(story_report(""), "left out");
}

Test(headlines, cpu_weight_ranks_and_divides_every_view)
{
    write_server();

    expect_text(story_rows("functions --weight cpu --top 1", "name,self_percent"), "serve,99.800\n");
    expect_text(story_rows("tree --weight cpu --top 2", "name,total_percent"), "main,99.800\nserve,99.800\n");
    expect_text(story_rows("callers --weight cpu --top 2", "callee,total_percent"), "serve,99.800\nmain,99.800\n");
    expect_text(story_rows("threads --weight cpu --top 1", "tid,total_percent"), "1,99.800\n");
    expect_text(story_rows("slowest --weight cpu --top 2", "name"), "main\nserve\n");
    expect_part(story_report("--weight cpu --format callgrind"), "CPU time (ns)\nevents: ns\nsummary: 10020\n");
    expect_part(story_report("--weight cpu --format html"), "\"total_ns\"],\"rows\":[\n[0,0,0,0,10020]");
}

Test(headlines, cpu_weight_leaves_waiting_out_of_unwinding)
{
    story_chunk(1, "0 +main +slow throw 100 waited:95 exception catch +busy throw 110 exception catch return");
    story_finish(CT_IMAGE_EXITED, 110);

    expect_text(story_rows("exits --weight cpu", "from,unwind,cpu_unwind"), "busy,10,10\nslow,100,5\n");
}

Test(headlines, slowest_ranks_by_the_clock)
{
    story_chunk(1, "0 +main @1.1: +handle 20 return +handle 21 @0.2:main 500 @1.2:handle 502 return "
                   "+handle 503 @0.3:main 600 return");
    story_finish(CT_IMAGE_EXITED, 600);

    expect_text(story_rows("slowest --function handle", "elapsed,total"), "482,3\n98,1\n20,20\n");
    expect_text(story_rows("calls --function handle --from 10ns --to 100ns", "elapsed,total"), "10,10\n80,1\n");
    expect_part(story_report("--view slowest"), "3 ns in itself, 479 ns suspended or in the profiler");
}

Test(headlines, only_an_abrupt_end_is_marked_unfinished)
{
    story_chunk(1, "0 +main +quit");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_no_part(story_report(""), "unfinished");
    expect_no_part(story_report("--view calls"), "unfinished");
    expect_no_part(story_report("--view slowest"), "unfinished");
    expect_text(story_rows("functions", "ended.unfinished"), "1\n1\n");

    story_fork(20);
    story_chunk(1, "20 @0.1:main +quit");
    story_finish(CT_IMAGE_VANISHED, 0);
    expect_part(story_report(""), "quit  [1 unfinished]");
}

Test(headlines, open_calls_last_until_the_latest_copy_with_their_cpu_time)
{
    story_chunk(1, "0 +spin");
    story_chunk(2, "0 +block");
    story_chunk(3, "0 +moved_on 600 nothing");
    story_waited(1, 100, 1000);
    story_waited(1, 0, 500);
    story_waited(2, 990, 1000);
    story_waited(3, 0, 500);
    story_finish(CT_IMAGE_RUNNING, 1000);
    story_finish(CT_IMAGE_RUNNING, 500);
    const char *rows = "spin,1000,900\nmoved_on,1000,600\nblock,1000,10\n";

    expect_text(story_rows("functions --weight cpu", "name,total,cpu_total"), rows);
    story_reduce();
    expect_text(story_rows("functions --weight cpu", "name,total,cpu_total"), rows);
}

Test(headlines, table_weighs_threads_over_the_window_that_all_cover)
{
    story.info.ring_bytes = 4096;
    story_chunk(1, "0 +quiet 920 return");
    story_skip(2, 1000);
    story_chunk(2, "900 @0.1:busy 980 return");
    story_finish(CT_IMAGE_EXITED, 1000);

    expect_part(story_report(""), "whole for the last 100 ns\n");
    expect_part(story.out, "80 ns  80.0%");
    expect_part(story.out, "20 ns  20.0%");
    expect_text(story_rows("functions", "name,total"), "quiet,920\nbusy,80\n");
    expect_part(story.err, "--from 900ns");
}

Test(headlines, window_starts_after_whatever_any_image_dropped)
{
    story.info.ring_bytes = 4096;
    story_chunk(1, "0 +main 1000 return");
    story_finish(CT_IMAGE_EXITED, 1000);
    story_fork(800);
    story.info.parent_image = 0;
    story.info.ring_bytes = 4096;
    story.extra = (struct ct_image_extra){1, .window_start_ns = 700};
    story_chunk(1, "800 @0.1:#0 900 return");
    story_finish(CT_IMAGE_EXITED, 900);

    expect_part(story_report("--format json --pid 101"), "\"window_start_ns\": 700,");
    expect_text(story_rows("functions", "calls"), "1\n0\n");
    story_reduce();
    expect_part(story_report("--format json"), "\"window_start_ns\": 700,");
}
