"""A damaged trace gives what is intact and says so. Anything else gets one line."""

import json
import random
import shutil

import pytest

from harness import process

TICKS = 2000000
VERSION_OFFSET = 16


@pytest.fixture
def whole(work, ticks):
    """The bytes of a trace of many chunks."""
    return work.profile(ticks, TICKS, THROTTLE="off").path.read_bytes()


def trace_of(work, contents):
    (work / "bad.zst").write_bytes(contents)
    return work.trace("bad.zst")


def refusal(trace):
    done = trace.try_report()
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert trace.path.name in line
    return line


def ticks_salvaged(trace):
    done = trace.try_report("--format", "json")
    assert done.returncode == 0
    assert "incomplete" in done.stderr
    assert json.loads(done.stdout)["complete"] is False
    assert trace.try_report("--strict").returncode == 1
    assert trace.paths.keys() <= {"main", "main;tick"}
    return trace.calls["tick"]


def test_missing_trace_says_what_a_program_needs(work):
    line = refusal(work.trace())

    assert "-finstrument-functions" in line and "dynamic" in line


def test_empty_file(work):
    assert "empty" in refusal(trace_of(work, b""))


def test_foreign_files(work):
    work.write("notes", "These are not calls.\n" * 20)
    work.run("zstd", "notes")

    for name in ("notes", "notes.zst"):
        assert "not a calltime trace" in refusal(work.trace(name))


def test_folder(work):
    (work / "folder").mkdir()

    assert "directory" in refusal(work.trace("folder"))


def test_newer_version(work, whole):
    newer = whole[:VERSION_OFFSET] + (99).to_bytes(4, "little") + whole[VERSION_OFFSET + 4:]

    assert "version 99" in refusal(trace_of(work, newer))


def test_whole_trace_passes_strict_in_silence(work, whole):
    done = trace_of(work, whole).try_report("--strict")

    assert (done.returncode, done.stderr) == (0, "")


def test_warning_names_the_damaged_file_among_several(work, whole):
    warning = trace_of(work, whole[:-1]).try_report("out.zst").stderr

    assert "bad.zst" in warning


def test_cut_trace_gives_more_the_later_the_cut(work, whole):
    counts = [ticks_salvaged(trace_of(work, whole[:size])) for size in (len(whole) // 3, len(whole) * 2 // 3, -1)]

    assert 0 < counts[0] < counts[1] < counts[2] <= TICKS


@pytest.mark.parametrize("damage", [
    lambda part: bytes([part[0] ^ 0xFF]) + part[1:],
    lambda part: bytes(len(part)),
    lambda part: b"",
], ids=["flipped", "zeroed", "removed"])
def test_damage_in_the_middle_costs_only_the_chunks_it_touches(work, whole, damage):
    middle = len(whole) // 2
    damaged = whole[:middle] + damage(whole[middle:middle + 100]) + whole[middle + 100:]

    assert 0.9 * TICKS < ticks_salvaged(trace_of(work, damaged)) <= TICKS


def test_no_damage_is_ever_reported_as_a_different_complete_trace(work, ticks):
    intact = work.profile(ticks, 1000)
    whole = intact.path.read_bytes()

    for offset in random.Random(1).sample(range(len(whole)), 100):
        damaged = whole[:offset] + bytes([whole[offset] ^ 0x10]) + whole[offset + 1:]
        done = trace_of(work, damaged).try_report("--format", "json", "--strict")
        assert done.returncode == 1 or json.loads(done.stdout)["rows"] == intact.rows, f"offset {offset}"


def test_append_torn_by_a_kill_is_ignored(work, whole):
    trace = trace_of(work, whole + whole[len(whole) // 2:][:300])

    assert trace.calls["tick"] == TICKS
    trace.assert_sound()


def test_killed_programs_trace_is_incomplete_without_its_spool(work, ticks):
    work.record(ticks, TICKS, "kill", THROTTLE="off").trace.assert_sound()
    (work / "moved").mkdir()
    shutil.copy(work / "out.zst", work / "moved")

    moved = work.trace("moved/out.zst")
    assert moved.summary["complete"] is False
    assert moved.try_report("--strict").returncode == 1


def test_report_never_changes_its_input(work, ticks):
    def snapshot():
        return {path: path.read_bytes() for path in work.folder.rglob("*") if path.is_file()}

    trace = work.record(ticks, 1000, "kill").trace
    before = snapshot()

    assert trace.calls["tick"] == 1000
    process.run([work.product.report, "-o", "out.zst", "out.zst"], work.folder)
    assert snapshot() == before
