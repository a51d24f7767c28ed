"""Real libraries, against an independent count of their calls."""

import re
from pathlib import Path

import pytest

from harness import process

MAKEFILE = Path(__file__).parents[2] / "tests/bench/Makefile"
BUILD_TIME_LIMIT_S = 600

pytestmark = pytest.mark.extra_tools


@pytest.fixture
def workload(product):
    """Builds a workload where scripts/bench keeps it. Duktape takes most of a minute, once."""
    def make(name):
        folder = product.folder / "bench"
        folder.mkdir(exist_ok=True)
        process.succeed(["flock", f"{name}.lock", "make", f"--file={MAKEFILE}", name], folder,
                        time_limit_s=BUILD_TIME_LIMIT_S)
        return folder / name
    return make


def own_calls(trace, module):
    """Duktape sorts with random pivots, so only its compiler and its errors do the same on every run."""
    return {(row["symbol"], row["file"]): row["calls"] for row in trace.rows if row["module"] == module
            and (module != "duktape" or re.search("duk_(js_compiler|lexer|error)", row["file"] or ""))}


@pytest.mark.parametrize("settings", [{}, {"THROTTLE": "off"}], ids=["default", "every_call_timed"])
@pytest.mark.parametrize("name, size", [("json", 300), ("png", 200)])
def test_calls_add_up_to_an_independent_count(work, workload, name, size, settings):
    counted = work.run(workload(name), size, env={"LD_PRELOAD": str(workload("count.so"))})

    run = work.record(workload(name), size, **settings)

    assert (run.status, run.stdout, run.stderr) == (0, counted.stdout, "")
    assert f"calls={sum(run.trace.calls.values())}\n" == counted.stderr
    run.trace.assert_sound()


@pytest.mark.parametrize("name, size", [("json", 300), ("png", 200), ("duktape", 400)])
def test_values_and_library_calls_change_no_output_and_no_count(work, workload, name, size):
    command = [workload(name), size]
    plain = work.record(*command, OUTPUT="plain.zst")

    for setting in ("LIBCALLS", "VALUES"):
        run = work.record(*command, **{setting: "*"})

        assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, "")
        assert own_calls(run.trace, name) == own_calls(plain.trace, name) != {}
        run.trace.assert_sound()


def test_duktape_errors_end_by_longjmp_and_adopt_no_later_calls(work, workload):
    trace = work.profile(workload("duktape"), 4000, THROTTLE="off")

    assert trace.ended("duk_err_longjmp") == {"longjmp": 10000}
    assert [path for path in trace.paths if "duk_err_longjmp;" in path] == []
    assert sum(row["self_ns"] for row in trace.rows) == pytest.approx(trace.row("main")["total_ns"], rel=0.01)
    assert sum(row["ended"]["inferred"] + row["ended"]["unfinished"] for row in trace.rows) == 0
