/* How samples divide timed calls' time among counted functions and the profiler. */
#include "tests/unit/story.h"

TestSuite(samples, .init = story_begin, .fini = story_end);

#define FLAT "name,self,total,sampled"
#define TREE "depth,name,self,total,sampled"

static void tell(const char *words, const char *counters, uint64_t end)
{
    story_chunk(1, words);
    story_counters(1, end, counters);
    story_finish(CT_IMAGE_EXITED, end);
}

static void tell_parser(void)
{
    tell("0 +main 100 +parse 200 sample:100:parse,scan 300 sample:100:parse,scan,peek 400 sample:100:parse "
         "500 profiler:100 600 return 700 sample:100:main,peek 1000 return",
         "scan=50 peek=70", 1000);
}

Test(samples, counted_functions_get_their_time_and_their_place)
{
    tell_parser();
    for (int round = 0; round < 2; round++, story_reduce()) {
        expect_text(story_rows("functions", FLAT ",calls"),
                    "main,400,900,0,1\nparse,200,400,0,1\npeek,200,200,200,70\nscan,100,200,100,50\n");
        expect_text(story_rows("tree", TREE), "0,main,400,900,0\n1,parse,200,400,0\n2,scan,100,200,100\n"
                                              "3,peek,100,100,100\n1,peek,100,100,100\n");
        expect_text(story_rows("callers --function peek", "caller,total"), "main,100\nscan,100\n");
        expect_text(story_rows("threads", "total,cpu_total"), "900,900\n");
        expect_part(story_report("--format folded"), "main;parse;scan;peek 100\n");
        expect_part(story_report("--format json"), "\"profiler_ns\": 100, \"samples\": 5,");
    }
}

Test(samples, table_marks_estimates_and_sets_the_profiler_apart)
{
    tell_parser();
    expect_text(story_report("--columns self,total,calls,name,remark"),
                "app: 1.00 us, 1 thread, 122 calls, nothing lost\n"
                "the profiler's own ~100 ns is in no row\n\n"
                "   self    total  calls  function\n"
                " 400 ns   900 ns      1  main\n"
                " 200 ns   400 ns      1  parse\n"
                "~200 ns  ~200 ns     70  peek\n"
                "~100 ns  ~200 ns     50  scan\n\n"
                "note: counted functions have exact calls, and times (~) from 5 samples; their totals leave out timed "
                "callees\n");
    expect_part(story_report("--view tree --columns total,calls,name"), " 400 ns     1     parse\n"
                                                                        "~200 ns     -       scan\n");
}

Test(samples, selections_apply_to_samples)
{
    tell_parser();
    expect_text(story_rows("tree --hide scan --hide parse", TREE), "0,main,700,900,0\n1,peek,200,200,200\n");
    expect_text(story_rows("tree --function scan", TREE), "0,scan,100,200,100\n1,peek,100,100,100\n");
    expect_text(story_rows("tree --from 650ns", TREE), "0,main,250,350,0\n1,peek,100,100,100\n");
    expect_text(story_rows("tree --min-duration 600ns", TREE), "0,main,900,900,0\n");
    expect_text(story_rows("tree --by thread --top 2", "name,total"), "(thread 1 ),900\nmain,900\n");
    expect_text(story_rows("functions --by thread --function scan", "tid,self,calls"), "1,100,50\n");
}

Test(samples, single_calls_keep_the_clock_and_say_what_they_lack)
{
    tell_parser();
    expect_text(story_rows("slowest", "name,total"), "main,1000\nparse,500\n");
    expect_part(story.err, "not the 120 calls that were only counted");
    story_rows("calls --function parse", "name");
    expect_no_part(story.err, "only timed calls");
}

Test(samples, claims_beyond_the_cpu_time_shrink_together)
{
    tell("0 +main 1000 waited:700 sample:200:main,a sample:200:main,b sample:200:main return", "a=1 b=1", 1000);
    expect_text(story_rows("functions", "name,self,cpu_self"), "main,800,100\na,100,100\nb,100,100\n");
}

Test(samples, short_path_passes_its_excess_to_the_functions_other_paths)
{
    tell("0 +main +x +f 10 sample:100:f,g return return +y +f 200 return return return", "g=9", 200);
    expect_text(story_report("--format folded"), "main;x;f;g 10\nmain;y;f 100\nmain;y;f;g 90\n");
    expect_text(story_rows("functions", FLAT), "f,100,200,0\ng,100,100,100\nmain,0,200,0\ny,0,190,0\nx,0,10,0\n");
}

