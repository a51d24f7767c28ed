/* How the command line shapes a report: columns by their headings, --depth, and the format that a file name implies. */
#include "report/formats.h"
#include "tests/unit/story.h"

TestSuite(layout, .init = story_begin, .fini = story_end);

static void write_three_levels(void)
{
    story_chunk(1, "0 +main 1 +parse 3 +scan 10 waited:4 return +scan 12 return 20 return +draw 50 return 100 return");
    story_finish(CT_IMAGE_EXITED, 100);
}

static void expect_headings_lead_back(const struct ct_view *view)
{
    for (const struct ct_column *column = view->columns; column->name; column++) {
        if (!column->heading)
            continue;
        g_autofree char *shouted = g_ascii_strup(column->heading, -1);
        struct ct_layout layout = {.columns = shouted, .sort = view->order ? shouted : NULL, .brief = true};
        struct ct_table table;
        cr_assert(ct_table_init(&table, view, &layout, NULL), "%s in %s", shouted, view->name);
        cr_expect(table.columns->len == 1 && table.columns->pdata[0] == column, "%s in %s", shouted, view->name);
        ct_table_clear(&table);
    }
}

Test(layout, every_heading_names_its_own_column)
{
    for (const struct ct_view *const *view = ct_views; *view; view++)
        expect_headings_lead_back(*view);
    expect_headings_lead_back(&ct_diff_view);
    expect_headings_lead_back(&ct_modules_view);
    expect_headings_lead_back(&ct_files_view);
}

Test(layout, programs_get_names_for_the_headings_that_they_ask_by)
{
    write_three_levels();

    expect_text(story_report("--format csv --top 2 --sort +Self% --columns Function,self%,self_cpu,TOTAL_NS"),
                "name,self_percent,cpu_self_ns,total_ns\nscan,9.000,5,9\nparse,10.000,10,19\n");
    expect_part(story_report("--view calls --format csv --columns call"), "call\n");
}

Test(layout, depth_cuts_a_tree_and_changes_no_figure)
{
    write_three_levels();

    expect_text(story_rows("tree --depth 2", "depth,name,total,self"), "0,main,100,51\n1,draw,30,30\n1,parse,19,10\n");
    expect_part(story.err, "--depth leaves out 1 deeper path");
    expect_text(story_rows("tree --depth 1", "name,total"), "main,100\n");
    expect_text(story_rows("tree --depth 1 --function parse", "name,total"), "parse,19\n");
    expect_part(story_rows("tree --depth 0", "name"), "scan");
    expect_part(story_rows("tree --depth 3", "name"), "scan");
    expect_text(story.err, "");
}

Test(layout, depth_gives_deeper_time_to_the_last_frame_of_a_folded_path)
{
    write_three_levels();

    expect_text(story_report("--format folded --depth 2"), "main 51\nmain;parse 19\nmain;draw 30\n");
    expect_text(story_report("--format folded --depth 1 --weight cpu"), "main 96\n");
    story_reduce();
    expect_text(story_report("--format folded --depth 1"), "main 100\n");
}

Test(layout, a_module_has_the_samples_of_its_counted_functions_once)
{
    story_chunk(1, "0 +main 100 +parse 900 sample:250:parse,scan profiler:100 1000 return return");
    story_counters(1, 1000, "scan=7");
    story_finish(CT_IMAGE_EXITED, 1000);

    expect_text(story_rows("functions --by module", "functions,calls,timed,self,sampled,total"), "3,9,2,900,250,900\n");
    expect_text(story_rows("functions", "name,sampled"), "parse,0\nscan,250\nmain,0\n");
    expect_part(story_report("--by module"), "~900 ns");
}

Test(layout, options_that_cannot_apply_are_refused)
{
    static const char *const cases[][2] = {
        {"--depth 2", "--depth needs --view tree"},
        {"--depth 2 --view callers", "--depth needs --view tree"},
        {"--depth 2 --view tree --format callgrind", "--depth needs --view tree"},
        {"--depth 2 --view tree -o page.html", "--depth needs --view tree"},
        {"--depth -1 --view tree", "--depth takes a number"},
        {"--by module --view tree", "sum the functions view"},
        {"--by file --format folded", "sum the functions view"},
        {"--by file --format reduced", "sum the functions view"},
        {"--by file -o page.html", "sum the functions view"},
        {"--by file --suggest-filter", "sum the functions view"},
        {"--by module --diff old.zst", "no --by"},
        {"--by module --sort p99", "no column 'p99' under --by module"},
        {"--by line", "thread, process, module or file"},
    };
    write_three_levels();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        story_report(cases[i][0]);
        cr_expect_eq(story.status, 2, "%s", cases[i][0]);
        expect_part(story.err, cases[i][1]);
    }
}

Test(layout, a_file_name_implies_a_format)
{
    static const char *const cases[][2] = {
        {"a.html", "html"},
        {"out/A.HTM", "html"},
        {"a.csv", "csv"},
        {"a.csv.json", "json"},
        {"a.folded", "folded"},
        {"a.pb.gz", "pprof"},
        {"a.pftrace", "perfetto"},
        {"out/callgrind.out.123", "callgrind"},
        {"callgrind.out.txt", "table"},
        {"a.gz", "none"},
        {"a.zst", "none"},
        {"a.html/report", "none"},
        {"json", "none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct ct_format *format = ct_format_for_file(cases[i][0]);
        expect_text(format ? format->name : "none", cases[i][1]);
    }
}
