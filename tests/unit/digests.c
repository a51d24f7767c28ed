/* Calls that are summed by the stretch give the same reports as calls that are taken one by one. */
#include "report/export/timeline.h"
#include "report/reduce/replay.h"
#include "tests/unit/story.h"

TestSuite(digests, .init = story_begin, .fini = story_end);

enum {
    SEEDS = 12,
    THREADS = 2,
    CHUNKS = 12,
    STEPS = 120,
    NAMES = 9,
    MAX_DEPTH = 12,
};

struct made_stack {
    char open[MAX_DEPTH + 1];
    int depth;
    int visits;
};

struct maker {
    GRand *random;
    GString *words;
    uint64_t time;
    struct made_stack own, fiber;
    bool is_on_fiber;
};

static char any_name(struct maker *maker)
{
    return (char)g_rand_int_range(maker->random, 'a', 'a' + NAMES);
}

static void tell_stack(struct maker *maker)
{
    const struct made_stack *stack = maker->is_on_fiber ? &maker->fiber : &maker->own;
    g_string_append_printf(maker->words, " @%d.%d:", maker->is_on_fiber, maker->is_on_fiber ? stack->visits : 1);
    for (int i = 1; i <= stack->depth; i++)
        g_string_append_printf(maker->words, "%s%c", i > 1 ? "," : "", stack->open[i]);
}

/* The function "i" has a signature, with no values to record. */
static void tell_step(struct maker *maker)
{
    static const char *const others[] = {"stall", "waited:9", "mark:here", "counted:b", "profiler:20", "throw"};
    struct made_stack *stack = maker->is_on_fiber ? &maker->fiber : &maker->own;
    int choice = g_rand_int_range(maker->random, 0, 100);
    maker->time += g_rand_int_range(maker->random, 0, choice % 16 ? 8 : 200);
    g_string_append_printf(maker->words, " %" G_GUINT64_FORMAT " ", maker->time);
    if (!stack->depth || (choice < 47 && stack->depth < MAX_DEPTH)) {
        g_string_append_printf(maker->words, "+%c", stack->open[++stack->depth] = any_name(maker));
    } else if (choice < 94) {
        g_string_append(maker->words, choice == 93 ? "exception" : choice == 92 ? "dropped" : "return");
        stack->depth--;
    } else if (choice < 97) {
        g_string_append(maker->words, others[g_rand_int_range(maker->random, 0, G_N_ELEMENTS(others))]);
    } else if (choice < 99) {
        g_string_append_printf(maker->words, "sample:30:%c,b", stack->open[stack->depth]);
    } else {
        maker->is_on_fiber = !maker->is_on_fiber;
        maker->fiber.visits += maker->is_on_fiber;
        tell_stack(maker);
    }
}

/* A restart, even of a function that is never called, makes the replay take every call by itself. */
static void tell_random_story(uint32_t seed, bool with_restart)
{
    story_end();
    story_begin();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) words = g_string_new(NULL);
    struct maker maker = {random, words, .time = 10};
    story.info.flags |= seed % 2 ? CT_IMAGE_SAMPLED : 0;
    story_function("unused");
    story_signature("i", "v0");
    if (with_restart)
        story_restart(1, "unused");
    for (uint32_t thread = 1; thread <= THREADS; thread++) {
        maker.own.depth = 0;
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            g_string_printf(words, "%" G_GUINT64_FORMAT, maker.time);
            tell_stack(&maker);
            for (int step = 0; step < STEPS; step++)
                tell_step(&maker);
            if (chunk == CHUNKS - 1 && maker.is_on_fiber) {
                maker.is_on_fiber = false;
                tell_stack(&maker);
            }
            if (chunk == CHUNKS / 2 && seed % 3 == 0)
                story_skip(thread, 50);
            story_chunk(thread, words->str);
        }
    }
    story_finish(CT_IMAGE_EXITED, maker.time);
}

