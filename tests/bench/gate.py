"""How often the gate raises a false alarm: each run of a build is compared with the run before."""

import re
import subprocess
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from .builds import BUILDS
from .harness import Case, Harness, progress
from .measure import Failure, Row
from .tables import print_row, shorten, verdict

COMPARISONS = 10
LARGEST = 5
PERCENT = 25
PASSED, REFUSED, TRIPPED = 0, 1, 3  # the report's exit statuses


def largest(rows: list[Row]) -> list[str]:
    """By name, as --function selects."""
    self_ns: Counter[str] = Counter()
    for row in rows:
        self_ns[row.name] += row.self_ns
    return [name for name, _ in (+self_ns).most_common(LARGEST)]


def run_gate(report: str, base: Path, new: Path, name: str) -> subprocess.CompletedProcess[str]:
    glob = re.sub(r"[\\*?\[]", r"\\\g<0>", name)
    done = subprocess.run([report, "--diff", str(base), "--function", glob, "--fail-above", str(PERCENT), str(new)],
                          capture_output=True, text=True)
    if done.returncode not in (PASSED, REFUSED, TRIPPED):
        raise Failure(f"the gate exited {done.returncode}: {done.stderr.strip()}")
    return done


def print_case(harness: Harness, case: Case, size: int, expected_output: str) -> None:
    comparisons = harness.repeats or COMPARISONS
    statuses: Counter[int] = Counter()  # a comparison counts once for each status that any of its functions got
    complaints = []
    with ExitStack() as traces:
        runs = [traces.enter_context(harness.record(case, size, expected_output)) for _ in range(comparisons + 1)]
        rows = [harness.rows(case, run) for run in runs]
        for (base, new), base_rows in zip(pairwise(runs), rows):
            gates = {name: run_gate(harness.report, base.trace, new.trace, name) for name in largest(base_rows)}
            statuses.update({gate.returncode for gate in gates.values()})
            complaints += [f"{shorten(name)}: {shorten(gate.stderr.strip().splitlines()[-1])}"
                           for name, gate in gates.items() if gate.returncode != PASSED]
    print_row(f"  {case.way}", [str(comparisons), str(statuses[TRIPPED]), str(statuses[REFUSED])],
              verdict(len(complaints), 0, judged=harness.seconds >= 1 and comparisons >= COMPARISONS))
    for complaint in complaints[:harness.listed]:
        print(f"      {complaint}")


def print_gate(harness: Harness) -> None:
    for name in harness.builds:
        harness.make(BUILDS[name].program)
        for workload in harness.workloads:
            progress(f"gate: {workload}, {name}")
            size = harness.size_for(workload, harness.profiled(Case(workload, name, harness.ways[0])))
            output = harness.run(workload, BUILDS[name].program, size).stdout
            print_row(f"\nGate: {workload} {size}, {name}", ["comparisons", f"over {PERCENT}%", "refused"])
            for way in harness.ways:
                print_case(harness, Case(workload, name, way), size, output)
