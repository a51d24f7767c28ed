/* A reduced trace gives the same answers as the full one, or none. */
#include "common/format/trace/reduced.h"
#include "tests/unit/story.h"

#include <unistd.h>

static char *full_path;
static char *reduced_path;

static void begin(void)
{
    story_begin();
    full_path = story.path;
    reduced_path = g_strconcat(story.path, ".reduced", NULL);
}

static void end(void)
{
    story.path = full_path;
    unlink(reduced_path);
    g_free(reduced_path);
    story_end();
}

TestSuite(reduced, .init = begin, .fini = end);

static void write_family(void)
{
    story_chunk(1, "0 +main 10 +walk 20 +walk 900 waited:500 exception 950 return 960 +tiny 961 dropped");
    story_chunk(2, "5 @1.1: +task 50 @0.1: +scan 70 return");
    story_counter(2, 80, "tiny", 7);
    story_restart(2, "scan");
    story.info.counter_per_64_reads = 64;
    story_finish(CT_IMAGE_EXITED, 1000);
    story_fork(2000);
    story_chunk(1, "2010 @0.1:main +walk 2100 return +#99 2200 return");
    story_finish(CT_IMAGE_VANISHED, 0);
}

static void reduce(void)
{
    g_autofree char *options = g_strdup_printf("--format reduced -o '%s'", reduced_path);
    story_report(options);
    cr_assert_eq(story.status, 0, "%s", story.err);
}

static const char *report_on(char *path, const char *options)
{
    story.path = path;
    return story_report(options);
}

static void expect_same_answers(void)
{
    const char *questions[] = {"--format json",
                               "--format json --by thread",
                               "--format json --thread worker",
                               "--format json --pid 102 --function walk",
                               "--format json --view tree",
                               "--format json --view callers",
                               "--format json --view threads",
                               "--format json --view health",
                               "--format folded --weight cpu --by process"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        g_autofree char *expected = g_strdup(report_on(full_path, questions[i]));
        cr_assert(*expected, "%s", story.err);
        expect_text(report_on(reduced_path, questions[i]), expected);
    }
}

Test(reduced, answers_as_the_full_trace_does)
{
    write_family();
    reduce();

    expect_same_answers();
}

Test(reduced, many_paths_span_records)
{
    for (unsigned depth = 0; depth < 40000; depth += 10000) {
        g_autoptr(GString) words = g_string_new(NULL);
        g_string_printf(words, "%u @0.1:%u", depth, depth);
        for (unsigned i = 0; i < 10000; i++)
            g_string_append_printf(words, " %u +deep", depth + i);
        story_chunk(1, words->str);
    }
    story_finish(CT_IMAGE_EXITED, 50000);
    reduce();

    g_autofree char *expected = g_strdup(story_rows("tree", "depth,total"));
    story.path = reduced_path;
    cr_expect(strcmp(story_rows("tree", "depth,total"), expected) == 0);
}

Test(reduced, process_that_is_there_twice_counts_once)
{
    write_family();
    reduce();
    g_autofree char *expected = g_strdup(story_report("--format json"));
    g_autofree char *options = g_strdup_printf("--format json '%s'", reduced_path);

    expect_text(report_on(full_path, options), expected);
    expect_text(report_on(reduced_path, options), expected);
}

Test(reduced, refuses_what_it_cannot_answer)
{
    write_family();
    reduce();

    const char *questions[] = {
        "--view calls", "--view slowest",     "--view exits",           "--hide walk",
        "--from 5ns",   "--min-duration 5ns", "--view tree --thread 1", "--view tree --function walk"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        expect_text(report_on(reduced_path, questions[i]), "");
        cr_expect_eq(story.status, 1, "%s", questions[i]);
        expect_part(story.err, "is reduced");
    }
}

Test(reduced, remembers_losses_and_damage)
{
    story_chunk(1, "0 +main");
    story_chunk(1, "5 @0.1:main +gone return");
    story_flip_byte(story.last_record_offset + sizeof(struct ct_record));
    story_finish(CT_IMAGE_EXITED, 10);
    cr_assert(ct_output_add_loss(&story.output, 12, CT_FILE_SIZE_LIMIT));
    reduce();

    report_on(reduced_path, "");
    expect_part(story.err, "CALLTIME_MAX_SIZE was reached; 12 calls were lost; 1 part is damaged");
}

Test(reduced, no_cut_goes_unnoticed)
{
    write_family();
    reduce();
    gsize size_bytes;
    g_autofree char *bytes = NULL;
    cr_assert(g_file_get_contents(reduced_path, &bytes, &size_bytes, NULL));

    while (size_bytes--) {
        cr_assert_eq(truncate(reduced_path, (off_t)size_bytes), 0);
        report_on(reduced_path, "--view tree --strict");
        cr_assert_eq(story.status, 1, "cut at %zu", size_bytes);
    }
}

Test(reduced, bucket_outside_its_extremes_is_damage)
{
    struct ct_packer *packer = ct_packer_open();
    struct {
        struct ct_stored_tally tally;
        struct ct_stored_bucket bucket;
    } body = {{.function = story_function("f"), .bucket_count = 1, .ended = {1}, .min_ns = 5, .max_ns = 9}, {4, 1}};
    struct ct_record record = {.kind = CT_RECORD_SUMMARY, .image = 1, .stream = 1};
    cr_assert(ct_output_append(&story.output,
                               ct_pack_body(packer, record, &(struct ct_summary){0}, sizeof(struct ct_summary))));
    record.kind = CT_RECORD_TALLIES;
    cr_assert(ct_output_append(&story.output, ct_pack_body(packer, record, &body, sizeof body)));
    ct_packer_close(packer);
    story_finish(CT_IMAGE_EXITED, 10);

    expect_text(story_rows("functions", "name"), "");
    expect_part(story.err, "1 part is damaged");
}

Test(reduced, keeps_skipped_imports_and_no_values)
{
    story_signature("f", "v0 u1");
    story_note((struct ct_note){CT_NOTE_SKIPPED_IMPORT, 4, .value = CT_SKIP_NO_ROOM}, "free");
    story_note((struct ct_note){CT_NOTE_SKIPPED_IMPORT, 4, .value = CT_SKIP_NO_ROOM}, "read");
    story_chunk(1, "0 +f arguments:0101 return");
    story_finish(CT_IMAGE_EXITED, 10);
    reduce();

    expect_part(report_on(reduced_path, ""), "says why): free, read\n");
    struct ct_trace *trace = ct_trace_read((const char *[]){reduced_path, NULL}, &story.limits, NULL);
    cr_assert(trace);
    cr_expect(!trace->has_values && !trace->stored_events);
    ct_trace_close(trace);
}
