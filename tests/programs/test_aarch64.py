"""What is peculiar to aarch64. These run on such a machine, or with --aarch64."""

import json
import os
from pathlib import Path

import pytest

from harness.builds import both_compilers, built, every_build
from test_corpus import check_case, check_without_hooks, compile_case

CORPUS = Path(__file__).parents[1] / "corpus"


@pytest.fixture(autouse=True)
def only_there(work):
    work.needs_machine("aarch64")


@every_build
@pytest.mark.parametrize("protection", ["none", "standard"])
def test_signal_at_any_instruction_of_a_call_ends_no_frame(work, protection):
    run = work.record(work.compile("breakpoints.c", f"-mbranch-protection={protection}"))

    assert (run.status, run.stderr) == (0, "")
    calls, paths = run.printed["calls"], run.trace.paths
    assert run.printed["traps"] == calls > 15
    assert paths.pop("main;caller;on_trap") + paths.pop("main;caller;victim;on_trap") == calls
    assert paths == {"main": 1, "main;caller": calls, "main;caller;victim": calls}
    assert run.trace.ended("caller") == run.trace.ended("victim") == {"return": calls}


@both_compilers
@pytest.mark.parametrize("case", ["nesting", "longjmp_variants", "throw_destructors", "throw_foreign_frames",
                                  "fiber_ucontext", "signal_handlers"])
def test_signed_return_addresses(work, case, monkeypatch):
    flags = [*work.build.flags, "-mbranch-protection=standard"]
    monkeypatch.setattr(type(work.build), "flags", flags)
    compile_case(work, CORPUS / case)

    check_case(work, CORPUS / case, VALUES="*", LIBCALLS="*")


@built("gcc-O0-pads", "clang-O2-pads")
@pytest.mark.parametrize("case", ["nesting", "throw_destructors", "thread_exit_cancel", "signal_handlers"])
def test_pads_with_signed_return_addresses(work, case, monkeypatch):
    monkeypatch.setattr(type(work.build), "flags", [*work.build.flags, "-mbranch-protection=standard"])
    compile_case(work, CORPUS / case)

    check_without_hooks(work, CORPUS / case)


@built("gcc-O2-pads")
@pytest.mark.parametrize("settings", [{"THROTTLE": "off"}, {"FILTER": "count=*"}], ids=["timed", "counted"])
def test_pads_keep_the_registers_that_a_call_can(work, settings):
    kept = [number for number in range(29) if number not in (16, 17)]
    each = f".irp n, {str(kept)[1:-1]}"
    callers = work.write("callers.S", f"""
            .globl changes
            .type idle, %function
        idle:
            .cfi_startproc
            nop
            ret
            .cfi_endproc
            .size idle, . - idle
        changes:
            .cfi_startproc
            sub sp, sp, 256
            .cfi_def_cfa_offset 256
            str x30, [sp, 240]
            .cfi_offset x30, -16
            {each}; str x\\n, [sp, 8 * \\n]; mov x\\n, 100 + \\n; fmov d\\n, x\\n; .endr
            bl idle
            mov x16, 0
            {each}; fmov x17, d\\n; cmp x17, 100 + \\n; ccmp x\\n, x17, 0, eq; cinc x16, x16, ne; .endr
            {each}; ldr x\\n, [sp, 8 * \\n]; .endr
            mov x0, x16
            ldr x30, [sp, 240]
            add sp, sp, 256
            ret
            .cfi_endproc
            .section .note.GNU-stack
    """)
    program = work.c("int changes(void); int main(void) { REPEAT(5000) if (changes()) return 1; }", callers)

    run = work.record_patched(program, **settings)

    assert (run.status, run.trace.calls) == (0, {"main": 1, "idle": 5000})


@built("gcc-O2-pads")
def test_calls_are_only_counted_where_libunwind_would_throw(work):
    work.c("void _U_dyn_register(void) {} void _Unwind_RaiseException(void) {}", name="libunwind.so")

    trace = work.profile(work.c("int main(void) {}", "-Wl,--no-as-needed", "libunwind.so", "-Wl,-rpath,$ORIGIN"))

    assert (trace.row("main")["calls"], trace.row("main")["timed_calls"]) == (1, 0)


@pytest.mark.parametrize("page_bytes", [16384, 65536])
def test_large_pages(work, page_bytes):
    if not work.product.emulation:
        pytest.skip("only an emulator can choose")
    run = work.record(work.c("""
        static int step(int count) { return count + 1; }
        int main(void) { if (fork()) wait(NULL); else REPEAT(100000) step(repeat); printf("page=%d ", getpagesize()); }
    """, "-Wl,-z,now"), env={"QEMU_PAGESIZE": str(page_bytes)}, LIBCALLS="getpagesize", THROTTLE="off")

    # In this mode qemu refuses to map an empty file, so the runtime warns, and keeps its spool in memory.
    assert (run.status, run.printed) == (0, {"page": page_bytes})
    assert run.trace.paths == {"main": 1, "main;step": 100000, "main;getpagesize": 2}


@every_build
def test_arguments_after_structures_in_each_kind_of_register(work):
    trace = work.profile(work.c("""
        struct floats { float x, y, z; };
        struct doubles { double at[4]; };
        struct mixed { float a; double b; };
        struct large { long at[3]; };
        static volatile double sink;
        NOINLINE struct large take(struct floats f, double first, struct mixed m, int second, struct large l,
                                   long third, struct doubles d, double fourth)
        {
            sink = f.x + first + m.b + second + l.at[1] + third + d.at[3] + fourth;
            return l;
        }
        int main(int argc, char **argv)
        {
            take((struct floats){1, 2, 3}, argc + 0.5, (struct mixed){4, 5}, argc + 20, (struct large){{6, 7, 8}},
                 argc + 30, (struct doubles){{9, 10, 11, 12}}, argc + 40.25);
        }
    """), VALUES="take")

    assert "first=1.5" in (shown := trace.report("--view", "calls"))
    assert "second=21" in shown and "third=31" in shown and "fourth=41.25" in shown


def test_calls_without_a_linkage_table_get_a_warning(work):
    run = work.record(work.c("int main(void) { REPEAT(2) getppid(), getuid(); }", "-fno-plt"), LIBCALLS="get*id")

    assert "-fno-plt cannot be timed" in run.warning
    assert (run.status, run.trace.calls) == (0, {"main": 1})


def test_function_with_the_vector_convention_is_left_alone(work):
    declaration = "__attribute__((aarch64_vector_pcs)) double twice(double x)"
    library = work.c(declaration + "{ return 2 * x; }", name="libtwice.so", instrumented=False)

    trace = work.profile(work.c(declaration + "; int main(void) { return twice(1) != 2; }", library), LIBCALLS="twice")

    assert trace.calls == {"main": 1}
    assert "twice" in trace.report("--view", "health")


def test_emulated_report_agrees_with_the_native_one(work):
    report = work.product.emulation and work.product.emulation.folder / "report/calltime-report"
    if not (report and os.access(report, os.X_OK)):
        pytest.skip("the cross build has no calltime-report")
    trace = work.profile(work.compile("shop.cc"), VALUES="*")

    for view in "functions", "tree", "slowest":
        emulated = work.run(report, "--format", "json", "--view", view, trace.path).stdout
        assert json.loads(emulated) == trace.json("--view", view)
