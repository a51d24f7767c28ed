/* From events to calls: times, endings, fibers, forks, restarts and flight recordings. */
#include "tests/unit/story.h"

#define TIMES "name,calls,total,self"

TestSuite(replay, .init = story_begin, .fini = story_end);

Test(replay, self_time_is_total_less_callees)
{
    story_chunk(1, "0 +main 10 +parse 15 +scan 35 return 40 return 50 +parse 57 return 100 return");
    story_finish(CT_IMAGE_EXITED, 200);

    expect_text(story_rows("functions", TIMES), "main,1,100,63\nscan,1,20,20\nparse,2,37,17\n");
    expect_text(story_rows("tree", "depth," TIMES), "0,main,1,100,63\n1,parse,2,37,17\n2,scan,1,20,20\n");
    expect_text(story.err, "");
}

Test(replay, recursion_is_counted_once)
{
    story_chunk(1, "0 +even 10 +odd 20 +even 30 +odd 45 return 50 return 60 return 70 return");
    story_finish(CT_IMAGE_EXITED, 70);

    expect_text(story_rows("functions", TIMES), "even,2,70,35\nodd,2,50,35\n");
}

Test(replay, every_ending_is_told_apart)
{
    story_chunk(1, "0 +f 1 return +f exception +f exception +f longjmp +f thread_exit +f inferred +f");
    story_finish(CT_IMAGE_EXITED, 9);

    expect_text(story_rows("functions", "calls,ended,total"), "7,1,2,1,1,1,1,9\n");
}

Test(replay, stalls_are_in_nobodys_time)
{
    story_chunk(1, "0 +main 10 +work 20 nothing 1020 stall 1025 return 1030 return");
    story_finish(CT_IMAGE_EXITED, 1030);

    expect_text(story_rows("functions", TIMES), "main,1,30,15\nwork,1,15,15\n");
    expect_part(story_rows("health", "name,value"), "pauses,1\npaused_ns,1000\n");
}

Test(replay, time_that_steps_back_stands_still)
{
    story_chunk(1, "0 +main 10 +work 8 return 9 +work 15 return");
    story_chunk(1, "13 @0.1:main 14 +work 20 return 30 return");
    story_finish(CT_IMAGE_EXITED, 30);

    expect_text(story_rows("functions", TIMES), "main,1,30,20\nwork,3,10,10\n");
}

Test(replay, cycles_become_nanoseconds_that_add_up)
{
    story_chunk(1, "0 +main 10 +work 20 return 30 +work 40 return 3000 return");
    story.info.clock = CT_CLOCK_CYCLES;
    story.info.tick_shift = 2;
    story.info.start = (struct ct_clock_pair){4000000, 5000};
    story.info.end = (struct ct_clock_pair){4000000 + 32000, 5000 + 10000};
    story_finish(CT_IMAGE_VANISHED, 0);

    expect_text(story_rows("functions", TIMES), "main,1,3750,3724\nwork,2,26,26\n");
}

Test(replay, killed_process_ends_at_its_latest_event)
{
    story_chunk(1, "0 +main 10 +wait");
    story_chunk(2, "20 +worker 70 mark:last");
    story_finish(CT_IMAGE_VANISHED, 0);

    expect_text(story_rows("functions", "name,total,ended.unfinished"), "wait,60,1\nworker,50,1\nmain,70,1\n");
    expect_part(story_report("--format json"), "\"complete\": true");
}

Test(replay, calls_not_kept_are_counted_and_their_time_is_their_callers)
{
    story_chunk(1, "0 +main 10 +tiny 12 dropped counted:tiny 20 +tiny 50 return 60 return");
    story_counter(1, 60, "tiny", 40);
    story_finish(CT_IMAGE_EXITED, 60);

    expect_text(story_rows("functions", "name,calls,timed_calls,self"), "main,1,1,30\ntiny,43,1,30\n");
    expect_no_part(story.err, "warning");
    expect_text(story_report("--format folded --weight calls"), "main 1\nmain;tiny 1\n");
}

