"""A trace of each format version must open, whole, for ever. sources/sample.cc made them, with count=counted."""

import shutil
from pathlib import Path

import pytest

TRACES = Path(__file__).parents[1] / "traces"


@pytest.mark.parametrize("name, worker_ns", [("v1", 2113033), ("v1-reduced", 2113033), ("v1-killed", 2115443)])
def test_released_trace_opens_whole(work, name, worker_ns):
    shutil.copytree(TRACES, work.folder, dirs_exist_ok=True)
    shutil.unpack_archive(work / "v1-killed.tar.xz", work.folder)  # the trace with its spool

    trace = work.trace(f"{name}.zst")

    trace.assert_sound()
    assert trace.paths == {"main": 1, "main;thrower": 1, "main;jumper": 1, "main;child": 1, "fiber": 1, "worker": 1}
    assert (trace.calls["counted"], trace.row("worker")["total_ns"]) == (5, worker_ns)
    assert [trace.ended(function) for function in ("thrower", "jumper", "fiber")] == [
        {"exception": 1}, {"longjmp": 1}, {"unfinished": 1}]


def test_released_trace_keeps_its_marks(work):
    calls = work.trace(TRACES / "v1.zst").view("calls")

    assert [call["text"] for call in calls if call["kind"] == "mark"] == ["caught"]


def test_released_trace_keeps_its_values_and_library_calls(work):
    trace = work.trace(TRACES / "v1-values.zst")  # made by sources/sample_values.cc

    assert [call["call"] or call["name"] for call in trace.view("calls")] == [
        "main() -> 0", 'scale(count=4241, label="wall", unit=FEET) -> 2120.5', "getpid",
        "refuse(code=-7711) raises int", "unwind_to(depth=3) longjmp 3"]
    assert "_setjmp" in trace.report("--view", "health")
