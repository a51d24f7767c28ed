"""Each program in tests/corpus has a known call tree, given by its `expect` file."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from harness import process
from harness.builds import built, every_build
from harness.trace import calls_on

CASES = sorted(expect.parent for expect in (Path(__file__).parents[1] / "corpus").glob("*/expect"))
CLOCK_TOLERANCE = 1.01  # for the conversion from cycles
NEED_EXTRA_TOOLS = {"fiber_fcontext", "ocaml_raise"}
NOT_EMULATED = {"exec_self": "exec", "spawn_vfork": "exec", "ocaml_raise": "an OCaml compiler for aarch64"}


def compile_case(work, case):
    if case.name in NOT_EMULATED:
        work.needs_native(NOT_EMULATED[case.name])
    if work.product.emulation and case.name == "daemonise":
        work.product = replace(work.product, emulation=replace(work.product.emulation, adopts_orphans=True))
    if case.name == "longjmp_builtin":
        work.needs_builtin_longjmp()
    if not (case / "build").exists():
        source = next(case.glob("main.c*"))
        compiler = work.cxx_command if source.suffix == ".cc" else work.cc_command
        work.run(*compiler, *work.build.flags, source, "-o", "app")
        return
    tools = dict(SRC=str(case), CC=" ".join(work.cc_command), CXX=" ".join(work.cxx_command),
                 CFLAGS=" ".join(work.build.flags))
    process.succeed(["sh", case / "build"], work.folder, tools)


def check_fact(run, fact):
    def rows(name):
        return [row for row in run.trace.rows if row["name"] == name]

    def total_ns(name):
        return run.trace.row(name)["total_ns"]

    match fact:
        case ["status", "signal", number]:
            assert run.status == -int(number)
        case ["status", number]:
            assert run.status == int(number)
        case ["calls", name, count] if count.startswith("stdout:"):
            assert run.trace.calls.get(name, 0) == run.printed[count.removeprefix("stdout:")], fact
        case ["calls", name, count]:
            assert run.trace.calls.get(name, 0) == int(count), fact
        case ["ended", name, kinds, count]:
            endings = [row["ended"] for row in rows(name)]
            assert sum(ended[kind] for ended in endings for kind in kinds.split("|")) == int(count), (fact, endings)
        case ["total_ms", name, least]:
            assert int(least) * 1e6 <= total_ns(name) <= run.elapsed_ns * CLOCK_TOLERANCE, fact
        case ["elapsed_ms", name, least]:
            paused_ns = run.trace.health("paused_ns")["value"]
            assert int(least) * 1e6 - paused_ns <= total_ns(name) <= run.elapsed_ns * CLOCK_TOLERANCE, fact
        case ["longer_ms", outer, inner, least]:
            assert total_ns(outer) - total_ns(inner) >= int(least) * 1e6, fact
        case ["within", name, reading]:
            assert total_ns(name) <= run.printed[reading.removeprefix("stdout:")] * CLOCK_TOLERANCE, fact
        case _:
            pytest.fail(f"unknown fact: {fact}")


def without_others(paths, expected):
    own = {name for path in expected for name in path.split(";")}
    kept = Counter()
    for path, calls in paths.items():
        names = path.split(";")
        if names[-1] in own:
            kept[";".join(name for name in names if name in own)] += calls
    return {path: calls for path, calls in kept.items() if calls}


def facts_of(case):
    return [line.split() for line in (case / "expect").read_text().splitlines() if line.strip()]


def paths_in(facts):
    return {fact[1]: int(fact[2]) for fact in facts if fact[0] == "path"}


def remove_trace(work):
    for leftover in work.folder.glob("out.zst*"):
        shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()


def check_counts(work, case, run):
    facts = facts_of(case)
    assert "calltime" not in run.stdout + run.stderr
    for fact in facts:
        if fact[0] in ("status", "calls"):
            check_fact(run, fact)
    if paths := paths_in(facts):
        assert run.trace.calls == calls_on(paths)
    run.trace.assert_sound()
    remove_trace(work)


def check_case(work, case, **settings):
    facts = facts_of(case)

    run = work.record("./app", THROTTLE="off", **settings)

    assert "calltime" not in run.stdout + run.stderr
    if paths := paths_in(facts):
        assert (without_others(run.trace.paths, paths) if "LIBCALLS" in settings else run.trace.paths) == paths
    for fact in facts:
        if fact[0] != "path":
            check_fact(run, fact)
    run.trace.assert_sound()
    assert all(row["calls"] == row["timed_calls"] > 0 for row in run.trace.rows)
    if work.product.clock == "monotonic":
        assert run.trace.health("clock")["detail"] == "monotonic"
    if run.status == 0:
        assert work.files("*out.zst?*") == [], "a clean end leaves no spool"
        work.run("zstd", "-t", "out.zst")


every_case = pytest.mark.parametrize("case", [
    pytest.param(case, id=case.name, marks=[pytest.mark.extra_tools] if case.name in NEED_EXTRA_TOOLS else [])
    for case in CASES])


@every_build
@every_case
def test_corpus(work, case):
    compile_case(work, case)

    for settings in ({}, {"LIBCALLS": "*", "VALUES": "*"}):
        print("recording with", settings)
        check_case(work, case, **settings)
        remove_trace(work)

    print("recording with default settings")
    check_counts(work, case, work.record("./app"))
    for settings in ({"FILTER": "count=*"}, {"THROTTLE": "2:1s"}):
        print("recording, patched, with", settings)
        check_counts(work, case, work.record_patched("./app", **settings))


def check_without_hooks(work, case):
    """Patching also sees what a case leaves uninstrumented, and does not see what the compiler has inlined."""
    facts = [fact for fact in facts_of(case) if fact[0] == "status" or work.build.level == "-O0"]
    paths = paths_in(facts)
    steady = calls_on(paths_in(facts_of(case)))

    def check(run, kinds=None):
        assert "calltime" not in run.stdout + run.stderr
        for fact in facts:
            if fact[0] != "path" and fact[0] in (kinds or fact):
                check_fact(run, fact)
        run.trace.assert_sound()
        assert run.trace.calls["main"] > 0
        return {name: calls for name, calls in run.trace.calls.items() if name in steady}

    timed = work.record("./app", THROTTLE="off")
    counts = check(timed)
    assert without_others(timed.trace.paths, paths) == paths
    assert all(row["calls"] == row["timed_calls"] > 0 for row in timed.trace.rows)

    # With inlining, each of those threads makes one call, and a thread's first call leads to no stub.
    record = work.record if case.name == "threads_many" else work.record_patched
    for settings in ({"FILTER": "count=*"}, {"THROTTLE": "2:1s"}):
        print("recording, with stubs, with", settings)
        remove_trace(work)
        assert check(record("./app", **settings), ("status", "calls")) == counts


@built("gcc-O0-plain", "clang-O0-pads", "gcc-O2-pads", "gcc-O2-plain", "clang-O2-plain")
@every_case
def test_corpus_without_hooks(work, case):
    compile_case(work, case)
    check_without_hooks(work, case)


@every_case
def test_corpus_under_the_launcher(work, case):
    work.product = replace(work.product, launcher=("calltime", "run", "--quiet", "--"))
    compile_case(work, case)
    check_case(work, case)
