"""What the report says of real programs that were patched, or whose hooks distort them."""

import pytest

from harness.builds import both_compilers

PADS = "-fpatchable-function-entry=5"

PEEK = """
    void *volatile seen;
    NOINLINE void peek(void) { seen = __builtin_return_address(0); }
    int main(void) { REPEAT(3) peek(); if (fork() == 0) peek(); else wait(NULL); }
"""

HOT = """
    volatile int total;
    %s void add(int i) { total += i; }
    INLINED void once(void) { total = 0; }
    int main(void) { once(); for (int i = 0; i < 20000000; i++) add(i); }
"""


def padded(work, text, **options):
    return work.c(text, PADS, instrumented=False, **options)


def has_note(trace, words):
    return any(words in note for note in trace.json()["notes"])


def patch_facts(trace, *others):
    return {row["name"]: row["value"] for row in trace.view("health", *others)
            if row["name"].startswith(("patched", "only_counted."))}


@pytest.mark.parametrize("settings", [{}, {"RING": "1M"}], ids=["whole", "flight"])
def test_outcomes_survive_reducing_and_merging(work, settings):
    app = padded(work, PEEK)
    first, second = (work.profile(app, OUTPUT=name, **settings) for name in ("first.zst", "second.zst"))
    first.report("--format", "reduced", "-o", "reduced.zst")

    expected = {"patched": 2, "only_counted.reads_return": 1}
    assert patch_facts(first) == patch_facts(work.trace("reduced.zst"), second.path) == expected
    assert first.health("only_counted")["detail"] == "peek: reads_return"
    assert has_note(first, "could not be timed safely")


def test_a_glob_whose_function_was_never_called(work):
    app = padded(work, "void spare(void) { puts(\"\"); } int main(void) {}")

    assert has_note(work.profile(app, PATCH="main;spare"), "CALLTIME_PATCH=spare matched no function that was patched")


@both_compilers
@pytest.mark.parametrize("keeps_file", [True, False], ids=["kept", "deleted"])
def test_samples_go_to_machine_functions_and_need_no_file(work, keeps_file):
    work.needs_native("sampling")
    app = padded(work, """
        #define WORK for (volatile int step = 0; step < 3000; step++)
        INLINED void both(void) { WORK; }
        void (*volatile apart)(void) = both;
        NOINLINE void last(void) { both(); }
        NOINLINE void jumps(void) { WORK; last(); }
        int main(void) {
            apart();
            for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;) REPEAT(200) jumps();
        }
    """)
    work.record(app, FILTER="count=both;count=last")
    if not keeps_file:
        app.unlink()
    trace = work.trace()
    if trace.health("sampling_refused")["value"]:
        pytest.skip("this system does not allow sampling")

    weights = trace.folded("--weight", "cpu")
    assert {path for path in weights if weights[path] > sum(weights.values()) / 10} == {"main;jumps", "main;jumps;last"}
    assert trace.row("both")["self_ns"] < trace.row("last")["self_ns"] / 10
    assert trace.health("sampled.unexpanded_ns")["value"] == 0


@pytest.mark.parametrize("kind, is_padded, is_distorted",
                         [("INLINED", False, True), ("NOINLINE", False, False), ("NOINLINE", True, False)])
def test_hot_inlined_hooks_get_the_way_to_a_true_profile(work, kind, is_padded, is_distorted):
    work.needs_native("calls that take nanoseconds")
    app = padded(work, HOT % kind) if is_padded else work.c(HOT % kind, "-g0")

    assert has_note(work.profile(app), "build with $(calltime flags)") == is_distorted
