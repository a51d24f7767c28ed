"""Which functions are patched, and that their calls are then recorded as those of hooks are."""

import signal

import pytest

from harness.builds import Build, built
from harness.libcalls import WITH_LIBRARY
from harness.patching import OPAQUE, both_ways, plain_build, unharmed, untimed
from test_levels import API, counts
from test_modules import RELOADER

NESTED = OPAQUE + """
    OPAQUE void inner(void) { sink++; }
    OPAQUE void outer(void) { inner(), inner(), sink++; }
"""
THRICE = NESTED + "int main(void) { REPEAT(3) outer(); }"
THRICE_PATHS = {"main": 1, "main;outer": 3, "main;outer;inner": 6}
CALLS_LIBRARY = "void outer(void); int main(void) { REPEAT(3) outer(); }"
USES_ZLIB = OPAQUE + """
    unsigned long adler32(unsigned long, const char *, unsigned);
    int main(void) { REPEAT(3) sink = adler32(1, "text", 4), sink = getppid(); }
"""

pads = built("gcc-O2-pads", "clang-O2-pads")


def own_paths(trace):
    """Without the start-up code that a compiler adds."""
    return {path: calls for path, calls in trace.paths.items() if path.startswith("main")}


# Pads

@pads
@pytest.mark.parametrize("flags", [
    "", "-fpatchable-function-entry=16", "-fpatchable-function-entry=7,2", "-fcf-protection", "-no-pie -fno-pie",
    "-ffunction-sections -Wl,--gc-sections"])
def test_pads_need_no_setting(work, flags):
    if work.product.machine == "aarch64":
        flags = flags.replace("-fcf-protection", "-mbranch-protection=standard")
    trace = work.profile(work.c("void unused(void) { puts(0); }" + THRICE, *flags.split()))

    assert trace.paths == THRICE_PATHS


@built("clang-O0-pads", "clang-O2-pads")
@pytest.mark.parametrize("route", [{}, {"FILTER": "count=*"}], ids=["timed", "counted"])
def test_xray_sleds_are_pads(work, route):
    code = work.c(THRICE, "-fxray-instrument", "-fxray-instruction-threshold=1", name="app.o", instrumented=False)
    work.run(*work.cc_command, code, "-o", "app")

    trace = unharmed(work, "./app", **route)

    trace.assert_paths(THRICE_PATHS)
    assert trace.patching == {"patched": 3}


@built("gcc-O2-pads")
def test_pad_that_lies_wholly_before_its_function_is_not_used(work):
    program = work.c("__attribute__((patchable_function_entry(5, 5))) void inner(void);" + THRICE)

    assert work.profile(program).paths == {"main": 1, "main;outer": 3}


@pads
def test_pads_of_a_stripped_file_are_found(work):
    if work.build.cc == "gcc":
        work.needs_machine("x86_64")  # gcc 12.2 leaves the pad out of the FDE on aarch64
    trace = work.profile(work.c(THRICE, "-s"))

    assert sorted(trace.paths.values()) == [1, 3, 6]


@pads
def test_only_the_library_that_has_pads_is_patched(work):
    work.c(NESTED, name="libplain.so")

    trace = work.profile(work.c(CALLS_LIBRARY, *WITH_LIBRARY, instrumented=False))

    assert trace.paths == {"outer": 3, "outer;inner": 6}


@both_ways
@pytest.mark.parametrize("moving", [[], ["moving"]], ids=["in place", "moving"])
def test_reloaded_plugins_are_patched_each_time_and_take_no_more_memory(work, moving):
    work.needs_native("the process's own memory figures")
    for name in ("red", "tan"):
        functions = "".join(f"OPAQUE void {name}{n}(void) {{ call_back(); sink++; }}" for n in range(5))
        calls = "".join(f"{name}{n}();" for n in range(5))
        work.c(f"{OPAQUE} void call_back(void); {functions} void serve(void) {{ {calls} }}", name=f"{name}.so")
    app = work.c(RELOADER.replace("call_back(void) {}", "call_back(void) { errno = 0; }"), "-rdynamic")

    calls = work.profile(app, "./red.so", "./tan.so", *moving, FILTER="count=tan1").calls
    assert (calls["red4"], calls["tan1"], calls["serve"], calls["call_back"]) == (500, 500, 1000, 5000)
    run = work.record(app, "./red.so", "./tan.so", *moving, RING="64K")
    assert run.printed["growth"] <= 256  # one slab of the arena


@pads
def test_off_leaves_pads_alone(work):
    work.c(NESTED, name="libplain.so")
    work.c(CALLS_LIBRARY, *WITH_LIBRARY, "-finstrument-functions", instrumented=False)

    assert work.profile("./app", PATCH="off").paths == {"main": 1}


# Globs

@plain_build
@pytest.mark.parametrize("globs, paths", [
    ("*", THRICE_PATHS),
    ("inn*; main", {"main": 1, "main;inner": 6}),
    ("module:libplain*", {"outer": 3, "outer;inner": 6}),
    ("module:app;outer", {"main": 1, "main;outer": 3}),
])
def test_globs_choose_by_name_and_by_module(work, globs, paths):
    work.c(NESTED, name="libplain.so")

    trace = work.profile(work.c(CALLS_LIBRARY, *WITH_LIBRARY), PATCH=globs)

    assert {path: calls for path, calls in trace.paths.items() if path.split(";")[0] in ("main", "outer")} == paths


