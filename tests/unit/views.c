/* What each view and format shows. */
#include "report/words.h"
#include "tests/unit/story.h"

TestSuite(views, .init = story_begin, .fini = story_end);

static void write_small_program(void)
{
    story_chunk(1, "0 +main 1000 +parse 2000 +fail 2500 throw 4500 exception exception 5000 catch "
                   "6000 +render 2006000 return 2500000 return");
    story_finish(CT_IMAGE_EXITED, 2500000);
}

static void write_repeatedly(const char *stack, const char *words, unsigned times)
{
    g_autoptr(GString) text = g_string_new(stack);
    for (unsigned i = 0; i < times; i++)
        g_string_append_printf(text, " %s", words);
    story_chunk(1, text->str);
}

Test(views, default_table)
{
    write_small_program();

    expect_text(story_report("--top 3"), "app: 2.50 ms, 1 thread, 4 calls, nothing lost\n"
                                         "\n"
                                         "   self  self%  self cpu    total  total%  calls  function\n"
                                         "2.00 ms  80.0%   2.00 ms  2.00 ms   80.0%      1  render\n"
                                         " 496 us  19.9%    496 us  2.50 ms  100.0%      1  main\n"
                                         "2.50 us   0.1%   2.50 us  2.50 us    0.1%      1  fail  [1 exception]\n"
                                         "\n"
                                         "1 more row left out; --top 0 shows all\n");
}

Test(views, json_nests_groups_and_has_null_for_the_unknown)
{
    write_small_program();

    expect_part(
        story_report("--format json --top 1 --columns ended.return,name,file,ended.longjmp"),
        "\"rows\": [\n  {\"ended\": {\"return\": 1, \"longjmp\": 0}, \"name\": \"render\", \"file\": null}]}\n");
}

Test(views, amounts_sort_downwards_and_names_upwards)
{
    write_small_program();

    expect_text(story_report("--format csv --columns name --sort total"), "name\nmain\nrender\nparse\nfail\n");
    expect_text(story_report("--format csv --columns name --sort +total"), "name\nfail\nparse\nrender\nmain\n");
    expect_text(story_report("--format csv --columns name --sort calls,name"), "name\nfail\nmain\nparse\nrender\n");
}

Test(views, top_of_a_tree_is_a_tree)
{
    write_small_program();

    expect_text(story_rows("tree --top 3", "id,parent,name"), "0,,main\n1,0,render\n2,0,parse\n");
}

Test(views, deep_recursion_is_one_line_for_people_and_whole_for_programs)
{
    for (unsigned depth = 0; depth < 100000; depth += 10000) {
        g_autofree char *stack = g_strdup_printf("@0.1:%u", depth);
        write_repeatedly(stack, "+even +leaf return +odd", 5000);
    }
    story_finish(CT_IMAGE_EXITED, 10);

    expect_part(story_report("--view tree --columns calls,name,remark"),
                "     1        odd\n"
                "99,996          even  [99,996 levels, with odd]\n"
                "49,998            leaf\n");
    expect_part(story_rows("tree", "depth,name"), "\n99999,odd\n");
}

Test(views, exits_know_a_type_by_its_id_or_its_name_and_otherwise_not_at_all)
{
    story_chunk(1, "0 +main type1:i throw 10 catch type2:d throw 18 catch type1 throw 28 catch "
                   "raised:c throw 34 catch type3 throw 35 catch throw 36 catch type1 throw 37 catch");
    story_finish(CT_IMAGE_EXITED, 40);

    expect_text(story_rows("exits", "type,count,unwind"), "int,3,21\ndouble,1,8\nchar,1,6\n,2,2\n");
    expect_text(story_rows("exits --from 17ns --to 29ns --top 1", "type,count,unwind"), "int,1,10\n");
    g_setenv("COLUMNS", "80", true);
    expect_part(story_report("--view exits"), "exception  main  main\n    type: double\n");
}

Test(views, no_type_crosses_a_gap_or_goes_to_another_thread)
{
    story_chunk(1, "0 +main type1:i throw type2:d");
    story_skip(1, 50);
    story_chunk(1, "@0.1:main 10 catch throw 12 catch type2");
    story_chunk(2, "20 +work throw 21 catch");
    story_finish(CT_IMAGE_EXITED, 40);

    expect_text(story_rows("exits --sort from,to", "from,to,type"), "main,main,\nmain,,int\nwork,work,\n,main,\n");
}

Test(views, exits_pair_nested_throws_and_keep_the_uncaught)
{
    story_chunk(1,
                "0 +main +outer 10 throw 12 +cleanup +inner 14 throw 17 exception catch 18 return 30 exception catch "
                "40 +deep +deeper jump 45 longjmp longjmp landed 50 +fatal throw");
    story_finish(CT_IMAGE_VANISHED, 0);

    expect_text(story_rows("exits", "kind,from,to,count,frames_left,unwind"), "exception,outer,main,1,1,20\n"
                                                                              "longjmp,deeper,main,1,2,5\n"
                                                                              "exception,inner,cleanup,1,1,3\n"
                                                                              "exception,fatal,,1,,\n");
}

