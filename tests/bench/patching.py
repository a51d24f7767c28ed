"""Patching an ordinary build: how much of it is patched, whether its counts are right, and what uftrace makes of it."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .builds import BUILDS
from .harness import Case, Harness
from .measure import Failure, execute
from .tables import print_row
from .variants import REPEATABLE

BUILD = "patched"
LEAST_SHARE = 0.97
CALLGRIND_SIZES = {"json": 2000, "png": 400}

# These are no functions, are shorter than a jump, or are not the program's.
NOT_CANDIDATES = {"left_alone.fragment", "left_alone.too_short", "left_alone.system"}


@dataclass(frozen=True)
class PatchCounts:
    calls: int
    patched: int
    refused: int
    of_the_system: int

    @property
    def share(self) -> float:
        return self.patched / (self.patched + self.refused)


def patch_counts(harness: Harness, trace: Path) -> PatchCounts:
    health = execute([harness.report, "--view", "health", "--format", "json", str(trace)], trace.parent, {})
    facts = {row["name"]: row["value"] for row in json.loads(health.stdout)["rows"]}
    return PatchCounts(facts["calls"], facts["patched"], sum(
        count for name, count in facts.items() if name.startswith("left_alone.") and name not in NOT_CANDIDATES),
        facts.get("left_alone.system", 0))


def uftrace_share(command: list[str], folder: Path) -> str:
    """Of the functions that uftrace tried. In a stripped program it sees only those that are exported."""
    done = subprocess.run(["timeout", "60", "uftrace", "record", "--verbose", "--no-libcall", "--no-event", "--depth=1",
                           "--patch=.", *command], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace")
    counts = {name: int(count) for name, count in re.findall(r"(patched|failed): +(\d+)", done.stderr)[:2]}
    if whole := re.search(r"patched all \((\d+)\)", done.stderr):
        counts = {"patched": int(whole[1])}
    tried = sum(counts.values())
    return f"{counts['patched'] / tried:.1%} of {tried:,}" if tried else "none"


def callgrind_counts(program: Path, size: int, folder: Path) -> Counter[str]:
    """By symbol. Like calltime, callgrind takes a jump to another function's start for a call."""
    execute(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "--demangle=no", "--separate-recs=1",
             "--compress-strings=no", "--show-below-main=yes", str(program), str(size)], folder, {})
    counts: Counter[str] = Counter()
    for callee, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", (folder / "counts").read_text(), re.MULTILINE):
        counts[callee] += int(count)
    return counts


def functions_of(program: Path) -> dict[str, tuple[int, int]]:
    """The address and size of each symbol."""
    listed = execute(["nm", "--print-size", "--defined-only", str(program)], program.parent, {}).stdout
    return {name: (int(address, 16), int(size, 16))
            for address, size, name in re.findall(r"^(\w+) (\w+) [tTwW] (\S+)$", listed, re.MULTILINE)}


def print_workload(harness: Harness, workload: str) -> None:
    case = Case(workload, BUILD, "preload")
    program = harness.program(workload, BUILDS[BUILD].program)
    functions = functions_of(program)
    with harness.record(case, CALLGRIND_SIZES[workload], None) as recording:
        counts = patch_counts(harness, recording.trace)
        rows = json.loads(execute([harness.report, "--format", "json", "--view", "functions", str(recording.trace)],
                                  recording.trace.parent, {}).stdout)["rows"]
        by_symbol = callgrind_counts(program, CALLGRIND_SIZES[workload], recording.trace.parent)
        peer = uftrace_share([str(program), "1"], recording.trace.parent)

    # A row joins a function's clones, and a function can have several symbols.
    first_clones = {symbol.split(".")[0]: address for symbol, (address, _) in sorted(functions.items(), reverse=True)}

    def row_key(symbol: str) -> int:
        return first_clones[symbol.split(".")[0]]

    theirs: Counter[int] = Counter()
    for symbol, calls in by_symbol.items():
        if symbol in functions and ".cold" not in symbol:
            theirs[row_key(symbol)] += calls
    ours: Counter[int] = Counter()
    for row in rows:
        ours[row_key(row["symbol"])] += row["calls"]
    wrong = [row["name"] for row in rows if ours[row_key(row["symbol"])] != theirs[row_key(row["symbol"])]]
    wanted = {address for name, (address, size) in functions.items() if size >= 5 and ".cold" not in name}
    share = 1 - (counts.refused + counts.of_the_system) / len(wanted)
    print_row(f"  {workload}", [f"{len(wanted):,}", f"{share:.1%}", peer, f"{len(rows) - len(wrong)} of {len(rows)}"],
              f"target {LEAST_SHARE:.0%}: {'met' if share >= LEAST_SHARE else 'MISSED'}")
    if wrong:
        raise Failure(f"callgrind has other counts for {', '.join(wrong)}")


def print_patching(harness: Harness) -> None:
    harness.make(BUILDS[BUILD].program)
    print_row("\nFunctions of five bytes or more", ["in all", "patched", "by uftrace", "as callgrind"])
    for workload in harness.workloads:
        if workload in REPEATABLE:
            print_workload(harness, workload)