Test(samples, recursion_counts_once)
{
    tell("0 +main +f +g 500 sample:100:g,f,f,g sample:100:g,h,h return return return", "f=2 g=1 h=2", 500);
    expect_text(story_rows("functions", FLAT), "g,400,500,100\nh,100,100,100\nf,0,500,0\nmain,0,500,0\n");
}

Test(samples, missing_frames_invent_no_edge)
{
    tell("0 +main 500 cut:100:leaf cut:100: return", "leaf=1", 500);
    expect_text(story_report("--format folded"), "main 400\nmain;(unknown);leaf 100\n");
    expect_part(story.err, "50% of the samples could not be followed");
}

Test(samples, with_no_frame_open_counted_functions_are_roots)
{
    story_function("unused");
    tell("0 nothing 500 sample:100:start,work sample:100: profiler:50", "start=1 work=9", 500);
    expect_text(story_rows("tree", TREE), "0,start,0,100,0\n1,work,100,100,100\n");
    expect_text(story_rows("threads", "total"), "100\n");
}

Test(samples, only_counted_functions_get_time)
{
    tell("0 +main +timed 100 return 500 sample:100:main,timed sample:100:main,a,uncalled return", "a=1", 500);
    expect_text(story_rows("functions", FLAT), "main,300,500,0\na,100,100,100\ntimed,100,100,0\n");
}

Test(samples, call_that_was_too_short_to_keep_is_a_counted_one)
{
    story.info.min_duration_ns = 50;
    tell("0 +main 100 +brief 110 sample:200:brief,a dropped 500 return", "a=1", 500);
    expect_text(story_report("--format folded"), "main 300\nmain;brief;a 200\n");
}

Test(samples, restart_drops_earlier_samples_and_all_earlier_counters)
{
    story_chunk(1, "0 +main 200 sample:100:main,a 400 sample:100:main,a 500 return");
    story_counters(1, 300, "a=3 a=4");
    story_restart(300, "a");
    story_counters(1, 500, "a=3 a=6 a=10");
    story_finish(CT_IMAGE_EXITED, 500);
    expect_text(story_rows("functions", "name,self,calls"), "main,400,1\na,100,12\n");
}

Test(samples, first_calls_do_not_pass_for_all)
{
    story_chunk(1, "0 +main +hot 90 return 100 return");
    story_throttled("hot");
    story_counters(1, 100, "hot=1000");
    story_finish(CT_IMAGE_EXITED, 100);
    expect_text(story_rows("functions", "name,min,mean,p50,p99,max"), "hot,,,,,\nmain,100,100,100,100,100\n");
    expect_part(story_report("--view tree"), " 1+    hot");
}

Test(samples, without_samples_one_note_says_where_the_time_is_and_what_to_do)
{
    story.info.flags = CT_IMAGE_SAMPLING_REFUSED;
    for (char name[] = "a"; *name <= 'z'; ++*name)
        story_throttled(name);
    tell("0 +main 1000000 return", "a=200000", 1000000);
    expect_part(story_report(""), "nearest timed caller's self. To allow sampling, set kernel.perf_event_paranoid");
    expect_part(story.out, "not timed: 26 hot, tiny functions. ");
    expect_part(story.out, "about 300 us of these times is overhead (30% of their CPU time), chiefly from counting");
}

Test(samples, measured_overhead_is_not_estimated_again)
{
    story.info.counter_per_64_reads = 64 * 50;
    tell("0 +main +f 1000 profiler:400 sample:600:f return +g 2000 jump landed return return", "a=1", 2000);
    expect_text(story_rows("functions", "name,self,overhead"), "g,1000,200\nf,600,0\nmain,0,0\na,0,0\n");
}

enum {
    NAMES = 6,
    THREADS = 3,
};

/* Any of the functions may be timed and counted, at any depth. One fiber moves between the threads. */
static void append_random_calls(GString *words, GRand *random, uint64_t *time)
{
    char open[64] = "";
    for (int depth = 0, left = 150; left > 0 || depth; left--) {
        int passed = g_rand_int_range(random, 0, 60);
        int choice = left > 0 && depth < 60 ? g_rand_int_range(random, 0, 12) : 4;
        g_string_append_printf(words, " %" G_GUINT64_FORMAT " ", *time += passed);
        if (choice < 4) {
            g_string_append_printf(words, "+%c", open[++depth] = (char)g_rand_int_range(random, 'a', 'a' + NAMES));
        } else if (choice < 8) {
            g_string_append(words, depth ? "return" : "nothing");
            depth -= depth > 0;
        } else if (choice == 8) {
            g_string_append_printf(words, "%s:%d", passed % 2 ? "waited" : "profiler", passed);
        } else {
            g_string_append_printf(words, "%s:%d:%c", passed % 8 ? "sample" : "cut", g_rand_int_range(random, 1, 300),
                                   depth ? open[depth] : 'a');
            for (int frames = g_rand_int_range(random, 0, 4); frames; frames--)
                g_string_append_printf(words, ",%c", g_rand_int_range(random, 'a', 'a' + NAMES));
        }
    }
}

