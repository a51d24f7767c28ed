"""When a thread is sampled, what happens where that is forbidden, and what a sample leaves behind."""

import os
from pathlib import Path

import pytest

from harness.privileges import as_root
from test_sampled_views import WORK, has_note, sampled
from test_sandbox import forbidding

# Each runs for a fixed CPU time, with no hook on the way.
SPIN = WORK + """
    UNTRACED static inline __attribute__((always_inline)) long cpu_ms(void)
    {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec * 1000 + now.tv_nsec / 1000000;
    }
    #define SPIN(ms) for (long end = cpu_ms() + (ms); cpu_ms() < end;) WORK(100000)
"""

TINY = WORK + """
    NOINLINE void tiny(void) { WORK(200); }
    NOINLINE void serve(void) { UNTIL_ENOUGH tiny(); }
"""


def share(trace, function):
    return trace.row(function)["cpu_self_ns"] / sum(row["cpu_self_ns"] or 0 for row in trace.rows)


@pytest.mark.parametrize("start", ["serve(0)", "run_thread(serve, 0)"])
def test_only_call_of_a_long_counted_function_is_sampled(work, start):
    app = work.c(SPIN + f"""
        NOINLINE void crunch(void) {{ SPIN(200); }}
        NOINLINE void *serve(void *unused) {{ crunch(); SPIN(200); return unused; }}
        int main(void) {{ {start}; }}
    """)

    trace = sampled(work, app, "count=crunch")

    assert 0.35 < share(trace, "crunch") < 0.65 and 0.35 < share(trace, "serve") < 0.65
    assert not has_note(trace, "guess")


def test_long_counted_calls_without_an_exit_hook_are_sampled_to_their_end(work):
    app = work.c(SPIN + """
        NOINLINE void crunch(void) { SPIN(30); }
        int main(void) { REPEAT(12) { crunch(); SPIN(60); } }
    """, "-fno-instrument-functions", "-fpatchable-function-entry=5")

    assert 0.2 < share(sampled(work, app, "count=crunch"), "crunch") < 0.55


def test_timed_call_that_runs_on_by_itself_needs_no_guess(work):
    app = work.c(SPIN + TINY.removeprefix(WORK) + "int main(void) { serve(); SPIN(100); }")

    assert not has_note(sampled(work, app, "count=tiny"), "guess")


@pytest.mark.parametrize("period, most_ns", [("auto", 500_000), ("250us", 250_000)])
def test_long_run_is_sampled_less_often_by_default_and_keeps_its_shares(work, period, most_ns):
    work.needs_native("sampling")
    app = work.c(SPIN + """
        NOINLINE void early(void) { WORK(20); }
        NOINLINE void late(void) { WORK(20); }
        #define CALL(function, ms) for (long end = cpu_ms() + (ms); cpu_ms() < end;) REPEAT(9999) function()
        int main(void) { CALL(early, 250); CALL(late, 750); }
    """)

    trace = work.profile(app, SAMPLE=period)

    if trace.health("sampling_refused")["value"]:
        pytest.skip("it needs sampling")
    assert 0.7 * most_ns < 1e9 / trace.summary["samples"] < 1.35 * most_ns
    assert 2 < share(trace, "late") / share(trace, "early") < 4.5


@pytest.mark.parametrize("period, rings", [("auto", [3, 1]), ("250us", [9, 3])])
def test_thread_that_waits_often_keeps_fewer_rings_and_an_ended_one_none(work, period, rings):
    work.needs_native("sampling")
    app = work.c(SPIN + """
        NOINLINE void tiny(void) { __asm__ volatile(""); }
        void count(const char *name)
        {
            char line[512];
            int rings = 0;
            FILE *maps = fopen("/proc/self/maps", "r");
            while (fgets(line, sizeof line, maps))
                rings += strstr(line, "perf_event") != NULL;
            printf("%s=%d\\n", name, rings);
        }
        void *busy(void *unused) { for (long end = cpu_ms() + 60; cpu_ms() < end;) REPEAT(9999) tiny(); return unused; }
        int main(void)
        {
            busy(NULL), run_thread(busy, NULL), count("busy");
            for (long end = cpu_ms() + 80; cpu_ms() < end; usleep(1))
                REPEAT(9999) tiny();
            count("waiting");
        }
    """)

    run = work.record(app, SAMPLE=period)

    if run.trace.health("sampling_refused")["value"] or os.geteuid():
        pytest.skip("it needs sampling, and no limit on locked memory")
    assert [run.printed["busy"], run.printed["waiting"]] == rings


def test_sampling_off_leaves_the_time_with_the_timed_caller(work):
    trace = work.profile(work.c(TINY + "int main(void) { serve(); }"), FILTER="count=tiny", SAMPLE="off")

    assert trace.health("samples")["value"] == 0 and share(trace, "serve") > 0.9
    assert not has_note(trace, "perf_event")


def test_period_samples_from_the_start(work):
    work.needs_native("sampling")
    trace = work.profile(work.c(SPIN + "int main(void) { SPIN(20); }"), SAMPLE="1ms")

    assert trace.health("sampling_refused")["value"] or 5 < trace.health("samples")["value"] < 40


@pytest.mark.parametrize("period", ["auto", "250us"])
def test_forbidden_sampling_keeps_counts_and_totals_and_says_how_to_allow_it(work, period):
    work.needs_native("seccomp")
    app = work.c(TINY + forbidding(["perf_event_open"]) + "UNTRACED int main(void) { sandbox(); serve(); }")

    recorded = work.record(app, FILTER="count=tiny", SAMPLE=period)

    trace = recorded.trace
    assert trace.calls["tiny"] % 2000 == 0 and share(trace, "serve") > 0.9
    assert has_note(trace, "perf_event_paranoid")
    assert ("cannot sample" in recorded.stderr) == (period != "auto")


@as_root
def test_unprivileged_user_is_sampled_or_told_why_not(work):
    work.needs_native("sampling")
    app = work.c(TINY + """
        #include <sys/prctl.h>
        int main(void) { if (setresuid(65534, 65534, 65534) || prctl(PR_SET_DUMPABLE, 1)) return 1; serve(); }
    """)
    os.chmod(work.folder, 0o777)

    trace = work.record(app, FILTER="count=tiny").trace

    is_filtered = "Seccomp:\t0" not in Path("/proc/self/status").read_text()
    if is_filtered or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        assert has_note(trace, "perf_event_paranoid")
    else:
        assert share(trace, "tiny") > 0.5


def test_sampled_stack_reaches_neither_spool_nor_trace(work):
    app = work.c(TINY + """
        int main(void)
        {
            volatile char secret[64];
            REPEAT(64) secret[repeat] = 'A' + repeat * 7 % 26;
            serve();
            raise(SIGKILL);
        }
    """)
    secret = bytes(ord("A") + i * 7 % 26 for i in range(64))

    work.record(app, FILTER="count=tiny")

    stored = [path.read_bytes() for path in work.folder.glob("out.zst.*.spool/*")]
    assert stored and not any(secret[:4] in data or secret[4:8] in data for data in stored)
    if not work.trace().health("sampling_refused")["value"]:
        assert work.trace().health("samples")["value"]
