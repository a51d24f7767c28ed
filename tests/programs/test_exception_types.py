"""The column `type` of the exits view."""

from collections import Counter

import pytest

from harness.builds import both_compilers

NUMBERED = """
    template <int N> struct numbered {};
    template <int N> NOINLINE void fail() { throw numbered<N>(); }
    template <int N> void fail_each() { try { fail<N>(); } catch (...) {} if constexpr (N > 0) fail_each<N - 1>(); }
"""


def types(trace):
    counts = Counter()
    for row in trace.view("exits"):
        counts[row["from"], row["type"]] += row["count"]
    return counts


@both_compilers
def test_rows_are_apart_by_type_however_it_was_thrown(work):
    trace = work.profile(work.cxx("""
        #include <stdexcept>
        #include <unwind.h>
        static _Unwind_Exception alien = {0x1234};
        static jmp_buf back;
        NOINLINE void either(int i) { if (i % 3) throw std::out_of_range("far"); throw 1.5; }
        NOINLINE void again() { throw; }
        NOINLINE void later(std::exception_ptr kept) { std::rethrow_exception(kept); }
        NOINLINE void foreign() { _Unwind_RaiseException(&alien); }
        NOINLINE void jump() { longjmp(back, 1); }
        int main() {
            for (int i = 0; i < 30; i++) {
                std::exception_ptr kept;
                try { either(i); } catch (...) { try { again(); } catch (...) { kept = std::current_exception(); } }
                try { foreign(); } catch (...) {}
                try { later(kept); } catch (...) {}
            }
            if (!setjmp(back)) jump();
        }
    """))

    assert types(trace) == {("foreign", None): 30, ("jump", None): 1} | {
        (thrower, name): count for thrower in ("either", "again", "later")
        for name, count in (("std::out_of_range", 20), ("double", 10))}
    assert "std::out_of_range" in trace.report("--view", "exits")


@pytest.mark.parametrize("settings", [{}, {"RING": "64K"}], ids=["whole", "ring"])
def test_many_types_over_many_chunks_keep_their_names(work, settings):
    app = work.cxx(NUMBERED + "int main() { REPEAT(500) fail_each<39>(); }", "-std=c++17")
    trace = work.record(app, THROTTLE="off", **settings).trace

    seen = types(trace)
    named = {(f"fail<{n}>", f"numbered<{n}>") for n in range(40)}
    if settings:  # the oldest chunk may start within a throw
        assert named <= seen.keys() and max(seen.values()) < 500
        assert [(name, count) for (thrower, name), count in seen.items() if (thrower, name) not in named] in (
            [], [(None, 1)])
    else:
        assert seen == dict.fromkeys(named, 500)


def test_a_forked_child_of_a_stripped_program_names_its_types_again(work):
    app = work.cxx(NUMBERED + """
        int main() { fail_each<1>(); if (!fork()) fail_each<1>(); else wait(nullptr); }
    """, "-std=c++17", "-s")
    work.record(app, OUTPUT="%p.zst")

    assert [sorted(row["type"] for row in work.trace(name).view("exits")) for name in work.files("*.zst")] == [
        ["numbered<0>", "numbered<1>"]] * 2
