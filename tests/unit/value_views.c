/* Arguments, results and skipped imports: how they are spelled, and which call gets them. */
#include "report/export/timeline.h"
#include "tests/unit/story.h"

TestSuite(values, .init = story_begin, .fini = story_end);

static void write_whole(const char *words)
{
    story_chunk(1, words);
    story_finish(CT_IMAGE_EXITED, 100);
}

/* One line for each call. */
static const char *calls_with(const char *options)
{
    g_autofree char *all = g_strconcat("--view calls --columns what ", options, NULL);
    const char *heading = strstr(story_report(all), "\ncall\n");
    cr_assert(heading, "%s", story.err);
    return heading + strlen("\ncall\n");
}

static void write_three_endings(void)
{
    story_signature("scale", "f8 count:i4 unit:s8 by:f8");
    story_signature("_Z6refusei", "i4 code:i4");
    story_signature("unwind_to", "v0 depth:i1");
    write_whole("0 +scale arguments:01.91100000.0206.6d6574726573.01.000000000000e03f 9 return "
                "result:01.000000000091a040 "
                "10 +_Z6refusei arguments:01.e1e1ffff raised:St12out_of_range throw 15 exception catch "
                "20 +unwind_to arguments:01.03 jumping:1 jump 21 longjmp landed +plain return");
}

Test(values, calls_and_slowest_show_what_went_in_and_came_out)
{
    write_three_endings();
    const char *expected = "scale(count=4241, unit=\"metres\", by=0.5) -> 2120.5\n"
                           "refuse(code=-7711) raises std::out_of_range\n"
                           "unwind_to(depth=3) longjmp 1\n"
                           "plain\n";

    expect_part(story_report("--view calls --columns what,remark"), expected);
    expect_part(story_report("--view slowest --columns what,remark"), expected);
    expect_part(story_report("--view slowest --top 1"), "  scale(count=4241, unit=\"metres\", by=0.5) -> 2120.5\n");
    expect_part(story_report("--view calls --format csv"), ",elapsed_ns,call,arguments,result,raised,longjmp_value\n");
    expect_part(story.out, ",refuse(code=-7711) raises std::out_of_range,code=-7711,,std::out_of_range,\n");
}

Test(values, json_is_typed)
{
    story_signature("f", "u8 e:i1,LOW=-1 s:s8 t:s8 n:f4 o:o0 b:b1");
    write_whole("0 +f arguments:01ff.030161.01.1000000000000000.01.0000c07f.00.0101 return result:01.ffffffffffffffff");

    expect_part(story_report("--view calls --format json"),
                "\"arguments\": [{\"name\": \"e\", \"type\": \"i1\", \"kind\": \"enum\", \"available\": true, "
                "\"value\": -1, \"text\": \"LOW\"}, {\"name\": \"s\", ");
    expect_part(story.out, "\"value\": \"a\", \"cut\": true, \"address\": null, \"text\": \"\\\"a\\\"...\"}");
    expect_part(story.out, "\"value\": null, \"cut\": false, \"address\": 16, \"text\": \"0x10\"}");
    expect_part(story.out, "\"kind\": \"float\", \"available\": true, \"value\": null, \"text\": \"nan\"}");
    expect_part(story.out, "\"kind\": \"other\", \"available\": false, \"value\": null, \"text\": \"<o0>\"}");
    expect_part(story.out, "\"value\": true, \"text\": \"true\"}], \"result\": {\"name\": null, ");
    expect_part(story.out, "\"value\": 18446744073709551615, \"text\": \"18446744073709551615\"}, \"raised\": null");
}

Test(values, only_json_has_their_columns_without_them)
{
    write_whole("0 +f return");

    expect_part(story_report("--view calls --format csv"), ",elapsed_ns\n");
    expect_part(story_report("--view slowest --format csv"), ",elapsed_ns\n");
    expect_part(story_report("--view slowest --format json"),
                "\"call\": null, \"arguments\": null, \"result\": null, \"raised\": null, \"longjmp_value\": null}");
}