static void tell_random_story(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    uint64_t time = 0;
    story_function("unused");
    for (uint32_t thread = 1; thread <= THREADS; thread++) {
        g_autoptr(GString) words = g_string_new(NULL);
        append_random_calls(words, random, &time);
        g_string_append_printf(words, thread == 1 ? " @1.%u: +a" : " @1.%u:a", thread);
        g_string_append_printf(words, " %" G_GUINT64_FORMAT " profiler:70 sample:200:a,b @0.1:", time += 300);
        story_chunk(thread, words->str);
        story_counters(thread, time, "a=1 b=1 c=1 d=1");
    }
    story_finish(CT_IMAGE_EXITED, time);
}

struct figures {
    uint64_t self_ns, total_ns, cpu_self_ns, cpu_total_ns, sampled_ns;
};

/* Adds up a view by name. Its rows may start with a depth, and then a total counts only outside any recursion. */
static uint64_t add_up(const char *view, const char *selection, struct figures by_name[static 256])
{
    bool is_tree = g_str_has_prefix(view, "tree");
    g_autofree char *options = g_strconcat(view, " ", selection, NULL);
    g_autofree char *columns =
        g_strconcat(is_tree ? "depth" : "calls", ",self,total,cpu_self,cpu_total,sampled,name", NULL);
    g_auto(GStrv) lines = g_strsplit(story_rows(options, columns), "\n", -1);
    char path[512] = "";
    uint64_t roots_ns = 0;
    for (char **line = lines; *line && **line; line++) {
        uint64_t n[6];
        char *rest = *line;
        for (size_t i = 0; i < G_N_ELEMENTS(n); i++, rest++)
            cr_assert_lt(n[i] = strtoull(rest, &rest, 10), 1000000, "%s", *line);
        cr_assert(n[5] <= n[3] && n[3] <= n[1] && (n[1] <= n[2] || strstr(view, "--by")), "%s", *line);
        struct figures *sum = &by_name[(unsigned char)*rest];
        bool is_recursive = is_tree && memchr(path, *rest, n[0]);
        path[is_tree ? n[0] : 0] = *rest;
        roots_ns += is_tree ? (n[0] ? 0 : n[2]) : n[1];
        *sum = (struct figures){sum->self_ns + n[1], sum->total_ns + (is_recursive ? 0 : n[2]), sum->cpu_self_ns + n[3],
                                sum->cpu_total_ns + (is_recursive ? 0 : n[4]), sum->sampled_ns + n[5]};
    }
    return roots_ns;
}

static void expect_views_to_agree(uint32_t seed, const char *selection)
{
    struct figures flat[256] = {0}, tree[256] = {0}, threads[256] = {0};
    uint64_t self_ns = add_up("functions", selection, flat);
    cr_expect_eq(add_up("tree", selection, tree), self_ns, "seed %u %s", seed, selection);
    cr_expect_eq(add_up("functions --by thread", selection, threads), self_ns, "seed %u %s", seed, selection);
    cr_expect(memcmp(flat, tree, sizeof flat) == 0, "seed %u %s", seed, selection);
}

Test(samples, all_views_of_random_stories_agree)
{
    static const char *const selections[] = {"--hide b", "--from 2us --to 9us", "--thread 2", "--min-duration 90ns",
                                             ""};
    for (uint32_t seed = 1; seed <= 25; seed++, story_end(), story_begin()) {
        tell_random_story(seed);
        for (size_t i = 0; i < G_N_ELEMENTS(selections); i++)
            expect_views_to_agree(seed, selections[i]);
        /* A selection has the calls replayed one by one, where otherwise other cores add them up. */
        g_autofree char *tree = g_strdup(story_rows("tree", TREE));
        expect_text(story_rows("tree --to 1s", TREE), tree);
        story_reduce();
        expect_text(story_rows("tree", TREE), tree);
        expect_views_to_agree(seed, "");
    }
}
