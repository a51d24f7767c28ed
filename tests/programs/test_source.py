"""The times of the source view. Each loop runs for a fixed CPU time, so no figure depends on the machine's speed."""

import textwrap
from pathlib import Path

import pytest

from harness import process
from harness.builds import BUILDS, PATCHED_BUILDS, built
from harness.privileges import as_root
from test_sampled_views import has_note

# SPIN stays on the line that uses it. The clock is read rarely, as time in the kernel may have no samples.
SPIN = """
    #define CPU_US() ({ struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); \\
                        t.tv_sec * 1000000 + t.tv_nsec / 1000; })
    #define FOR_MS(ms) for (long end = CPU_US() + 1000 * (ms); CPU_US() < end;)
    #define SPIN(ms) FOR_MS(ms) for (volatile int step = 0; step < 100000; step++)
"""

LOOPS = SPIN + """
    NOINLINE void work(int ms)
    {
        SPIN(ms); // light
        SPIN(3 * ms); // heavy
    }
"""

HELPERS = SPIN + """
    INLINED void light(int ms)
    {
        SPIN(ms); // light
    }
    INLINED void heavy(int ms)
    {
        SPIN(3 * ms); // heavy
    }
    NOINLINE void work(int ms)
    {
        light(ms); // first call
        heavy(ms); // second call
    }
"""

ONCE = "int main(void) { work(60); }"
OFTEN = "int main(void) { REPEAT(20) work(3); }"

optimised = pytest.mark.parametrize("build", [b for b in BUILDS + PATCHED_BUILDS if b.level == "-O2"], ids=str)


def compiled(work, text, *flags, name="app", suffix=".c"):
    """work.c() renumbers the lines, and the view would rightly refuse that text."""
    path = work.write(Path(name).with_suffix(suffix), '#include "prelude.h"\n' + textwrap.dedent(text).lstrip("\n"))
    return work.compile(path, *flags, name=name)


def skip_if_refused(work):
    if work.trace().health("sampling_refused")["value"]:
        pytest.skip("this system does not allow sampling")


def sampled(work, app, **settings):
    work.needs_native("sampling")
    run = work.record(app, **{"SAMPLE": "250us"} | settings)
    skip_if_refused(work)
    assert (run.status, run.stderr) == (0, "")
    return run.trace


def launched(work, app):
    work.needs_native("sampling")
    process.succeed([work.product.control, "run", "--sample", "250us", app], work.folder)
    skip_if_refused(work)
    return work.trace()


def source(trace, *options):
    return trace.json("--view", "source", *options)


def lines(trace, *options):
    return source(trace, "--function", "work", *options)["rows"]


def marked(rows, mark):
    (row,) = [row for row in rows if (row["text"] or "").endswith("// " + mark)]
    return row


def ratio(rows, light="light", heavy="heavy", column="self_ns"):
    return marked(rows, heavy)[column] / marked(rows, light)[column]


def time_of(rows, kind):
    return sum(row["self_ns"] or 0 for row in rows if row["kind"] == kind)


def notes(trace, *options):
    return "\n".join(source(trace, "--function", "work", *options)["notes"])


ONE_TO_THREE = pytest.approx(3, rel=0.15)


@optimised
@pytest.mark.parametrize("main", [ONCE, OFTEN], ids=["once", "often"])
def test_two_loops_get_their_ratio(work, main):
    trace = sampled(work, compiled(work, LOOPS + main))

    rows = lines(trace)
    assert ratio(rows) == ONE_TO_THREE
    assert [row["line"] for row in rows if row["kind"] == "line"] == [7, 8, 9, 10, 11]
    assert marked(rows, "light")["text"] == "        SPIN(ms); // light" and rows[0]["file"] == str(work / "app.c")
    assert sum(row["self_ns"] for row in rows) == trace.row("work")["self_ns"]
    assert sum(row["self_ns"] for row in lines(trace, "--weight", "cpu")) == trace.row("work")["cpu_self_ns"]


@optimised
def test_loops_in_inlined_helpers_show_there_and_at_their_calls(work):
    rows = lines(sampled(work, compiled(work, HELPERS + ONCE)))

    assert ratio(rows) == ONE_TO_THREE and ratio(rows, "first call", "second call", "inlined_ns") == ONE_TO_THREE
    owner = ("heavy", None) if work.build.way == "hooks" else ("work", "heavy")
    assert (marked(rows, "heavy")["name"], marked(rows, "heavy")["inlined_function"]) == owner


@optimised
def test_counted_function_in_a_library(work):
    library = compiled(work, LOOPS, name="libwork.so")
    trace = sampled(work, compiled(work, "void work(int);" + ONCE, library), FILTER="count=work", SAMPLE="auto")

    assert ratio(lines(trace)) == ONE_TO_THREE
    assert sum(row["self_ns"] for row in lines(trace)) == trace.row("work")["self_ns"]
    assert not has_note(trace, "guess")