Test(replay, unknown_operations_are_skipped)
{
    story_chunk(1, "0 +main 5 future 10 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_text(story_rows("functions", TIMES), "main,1,10,10\n");
    expect_text(story.err, "");
}

Test(replay, frames_age_only_while_their_stack_is_current)
{
    story_chunk(1, "0 +main 10 @1.1: +task 30 @0.2:main 35 @1.2:task 45 @0.3:main 50 return");
    story_finish(CT_IMAGE_EXITED, 900);

    expect_text(story_rows("functions", TIMES ",ended.unfinished"), "task,1,30,30,1\nmain,1,20,20,0\n");
    expect_text(story_report("--format folded"), "main 20\ntask 30\n");
}

Test(replay, one_function_on_two_stacks_is_no_recursion)
{
    story_chunk(1, "0 +run 10 @1.1: +run 15 +run 20 @0.2:run 23 return @1.2:run,run 30 return 34 return");
    story_finish(CT_IMAGE_EXITED, 34);

    expect_text(story_rows("functions", TIMES), "run,3,34,34\n");
}

Test(replay, fiber_moves_between_threads_in_the_order_of_its_visits)
{
    story_chunk(1, "100 @1.2:2 105 return 106 +second 110 @0.1: 300 @1.4:1 307 return");
    story_chunk(2, "0 @1.1: +task 10 +first 20 @0.1: 200 @1.3:2 230 return 240 @0.2:");
    story_finish(CT_IMAGE_EXITED, 400);

    expect_text(story_rows("tree", "depth," TIMES), "0,task,1,77,28\n1,second,1,34,34\n1,first,1,15,15\n");
    expect_text(story.err, "");
    expect_text(story_rows("threads", "tid,fiber,calls,total"), "2,1,1,60\n1,1,2,17\n2,0,0,0\n1,0,0,0\n");
}

Test(replay, fiber_is_passed_round_more_threads_than_stay_decoded)
{
    const unsigned threads = 300;
    for (unsigned i = 0; i < threads; i++) {
        unsigned visit = threads - i;
        g_autofree char *words = g_strdup_printf("%u @1.%u:%s +step %u return @0.1:", 10 * visit, visit,
                                                 visit == 1 ? " +task" : "1", 10 * visit + 3);
        story_chunk(i + 1, words);
    }
    story_finish(CT_IMAGE_EXITED, 9000);

    expect_text(story_rows("tree", "depth," TIMES), "0,task,1,900,0\n1,step,300,900,900\n");
}

Test(replay, reused_fiber_does_not_wait_and_is_not_confused_with_its_past)
{
    story_chunk(1, "100 @1.3: +new 110 @0.1:");
    story_chunk(2, "0 @1.1: +old 5 @0.1: 10 @1.2:1 12 return @0.2: 200 @1.4:1 220 return");
    story_finish(CT_IMAGE_EXITED, 300);

    expect_text(story_rows("functions", TIMES ",ended.return"), "new,1,30,30,1\nold,1,7,7,1\n");
}

Test(replay, lost_visit_does_not_hold_up_the_next)
{
    story_chunk(1, "0 @1.1: +task 5 +gone 10 @0.1: 100 @1.3:task,other 120 return 125 return");
    story_finish(CT_IMAGE_EXITED, 200);

    expect_text(story_rows("functions", TIMES ",began_earlier"), "other,1,20,20,1\ntask,1,35,10,0\ngone,1,5,5,0\n");
}

Test(replay, forked_child_continues_beneath_frames_that_are_not_its_calls)
{
    story_chunk(1, "0 +main 10 +spawn 20 return 30 return");
    story_finish(CT_IMAGE_EXITED, 30);
    story_fork(15);
    story_chunk(1, "18 @0.1:main,spawn +child 28 return 29 return");
    story_finish(CT_IMAGE_EXITED, 40);

    expect_text(story_rows("functions", TIMES ",ended.return,ended.unfinished"),
                "main,1,55,31,1,0\nspawn,1,24,14,1,0\nchild,1,10,10,1,0\n");
    expect_text(story_report("--format folded --weight calls"), "main 1\nmain;spawn 1\nmain;spawn;child 1\n");
    expect_text(story.err, "");
}

Test(replay, restart_leaves_out_earlier_calls_and_clips_open_ones)
{
    story_chunk(1, "0 +main 10 +work 20 return 30 +work 35 +io 60 return 70 return 80 +work 85 return 100 return");
    story_restart(50, "work");
    story_finish(CT_IMAGE_EXITED, 100);

    expect_text(story_rows("functions", TIMES), "main,1,100,60\nio,1,25,25\nwork,2,25,15\n");
    expect_text(story_rows("calls", "name,start,total"), "main,0,100\nwork,50,20\nio,35,25\nwork,80,5\n");
}

Test(replay, restart_zeroes_counters)
{
    story_chunk(1, "0 counted:tiny 60 counted:tiny");
    story_counter(1, 49, "tiny", 100);
    story_restart(50, "tiny");
    story_counter(1, 90, "tiny", 130);
    story_finish(CT_IMAGE_EXITED, 100);

    expect_text(story_rows("functions", "name,calls"), "tiny,31\n");
}

Test(replay, flight_recording_is_complete_and_starts_after_what_was_overwritten)
{
    story.info.ring_bytes = 4096;
    story_skip(1, 1000);
    story_chunk(1, "300 @0.1:main +stale 310 return");
    story_skip(1, 1000);
    story_chunk(1, "500 @0.1:main,serve 510 return 520 +serve 525 return");
    story_finish(CT_IMAGE_EXITED, 600);

    expect_text(story_rows("calls", "name,total,began_earlier"), "main,100,true\nserve,10,true\nserve,5,false\n");
    expect_part(story_report("--format json"), "\"complete\": true");
    expect_part(story.out, "\"window_start_ns\": 500,");
}

Test(replay, ring_may_start_in_the_middle_of_a_fibers_visit)
{
    story.info.ring_bytes = 4096;
    story_chunk(1, "0 @1.1: +task 10 @0.1:");
    story_skip(2, 1000);
    story_chunk(2, "50 @1.2:task,step 60 return 70 return");
    story_finish(CT_IMAGE_EXITED, 70);

    expect_text(story_rows("functions --strict", TIMES), "task,1,30,20\nstep,1,10,10\n");
    cr_expect_eq(story.status, 0, "%s", story.err);
}

Test(replay, snapshot_may_end_in_the_middle_of_a_fibers_visit)
{
    story_chunk(1, "0 @1.1: +task 10 nothing");
    story_chunk(2, "50 @1.2:task,step 60 return 70 return");
    story_finish(CT_IMAGE_RUNNING, 70);

    expect_part(story_report(""), "nothing lost");
}

Test(replay, overlapping_chunks_count_each_event_once)
{
    story_chunk(1, "0 +main 10 +work");
    story_skip(1, -9);
    story_chunk(1, "0 +main 10 +work 20 return 30 return");
    story_finish(CT_IMAGE_EXITED, 30);

    expect_text(story_rows("functions", TIMES), "main,1,30,20\nwork,1,10,10\n");
    expect_part(story_report("--format json"), "\"complete\": true");
}

Test(replay, recursion_is_counted_once_across_chunks_and_operations)
{
    story_chunk(1, "0 +main +f 10 +f 20 return 30 nothing +f 40 +g");
    story_chunk(1, "40 @0.1:main,f,f,g 50 +f 55 return 60 return return 70 return 80 +f 85 return 90 return");
    story_finish(CT_IMAGE_EXITED, 90);

    expect_text(story_rows("functions", TIMES), "f,5,75,60\nmain,1,90,15\ng,1,20,15\n");
}

Test(replay, two_ids_of_one_function_are_one_recursion)
{
    uint32_t first = story_function_at("twin", 0x10);
    uint32_t second = story_function_at("twin", 0x10);
    g_autofree char *words = g_strdup_printf("0 +#%u 10 +#%u 30 return 50 return", first, second);
    story_chunk(1, words);
    story_finish(CT_IMAGE_EXITED, 50);

    expect_text(story_rows("functions", TIMES), "twin,2,50,50\n");
}