Test(values, each_kind_has_its_spelling)
{
    story_signature("whole", "v0 i8 u2 b1 b1 u1,A=0,B=2 u1,A=0,B=2 p8 p8 s8 i4 p:o0 .0");
    story_signature("chars", "o0 c1 c1 c1 c1 c1 s8");
    story_signature("reals", "v0 f4 f4 f8 f8 f8 f8 f8 f8");
    write_whole("0 +whole arguments:01.0000000000000080.01ffff.0100.0102.0102.0103.01.0000000000000000."
                "01.efbeadde00000000.01.0000000000000000.00.00.00 return "
                "+chars arguments:0178.0100.0127.010a.01ff.0208.225c1b09c3a9ff27 return "
                "+reals arguments:01.cdcccc3d.01.ffff7f7f.01.343333333333d33f.01.0000000000005940.01.0100000000000000."
                "01.0000000000000080.01.000000000000f0ff.01.000000000000f8ff return");

    expect_text(
        calls_with(""),
        "whole(-9223372036854775808, 65535, false, 2, B, 3, NULL, 0xdeadbeef, NULL, <unavailable>, p=<o0>, ...)\n"
        "chars('x', '\\0', '\\'', '\\n', '\\xff', \"\\\"\\\\\\x1b\\t\xc3\xa9\\xff'\") -> <o0>\n"
        "reals(0.1, 3.4028235e+38, 0.30000000000000004, 100, 5e-324, -0, -inf, nan)\n");
}

Test(values, a_narrow_terminal_shortens_only_the_name)
{
    story_signature("a_function_with_a_long_name", "i4 first:i4 second:i4");
    write_whole("0 +a_function_with_a_long_name return");
    g_setenv("COLUMNS", "16", true);

    expect_text(calls_with(""), "a_functio...name(first=<unavailable>, second=<unavailable>) -> <unavailable>\n");
}

Test(values, wait_through_handlers_stalls_and_chunks)
{
    story_signature("f", "u1 u1");
    story_chunk(1, "0 +f +f arguments:0102 return result:0103 stall");
    story_chunk(1, "@0.1:1 arguments:0101 5 return nothing");
    write_whole("5 @0.1: 6 stall 9 waited:2 result:0104");

    expect_text(calls_with(""), "f(1) -> 4\n  f(2) -> 3\n");
}

Test(values, a_result_never_goes_to_another_call)
{
    story_signature("f", "u1 u1");
    story_signature("hidden", "u1");
    write_whole("0 +f arguments:0101 return +f arguments:0102 dropped result:0109 "
                "+f arguments:0103 return +hidden return result:0109 "
                "+f arguments:0104 return counted:f result:0109 "
                "+f arguments:0105 return @1.1: result:0109 @0.1: result:0109");

    expect_part(calls_with("--hide hidden"),
                "f(1) -> <unavailable>\nf(3) -> <unavailable>\nf(4) -> <unavailable>\nf(5) -> <unavailable>\n");
}

Test(values, none_cross_a_gap)
{
    story_signature("f", "u1 u1");
    story_chunk(1, "0 +f arguments:0101 +f +f arguments:0103 return");
    story_skip(1, 50);
    write_whole("@0.1:f,f result:0109 arguments:0109 return result:0109 return result:0109 "
                "+f arguments:0104 return result:0105");

    expect_text(calls_with(""),
                "f(1) -> <unavailable>\n  f(<unavailable>) -> <unavailable>\n    f(3) -> <unavailable>\nf(4) -> 5\n");
}

Test(values, fibers_keep_their_own_and_a_child_inherits_signatures)
{
    story_signature("f", "u1 u1");
    write_whole("0 +f arguments:0101 @1.1: +f arguments:0102 @0.1:1 return result:0103 @1.2:1 return result:0104");
    story_fork(50);
    write_whole("50 @0.1:f return result:0105");

    expect_text(calls_with(""), "f(1) -> 3\nf(2) -> 4\nf(<unavailable>) -> 5\n");
}

Test(values, each_frame_gets_the_throw_or_jump_that_ended_it)
{
    story_signature("f", "v0 u1");
    write_whole("0 +f arguments:0101 +f arguments:0102 raised:i throw exception "
                "+cleanup +f arguments:0103 raised:*N12_GLOBAL__N_13BadE throw exception catch return exception catch "
                "+f arguments:0104 throw exception catch "
                "+f arguments:0105 +f arguments:0106 jumping:-2 jump longjmp longjmp landed "
                "+f arguments:0107 jump longjmp landed");

    expect_text(calls_with("--function f"),
                "f(1) raises int\n  f(2) raises int\n    f(3) raises (anonymous namespace)::Bad\n"
                "f(4) raises\nf(5) longjmp -2\n  f(6) longjmp -2\nf(7) longjmp\n");
}

