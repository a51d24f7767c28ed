/* Which images are one process, and how processes are told apart. */
#include "tests/unit/story.h"

#include <unistd.h>

TestSuite(processes, .init = story_begin, .fini = story_end);

static void finish_as_pid_1(uint64_t pid_namespace, uint32_t flags, const char *words)
{
    story_chunk(1, words);
    story.info.pid = 1;
    story.info.flags = flags;
    story.extra.pid_namespace = pid_namespace;
    story_finish(CT_IMAGE_EXITED, 1000);
}

static void start_unforked(uint64_t time)
{
    story_fork(time);
    story.info.parent_image = story.info.inherited_functions = 0;
    story_note((struct ct_note){CT_NOTE_MODULE, .payload_bytes = strlen("/gone/app")}, "/gone/app");
    story_note((struct ct_note){CT_NOTE_FUNCTION, strlen("f"), .value = 0x1000}, "f");
}

Test(processes, only_an_exec_in_one_namespace_continues_a_process)
{
    finish_as_pid_1(7, CT_IMAGE_EXECUTED, "0 +f 50 return");
    start_unforked(100);
    finish_as_pid_1(8, CT_IMAGE_EXECUTED, "100 +f 104 return");
    start_unforked(200);
    finish_as_pid_1(7, 0, "200 +f 210 return");
    start_unforked(300);
    finish_as_pid_1(7, 0, "300 +f 303 return");
    story_fork(400);
    finish_as_pid_1(8, 0, "400 +f 402 return");
    story_reduce();

    expect_text(story_report("--format folded --by process"), "(process 1 app);f 60\n(process 1 app #2);f 4\n"
                                                              "(process 1 app #3);f 3\n(process 1 app #4);f 2\n");
    expect_text(story_rows("functions", "processes,process_self.max"), "4,60\n");
    expect_part(story_report("--view threads"), "  #  pid");
    expect_part(story_report("--view threads --format csv"), ",process_number\n");
}

Test(processes, timeline_gives_a_taken_pid_another_number)
{
    finish_as_pid_1(7, 0, "0 +f 50 return");
    start_unforked(100);
    finish_as_pid_1(8, 0, "100 +f 104 return");
    g_autofree char *path = g_strconcat(story.path, ".pftrace", NULL);
    g_autofree char *options = g_strdup_printf("--format perfetto -o '%s'", path);
    story_report(options);

    gsize size_bytes;
    g_autofree char *bytes = NULL;
    cr_assert(g_file_get_contents(path, &bytes, &size_bytes, NULL));
    unlink(path);
    static const char process[] = "\x08\x82\x80\x80\x02" /* pid: 2^22 + 2 */
                                  "\x32\x07"
                                  "app (1)";
    cr_expect(memmem(bytes, size_bytes, process, strlen(process)));
}

Test(processes, first_release_goes_by_the_pid)
{
    finish_as_pid_1(0, 0, "0 +f 50 return");
    start_unforked(100);
    finish_as_pid_1(0, 0, "100 +f 104 return");

    expect_text(story_report("--format folded --by process"), "(process 1 app);f 54\n");
}

Test(processes, image_with_no_streams_is_no_process)
{
    strcpy(story.info.program, "sh");
    story_finish(CT_IMAGE_VANISHED, 0);
    story_fork(100);
    story_chunk(1, "100 +main 110 return");
    story_finish(CT_IMAGE_EXITED, 110);

    expect_part(story_report(""), "app: 10 ns, 1 thread, 1 call, nothing lost\n");
    expect_no_part(story.out, "note");
}

Test(processes, spread_is_shown_for_workers_and_not_for_one_fork)
{
    story_chunk(1, "0 +main 10 return");
    story_finish(CT_IMAGE_EXITED, 10);
    story_fork(5);
    story_chunk(1, "5 @0.1:main 10 return");
    story_finish(CT_IMAGE_EXITED, 10);
    expect_no_part(story_report(""), "max self");

    story_fork(6);
    story.info.parent_image = 1;
    story_chunk(1, "6 @0.1:main 10 return");
    story_finish(CT_IMAGE_EXITED, 10);
    expect_part(story_report(""), "max self");
}
