"""Runs real programs under calltime and its peers, interleaved, and prints each figure beside its target."""

import argparse
import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .accuracy import print_distance, print_totals
from .builds import BUILDS, WAYS
from .costs import TABLES, Costs
from .debian import print_debian
from .gate import print_gate
from .harness import Harness, progress
from .measure import Failure, Workload, make
from .patching import print_patching
from .slowdown import REPEATS, print_slowdown
from .tables import Results, Samples
from .variants import VARIANTS, WORKLOADS

PARTS = {"slowdown": print_slowdown, "distance": print_distance, "totals": print_totals, "gate": print_gate,
         "patching": print_patching, "debian": print_debian}
COSTS_WITH_TARGETS = ["transfers", "starts", "pauses", "functions", "triggers", "patching", "reports"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    what = parser.add_argument_group("what to measure", "Each takes some names, or none for all. With none of the "
                                     "three: every part, the costs that have targets, and every variant.")
    what.add_argument("--parts", nargs="*", choices=PARTS, help="speed and accuracy with default settings")
    what.add_argument("--costs", nargs="*", choices=TABLES, help="single things, each in a small program")
    what.add_argument("--variants", nargs="*", choices=VARIANTS,
                      help="other settings and other profilers, on short runs; their baselines are run as well")
    parts = parser.add_argument_group("for the parts")
    parts.add_argument("--builds", nargs="+", choices=BUILDS, default=[*BUILDS])
    parts.add_argument("--ways", nargs="+", choices=WAYS, default=[*WAYS])
    parts.add_argument("--seconds", type=float, default=1.0,
                       help="how long the shorter side of a comparison lasts (default: 1)")
    parts.add_argument("--list", type=int, nargs="?", const=10, default=0, metavar="N",
                       help="list the N functions that differ most from perf, or that trip the gate (N: 10)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=[*WORKLOADS])
    parser.add_argument("--repeats", type=int, metavar="N",
                        help="runs of each (default: 5, but 1 for distance and totals, and 10 for the gate)")
    parser.add_argument("--reports", type=int, default=2, metavar="N",
                        help="how many of those runs check the call count, and time a variant's report (default: 2)")
    parser.add_argument("--median", action="store_true", help="show the median run's time, not the best")
    parser.add_argument("--build-dir", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not 0 < arguments.seconds < math.inf:
        parser.error("--seconds must be more than 0")
    if arguments.list < 0:
        parser.error("--list must be at least 0")
    if arguments.parts is None and arguments.costs is None and arguments.variants is None:
        arguments.parts, arguments.costs, arguments.variants = [], COSTS_WITH_TARGETS, []
    return arguments


def print_costs(harness: Harness, name: str) -> None:
    make(["costs"], harness.build_dir)
    TABLES[name](Costs(harness.build_dir, harness.repeats or REPEATS))


def print_variants(harness: Harness, chosen: list[str]) -> None:
    wanted = {*chosen, *(VARIANTS[name].baseline for name in chosen)}
    variants = [name for name in VARIANTS if name in wanted]
    programs = {VARIANTS[name].program for name in variants}
    harness.make(*programs)
    workloads = [Workload(name, harness.build_dir, programs) for name in harness.workloads]

    samples: Samples = {(variant, workload.name): [] for workload in workloads for variant in variants}
    repeats = harness.repeats or REPEATS
    for repeat in range(repeats):
        progress(f"variants: round {repeat + 1} of {repeats}")
        for workload in workloads:
            for variant in [name for name in variants if (name, workload.name) in samples]:
                try:
                    sample = workload.measure(VARIANTS[variant], with_report=repeat < harness.checked_rounds)
                    samples[variant, workload.name].append(sample)
                except Failure as failure:
                    print(f"FAILED {workload.name} under {variant}: {failure}", file=sys.stderr)
                    del samples[variant, workload.name]

    Results(samples, variants, workloads, harness.use_median).print()
    if missing := len(variants) * len(workloads) - len(samples):
        raise Failure(f"{missing} of them have no figures")


def main() -> int:
    arguments = parse_arguments()
    workloads, builds, ways = ([*dict.fromkeys(names)] for names in
                               (arguments.workloads, arguments.builds, arguments.ways))
    harness = Harness(arguments.build_dir.resolve(), workloads, builds, ways, arguments.seconds, arguments.repeats,
                      arguments.reports, arguments.median, arguments.list)
    steps: dict[str, Callable[[Harness], None]] = {}
    if arguments.parts is not None:
        steps |= {name: PARTS[name] for name in arguments.parts or PARTS}
    if arguments.costs is not None:
        steps |= {name: partial(print_costs, name=name) for name in arguments.costs or TABLES}
    if arguments.variants is not None:
        steps["variants"] = partial(print_variants, chosen=arguments.variants or [*VARIANTS])

    status = 0
    for name, step in steps.items():
        try:
            step(harness)
        except Failure as failure:
            print(f"FAILED {name}: {failure}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