static GPtrArray *reports_of(uint32_t seed, bool with_restart)
{
    static const char *const views[] = {
        "functions",       "tree",
        "callers",         "threads",
        "exits",           "calls",
        "slowest --top 3", "slowest --top 60 --weight cpu",
        "slowest --top 0", "slowest --top 5 --function i --function c",
    };
    static const char *const selections[] = {
        "",
        "--hide a --hide d",
        "--thread 2",
        "--from 3us --to 11us",
        "--from 9us --to 9020ns",
        "--from 5us --thread 1 --hide c",
        "--to 20us --function e",
        "--from 12us --min-duration 15ns",
    };
    tell_random_story(seed, with_restart);
    GPtrArray *reports = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(selections); k++) {
            g_autofree char *options = g_strdup_printf("--format csv --view %s %s", views[i], selections[k]);
            g_ptr_array_add(reports, g_strdup_printf("seed %u, %s:\n%s", seed, options, story_report(options)));
            cr_assert_eq(story.status, 0, "%s: %s", options, story.err);
        }
    }
    return reports;
}

Test(digests, random_stories_give_the_same_reports_summed_and_one_by_one)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GPtrArray) summed = reports_of(seed, false);
        g_autoptr(GPtrArray) one_by_one = reports_of(seed, true);
        for (guint i = 0; i < summed->len; i++)
            expect_text(summed->pdata[i], (const char *)one_by_one->pdata[i]);
    }
}

/* The export's own limits are too wide for a story to reach. */
static char *small_timeline_of(uint32_t seed, bool with_restart)
{
    tell_random_story(seed, with_restart);
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    g_ptr_array_add(hidden, "c");
    struct ct_trace *trace = ct_trace_read((const char *[]){story.path, NULL}, &story.limits, NULL);
    struct ct_query *query = ct_query_open(trace, &(struct ct_selection){.hidden = seed % 4 ? NULL : hidden}, NULL);
    struct ct_timeline timeline;
    ct_timeline_init(&timeline, (struct ct_timeline_limits){.calls = 40, .depth = 6}, false);
    struct ct_totals totals;
    cr_assert(ct_replay(query, (struct ct_sink *[]){&timeline.sink, NULL}, NULL, &totals, NULL));
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    ct_timeline_finish(&timeline, &(struct ct_findings){.notes = notes});

    GString *text = g_string_new(NULL);
    for (guint i = 0; i < timeline.slices->len; i++) {
        const struct ct_slice *slice = &g_array_index(timeline.slices, struct ct_slice, i);
        g_string_append_printf(text, "%u from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT "\n", slice->row,
                               slice->start_ns, slice->end_ns);
    }
    for (guint i = 0; i < notes->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)notes->pdata[i]);
    ct_totals_clear(&totals);
    ct_timeline_clear(&timeline);
    ct_query_close(query);
    ct_trace_close(trace);
    return g_string_free(text, false);
}

Test(digests, random_stories_give_the_same_timeline_summed_and_one_by_one)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autofree char *summed = small_timeline_of(seed, false);
        g_autofree char *one_by_one = small_timeline_of(seed, true);

        expect_text(summed, one_by_one);
        expect_part(summed, "calls shorter than");
        expect_part(summed, "more than 6 frames deep");
    }
}

Test(digests, slow_call_has_the_callees_that_were_summed)
{
    story_chunk(1, "0 +main +warm 50 return +warm 100 return +warm 150 return +warm 200 return");
    story_chunk(1, "200 @0.1:main +serve +wrap +read 210 +copy 215 return 220 return return +read 230 return "
                   "+log 235 return 300 return +serve 310 return return");
    story_finish(CT_IMAGE_EXITED, 310);

    expect_text(story_rows("slowest --top 1 --hide wrap --hide main", "path,spent"),
                "serve,\"30 ns in read (2 calls), 5 ns in log (1 call), 65 ns in itself\"\n");
}
