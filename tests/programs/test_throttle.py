"""Which functions the throttle drops to counting, and which it leaves timed."""

import pytest

from harness.builds import both_compilers
from harness.libcalls import WITH_LIBRARY, library
from test_counting import TIGHT, TINY, throttled
from test_levels import counts

SPIN = "UNTRACED static void spin(long ns) { for (long long end = now_ns() + ns; now_ns() < end;) {} }\n"


@both_compilers
def test_small_process_has_every_call_timed_under_any_budget(work, ticks):
    assert counts(work.profile(ticks, 99998, THROTTLE=TIGHT))["tick"] == (99998, 99998)


@both_compilers
def test_larger_process_has_its_tiny_calls_counted_by_default(work, ticks):
    work.needs_native("hooks whose cost is in proportion to the clock's")

    calls, timed = counts(work.profile(ticks, 2000000))["tick"]
    assert 100000 <= timed < calls == 2000000


@pytest.mark.parametrize("throttle, least, most", [("off", 2000000, 2000000), ("on", 1000, 1999999),
                                                   ("5000:1s", 5000, 5000)])
def test_throttle_with_a_number_of_calls_goes_by_that(work, ticks, throttle, least, most):
    if throttle == "on":
        work.needs_native("calls that are shorter than 300 ns")

    calls, timed = counts(work.profile(ticks, 2000000, THROTTLE=throttle))["tick"]

    assert least <= timed <= most and calls == 2000000


@pytest.mark.parametrize("throttle", ["on", "100:1us"])
def test_throttle_with_a_mean_leaves_longer_calls_timed(work, throttle):
    app = work.c(SPIN + "NOINLINE void longer(void) { spin(2000); } int main(void) { REPEAT(5000) longer(); }")

    assert counts(work.profile(app, THROTTLE=throttle))["longer"] == (5000, 5000)


@both_compilers
@pytest.mark.parametrize("settings", [dict(FILTER="time=chosen"), dict(VALUES="chosen")], ids=["rule", "values"])
def test_function_that_the_user_chose_stays_timed(work, settings):
    trace = work.profile(work.c(TINY + """
        NOINLINE int chosen(int value) { __asm__ volatile(""); return value; }
        int main(void) { REPEAT(400000) tiny(), chosen(repeat); }
    """), THROTTLE=TIGHT, **settings)

    assert throttled(trace) == {"tiny"}
    assert (trace.calls["tiny"], counts(trace)["chosen"]) == (400000, (400000, 400000))


@pytest.mark.parametrize("globs, expected", [("step", {"tiny"}), ("st*", {"tiny"}), ("*", {"tiny", "step"})])
def test_library_call_stays_timed_unless_all_were_asked_for(work, globs, expected):
    library(work, "int step(int n) { return n + 1; }")
    work.c(TINY + "int step(int); int main(void) { REPEAT(400000) tiny(), step(repeat); }", *WITH_LIBRARY)

    trace = work.profile("./app", LIBCALLS=globs, THROTTLE=TIGHT)

    assert throttled(trace) == expected
    assert trace.calls["tiny"] == trace.calls["step"] == 400000


@both_compilers
def test_calls_of_ten_microseconds_and_their_wrappers_stay_timed_under_any_budget(work):
    trace = work.profile(work.c(TINY + SPIN + """
        NOINLINE void slow(void) { spin(11000); }
        NOINLINE void wrapper(void) { slow(); }
        int main(void) { REPEAT(20000) { wrapper(); REPEAT(20) tiny(); } }
    """), THROTTLE=TIGHT)

    assert throttled(trace) == {"tiny"}
    assert counts(trace)["wrapper"] == counts(trace)["slow"] == (20000, 20000)


def test_percentage_is_the_share_of_the_time_that_timing_may_cost(work):
    work.needs_native("a clock that is cheap to read")
    app = work.c(TINY + SPIN + "int main(void) { REPEAT(300000) tiny(), spin(1000); }")

    assert counts(work.profile(app, THROTTLE="100%"))["tiny"] == (300000, 300000)
    assert throttled(work.profile(app, THROTTLE=TIGHT)) == {"tiny"}
