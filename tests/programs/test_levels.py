"""Rules and pauses choose what is timed, what is only counted, and what is left alone."""

import json
from pathlib import Path

import pytest

from harness.builds import every_build

API = f'#include "{Path(__file__).parents[2]}/preload/calltime.h"\n'

NESTED = """
    NOINLINE void inner(void) { usleep(2000); }
    NOINLINE void middle(void) { inner(); }
    NOINLINE void outer(void) { middle(); }
"""
THRICE = NESTED + "int main(void) { REPEAT(3) outer(); }"


def counts(trace):
    """{"parse": (calls, timed calls)}"""
    return {row["name"]: (row["calls"], row["timed_calls"]) for row in trace.rows}


@every_build
def test_untimed_function_gives_its_time_to_its_caller_and_its_callees_too(work):
    trace = work.profile(work.c(THRICE), FILTER="count=middle;off=inner")

    assert counts(trace) == {"main": (1, 1), "outer": (3, 3), "middle": (3, 0)}
    assert trace.row("outer")["self_ns"] >= 6e6
    assert work.profile("./app", FILTER="off=middle").paths == {"main": 1, "main;outer": 3, "main;outer;inner": 3}


def test_last_matching_rule_wins(work):
    trace = work.profile(work.c(THRICE), FILTER="off=*;count=*er;time=o?ter")

    assert counts(trace) == {"outer": (3, 3), "inner": (3, 0)}


def test_globs_match_qualified_names_and_libraries_loaded_later(work):
    work.c("void helper(void) {} void plug(void) { helper(); }", name="libplug.so")
    app = work.cxx("""
        namespace json { template <class T> T parse(T x) { return x; } }
        int main()
        {
            json::parse(1), json::parse(2.0);
            ((void (*)())dlsym(dlopen("./libplug.so", RTLD_NOW), "plug"))();
        }
    """)

    trace = work.profile(app, FILTER="count=json::parse<int>;off=module:libplug.so*;time=helper")

    assert counts(trace) == {"main": (1, 1), "json::parse<int>": (1, 0), "json::parse<double>": (1, 1),
                             "helper": (1, 1)}


@pytest.mark.slow
def test_counts_stay_exact_with_more_functions_than_a_thread_has_counters(work):
    names = [f"f{number}" for number in range(6000)]
    functions = "".join(f"void {name}(void) {{}}\n" for name in names)
    app = work.c(functions + "int main(void) { REPEAT(7) {" + "".join(f"{name}();" for name in names) + "} }", "-O0")

    for settings in dict(FILTER="count=f*"), dict(MIN_DURATION="1s"):
        assert work.profile(app, **settings).calls == {"main": 1} | dict.fromkeys(names, 7)


def test_rule_file_as_an_editor_saves_it_reads_like_a_clean_one(work):
    (work / "rules").write_bytes(b"\xef\xbb\xbf# tiny ones\r\n\r\n  Count = middle \r\n\toff\t=inner;\r\n")

    trace = work.profile(work.c(THRICE), FILTER="@rules")

    assert counts(trace) == {"main": (1, 1), "outer": (3, 3), "middle": (3, 0)}


def test_bad_rule_is_named_with_its_line_and_the_others_hold(work):
    work.write("rules", "off=inner\n\nskip=middle\n")

    run = work.record(work.c(THRICE), FILTER="@rules")

    assert run.status == 0 and "rules, line 3" in run.warning and "skip=middle" in run.warning
    assert run.trace.calls == {"main": 1, "outer": 3, "middle": 3}


def test_missing_rule_file_is_named_and_everything_is_timed(work):
    run = work.record(work.c(THRICE), FILTER="@absent")

    assert "absent: No such file" in run.warning
    assert run.trace.calls["inner"] == 3


