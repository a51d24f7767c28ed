"""Every view and export of a very deep stack, and of very many functions. Work that grew with the square of either
would not finish."""

import platform

import pytest

from harness.workspace import SOURCES

EXPORTS = ["pprof", "callgrind", "perfetto", "html", "reduced"]
VIEWS = ["functions", "tree", "callers", "slowest"]

# Three functions call each other in no fixed order.
TANGLED = """
    static void a(int n), b(int n), c(int n);
    static void (*const any[])(int) = {a, b, c};
    static volatile int depth;
    #define BODY { depth = n; if (n) any[n * 7919L % 1009 % 3](n - 1); depth = n; }
    static void a(int n) BODY
    static void b(int n) BODY
    static void c(int n) BODY
    int main(void) { a(99999); }
"""


def assert_tables_are_short(trace):
    for view in VIEWS:
        assert 1 < len(trace.report("--view", view).splitlines()) < 250, view


def assert_exports_are_written(trace, name):
    for format_name in EXPORTS:
        trace.report("--format", format_name, "-o", format_name)
    assert name in (trace.path.parent / "callgrind").read_text()
    assert f'"{name}"' in (trace.path.parent / "html").read_text()


def test_recursion_100000_deep(work):
    trace = work.profile(work.c(TANGLED), THROTTLE="off")

    assert_tables_are_short(trace)
    tree = trace.report("--view", "tree").splitlines()
    assert len(tree) < 30 and tree[-1].endswith("and 1 more]")
    assert sum(row["calls"] for row in trace.view("callers")) == 100_001
    assert trace.report("--view", "calls", "--format", "csv", "--columns", "depth").endswith("\n100000\n")
    assert_exports_are_written(trace, "main")
    assert work.trace("reduced").calls == trace.calls


def test_folded_paths_of_a_very_deep_recursion_are_shortened_and_say_so(work):
    trace = work.profile(work.c(TANGLED), THROTTLE="off")

    assert sum(trace.paths.values()) == 100_001
    assert max(path.count(";") for path in trace.paths) == 256
    assert "recursion past 256 frames" in trace.try_report("--format", "folded").stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the functions are written in assembly")
@pytest.mark.slow
def test_200000_functions_with_debug_info(work):
    trace = work.record(work.c("""
        extern void (*functions[])(void);
        int main(void) { for (int i = 0; i < 200000; i++) functions[i](); functions[123456](); }
    """, work.compile(SOURCES / "many_functions.S", "-g0", name="many.o"))).trace

    assert_tables_are_short(trace)
    rows = trace.report("--format", "csv", "--columns", "name,line,calls", "--sort", "calls,line").splitlines()
    assert (len(rows), rows[1]) == (200_002, "f123456,123457,2")
    assert len(trace.paths) == 200_001
    assert_exports_are_written(trace, "f199999")