Test(views, calls_are_in_order_with_marks_and_events)
{
    story_chunk(1, "0 +main 5 mark:ready 10 +tiny 11 dropped 20 +work 22 event:abcd 30 longjmp 40 return");
    story_finish(CT_IMAGE_EXITED, 40);

    expect_part(story_report("--view calls --columns start,total,what,remark"),
                "0.000000000  40 ns  main\n"
                "0.000000005      -    mark: ready\n"
                "0.000000020  10 ns    work  [longjmp]\n"
                "0.000000022      -      event 7: 61626364\n");
}

Test(views, call_that_outlasts_many_others_still_has_its_duration)
{
    story_chunk(1, "0 +main 1 +phase");
    for (int i = 0; i < 3; i++)
        write_repeatedly("1 @0.1:2", "+tick return", 30000);
    story_chunk(1, "1 @0.1:2 50 exception 60 return");
    story_finish(CT_IMAGE_EXITED, 60);

    expect_text(story_rows("calls --top 3", "name,total,ended"), "main,60,return\nphase,49,exception\ntick,0,return\n");
    cr_expect_eq(strlen(story_rows("calls", "depth")), 2 * (2 + 90000));
}

Test(views, namesakes_are_two_rows_and_one_folded_line)
{
    story_function_at("init", 0x10);
    story_function_at("init", 0x20);
    story_function_at("", 0x30);
    story_chunk(1, "0 +#0 5 return +#1 8 return +#2 9 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_text(story_rows("functions", "name,symbol,self"), "init,init,5\ninit,init,3\napp+0x30,,1\n");
    expect_text(story_report("--format folded"), "init 8\napp+0x30 1\n");
}

Test(views, overloads_show_their_parameters)
{
    story_chunk(1, "0 +_ZN3geo4areaEi 5 return +_ZN3geo4areaEd 8 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_part(story_report("--columns name,remark"), "geo::area  [(int)]\ngeo::area  [(double)]\n");
}

Test(views, idle_rules_and_throttled_functions_are_mentioned)
{
    story_chunk(1, "0 +hot 1 return");
    story_note((struct ct_note){.kind = CT_NOTE_RULE, .id = 0, .payload_bytes = 7}, "off=nil");
    story_note((struct ct_note){.kind = CT_NOTE_RULE, .id = 1, .payload_bytes = 7}, "time=h*");
    story_note((struct ct_note){.kind = CT_NOTE_RULE_MATCHED, .id = 1}, "");
    story_note((struct ct_note){.kind = CT_NOTE_THROTTLED, .id = story_function("hot")}, "");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_part(story_report(""), "not timed: hot. ");
    expect_part(story.out, "note: the rule off=nil never matched a function");
    cr_expect_null(strstr(story.out, "time=h*"));
}

Test(views, awkward_names_stay_text)
{
    story_function_at("=a,\"b\";\x1b[2J\n</c>\xff\xc3\xa9", 0x10);
    story_chunk(1, "0 +#0 5 return");
    story_finish(CT_IMAGE_EXITED, 10);

    expect_part(story_report(""), "=a,\"b\";\\x1b[2J\\x0a</c>\\xff\xc3\xa9\n");
    expect_text(story_rows("functions", "name"), "\"'=a,\"\"b\"\";\\x1b[2J\\x0a</c>\\xff\xc3\xa9\"\n");
    expect_part(story_report("--format json"), "\"=a,\\\"b\\\";\\u001b[2J\\u000a<\\u002fc>\xef\xbf\xbd\xc3\xa9\"");
    expect_text(story_report("--format folded"), "=a,\"b\"\\x3b\\x1b[2J\\x0a</c>\\xff\xc3\xa9 5\n");
}

Test(views, wrong_options_are_usage_errors)
{
    const char *options[] = {"--view none", "--format none",           "--top -1",
                             "--sort none", "--view calls --sort pid", "--columns ''",
                             "--none",      "--weight none",           "--format folded --top 1"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        expect_text(story_report(options[i]), "");
        cr_expect_eq(story.status, 2, "%s", options[i]);
    }
}

Test(words, durations_have_three_digits)
{
    cr_expect_str_eq(ct_words_duration(999).chars, "999 ns");
    cr_expect_str_eq(ct_words_duration(9996).chars, "10.0 us");
    cr_expect_str_eq(ct_words_duration(999600).chars, "1.00 ms");
    cr_expect_str_eq(ct_words_duration(7200000000000).chars, "7200 s");
}

Test(views, top_rows_are_the_first_of_all_rows)
{
    story_chunk(1, "0 +a 3 return +b 4 return +c 9 return +d 11 return +e 18 return +f 22 return +g 28 return");
    story_finish(CT_IMAGE_EXITED, 28);

    expect_text(story_rows("functions --top 2", "name,self"), "e,7\ng,6\n");
    expect_text(story_rows("functions --top 3 --sort +self", "name,self"), "b,1\nd,2\na,3\n");
}
