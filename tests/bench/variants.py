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
    program: str = ""  # the ending of the name of another build of the workload
    least_bytes_a_call: int = 0  # a smaller trace has lost calls


PRELOAD = {"LD_PRELOAD": "{build}/preload/libcalltime.so"}
REPORT = "{build}/report/calltime-report"
# By default XRay drops calls under 5 us, and sleeps for 0.1 s before it writes.
XRAY = "func_duration_threshold_us=0:grace_period_ms=0"

VARIANTS = {
    "empty": Variant(),  # glibc's own hooks do nothing
    "floor": Variant({"LD_PRELOAD": "{build}/bench/floor.so"}),
    "calltime": Variant(PRELOAD, report=REPORT, counts_every_call=True),
    "run": Variant(launcher="{build}/control/calltime run --quiet --", report=REPORT, counts_every_call=True),
    "throttle": Variant(PRELOAD | {"CALLTIME_THROTTLE": "on"}, report=REPORT, counts_every_call=True),
    "paused": Variant(PRELOAD | {"CALLTIME_START": "paused"}, baseline="empty"),
    "ring": Variant(PRELOAD | {"CALLTIME_RING": "1M"}, report=REPORT),
    "uftrace": Variant(launcher="uftrace record --no-libcall --no-event", report="uftrace report --no-pager"),

    # These see only the calls that clang did not inline. XRay's build, left unpatched, is the baseline of them all.
    "clang": Variant(program="-xray", baseline="clang"),
    "clang-calltime": Variant(PRELOAD, report=REPORT, counts_every_call=True, program="-clang", baseline="clang"),
    "clang-ring": Variant(PRELOAD | {"CALLTIME_RING": "1M"}, program="-clang", baseline="clang"),
    "xray": Variant({"BENCH_XRAY": f"{XRAY}:buffer_size={1 << 20}:buffer_max=1024"}, program="-xray", baseline="clang",
                    least_bytes_a_call=15),  # 16, but for calls that a longjmp ends
    "xray-ring": Variant({"BENCH_XRAY": f"{XRAY}:buffer_size={1 << 17}:buffer_max=8"}, program="-xray",
                         baseline="clang"),
}