@built("clang-O2-pads")
def test_unrolled_code_without_a_line_stays_with_its_loop(work):
    loop = "FOR_MS({}) for (long i = 0; i < steps; i++) x = x * 6364136223846793005 + (x >> 29) + i; // {}"
    app = compiled(work, SPIN + f"""
        long steps = 100000;
        NOINLINE unsigned long work(unsigned long x)
        {{
            {loop.format(60, "light")}
            {loop.format(180, "heavy")}
            return x;
        }}
        int main(int count, char **words) {{ return work(count) == 1; }}
    """)

    rows = lines(sampled(work, app))

    assert ratio(rows) == ONE_TO_THREE and time_of(rows, "no line") < time_of(rows, "line") / 20


def test_launcher_and_forked_child_and_thread(work):
    app = compiled(work, LOOPS + """
        static void *run(void *unused) { work(40); return unused; }
        int main(void) { pid_t child = fork(); if (child) reap(child); else run(0), run_thread(run, 0); }
    """)
    trace = launched(work, app)

    threads = [row["tid"] for row in trace.view("functions", "--by", "thread", "--function", "work")]
    assert len(threads) == 2
    for tid in threads:
        rows = lines(trace, "--thread", str(tid))
        assert ratio(rows) == ONE_TO_THREE and time_of(rows, "line") < 200e6


@as_root
@pytest.mark.parametrize("locked_kib", [8192, 64])
def test_unprivileged_user_is_sampled_through_a_long_call(work, locked_kib):
    app = compiled(work, LOOPS + f"""
        #include <sys/prctl.h>
        #include <sys/resource.h>
        int main(void)
        {{
            setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){{{locked_kib} << 10, {locked_kib} << 10}});
            if (setresuid(60000 + getpid() % 5000, 65534, 65534) || prctl(PR_SET_DUMPABLE, 1))
                return 1;
            pid_t child = fork();
            child ? (void)reap(child) : work(100);
        }}
    """)

    assert ratio(lines(launched(work, app))) == ONE_TO_THREE


def test_waiting_for_the_profiler_is_not_taken_from_cpu_time(work):
    """Threads that share a core are preempted while they log their samples."""
    app = compiled(work, SPIN + """
        #include <sched.h>
        long all_us;
        NOINLINE void work(void)
        { for (unsigned long i = 0, x = 1; i < 20000000; i++) { x *= x; __asm__ volatile("" : "+r"(x)); } }
        static void *run(void *unused)
        {
            long began = CPU_US();
            work();
            __atomic_add_fetch(&all_us, CPU_US() - began, __ATOMIC_RELAXED);
            return unused;
        }
        int main(void)
        {
            cpu_set_t one = {0};
            CPU_SET(sched_getcpu(), &one);
            sched_setaffinity(0, sizeof one, &one);
            pthread_t threads[24];
            REPEAT(24) pthread_create(&threads[repeat], NULL, run, NULL);
            REPEAT(24) pthread_join(threads[repeat], NULL);
            printf("us=%ld\\n", all_us);
        }
    """)
    work.needs_native("sampling")

    run = work.record(app, SAMPLE="250us")

    assert run.trace.row("work")["cpu_self_ns"] > 0.8 * 1000 * run.printed["us"]


def test_call_that_outlasts_one_reserve_goes_on_in_the_next(work):
    rows = lines(sampled(work, compiled(work, LOOPS + "int main(void) { work(400); }"), SAMPLE="50us"))

    assert ratio(rows) == ONE_TO_THREE and time_of(rows, "line") > 1.3e9


def test_time_that_outlasts_the_samples_is_on_no_line(work):
    """A thread that has hardly been sampled has no reserves yet."""
    app = compiled(work, LOOPS + """
        NOINLINE void tiny(void) { __asm__ volatile(""); }
        static void *run(void *unused) { FOR_MS(4) REPEAT(2000) tiny(); work(50); return unused; }
        int main(void) { REPEAT(3000000) tiny(); run_thread(run, 0); }
    """)

    trace = sampled(work, app, SAMPLE="auto")

    rows = lines(trace)
    assert marked(rows, "light")["self_ns"] < 25e6 and time_of(rows, "not sampled") > 150e6
    assert "longer than samples could be kept" in notes(trace)


def test_default_settings_sample_a_long_call_once_something_is_counted(work):
    app = compiled(work, LOOPS + """
        NOINLINE void tiny(void) { __asm__ volatile(""); }
        int main(void) { work(30); REPEAT(3000000) tiny(); work(100); }
    """)

    trace = sampled(work, app, SAMPLE="auto")

    rows = lines(trace)
    assert ratio(rows) == ONE_TO_THREE and 100e6 < time_of(rows, "not sampled") < 200e6
    assert "samples miss some or all of work" in notes(trace) and "CALLTIME_SAMPLE=250us" in notes(trace)


