"""What single things cost, each measured by a small program of its own."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from .measure import Cost, execute
from .tables import print_row

STEPS = 10_000_000


class Costs:
    def __init__(self, build: Path, repeats: int) -> None:
        self.build = build
        self.repeats = repeats

    def record(self, command: str, **settings: str) -> Cost:
        program, *arguments = command.split()
        env = {"LD_PRELOAD": str(self.build / "preload/libcalltime.so")}
        env |= {f"CALLTIME_{name}": value for name, value in settings.items()}
        with tempfile.TemporaryDirectory(dir=self.build / "bench") as folder:
            return execute([str(self.build / "bench" / program), *arguments], Path(folder), env).cost

    def best(self, runs: dict[str, Callable[[], float]]) -> dict[str, float]:
        """The least figure of each, from interleaved runs."""
        rounds = [{name: run() for name, run in runs.items()} for _ in range(self.repeats)]
        return {name: min(figures[name] for figures in rounds) for name in runs}

    def print_calls(self) -> None:
        seconds = self.best({
            "instrumented": lambda: self.record(f"steps-instrumented {STEPS}").seconds,
            "library call": lambda: self.record(f"steps-plain {STEPS}", LIBCALLS="step").seconds,
            "with values": lambda: self.record(f"steps-instrumented {STEPS}", VALUES="step").seconds,
        })
        print_row(f"\n{'One call':34}", ["time", "ratio"])
        for name, figure in seconds.items():
            print_row(f"  {name}", [f"{figure / STEPS * 1e9:.1f} ns", f"{figure / seconds['instrumented']:.2f}x"])