Test(values, a_throw_whose_catch_was_not_seen_ends_no_later_call)
{
    story_signature("f", "v0 u1");
    write_whole("0 +f arguments:0101 +catcher raised:i throw +f arguments:0102 exception return exception");

    expect_text(calls_with("--function f"), "f(1) raises\n    f(2) raises\n");
}

Test(values, a_call_that_outlasts_many_others_keeps_them)
{
    story_signature("f", "u1 u1");
    story_chunk(1, "0 +f arguments:0101");
    g_autoptr(GString) ticks = g_string_new("@0.1:1");
    for (int i = 0; i < 30000; i++)
        g_string_append(ticks, " +tick return");
    for (int i = 0; i < 3; i++)
        story_chunk(1, ticks->str);
    write_whole("@0.1:1 return result:0102");

    expect_text(calls_with("--function f"), "f(1) -> 2\n");
}

Test(values, bytes_that_do_not_fit_are_damage)
{
    story_signature("f", "u2 u1 s8");
    story_signature("g", "f1");
    write_whole("0 +f arguments:0101.0209.61 return result:0101 +g return");

    expect_text(calls_with(""), "f(<unavailable>, <unavailable>) -> <unavailable>\ng\n");
    expect_part(story.err, "1 part is damaged; 2 events do not fit their stacks");
}

Test(values, open_calls_have_a_limit)
{
    story_signature("f", "v0");
    write_whole("0 +f +f +f +f");
    story.limits.value_bytes = 300;

    story_report("--view calls");
    expect_part(story.err, "limit of 300 bytes of values in open calls");
}

Test(values, a_timeline_drops_short_calls_to_make_room_for_them)
{
    struct ct_timeline timeline;
    struct ct_values *values = ct_values_new(NULL);
    ct_timeline_init(&timeline,
                     (struct ct_timeline_limits){100, .depth = 1, .value_bytes = 3 * ct_values_size_bytes(values)},
                     false);
    for (uint64_t end_ns = 1; end_ns <= 4; end_ns++) {
        uint64_t token = timeline.sink.enter(&timeline.sink, &(struct ct_event_place){0}, 0);
        timeline.sink.leave(&timeline.sink, &(struct ct_event_place){.row = CT_UNKNOWN_ROW, .time_ns = end_ns},
                            &(struct ct_call){.kept = true, .values = values}, token);
    }

    cr_expect_eq(timeline.slices->len, 2);
    cr_expect_eq(timeline.sink.least_ns, 3);
    ct_timeline_clear(&timeline);
    ct_values_unref(values);
}

static void skip_import(const char *symbol, uint64_t reason)
{
    story_note((struct ct_note){CT_NOTE_SKIPPED_IMPORT, strlen(symbol), 0, CT_NO_MODULE, reason}, symbol);
}

Test(values, skipped_imports_are_listed_once_and_noted_if_counts_suffer)
{
    skip_import("vfork", CT_SKIP_UNSAFE);
    skip_import("_ZdlPv", CT_SKIP_ADDRESS_TAKEN);
    write_whole("0 +f return");
    story_fork(50);
    skip_import("vfork", CT_SKIP_UNSAFE);
    skip_import("_ZdlPv", CT_SKIP_NO_ROOM);
    story_finish(CT_IMAGE_EXITED, 100);

    expect_text(strstr(story_rows("health", "name,detail"), "skipped_import") ?: "",
                "skipped_import,\"operator delete(void*): its address is taken, and calls through that pointer are not "
                "timed; some calls are missing, since there were too many imports or call sites\"\n"
                "skipped_import,\"vfork: never timed, since it cannot be wrapped safely\"\n");
    expect_part(story_report(""), "some library calls not seen\n");
    expect_part(story.out, "may be too low (--view health says why): operator delete(void*)\n");
}

Test(values, imports_at_one_address_are_two_rows)
{
    story_function_at("memcpy", 0x10);
    story_function_at("memmove", 0x10);
    write_whole("0 +memcpy 5 return +memmove 8 return");

    expect_text(story_rows("functions", "name,self"), "memcpy,5\nmemmove,3\n");
}
