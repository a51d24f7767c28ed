"""What the report makes of real samples. Shares are judged loosely, and only against each other."""

import os
from collections import Counter

import pytest

from harness import process
from harness.builds import Build, both_compilers

# Runs for a fixed CPU time, so the number of samples does not depend on the machine's speed.
WORK = """
    #define WORK(times) for (volatile int step = 0; step < (times); step++)
    #define UNTIL_ENOUGH for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;) REPEAT(2000)
"""

NESTED = WORK + """
    INLINED void inner(void) { WORK(300); }
    INLINED void outer(void) { WORK(100); inner(); }
    NOINLINE static void apart(void) { outer(); }
    NOINLINE static void serve(void) { UNTIL_ENOUGH outer(), apart(); }
    int main(void) { serve(); }
"""

COUNT_NESTED = "count=inner;count=outer;count=apart"


def sampled(work, app, rules, **settings):
    work.needs_native("sampling")
    trace = work.profile(app, FILTER=rules, **settings)
    if trace.health("sampling_refused")["value"]:
        pytest.skip("this system does not allow sampling")
    return trace


def shares(trace, *options):
    """{"main;serve": 0.5}, for the paths that have a twentieth of the CPU time."""
    paths = trace.folded("--weight", "cpu", *options)
    return {path: ns / sum(paths.values()) for path, ns in paths.items() if ns > sum(paths.values()) / 20}


def has_note(trace, words):
    return any(words in note for note in trace.json()["notes"])


@both_compilers
@pytest.mark.parametrize("flags", [[], ["-gdwarf-4", "-no-pie"], ["-fno-plt"]], ids=" ".join)
def test_inlined_functions_get_their_time_and_place(work, flags):
    trace = sampled(work, work.c(NESTED, *flags), COUNT_NESTED)

    assert set(shares(trace)) == {f"main;serve;{path}" for path in
                                  ("outer", "outer;inner", "apart;outer", "apart;outer;inner")}
    assert trace.row("inner")["sampled_ns"] == trace.row("inner")["self_ns"] > trace.row("outer")["self_ns"]
    assert set(shares(trace, "--function", "apart", "--hide", "outer")) == {"apart", "apart;inner"}
    assert trace.row("serve")["sampled_ns"] == 0 and not has_note(trace, "debug info")


def test_timed_function_that_was_inlined_has_only_what_is_inside_it(work):
    app = work.c(WORK + """
        INLINED void inner(void) { WORK(30000); }
        INLINED void timed(void) { inner(); }
        NOINLINE static void container(void) { timed(); }
        int main(void) { UNTIL_ENOUGH container(); }
    """)

    assert set(shares(sampled(work, app, "count=inner;count=container"))) == {"main;timed;inner"}


@both_compilers
def test_cxx_functions_are_found_whichever_unit_kept_their_copy(work):
    shared = WORK + """
        struct Box { __attribute__((always_inline)) Box() { WORK(200); } };
        template <int N> __attribute__((always_inline)) inline void spin() { WORK(N); }
        INLINED void local() { WORK(200); }
    """
    user = work.cxx(shared + """
        void first();
        int main()
        {
            auto lambda = []() __attribute__((always_inline)) { WORK(200); };
            first();
            UNTIL_ENOUGH Box(), spin<200>(), local(), lambda();
        }
    """, name="user.o")
    app = work.cxx(shared + "void first() { Box(); spin<200>(); local(); }", user)

    trace = sampled(work, app, "count=*;time=main")

    assert len(shares(trace)) == 4 and {"main;Box::Box", "main;spin<200>", "main;local"} < set(shares(trace))
    assert [row["calls"] > 1 for row in trace.rows if row["name"] == "local" and row["sampled_ns"]] == [True]


@pytest.mark.parametrize("loss", ["strip", "remove"])
def test_without_debug_info_the_machine_function_has_the_time(work, loss):
    app = work.c(NESTED, *(["-g0"] if loss == "strip" else []))
    trace = sampled(work, app, COUNT_NESTED)
    if loss == "remove":
        app.unlink()

    assert set(shares(trace)) == {"main;serve", "main;serve;apart"}
    assert has_note(trace, "debug info is missing")


@pytest.mark.parametrize("build", [Build("clang", "clang++", "-O2")], ids=str)
@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_copy_that_was_inlined_before_the_hooks_is_part_of_its_caller(work, debug):
    app = work.c(WORK + """
        static void both(void) { WORK(200); }
        static void (*volatile called)(void) = both;
        NOINLINE static void inlines(void) { both(); }
        int main(void) { UNTIL_ENOUGH inlines(), called(); }
    """, "-finstrument-functions-after-inlining", debug, instrumented=False)

    trace = sampled(work, app, "count=both;count=inlines")

    assert set(shares(trace)) == {"main;inlines", "main;both"} and not has_note(trace, "debug info")


def test_views_agree_on_any_number_of_cores_and_once_reduced(work):
    app = work.c(WORK + """
        static void leaf(void) { WORK(20); }
        NOINLINE static void walk(int n) { leaf(); if (n) walk(n - 1); WORK(5); }
        NOINLINE static void step(int n) { walk(n % 7); }
        static void *run(void *unused) { UNTIL_ENOUGH step(repeat); return unused; }
        int main(void) { pid_t child = fork(); run(NULL); run_thread(run, NULL); if (child) reap(child); }
    """)
    trace = sampled(work, app, "time=step")

    tree = trace.view("tree")
    by_name = Counter()
    for node in tree:
        by_name[node["name"]] += node["self_ns"]
    assert by_name == {row["name"]: row["self_ns"] for row in trace.rows}
    assert by_name.total() == sum(node["total_ns"] for node in tree if node["depth"] == 0)
    assert by_name.total() == sum(row["total_ns"] for row in trace.view("threads"))
    assert trace.row("walk")["total_ns"] <= trace.row("step")["total_ns"] and trace.row("leaf")["sampled_ns"]

    one_core = str(min(os.sched_getaffinity(0)))
    command = ["taskset", "-c", one_core, work.product.report, "--view", "tree", "--format", "csv", trace.path]
    assert process.succeed(command, work.folder).stdout == trace.report("--view", "tree", "--format", "csv")
    trace.report("--format", "reduced", "-o", "reduced.zst")
    assert work.trace("reduced.zst").view("tree") == tree and work.trace("reduced.zst").rows == trace.rows
