/* What a report says of functions that were patched, left alone or only counted. */
#include "tests/unit/story.h"

TestSuite(patches, .init = story_begin, .fini = story_end);

enum {
    LIBRARY = 7,
    NEWER_OUTCOME = 200,
};

static void outcome(uint32_t module, unsigned outcome, uint64_t functions)
{
    story_note((struct ct_note){CT_NOTE_PATCHED, 0, module << CT_PATCH_OUTCOME_BITS | outcome, module, functions}, "");
}

static void library(void)
{
    story_note((struct ct_note){CT_NOTE_MODULE, sizeof "/lib/libz.so" - 1, .id = LIBRARY}, "/lib/libz.so");
}

static void only_counted(const char *symbol, unsigned reason)
{
    story_note((struct ct_note){CT_NOTE_NOT_TIMED, 0, story_function(symbol), CT_NO_MODULE, reason}, "");
}

static void run_main(void)
{
    story_chunk(1, "0 +main 10 return");
    story_finish(CT_IMAGE_EXITED, 10);
}

static const char *health(void)
{
    return strstr(story_rows("health", "name,value,detail"), "\npatched,") + 1;
}

Test(patches, a_module_counts_once_however_many_processes_patch_it)
{
    library();
    for (int process = 0; process < 2; process++) {
        if (process)
            story_fork(10);
        outcome(0, CT_PATCH_PADDED, 3);
        outcome(0, CT_PATCH_MOVED, 2);
        outcome(LIBRARY, CT_PATCH_MOVED, 90);
        outcome(LIBRARY, CT_PATCH_MOVED, 100);
        outcome(LIBRARY, CT_PATCH_JUMP_INTO, 4);
        run_main();
    }
    const char *expected = "patched,105,\"functions that were instrumented in memory: 5 in app, 100 in libz.so\"\n"
                           "left_alone.jump_into,4,a jump may lead into their first bytes: 4 in libz.so\n";
    expect_text(health(), expected);
    story_reduce();
    expect_text(health(), expected);
    expect_part(story_report(""), "nothing lost");
    expect_part(story.out, "note: 4 functions could not be patched");
}

Test(patches, functions_that_nobody_misses_get_no_note)
{
    unsigned reasons[] = {CT_PATCH_HOOKED, CT_PATCH_FRAGMENT, CT_PATCH_SYSTEM, CT_PATCH_TOO_SHORT};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        outcome(0, reasons[i], 1);
    run_main();

    expect_no_part(story_report(""), "patched");
    expect_part(health(), "left_alone.too_short,1,");
}

Test(patches, a_module_that_could_not_be_patched_is_not_nothing_lost)
{
    library();
    outcome(LIBRARY, CT_PATCH_NOT_WRITABLE, 100);
    run_main();

    expect_part(story_report(""), "1 call, some code not patched\n");
}

Test(patches, newer_reasons_are_shown_as_unknown)
{
    outcome(0, NEWER_OUTCOME, 2);
    outcome(0, NEWER_OUTCOME + 1, 3);
    only_counted("main", NEWER_OUTCOME);
    run_main();

    expect_part(health(), "left_alone.unknown,5,for a reason that only a newer calltime knows: 5 in app\n"
                          "only_counted.unknown,1,for a reason that only a newer calltime knows: 1 in app\n");
}

Test(patches, only_counted_functions_are_named_where_they_have_a_row)
{
    only_counted("peek", CT_PATCH_READS_RETURN);
    only_counted("helper", CT_PATCH_FOREIGN_CALLER);
    only_counted("helper", CT_PATCH_NO_RELAY);
    story_chunk(1, "0 +main 10 return");
    story_counters(1, 10, "peek=7 helper=2");
    story_finish(CT_IMAGE_EXITED, 10);
    story_reduce();

    expect_part(health(), "only_counted.reads_return,1,they read their return address: 1 in app\n"
                          "only_counted.foreign_caller,1,called from generated code: 1 in app\n"
                          "only_counted.no_relay,1,called from too many places: 1 in app\n"
                          "only_counted,2,\"helper: foreign_caller, no_relay\"\n"
                          "only_counted,7,peek: reads_return\n");
    expect_part(story_report(""), "(--view health says why): peek, helper\n");
    expect_no_part(story_report("--top 1"), "safely");
}
