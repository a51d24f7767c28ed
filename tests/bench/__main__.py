"""Runs real programs under calltime and its peers, interleaved, and prints what each costs."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from .costs import TABLES, Costs
from .measure import Failure, Workload
from .tables import Results, Samples
from .variants import VARIANTS, WORKLOADS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=[*WORKLOADS])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=[*VARIANTS],
                        help="their baselines are run as well")
    parser.add_argument("--costs", nargs="*", choices=TABLES,
                        help="measure single things, in place of the workloads: these, or all")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each (default: 5)")
    parser.add_argument("--reports", type=int, default=2, metavar="N",
                        help="how many of those runs also time the report and check the call count (default: 2)")
    parser.add_argument("--median", action="store_true", help="show the median run, not the best")
    parser.add_argument("--build-dir", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def make(names: list[str], build: Path) -> None:
    (build / "bench").mkdir(exist_ok=True)
    makefile = Path(__file__).resolve().with_name("Makefile")
    subprocess.run(["make", "--silent", f"--jobs={os.cpu_count()}", f"--file={makefile}", f"PYTHON={sys.executable}",
                    "floor.so", "count.so", *names], cwd=build / "bench", check=True)


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build_dir.resolve()
    if arguments.costs is not None:
        make(["costs"], build)
        for name in arguments.costs or TABLES:
            TABLES[name](Costs(build, arguments.repeats))
        return 0
    wanted = {*arguments.variants, *(VARIANTS[name].baseline for name in arguments.variants)}
    variants = [name for name in VARIANTS if name in wanted]
    programs = {VARIANTS[name].program for name in variants}
    make([name + program for name in arguments.workloads for program in programs], build)
    workloads = [Workload(name, build, programs) for name in arguments.workloads]

    samples: Samples = {(variant, workload.name): [] for workload in workloads for variant in variants}
    for repeat in range(arguments.repeats):
        print(f"round {repeat + 1} of {arguments.repeats}", file=sys.stderr)
        for workload in workloads:
            for variant in [name for name in variants if (name, workload.name) in samples]:
                try:
                    sample = workload.measure(VARIANTS[variant], with_report=repeat < arguments.reports)
                    samples[variant, workload.name].append(sample)
                except Failure as failure:
                    print(f"FAILED {workload.name} under {variant}: {failure}", file=sys.stderr)
                    del samples[variant, workload.name]

    Results(samples, variants, workloads, arguments.median).print()
    return 0 if len(samples) == len(variants) * len(workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
