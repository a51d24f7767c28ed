"""The first thing that a user reads about a real program is right."""

import gzip
import re

from harness import viewers

BURN = """
    UNTRACED static void burn(long ms)
    {
        struct timespec used;
        do
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < ms);
    }
"""

SERVER = BURN + """
    static void *parked(void *unused) { pause(); return unused; }
    NOINLINE void busy(void) { burn(50); }
    NOINLINE void quit(void) { exit(0); }
    int main(void) { pthread_t t; REPEAT(8) pthread_create(&t, NULL, parked, NULL); busy(); quit(); }
"""


def test_table_leads_with_the_work_and_json_keeps_the_waiting(work):
    trace = work.profile(work.c(SERVER))

    table = trace.report()

    assert re.search(r"\d%.*\b(busy|parked)\b", table)[1] == "busy"
    assert "summed" in table and "idle threads, chiefly in parked" in table and "unfinished" not in table
    assert trace.row("parked")["self_ns"] > 20 * trace.row("parked")["cpu_self_ns"]


def test_exports_take_the_cpu_weight(work):
    trace = work.profile(work.c(SERVER))

    timeline = viewers.Timeline(viewers.export(trace, "perfetto", "--weight", "cpu"))
    profile = gzip.decompress(viewers.export(trace, "pprof", "--weight", "cpu").read_bytes())

    [busy] = [call for call in timeline.calls if call.name == "busy"]
    assert busy.annotations["cpu_total_ns"] == trace.row("busy")["cpu_total_ns"]
    assert profile.index(b"wall") < profile.index(b"cpu"), "the last sample type is the default"


def test_fiber_that_was_suspended_longest_is_the_slowest(work):
    trace = work.profile(work.c("""
        static ucontext_t home, fiber;
        NOINLINE void handle(int n) { if (n == 7) swapcontext(&fiber, &home); }
        NOINLINE void body(void) { REPEAT(10) handle(repeat); }
        int main(void)
        {
            getcontext(&fiber);
            fiber.uc_stack = (stack_t){malloc(65536), 0, 65536};
            fiber.uc_link = &home;
            makecontext(&fiber, body, 0);
            swapcontext(&home, &fiber);
            usleep(50000);
            swapcontext(&home, &fiber);
        }
    """))

    assert trace.view("slowest", "--function", "handle")[0]["elapsed_ns"] > 49e6
