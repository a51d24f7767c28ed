"""What is measured: the workloads, and the ways of running them."""

from dataclasses import dataclass, field

WORKLOADS = {"duktape": "4000", "json": "4000", "png": "900"}

# Duktape seeds its hash tables afresh in every run, so its number of calls varies.
REPEATABLE = {"json", "png"}


@dataclass(frozen=True)
class Variant:
    """In every string, {build} is calltime's build folder. The workload runs in an empty folder."""

    env: dict[str, str] = field(default_factory=dict)
    launcher: str = ""
    report: str = ""  # the command that reads what was recorded
    baseline: str = "floor"
    counts_every_call: bool = False


PRELOAD = {"LD_PRELOAD": "{build}/preload/libcalltime.so"}
REPORT = "{build}/report/calltime-report"

VARIANTS = {
    "empty": Variant(),  # glibc's own hooks do nothing
    "floor": Variant({"LD_PRELOAD": "{build}/bench/floor.so"}),
    "calltime": Variant(PRELOAD, report=REPORT, counts_every_call=True),
    "run": Variant(launcher="{build}/control/calltime run --quiet --", report=REPORT, counts_every_call=True),
    "throttle": Variant(PRELOAD | {"CALLTIME_THROTTLE": "on"}, report=REPORT, counts_every_call=True),
    "paused": Variant(PRELOAD | {"CALLTIME_START": "paused"}, baseline="empty"),
    "ring": Variant(PRELOAD | {"CALLTIME_RING": "1M"}, report=REPORT),
    "uftrace": Variant(launcher="uftrace record --no-libcall --no-event", report="uftrace report --no-pager"),
}