@built("gcc-O2-pads", "clang-O2-plain")
def test_library_functions_are_named_on_the_lines_that_call_them(work):
    flags = ["-fno-plt", "-D_FORTIFY_SOURCE=2"] if work.build.cc == "gcc" else []
    app = compiled(work, SPIN + """
        char from[1 << 16], to[1 << 16];
        volatile size_t size = sizeof to;
        NOINLINE void work(void)
        {
            FOR_MS(80) REPEAT(50) { memcpy(to, from, size); __asm__ volatile("" ::: "memory"); } // light
            FOR_MS(240) REPEAT(500) snprintf(to, size, "%f", 1.0 * repeat); // heavy
        }
        int main(void) { work(); }
    """, *flags)

    rows = lines(sampled(work, app))

    assert ratio(rows) == ONE_TO_THREE
    for mark, name in ("light", "memcpy"), ("heavy", "snprintf"):
        assert name in marked(rows, mark)["library"].split(", ")[0]
        assert marked(rows, mark)["in_library_ns"] > 0.8 * marked(rows, mark)["self_ns"]


@built("gcc-O2-pads", "clang-O2-pads")
def test_code_from_system_headers_stays_on_the_line_that_uses_it(work):
    app = compiled(work, SPIN + """
        #include <numeric>
        #include <vector>
        std::vector<double> numbers(100000, 1.0);
        volatile double sum;
        NOINLINE void work() { FOR_MS(60) sum = std::accumulate(numbers.begin(), numbers.end(), +sum); } // sum
        int main() { work(); }
    """, suffix=".cc")

    rows = lines(sampled(work, app))

    assert {row["file"] for row in rows} - {None} == {str(work / "app.cc")}
    assert marked(rows, "sum")["library"].startswith("std::accumulate")


def test_period_inside_one_call_has_only_its_own_lines(work):
    trace = sampled(work, compiled(work, LOOPS + ONCE))
    (call,) = trace.view("calls", "--function", "work")
    end_ns = call["start_ns"] + call["elapsed_ns"]

    early = lines(trace, "--to", f"{call['start_ns'] + 50_000_000}ns")
    late = lines(trace, "--from", f"{end_ns - 170_000_000}ns", "--to", f"{end_ns - 10_000_000}ns")

    assert marked(early, "light")["self_ns"] and not marked(early, "heavy")["self_ns"]
    assert marked(late, "heavy")["self_ns"] and not marked(late, "light")["self_ns"]


def test_hidden_helper_gives_its_lines_to_its_caller(work):
    trace = sampled(work, compiled(work, HELPERS + ONCE))

    rows = lines(trace, "--hide", "heavy")

    assert (marked(rows, "heavy")["name"], marked(rows, "heavy")["inlined_function"]) == ("work", "heavy")
    assert ratio(rows) == ONE_TO_THREE


def test_waiting_has_no_line(work):
    app = compiled(work, SPIN + "NOINLINE void work(int ms) { SPIN(5); usleep(1000 * ms); }" + ONCE)
    trace = sampled(work, app)

    assert time_of(lines(trace), "waiting") > 55e6 and time_of(lines(trace), "line") < 20e6
    assert not time_of(lines(trace, "--weight", "cpu"), "waiting")
    assert "(waiting, which has no line)" in trace.report("--view", "source")


def test_without_samples_lines_have_no_time_and_the_view_says_what_to_do(work):
    trace = work.profile(compiled(work, LOOPS + "int main(void) { work(2); }"))

    rows = lines(trace)
    assert marked(rows, "heavy")["self_ns"] is None and time_of(rows, "not sampled") == trace.row("work")["cpu_self_ns"]
    assert "CALLTIME_SAMPLE=250us" in trace.report("--view", "source").splitlines()[1]


def test_reduced_trace_says_that_it_has_no_addresses(work):
    trace = sampled(work, compiled(work, LOOPS + "int main(void) { work(2); }"))
    trace.report("--format", "reduced", "-o", "reduced.zst")

    assert "a reduced trace keeps no addresses" in notes(work.trace("reduced.zst"))
    assert not time_of(lines(work.trace("reduced.zst")), "line")


def test_table_elides_cold_lines_and_lists_the_hottest_functions(work):
    cold = "".join(f"        sink = {n}; // cold {n}\n" for n in range(40))
    app = compiled(work, "volatile int sink;" + LOOPS.replace("// light\n", "// light\n" + cold) + """
        NOINLINE void lesser(void) { SPIN(10); }
        int main(void) { lesser(); work(10); }
    """)
    trace = sampled(work, app)

    table = trace.report("--view", "source")
    assert "... 36 lines" in table and "cold 20" not in table
    assert table.index("work  app.c") < table.index("lesser  app.c")
    assert "lesser" not in trace.report("--view", "source", "--top", "1")
    for options in ["--top", "0"], ["--format", "csv"]:
        assert "    sink = 20; // cold 20" in trace.report("--view", "source", *options)
