"""What is measured with default settings: the builds, the ways of recording them, and their targets."""

from dataclasses import dataclass, field

from .variants import LAUNCHER, PRELOAD


@dataclass(frozen=True)
class Targets:
    """The most that each figure may be. One that has no target is printed all the same."""

    to_ordinary: float | None = None  # run time, to the ordinary build's
    to_unprofiled: float | None = None  # run time, to the same binary's with no profiler
    unprofiled_to_ordinary: float | None = None  # run time with no profiler, to the ordinary build's
    distance: dict[str, float] = field(default_factory=dict)  # from perf's profile, by workload
    beyond_noise: float | None = None  # that distance, less perf's from itself


@dataclass(frozen=True)
class Build:
    """Programs are named by the endings that the Makefile adds to a workload's name."""

    program: str
    ordinary: str
    targets: Targets
    env: dict[str, str] = field(default_factory=dict)
    inlined: bool = False  # it has rows for inlined functions
    calls_hooks: bool = True  # so count.c can count its calls
    whole_stacks: str | None = None  # the ordinary build without tail calls, if totals are to be compared with perf's


BUILDS = {
    "gcc": Build("", "-gcc-ordinary", Targets(to_unprofiled=0.8, distance={"png": 0.12, "duktape": 0.35}),
                 inlined=True),
    "clang": Build("-clang-hooks", "-clang-ordinary", Targets(to_ordinary=1.35, beyond_noise=0.06),
                   whole_stacks="-clang-stacks"),
    "pads": Build("-gcc-pads", "-gcc-ordinary", Targets(to_ordinary=1.35, beyond_noise=0.06, unprofiled_to_ordinary=1.02),
                  calls_hooks=False),
    "patched": Build("-gcc-ordinary", "-gcc-ordinary", Targets(to_ordinary=1.35, beyond_noise=0.06),
                     {"CALLTIME_PATCH": "*"}, calls_hooks=False),
    "clang-pads": Build("-clang-pads", "-clang-ordinary", Targets(), calls_hooks=False),
}


@dataclass(frozen=True)
class Way:
    env: dict[str, str] = field(default_factory=dict)
    launcher: str = ""

    @property
    def samples(self) -> bool:
        return self.env.get("CALLTIME_SAMPLE") != "off"


UNSAMPLED = {"CALLTIME_SAMPLE": "off"}

WAYS = {
    "preload": Way(PRELOAD),
    "run": Way(launcher=LAUNCHER),
    "preload-unsampled": Way(PRELOAD | UNSAMPLED),
    "run-unsampled": Way(UNSAMPLED, LAUNCHER),
}