@plain_build
@pytest.mark.parametrize("globs, calls", [("*", 0), ("main;adler32", 0), ("main;module:libz.so*", 3), ("module:*", 3)])
def test_system_libraries_are_patched_only_by_module_and_libc_never(work, globs, calls):
    trace = work.profile(work.c(USES_ZLIB, "-lz"), PATCH=globs)

    assert (trace.calls["main"], trace.calls.get("adler32", 0)) == (1, calls)
    assert not any(row["module"].startswith(("libc.so", "ld-linux", "libcalltime")) for row in trace.rows)


@pytest.mark.parametrize("build", [Build("gcc", "g++", "-O2"), Build("clang", "clang++", "-O0")], ids=str)
@pytest.mark.parametrize("flags", [[], ["-fpatchable-function-entry=5"]], ids=["plain", "pads"])
def test_function_with_hooks_is_recorded_once(work, flags):
    trace = work.profile(work.c(THRICE, *flags), PATCH="*")

    assert own_paths(trace) == THRICE_PATHS
    assert trace.patching["left_alone.hooked"] == 3


@both_ways
@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_patched_import_that_is_also_a_library_call_counts_once(work, binding):
    work.c(NESTED, name="libplain.so")

    trace = work.profile(work.c(CALLS_LIBRARY, *WITH_LIBRARY, f"-Wl,-z,{binding}"), LIBCALLS="outer;inner")

    assert own_paths(trace) == THRICE_PATHS


@built("gcc-O2-plain", "clang-O0-plain")
@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-fcf-protection"]], ids=["pie", "no-pie", "endbr64"])
def test_stripped_program_is_patched_by_its_unwind_tables_and_named_from_a_debug_file(work, flags):
    work.c(THRICE, *flags)
    work.run("objcopy", "--only-keep-debug", "app", "app.debug")
    work.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    (work / "app.debug").rename(work / "later")

    assert sorted(work.profile("./app").paths.values()) == [1, 3, 6]

    (work / "later").rename(work / "app.debug")
    assert own_paths(work.trace()) == THRICE_PATHS


@plain_build
def test_library_is_patched_before_its_constructors_while_other_threads_run(work):
    work.c(NESTED + "__attribute__((constructor)) static void start(void) { outer(), sink++; }", name="plugin.so")

    trace = work.profile(work.c(OPAQUE + """
        OPAQUE void spin(void) { sink++; }
        static void *run(void *unused) { for (;;) spin(); }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, run, NULL);
            REPEAT(100) dlclose(dlopen("./plugin.so", RTLD_NOW));
        }
    """), FILTER="count=spin")

    assert trace.paths["main;start;outer;inner"] == 200


# As with hooks

@both_ways
def test_throttle_counts_exactly_and_samples_give_the_time_back(work):
    work.needs_native("sampling")
    run = work.record(work.c(OPAQUE + """
        OPAQUE void tiny(void) { for (volatile int step = 0; step < 20; step++) continue; }
        int main(void)
        {
            long calls = 0;
            while (clock() < CLOCKS_PER_SEC / 3 || calls < 1000000)
                REPEAT(100000) tiny(), calls++;
            printf("calls=%ld", calls);
        }
    """), THROTTLE="1000:1s")

    run.trace.assert_sound()
    assert (run.trace.calls["tiny"], untimed(run.trace)) == (run.printed["calls"], {"tiny"})
    if not run.trace.health("samples")["value"]:
        pytest.skip("sampling is forbidden here")
    assert run.trace.row("tiny")["sampled_ns"] > 0


@both_ways
def test_rules_and_pauses_reach_a_function_that_has_a_stub(work):
    trace = unharmed(work, work.c(API + NESTED + """
        int main(void)
        {
            REPEAT(5000) outer();
            calltime_pause("inner");
            REPEAT(100) outer();
            calltime_resume("inner");
            calltime_filter("off=outer");
            REPEAT(10) outer();
        }
    """), FILTER="count=inner", THROTTLE="off")

    assert (counts(trace)["inner"], counts(trace)["outer"]) == ((10020, 20), (5100, 5100))


@both_ways
def test_short_calls_are_dropped_and_still_counted(work):
    trace = work.profile(work.c(THRICE), MIN_DURATION="50s")

    assert (trace.calls["outer"], trace.calls["inner"], trace.row("inner")["timed_calls"]) == (3, 6, 0)


@both_ways
def test_ring_keeps_the_latest_calls_with_their_callers(work):
    trace = work.profile(work.c(NESTED + "int main(void) { REPEAT(100000) outer(); }"), RING="64K", THROTTLE="off")

    assert set(own_paths(trace)) - {"main"} == {"main;outer", "main;outer;inner"}
    assert 1000 < trace.calls["inner"] < 200000


@both_ways
@pytest.mark.parametrize("rules", ["time=*", "count=inner"])
def test_threads_and_children_count_exactly_up_to_a_kill(work, rules):
    run = work.record_patched(work.c(NESTED + """
        OPAQUE void *run(void *unused) { REPEAT(5000) outer(); return unused; }
        OPAQUE int split(void) { int child = fork(); KEEP; return child; }
        int main(void)
        {
            pthread_t threads[3];
            run(NULL);
            int child = split();
            REPEAT(3) pthread_create(&threads[repeat], NULL, run, NULL);
            REPEAT(3) pthread_join(threads[repeat], NULL);
            if (child)
                reap(child), raise(SIGKILL);
        }
    """), FILTER=rules, THROTTLE="off")

    assert run.status == -signal.SIGKILL
    run.trace.assert_sound()
    assert [run.trace.calls[name] for name in ("split", "run", "outer", "inner")] == [1, 7, 35000, 70000]
    assert run.trace.ended("outer") == {"return": 35000}
