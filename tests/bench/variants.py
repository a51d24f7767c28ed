"""What is measured: the workloads, and the ways of running them."""

from dataclasses import dataclass, field

# The sizes for the variants. At each, the gcc build makes about 20 million calls.
WORKLOADS = {"duktape": 4000, "json": 4000, "png": 900}

# The work grows with about this power of the size.
WORK_EXPONENT = {"duktape": 1, "json": 1, "png": 2}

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
LAUNCHER = "{build}/control/calltime run --quiet --"
EVERY_CALL = {"CALLTIME_THROTTLE": "off"}
REPORT = "{build}/report/calltime-report"
# By default XRay drops calls under 5 us, and sleeps for 0.1 s before it writes.
XRAY = "func_duration_threshold_us=0:grace_period_ms=0"

VARIANTS = {
    "empty": Variant(),  # glibc's own hooks do nothing
    "floor": Variant({"LD_PRELOAD": "{build}/bench/floor.so"}),
    "calltime": Variant(PRELOAD | EVERY_CALL, report=REPORT, counts_every_call=True),
    "run": Variant(EVERY_CALL, LAUNCHER, report=REPORT, counts_every_call=True),
    "throttle": Variant(PRELOAD | {"CALLTIME_THROTTLE": "on"}, report=REPORT, counts_every_call=True),
    "paused": Variant(PRELOAD | EVERY_CALL | {"CALLTIME_START": "paused"}, baseline="empty"),
    "ring": Variant(PRELOAD | EVERY_CALL | {"CALLTIME_RING": "1M"}, report=REPORT),
    "uftrace": Variant(launcher="uftrace record --no-libcall --no-event", report="uftrace report --no-pager"),

    # These patch the ordinary build, and see only the calls that gcc did not inline.
    "ordinary": Variant(program="-gcc-ordinary", baseline="ordinary"),
    "patch": Variant(PRELOAD | {"CALLTIME_PATCH": "*"}, report=REPORT, program="-gcc-ordinary", baseline="ordinary"),
    "patch-timed": Variant(PRELOAD | EVERY_CALL | {"CALLTIME_PATCH": "*"}, report=REPORT, program="-gcc-ordinary",
                           baseline="ordinary"),
    "uftrace-patch": Variant(launcher="uftrace record --no-libcall --no-event --patch=.", program="-gcc-ordinary",
                             report="uftrace report --no-pager", baseline="ordinary"),

    # These see only the calls that clang did not inline. XRay's build, left unpatched, is the baseline of them all.
    "clang": Variant(program="-xray", baseline="clang"),
    "clang-calltime": Variant(PRELOAD | EVERY_CALL, report=REPORT, counts_every_call=True, program="-clang-hooks",
                              baseline="clang"),
    "clang-ring": Variant(PRELOAD | EVERY_CALL | {"CALLTIME_RING": "1M"}, program="-clang-hooks", baseline="clang"),
    "xray": Variant({"BENCH_XRAY": f"{XRAY}:buffer_size={1 << 20}:buffer_max=1024"}, program="-xray", baseline="clang",
                    least_bytes_a_call=15),  # 16, but for calls that a longjmp ends
    "xray-ring": Variant({"BENCH_XRAY": f"{XRAY}:buffer_size={1 << 17}:buffer_max=8"}, program="-xray",
                         baseline="clang"),
}
