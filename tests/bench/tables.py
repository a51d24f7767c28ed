"""Prints the results: a table for each figure, with a row for each variant and a column for each workload."""

import re
from collections.abc import Callable
from statistics import geometric_mean, median

from .measure import Sample, Workload
from .variants import VARIANTS, WORKLOADS

Samples = dict[tuple[str, str], list[Sample]]  # by variant and workload
Figure = Callable[[str, Workload], float | None]

LABEL_WIDTH = 36

# The most that a geometric mean may be, with every call timed.
MOST_RATIOS = {"calltime": 1.15, "run": 1.0}
MOST_BYTES = {"calltime": 0.4, "run": 0.4}


class Results:
    def __init__(self, samples: Samples, variants: list[str], workloads: list[Workload], use_median: bool) -> None:
        self.samples = samples
        self.variants = variants
        self.workloads = workloads
        self.use_median = use_median

    def figure(self, read: Callable[[Sample], float | None]) -> Figure:
        def picked(variant: str, workload: Workload) -> float | None:
            values = [value for sample in self.samples.get((variant, workload.name), []) if (value := read(sample))]
            if not values:
                return None
            return median(values) if self.use_median else min(values)
        return picked

    def table(self, title: str, form: str, figure: Figure, label: Callable[[str], str] = str,
              targets: dict[str, float] | None = None) -> None:
        rows = {variant: [figure(variant, workload) for workload in self.workloads] for variant in self.variants}
        if not any(any(row) for row in rows.values()):
            return
        print_row(f"\n{title}", [workload.name for workload in self.workloads] + ["geomean"])
        for variant, row in rows.items():
            if known := [value for value in row if value]:
                mean = geometric_mean(known) if len(known) == len(row) else None
                most = (targets or {}).get(variant)
                print_row(f"  {label(variant)}", [form.format(value) if value else "-" for value in [*row, mean]],
                          verdict(mean, most, judged=len(row) == len(WORKLOADS)) if mean else "")

    def print(self) -> None:
        wall = self.figure(lambda sample: sample.recording.seconds)
        size = self.figure(lambda sample: sample.trace_bytes)
        report = self.figure(lambda sample: sample.report.seconds if sample.report else None)

        def added_ns(variant: str, workload: Workload) -> float | None:
            seconds = wall(variant, workload)
            without = wall("clang" if VARIANTS[variant].program else "empty", workload)
            return per_call(max(seconds - without, 0) * 1e9, variant, workload) if seconds and without else None

        print_row("\nVariants", [workload.name for workload in self.workloads])
        for program in sorted(self.workloads[0].calls):
            print_row(f"Calls, {program[1:] or 'gcc'} build",
                      [f"{workload.calls[program]:,}" for workload in self.workloads])
        self.table("Wall time", "{:.3f} s", wall)
        self.table("Wall time, as a ratio", "{:.2f}x",
                   lambda variant, workload: ratio(wall(variant, workload), wall(VARIANTS[variant].baseline, workload)),
                   label=lambda variant: f"{variant} / {VARIANTS[variant].baseline}", targets=MOST_RATIOS)
        self.table("Time added to a call", "{:.1f} ns", added_ns)
        self.table("Bytes a call", "{:.3f}",
                   lambda variant, workload: per_call(size(variant, workload), variant, workload), targets=MOST_BYTES)
        self.table("Report time", "{:.3f} s", report)
        self.table("Report speed, against uftrace", "{:.1f}x",
                   lambda variant, workload: None if VARIANTS[variant].program else
                   ratio(report("uftrace", workload), report(variant, workload)))
        self.table("Peak memory, recording", "{:.1f} MiB", self.figure(lambda sample: sample.recording.peak_kib / 1024))
        self.table("Peak memory, report", "{:.1f} MiB",
                   self.figure(lambda sample: sample.report.peak_kib / 1024 if sample.report else None))


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value and base else None


def per_call(value: float | None, variant: str, workload: Workload) -> float | None:
    return ratio(value, workload.calls[VARIANTS[variant].program])


def print_row(label: str, cells: list[str], remark: str = "") -> None:
    """A label that starts with a newline starts a table."""
    width = LABEL_WIDTH + label.count("\n")
    print(f"{label:{width}}{''.join(f'{cell:>14}' for cell in cells)}   {remark}".rstrip(), flush=True)


def verdict(figure: float, most: float | None, unit: str = "", judged: bool = True) -> str:
    """A figure is not judged if its runs were shorter or fewer than the target assumes."""
    if most is None:
        return ""
    outcome = "not judged" if not judged else "met" if figure <= most else "MISSED"
    return f"target {most:.3g}{unit}: {outcome}"


def shorten(name: str) -> str:
    """Leaves out template arguments, which can fill a screen."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name