def test_report_mentions_only_the_rule_that_never_matched(work):
    notes = " ".join(work.profile(work.c(THRICE), FILTER="off=inner;count=inn*;off=typo*").summary["notes"])

    assert "off=typo*" in notes and "inn" not in notes


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pic"]], ids=["pie", "no-pie"])
def test_program_runs_without_the_profiler_and_learns_of_it_with(work, flags):
    app = work.c(API + 'int main(void) { printf("%d %d\\n", calltime_resume(NULL), dlerror() != NULL); }', *flags)

    assert work.run(app).stdout == "-1 0\n"
    assert work.record(app).stdout == "1 0\n"


@pytest.mark.parametrize("compiler, standard",
                         [("gcc", "c89"), ("clang", "c11"), ("g++", "c++98"), ("clang++", "c++20")])
def test_header_is_clean_in_old_and_new_dialects(work, compiler, standard):
    name = "user.cc" if "++" in compiler else "user.c"
    source = work.write(name, API + 'int main(void) { return !calltime_mark(""); }\n')

    assert work.run(compiler, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", source).stderr == ""


@every_build
def test_pause_freezes_counts_and_open_calls_finish(work):
    run = work.record(work.c(API + NESTED + """
        NOINLINE void pausing(void) { printf("all=%d\\n", calltime_pause(NULL)); outer(); }
        int main(void)
        {
            outer();
            pausing();
            outer();
            printf("some=%d none=%d\\n", calltime_resume("*er"), calltime_resume("absent"));
            outer();
        }
    """))

    assert run.printed == {"all": 5, "some": 2, "none": 0}
    assert run.trace.paths == {"main": 1, "main;pausing": 1, "main;outer": 2, "main;outer;middle": 1,
                               "main;outer;middle;inner": 1, "main;outer;inner": 1}
    assert run.trace.ended("pausing") == {"return": 1}


@every_build
def test_three_nested_functions_are_switched_on_one_at_a_time(work):
    trace = work.profile(work.c(API + NESTED + """
        int main(void)
        {
            outer();
            calltime_resume("outer"), outer();
            calltime_resume("inner"), outer();
            calltime_resume("middle"), outer();
        }
    """), START="paused")

    assert trace.paths == {"outer": 3, "outer;inner": 1, "outer;middle": 1, "outer;middle;inner": 1}
    assert trace.row("outer")["self_ns"] >= 2e6 and trace.row("inner")["self_ns"] >= 4e6


def test_restart_zeroes_timed_and_counted_calls_and_clips_open_ones(work):
    run = work.record(work.c(API + NESTED + """
        static void *other(void *unused) { REPEAT(2) outer(); return unused; }
        int main(void)
        {
            run_thread(other, NULL);
            REPEAT(4) outer();
            usleep(100000);
            calltime_pause("inner");
            calltime_restart("m*"), calltime_restart("inner");
            outer();
        }
    """), FILTER="count=middle")

    assert (run.status, run.stderr) == (0, "")
    run.trace.assert_sound()
    assert run.trace.calls == {"main": 1, "other": 1, "outer": 7, "middle": 1, "inner": 1}
    assert 2e6 <= run.trace.row("main")["total_ns"] < run.elapsed_ns - 100e6, "the sleep came before the restart"


@pytest.mark.parametrize("is_sealed", [False, True])
def test_counts_of_a_killed_program_do_not_depend_on_the_readers_clock(work, is_sealed):
    just_booted = work.c("""
        #include <stdarg.h>
        long syscall(long number, ...)
        {
            va_list list;
            long word[6];
            va_start(list, number);
            for (int i = 0; i < 6; i++)
                word[i] = va_arg(list, long);
            if (number == SYS_clock_gettime)
                return *(struct timespec *)word[1] = (struct timespec){.tv_nsec = 1}, 0;
            return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, word[0], word[1], word[2], word[3],
                                                                      word[4], word[5]);
        }
    """, name="just_booted.so", instrumented=False)
    app = work.c(API + """
        NOINLINE static void counted(void) {}
        int main(void)
        {
            REPEAT(3) counted();
            calltime_restart("counted");
            REPEAT(5) counted();
            raise(SIGKILL);
        }
    """)
    work.run("sh", "-c", f"LD_PRELOAD={work.product.library} CALLTIME_FILTER=count=counted {app} || true")

    if is_sealed:
        work.run(work.product.control, "seal", "out.zst", env={"LD_PRELOAD": str(just_booted)})
    report = work.run(work.product.report, "--format", "json", "out.zst", env={"LD_PRELOAD": str(just_booted)})

    assert {row["name"]: row["calls"] for row in json.loads(report.stdout)["rows"]} == {"main": 1, "counted": 5}


def test_filter_replaces_the_rules_and_a_forked_child_keeps_them(work):
    run = work.record(work.c(API + NESTED + """
        int main(void)
        {
            outer();
            printf("matched=%d\\n", calltime_filter("off=middle;count=outer"));
            fflush(stdout);
            pid_t child = fork();
            outer();
            if (child)
                reap(child);
        }
    """), FILTER="off=inner")

    assert run.printed == {"matched": 2}
    assert counts(run.trace) == {"main": (1, 1), "outer": (3, 1), "middle": (1, 1), "inner": (2, 2)}


def test_counts_times_and_the_listing_agree(work):
    # Samples would take the profiler's share out of the sums, and leave it in single calls.
    trace = work.profile(work.c(THRICE), FILTER="count=middle", SAMPLE="off")

    for name in "outer", "inner":
        listed = [call for call in trace.view("calls") if call["name"] == name]
        row = trace.row(name)
        assert (len(listed), sum(call["total_ns"] for call in listed)) == (3, row["total_ns"])
        assert sum(call["self_ns"] for call in listed) == row["self_ns"]


@every_build
def test_changing_levels_while_eight_threads_throw_and_jump_unbalances_nothing(work):
    trace = work.profile(work.compile("changing_levels.cc", f"-I{Path(__file__).parents[2]}/preload"))

    order = ["worker", "attempt", "descend", "protect", "dive", "leaf"]
    for path in trace.paths:
        ranks = [order.index(name) for name in path.split(";") if name != "main"]
        assert ranks == sorted(ranks) and len(ranks) <= 11, path
    assert trace.ended("attempt").keys() == trace.ended("protect").keys() == {"return"}
    assert trace.ended("descend").keys() == {"exception"} and trace.ended("dive").keys() == {"longjmp"}


def test_marks_and_events_lie_among_the_calls_and_one_too_large_is_counted(work):
    run = work.record(work.c(API + """
        static char large[1 << 20];
        NOINLINE void step(void) { calltime_mark("in step"); }
        int main(void)
        {
            step();
            printf("small=%d ", calltime_event(4000000000u, "\\0\\1\\377\\3", 4));
            printf("large=%d\\n", calltime_event(1, large, sizeof large));
        }
    """))

    assert run.printed == {"small": 0, "large": -1}
    assert [(row["kind"], row["depth"], row["text"], row["type"], row["data"]) for row in run.trace.view("calls")] == [
        ("call", 0, None, None, None), ("call", 1, None, None, None), ("mark", 2, "in step", None, None),
        ("event", 1, None, 4000000000, "0001ff03")]
    assert {row["name"]: row["value"] for row in run.trace.view("health")}["refused_events"] == 1


def test_marks_of_every_length_stay_whole_across_buffers(work):
    trace = work.profile(work.c(API + """
        int main(void)
        {
            static char text[1001];
            REPEAT(1000) { text[repeat] = 'a' + repeat % 26; calltime_mark(text); }
        }
    """))

    longest = "".join(chr(ord("a") + index % 26) for index in range(1000))
    assert [row["text"] for row in trace.view("calls")[1:]] == [longest[:length] for length in range(1, 1001)]
