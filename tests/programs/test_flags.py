"""The flags that `calltime flags` prints, and what `calltime run` offers a program that was built without them."""

import pytest

from harness import process
from harness.builds import both_compilers

either_set = pytest.mark.parametrize("options", [[], ["--inlined"]], ids=["pads", "inlined"])

PLAIN = "NOINLINE void parse_line(void) { getpid(); } void spare(void) { puts(\"\"); } int main(void) { parse_line(); }"


@pytest.fixture
def calltime(work):
    return lambda *arguments: process.run([work.product.control, *arguments], work.folder)


@pytest.fixture
def flags(work, calltime, options):
    return calltime("flags", *options, " ".join(work.cc_command)).stdout.split()


@pytest.fixture
def plain(work):
    work.needs_machine("x86_64")
    return work.c(PLAIN, instrumented=False)


@both_compilers
@either_set
def test_only_the_hooks_give_an_inlined_function_a_row(work, flags, options):
    text = "INLINED int get(const int *p) { return *p; } int main(int count, char **v) { return get(&count) - 1; }"
    unit = work.c(text, "-Werror", *flags, name="unit.o", instrumented=False)
    process.succeed([*work.cc_command, *flags, unit, "-o", "app"], work.folder)

    assert work.profile(work / "app").paths == ({"main": 1, "main;get": 1} if options else {"main": 1})


@both_compilers
@either_set
def test_a_function_that_a_system_header_declares_has_a_row(work, flags):
    app = work.c("volatile int n; NOINLINE int rand(void) { return ++n; } int main(void) { REPEAT(3) rand(); }",
                 *flags, instrumented=False)

    assert work.profile(app).calls["rand"] == 3


@either_set
def test_gcc_leaves_out_the_inlined_cxx_library_and_not_a_programs_own_new(work, flags):
    app = work.cxx("""
        #include <vector>
        NOINLINE void *operator new(size_t size) { return malloc(size); }
        void *volatile kept;
        int main(int count, char **) { std::vector<int> numbers(count); kept = numbers.data(); }
    """, *flags, instrumented=False)

    assert work.profile(app).calls == {"main": 1, "operator new": 1}


@both_compilers
@either_set
def test_a_program_with_an_ifunc_starts(work, flags):
    app = work.c("""
        static int plain(int x) { return x; }
        void *pick(void) { return plain; }
        int chosen(int) __attribute__((ifunc("pick")));
        int (*table)(int) = chosen;
        int main(void) { return table(0); }
    """, *flags, instrumented=False)

    work.run(app)
    assert work.profile(app).calls["main"] == 1


@both_compilers
@pytest.mark.parametrize("options", [[]], ids=["pads"])
def test_a_c99_inline_function_links(work, flags):
    app = work.c("inline int twice(int x) { return 2 * x; } int main(int n, char **v) { return twice(n) - 2; }",
                 *flags, instrumented=False)

    assert work.profile(app).calls == {"main": 1}


@pytest.mark.extra_tools
@either_set
def test_fortran(work, calltime, options):
    work.needs_native("gfortran")
    work.write("sim.f90", "subroutine step\nprint *, 1\nend\nprogram sim\ncall step\nend\n")
    work.run("gfortran", "-Werror", *calltime("flags", *options, "gfortran").stdout.split(), "sim.f90", "-o", "app")

    assert work.profile("./app").calls["step"] == 1


@pytest.mark.parametrize("target, size", [("x86_64", 5), ("aarch64", 1)])
def test_the_pad_goes_by_the_compilers_target(calltime, target, size):
    assert calltime("flags", f"clang --target={target}-linux-gnu").stdout == f"-g -fpatchable-function-entry={size}\n"


def test_rustc_needs_none(work, calltime):
    rustc = work.write("rustc", '#!/bin/sh\n[ "$1" = --version ] && echo "rustc 1.95.0"\n')
    rustc.chmod(0o755)

    done = calltime("flags", rustc)
    assert (done.returncode, done.stdout) == (0, "") and "--patch '*'" in done.stderr
    assert calltime("flags", "--inlined", rustc).returncode == 1


@pytest.mark.parametrize("arguments, status", [(["true"], 1), (["./absent"], 1), (["--pads"], 2), (["cc", "cc"], 2)])
def test_flags_refuses(calltime, arguments, status):
    done = calltime("flags", *arguments)

    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)


@pytest.mark.parametrize("options", [["-o", "my trace.zst", "--"], ["--patch=off", "--output=my trace.zst"]])
def test_the_offered_command_records_the_same_run(work, calltime, options):
    work.needs_machine("x86_64")
    app = work.c('int main(int count, char **words) { while (*++words) printf("[%s]", *words); }', instrumented=False)

    first = calltime("run", *options, app, "", "it's", "$HOME *", "two\nlines\\'", "--", "é")
    again = process.succeed(["bash", "-c", first.stderr.splitlines()[1]], work.folder)

    assert again.stdout == first.stdout != ""
    assert work.trace("my trace.zst").calls["main"] == 1


def test_a_stripped_program_needs_its_symbols(work, calltime, plain):
    work.run("strip", plain)

    assert "debug symbols" in calltime("run", plain).stderr
    assert "which is stripped" in calltime("run", "--patch", "parse_line", plain).stderr


def test_a_script_is_told_how_to_choose_a_program(work, calltime, plain):
    work.write("start", f"#!/bin/sh\n{plain}\n").chmod(0o755)

    assert "--patch 'module:NAME'" in calltime("run", "./start").stderr


@pytest.mark.parametrize("glob, cause", [("parse_lin", "did you mean parse_line?"), ("spare", "spare matches in"),
                                         ("module:libz", "whole file name"), ("deflate", "needs module:NAME")])
def test_globs_that_recorded_nothing(calltime, plain, glob, cause):
    said = calltime("run", "--patch", glob, plain).stderr

    assert cause in said and "calltime run" not in said
