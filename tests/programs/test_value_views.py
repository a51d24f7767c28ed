"""Recorded values and skipped imports, as the views and exports show them."""

import csv
import io

import pytest

from harness import viewers

THREE_ENDINGS = """
    #include <stdexcept>
    static jmp_buf back;
    NOINLINE double scale(int count, const char *unit, double by) { usleep(strlen(unit) * 1000); return count * by; }
    NOINLINE int refuse(int code) { if (code < 0) throw std::out_of_range("no"); return code; }
    NOINLINE void unwind_to(int depth) { if (depth) longjmp(back, 1); }
    int main(int argc, char **argv)
    {
        volatile double scaled = scale(4240 + argc, argv[argc] ? "" : "metres", 0.5 * argc);
        try { refuse(-7711 * argc); } catch (const std::exception &) {}
        if (!setjmp(back)) unwind_to(3 * argc);
        return scaled != 2120.5;
    }
"""

LINES = ['scale(count=4241, unit="metres", by=0.5) -> 2120.5',
         "refuse(code=-7711) raises std::out_of_range",
         "unwind_to(depth=3) longjmp 1"]


@pytest.fixture
def three_endings(work):
    return work.profile(work.cxx(THREE_ENDINGS, "-O0"), VALUES="scale;refuse;unwind_to")


@pytest.mark.parametrize("view", ["calls", "slowest"])
def test_every_format_spells_calls_alike(three_endings, view):
    table = three_endings.report("--view", view).splitlines()
    spreadsheet = csv.DictReader(io.StringIO(three_endings.report("--view", view, "--format", "csv")))

    assert all(any(row.endswith("  " + line) for row in table) for line in LINES), table
    assert {row["call"] for row in spreadsheet} == {*LINES, ""}
    assert {row["call"] for row in three_endings.view(view)} == {*LINES, None}


def test_json_has_typed_values(three_endings):
    rows = {row["name"]: row for row in three_endings.view("calls")}

    assert [(value["name"], value["value"]) for value in rows["scale"]["arguments"]] == [
        ("count", 4241), ("unit", "metres"), ("by", 0.5)]
    assert rows["scale"]["result"]["value"] == 2120.5
    assert (rows["refuse"]["result"], rows["refuse"]["raised"]) == (None, "std::out_of_range")
    assert rows["unwind_to"]["longjmp_value"] == 1
    assert rows["main"]["arguments"] is None


def test_timeline_has_them(three_endings):
    timeline = viewers.Timeline(viewers.export(three_endings, "perfetto"))

    assert [call.annotations["call"] for call in timeline.calls if "call" in call.annotations] == LINES


def test_floats_read_back_with_the_fewest_digits(work):
    trace = work.profile(work.c("""
        NOINLINE void take(double number) { printf("%a\\n", number); }
        int main(void) { REPEAT(2000) take((drand48() - 0.5) * (1L << repeat % 60) / 1e7); }
    """, "-O0"), VALUES="take")
    values = [row["arguments"][0] for row in trace.view("calls", "--function", "take")]
    numbers = [float.fromhex(line) for line in work.run(work / "app").stdout.split()]

    assert [value["value"] for value in values] == numbers
    assert [value["text"] for value in values] == [repr(number).removesuffix(".0") for number in numbers]


def test_values_stay_with_their_calls_across_chunks_and_a_ring(work):
    trace = work.profile(work.c("""
        NOINLINE long twice(long n) { return 2 * n; }
        int main(void) { REPEAT(100000) twice(repeat); }
    """, "-O0"), VALUES="twice", RING="256K")
    calls = [row["call"] for row in trace.view("calls", "--function", "twice")][1:]

    assert 1000 < len(calls) < 99999
    assert calls == [f"twice(n={n}) -> {2 * n}" for n in range(100000 - len(calls), 100000)]


def test_health_lists_what_cannot_be_wrapped(work):
    trace = work.profile(work.c("""
        static jmp_buf back;
        int main(void) { if (!setjmp(back)) usleep(1); }
    """), LIBCALLS="*setjmp;usleep")

    assert [row["detail"] for row in trace.view("health") if row["name"] == "skipped_import"] == [
        "_setjmp: never timed, since it cannot be wrapped safely"]
    assert trace.summary["notes"] == []
