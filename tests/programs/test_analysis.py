"""CPU time, percentiles, the suggested filter, comparisons and terminal habits, on real programs."""

import math
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from harness import process

GATE = Path(__file__).parents[2] / "scripts/gate"

CPU_CLOCK = """
    UNTRACED static long long cpu_ns(void)
    {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec * 1000000000LL + now.tv_nsec;
    }
"""


def test_cpu_time_agrees_with_each_threads_clock_on_a_crowded_core(work):
    run = work.record(work.c(CPU_CLOCK + """
        static void burn(void)
        {
            long long start = cpu_ns();
            while (cpu_ns() - start < 40000000) {}
            printf("tid%d=%lld\\n", gettid(), cpu_ns() - start);
        }
        static void nap(void) { usleep(100000); }
        static void *worker(void *unused) { burn(); nap(); return unused; }
        int main(void)
        {
            cpu_set_t one = {0};
            CPU_SET(sched_getcpu(), &one);
            sched_setaffinity(0, sizeof one, &one);
            pthread_t threads[12];
            REPEAT(12) pthread_create(&threads[repeat], NULL, worker, NULL);
            REPEAT(12) pthread_join(threads[repeat], NULL);
        }
    """))

    burns = run.trace.view("functions", "--by", "thread", "--function", "burn")
    assert {f"tid{row['tid']}": row["cpu_self_ns"] for row in burns} == pytest.approx(run.printed, rel=0.05)
    assert run.trace.row("burn")["self_ns"] > 3 * run.trace.row("burn")["cpu_self_ns"]
    assert run.trace.row("nap")["cpu_total_ns"] < 0.05 * run.trace.row("nap")["total_ns"]


def test_percentiles_agree_with_the_calls(work):
    trace = work.profile(work.c("""
        static void spin(int turns) { for (volatile int i = 0; i < turns; i++) {} }
        int main(void) { REPEAT(5000) spin(rand() % (1 << rand() % 16)); }
    """))

    exact = sorted(row["total_ns"] for row in trace.view("calls", "--function", "spin"))
    row = trace.row("spin")
    assert (len(exact), row["min_ns"], row["max_ns"]) == (5000, exact[0], exact[-1])
    assert row["mean_ns"] == pytest.approx(sum(exact) / 5000, abs=0.5)
    for percent in 50, 90, 99:
        assert row[f"p{percent}_ns"] == pytest.approx(exact[math.ceil(50 * percent) - 1], rel=0.02)
    slowest = trace.view("slowest", "--function", "spin", "--top", "5")
    assert [(call["total_ns"], call["path"]) for call in slowest] == [(ns, "main;spin") for ns in exact[:-6:-1]]


def test_hiding_the_standard_library_keeps_all_the_time(work):
    trace = work.profile(work.cxx("""
        #include <algorithm>
        static bool less(int a, int b) { return a < b; }
        int main() { int values[] = {3, 1, 2}; std::sort(values, values + 3, less); }
    """))

    shaped = trace.folded("--hide", "std::*", "--hide", "__gnu_cxx::*")
    assert set(shaped) == {"main", "main;less"} and len(trace.paths) > 5
    assert sum(shaped.values()) == trace.row("main")["total_ns"]


def test_runtime_accepts_the_suggested_filter(work):
    app = work.cxx("""
        struct Box {
            int operator*() { return 1; }
            int operator[](int) { return 2; }
            int operator+() { usleep(1000); return 3; }
        };
        int main() { Box box; REPEAT(200000) { *box; box[0]; } return +box - 3; }
    """)
    before = work.profile(app, THROTTLE="off")
    assert before.row("Box::operator*")["overhead_ns"] > 100 * before.row("Box::operator+")["overhead_ns"]
    work.write("rules", before.report("--suggest-filter"))

    after = work.profile(app, FILTER="@rules", THROTTLE="off", OUTPUT="after.zst")

    assert after.calls == before.calls
    assert {row["name"] for row in after.rows if row["timed_calls"]} == {"main", "Box::operator+"}


def build_version(work, name, nap_us, extra):
    other = work.write(f"{name}/other.c", "static void init(void) {} void other(void) { init(); init(); }")
    source = work.write(f"{name}/main.c", f"""
        #include <unistd.h>
        void other(void);
        static void {extra}(void) {{}}
        static void init(void) {{}}
        static void nap(void) {{ usleep({nap_us}); }}
        int main(void) {{ {extra}(); init(); other(); nap(); }}
    """)
    return work.compile(source, other, "-g", name=f"{name}/app-{name}")


def test_diff_matches_functions_across_builds(work):
    work.profile(build_version(work, "old", 1, "before"), OUTPUT="old.zst")
    trace = work.profile(build_version(work, "new", 1, "after"))

    rows = trace.json("--diff", "old.zst")["rows"]
    assert sorted((row["name"], row["base_calls"], row["calls"]) for row in rows) == [
        ("after", 0, 1), ("before", 1, 0), ("init", 1, 1), ("init", 2, 2),
        ("main", 1, 1), ("nap", 1, 1), ("other", 1, 1),
    ]


def test_gate_script_fails_only_the_slower_build(work):
    fast, slow = build_version(work, "fast", 1000, "setup"), build_version(work, "slow", 600000, "setup")
    env = {"BUILD_DIR": str(work.product.folder), "RUNS": "2", "FUNCTION": "nap"}

    tripped = process.run([GATE, "50", fast, slow], work.folder, env)
    assert tripped.returncode == 3 and "slower than --fail-above allows" in tripped.stderr
    assert process.run([GATE, "50", slow, fast], work.folder, env).returncode == 0


def on_terminal(trace, *options, **env):
    """The status of a short report, and what it shows on a terminal."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        done = process.run([trace.product.report, *options, trace.path], trace.path.parent,
                           {"TERM": "xterm", "NO_COLOR": ""} | env, stdout=terminal, stderr=terminal)
        # A terminal hands its text over in pieces.
        terminal.write(b"\0")
        terminal.flush()
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
        return done.returncode, shown[:-1].decode()


def test_colour_is_only_for_terminals_that_want_it(work, ticks):
    trace = work.profile(ticks, 3)

    assert "\x1b[1m" in on_terminal(trace)[1]
    for text in on_terminal(trace, NO_COLOR="1")[1], on_terminal(trace, TERM="dumb")[1], trace.report():
        assert "\x1b" not in text and "reading" not in text and text.startswith("ticks: ")
    assert on_terminal(trace, "--format", "reduced")[0] == 2


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_closed_pipe_ends_a_report_quietly(work, ticks, action):
    trace = work.profile(ticks, 100000)
    reader, writer = os.pipe()
    os.close(reader)

    with open(writer, "wb") as pipe:
        done = subprocess.run([work.product.report, "--view", "calls", trace.path], stdout=pipe, stderr=subprocess.PIPE,
                              preexec_fn=lambda: signal.signal(signal.SIGPIPE, action), timeout=60)

    assert (done.returncode, done.stderr) == (-signal.SIGPIPE if action == signal.SIG_DFL else 0, b"")
