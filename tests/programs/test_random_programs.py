"""Generated programs mix every way of leaving a frame, and the report must match their own record."""

import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from generator.program import write_program
from generator.tree import calls_in, differences, pruned, reported_tree, true_tree, without
from harness import process
from harness.builds import PATCHED_BUILDS, every_build
from harness.workspace import Workspace

GENERATOR = Path(__file__).parent / "generator"
SHOWN_DIFFERENCES = 20
MODELLED = re.compile(r"main|f\d|thread_main|on_own_stack|on_alternate_stack")
# Compiling and linking take most of a seed's time.
QUICK = ["-g0", "-fuse-ld=gold"] if shutil.which("ld.gold") else ["-g0"]


@pytest.fixture(scope="session")
def model(product, tmp_path_factory):
    # Unoptimised, so that no thread-local address is kept across a switch that moves a fiber to another thread.
    folder = tmp_path_factory.mktemp("model")
    process.succeed([*product.compiler("g++"), "-std=c++17", "-g", "-O0", "-c", GENERATOR / "model.cc"], folder)
    return folder / "model.o"


def check_seed(work, model, seed):
    has_hooks = work.build.way == "hooks"
    lacking = [] if work.has_builtin_longjmp else ["builtin_longjmp"]
    source = work.write(f"seed{seed}.cc", write_program(seed, lacking, may_inline=has_hooks))
    work.compile(source, "-std=c++17", "-w", *QUICK, f"-I{GENERATOR}", model)

    where = f"seed {seed}, {work.build}, {source}"

    def others(run):
        """Patching also sees the model, and the functions that are marked as not to be instrumented."""
        return set() if has_hooks else {name for name in run.trace.calls if not MODELLED.fullmatch(name)}

    def check_counts(run):
        work.write("truth.txt", run.stdout)
        assert (run.status, run.stderr) == (0, ""), where
        truth = true_tree(run.stdout)
        unmodelled = others(run)
        modelled = {name: calls for name, calls in run.trace.calls.items() if name not in unmodelled}
        assert modelled == calls_in(truth), where
        run.trace.assert_sound()
        return truth

    def check_tree(run, counted=()):
        truth = without(check_counts(run), counted)
        if wrong := differences(truth, pruned(reported_tree(run.trace), others(run))):
            heading = f"{where}, counting {counted}: {len(wrong)} differences"
            pytest.fail("\n".join([heading, *wrong[:SHOWN_DIFFERENCES]]), pytrace=False)

    check_tree(work.record("./app", THROTTLE="off"))

    counted = random.Random(seed).sample([f"f{index}" for index in range(6)], 3)
    rules = ";".join(f"count={name}" for name in counted)
    check_tree(work.record_patched("./app", 3, FILTER=rules, THROTTLE="off", SAMPLE="off"), counted)

    # Functions drop to counting in mid-run, and grow hot enough for the library itself to patch them.
    check_counts(work.record("./app", 20, THROTTLE="50:1s"))
    shutil.rmtree(work.folder)  # a thousand seeds would fill the disk


@every_build
def test_report_matches_the_true_tree(work, model, seed):
    check_seed(work, model, seed)


def test_report_matches_the_true_tree_without_hooks(product, tmp_path, model, seed):
    build = PATCHED_BUILDS[seed * 3 % len(PATCHED_BUILDS)]  # the first few seeds have both ways and both compilers
    check_seed(Workspace(product, build, tmp_path), model, seed)


def test_selections_share_out_the_time_and_reducing_keeps_it(work, model, seed):
    source = work.write(f"seed{seed}.cc", write_program(seed))
    trace = work.profile(work.compile(source, "-std=c++17", "-w", *QUICK, f"-I{GENERATOR}", model))
    whole = Counter(trace.folded())

    def summed(*selections):
        return sum((Counter(trace.folded(*selection)) for selection in selections), Counter())

    calls = trace.view("calls", "--columns", "start,tid,name")
    middle = calls[len(calls) // 2]
    assert summed(["--to", f"{middle['start_ns']}ns"], ["--from", f"{middle['start_ns']}ns"]) == whole
    assert summed(*(["--thread", tid] for tid in {row["tid"] for row in trace.view("threads")})) == whole

    without = Counter()
    for path, ns in whole.items():
        without[";".join(name for name in path.split(";") if name != middle["name"])] += ns
    del without[""]
    assert summed(["--hide", middle["name"]]) == without

    trace.report("--format", "reduced", "-o", "reduced.zst")
    assert work.trace("reduced.zst").summary == trace.summary
    assert Counter(work.trace("reduced.zst").folded()) == whole
    # A selection of everything takes the replay's general route, and the default report its fast one.
    assert trace.json("--thread", "*")["rows"] == trace.rows


def test_comparison_notices_a_misplaced_call_and_a_wrong_ending():
    truth = true_tree("enter main\nenter main;a\nend a longjmp\nenter main;b\nend b return\n")
    report = true_tree("enter main\nenter main;a\nenter main;a;b\nend b return\nend a inferred\n")
    assert differences(truth, report) == [
        "path main;b: 0, expected 1",
        "path main;a;b: 1, expected 0",
        "ended a inferred: 1, expected 0",
        "ended a longjmp: 0, expected 1",
    ]
