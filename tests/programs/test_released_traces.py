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


@pytest.mark.parametrize("name, sampled_ns", [("v2", 13733846), ("v2-reduced", 13733846), ("v2-killed", 12639672)])
def test_released_trace_keeps_its_counts_samples_and_patches(work, name, sampled_ns):
    shutil.copytree(TRACES, work.folder, dirs_exist_ok=True)  # made by sources/sample_counted.c
    shutil.unpack_archive(work / "v2-killed.tar.xz", work.folder)

    trace = work.trace(f"{name}.zst")

    assert trace.calls == {"main": 1, "tiny": 1000000, "caller": 1}
    assert (trace.row("tiny")["timed_calls"], trace.row("tiny")["sampled_ns"]) == (1000, sampled_ns)
    assert [trace.health(fact)["value"] for fact in ("samples", "patched", "only_counted.reads_return")] == [62, 3, 1]


def test_released_snapshot_keeps_its_spike_its_shared_readings_and_its_exception_type(work):
    trace = work.trace(TRACES / "v2-spike.zst")  # made by sources/sample_spike.cc

    assert (trace.calls, trace.row("step")["p50_ns"]) == ({"main": 1, "serve": 1, "step": 5001}, 0)
    assert "a call of serve that lasted 41.7 ms in thread 5045" in trace.report()
    assert [row["type"] for row in trace.view("exits")] == ["std::out_of_range"]


def test_released_spool_keeps_what_its_ring_had_overwritten(work):
    shutil.unpack_archive(TRACES / "v2-kept.tar.xz", work.folder)

    trace = work.trace("v2-kept.zst")

    assert (trace.calls, trace.health("samples")["value"]) == ({"main": 1, "serve": 1, "step": 5001}, 158)
    assert trace.view("slowest", "--function", "serve")[0]["call"] == "serve(id=4711, is_killed=true)"


@pytest.mark.parametrize("name", ["v1-killed", "v2-killed", "v2-kept"])
def test_released_spool_can_be_sealed(work, product, name):
    shutil.unpack_archive(TRACES / f"{name}.tar.xz", work.folder)
    before = work.trace(f"{name}.zst").calls

    work.run(product.control, "seal", f"{name}.zst")

    assert not list(work.folder.glob("*.spool")) and work.trace(f"{name}.zst").calls == before
