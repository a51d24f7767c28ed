"""Functions get the right name, module, file and line, however the program was linked."""

import os
import re

import pytest

from harness.builds import both_compilers, every_build

PARSER = """
    static int parse(int n) { return n + 1; }
    int main(void) { return parse(-1); }
"""


@every_build
@pytest.mark.parametrize("linking", ["-fPIE -pie", "-fno-PIE -no-pie", "-fno-plt", "-gdwarf-4"])
def test_static_function_has_its_name_file_and_line(work, linking):
    trace = work.profile(work.c(PARSER, *linking.split()))

    assert trace.paths == {"main": 1, "main;parse": 1}
    parse = trace.row("parse")
    assert (parse["symbol"], parse["module"], parse["line"]) == ("parse", "app", 1)
    assert parse["file"].endswith("app.c")
    assert trace.row("main")["line"] == 2


def test_names_outlive_the_binary(work):
    app = work.c(PARSER)
    work.profile(app)
    app.unlink()

    assert work.trace().paths == {"main": 1, "main;parse": 1}
    assert work.trace().row("parse")["file"] is None


def test_rebuilt_binary_lends_neither_names_nor_lines(work):
    work.profile(work.c(PARSER))
    work.c("\n\n" + PARSER.replace("parse", "other").replace("n + 1", "n * n - 1"))

    assert work.trace().paths == {"main": 1, "main;parse": 1}
    assert work.trace().row("parse")["line"] is None


@pytest.mark.parametrize("compression", ["zlib", "zlib-gnu", "zstd"])
def test_lines_come_from_compressed_sections(work, compression):
    work.needs_native("objcopy")
    app = work.c(PARSER)
    if compression not in work.run("objcopy", "--help").stdout:
        pytest.skip(f"this objcopy lacks {compression}")
    work.run("objcopy", f"--compress-debug-sections={compression}", "app")

    assert work.profile(app).row("parse")["line"] == 1


def test_lines_come_from_a_linked_debug_file(work):
    app = work.c(PARSER)
    work.run("objcopy", "--only-keep-debug", "app", "app.debug")
    work.run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", "app")

    assert work.profile(app).row("parse")["line"] == 1


@pytest.mark.parametrize("linking", ["-fPIE -pie", "-fno-PIE -no-pie"])
def test_stripped_binary_gives_module_and_offset(work, linking):
    app = work.c(PARSER, *linking.split())
    symbols = re.findall(r"(\w+) [tT] (\w+)", work.run("nm", app).stdout)
    addresses = {name: int(address, 16) for address, name in symbols}
    work.run("strip", app)

    main, parse = (f"app+{addresses[name]:#x}" for name in ("main", "parse"))
    assert work.profile(app).paths == {main: 1, f"{main};{parse}": 1}


@every_build
def test_library_functions_belong_to_their_library(work):
    library = work.c("static int helper(void) { return 0; } int serve(void) { return helper(); }", name="libserve.so")
    trace = work.profile(work.c("int serve(void); int main(void) { return serve(); }", library))

    assert trace.paths == {"main": 1, "main;serve": 1, "main;serve;helper": 1}
    assert {row["name"]: row["module"] for row in trace.rows} == {
        "main": "app", "serve": "libserve.so", "helper": "libserve.so"}


@both_compilers
def test_library_function_known_by_a_non_pie_programs_plt_slot(work):
    library = work.c("int serve(void) { return 0; }", name="libserve.so")
    app = work.c("""
        int serve(void);
        int main(void) { int (*volatile pointer)(void) = serve; return pointer() + serve(); }
    """, "-fno-PIE", "-no-pie", library)

    trace = work.profile(app)

    assert trace.paths == {"main": 1, "main;serve": 2}
    assert trace.row("serve")["module"] == "libserve.so"


@both_compilers
def test_statics_of_one_name_stay_apart(work):
    left = work.c("static void step(void) {} void left(void) { REPEAT(2) step(); }", name="left.o")
    right = work.c("static void step(void) {} void right(void) { REPEAT(3) step(); }", name="right.o")
    trace = work.profile(work.c("void left(void), right(void); int main(void) { left(); right(); }", left, right))

    steps = {row["file"].rpartition("/")[2]: row["calls"] for row in trace.rows if row["name"] == "step"}
    assert steps == {"left.c": 2, "right.c": 3}


@both_compilers
def test_cxx_names_are_demangled_and_overloads_stay_apart(work):
    trace = work.profile(work.cxx("""
        namespace shop {
        struct Till { void add(int) {} void add(double) {} };
        template <typename T> T twice(T n) { return n + n; }
        }
        int main() { shop::Till till; till.add(1); till.add(2); till.add(0.5); return shop::twice(0); }
    """))

    rows = {row["symbol"]: row for row in trace.rows}
    assert {symbol: row["calls"] for symbol, row in rows.items()} == {
        "main": 1, "_ZN4shop4Till3addEi": 2, "_ZN4shop4Till3addEd": 1, "_ZN4shop5twiceIiEET_S1_": 1}
    assert rows["_ZN4shop4Till3addEi"]["name"].startswith("shop::Till::add")
    assert "shop::twice<int>" in rows["_ZN4shop5twiceIiEET_S1_"]["name"]


@pytest.mark.parametrize("symbol", ["_ZN4shop4till3add17h0123456789abcdefE", "_RNvNtCs1234_4shop4till3add"])
def test_rust_names_are_demangled(work, symbol):
    trace = work.profile(work.c(f'void add(void) __asm__("{symbol}"); void add(void) {{}} int main(void) {{ add(); }}'))

    assert trace.calls == {"main": 1, "shop::till::add": 1}


@pytest.mark.parametrize("name", ["größe", "длина_" * 40], ids=["short", "long"])
def test_a_rust_name_beyond_ascii_is_matched_without_the_programs_malloc(work, name):
    code = name.encode("punycode").decode().replace("-", "_")
    symbol = f"_RNvCs1234_4shopu{len(code)}_{code}"
    app = work.c(f"""
        void *__libc_malloc(size_t);
        static volatile int mallocs;
        UNTRACED void *malloc(size_t size) {{ return mallocs++, __libc_malloc(size); }}
        NOINLINE void chosen(void) __asm__("{symbol}");
        void chosen(void) {{}}
        int main(void) {{
            int before = mallocs;
            chosen();
            printf("mallocs=%d\\n", mallocs - before);
        }}
    """)

    run = work.record(app, FILTER=f"off=*;time=shop::{name}")

    assert run.printed["mallocs"] == 0
    assert run.trace.calls == {f"shop::{name}": 1}


def test_the_runtime_imports_no_allocator(work):
    work.needs_native("nm")
    imports = re.findall(r" U (\w+)", work.run("nm", "-D", "--undefined-only", work.product.library).stdout)

    assert "pthread_self" in imports and not {"malloc", "calloc", "realloc", "free"} & set(imports)


def test_plugin_loaded_by_a_relative_path_is_named_after_a_chdir(work):
    work.c("static int hidden(void) { return 0; } int serve(void) { return hidden(); }", name="plugin.so")
    trace = work.profile(work.c("""
        int main(void)
        {
            int (*serve)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW), "serve");
            return chdir("/") + serve();
        }
    """))

    assert trace.paths == {"main": 1, "main;serve": 1, "main;serve;hidden": 1}


def test_program_that_deletes_itself_still_has_names(work):
    trace = work.profile(work.c("""
        static int afterwards(void) { return 0; }
        UNTRACED int main(int argc, char **argv) { return unlink(argv[0]) + afterwards(); }
    """))

    assert trace.calls == {"afterwards": 1}


def test_thousands_of_functions_keep_their_own_counts(work):
    numbers = range(3000)
    functions = "".join(f"static void f{n}(void) {{}}\n" for n in numbers)
    calls = "".join(f"f{n}();" * (1 + n % 3) for n in numbers)
    trace = work.profile(work.c(f"{functions} int main(void) {{ {calls} }}", "-O0"))

    assert trace.calls == {"main": 1} | {f"f{n}": 1 + n % 3 for n in numbers}


@pytest.mark.extra_tools
@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_show_all_their_names(work, linker):
    work.needs_native(linker)
    app = work.c("""
        NOINLINE void alpha(void) {}
        NOINLINE void beta(void) {}
        int main(void) { REPEAT(3) alpha(); REPEAT(5) beta(); }
    """, "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all")

    (row,) = work.profile(app).json("--function", "beta")["rows"]
    assert (sorted(row["name"].split(" | ")), row["calls"]) == (["alpha", "beta"], 8)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_names_come_from_a_separate_debug_file(work, build_id):
    work.needs_native("objcopy")
    app = work.c(PARSER, f"-Wl,--build-id={build_id}")
    work.run("objcopy", "--only-keep-debug", "app", "app.debug")
    work.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")

    assert work.profile(app, FILTER="off=main").calls == {"parse": 1}

    (work / "app.debug").rename(work / "later")
    assert "parse" not in work.profile(app).calls
    work.c(PARSER.replace("parse", "other"), f"-Wl,--build-id={build_id}", name="app.debug")
    assert not {"parse", "other"} & work.trace().calls.keys()
    (work / "later").rename(work / "app.debug")
    assert work.trace().row("parse")["line"] == 1


@pytest.mark.parametrize("padding_bytes", [1, 9 << 20])
def test_lines_need_no_build_id_while_the_file_is_unchanged(work, padding_bytes):
    source = PARSER + f"    char padding[{padding_bytes}] = {{1}};"
    app = work.c(source, "-Wl,--build-id=none")
    assert work.profile(app).row("parse")["line"] == 1

    built = app.stat()
    work.c("    /* moved */" + source, "-Wl,--build-id=none")
    os.utime(app, ns=(built.st_atime_ns, built.st_mtime_ns))
    assert work.trace().row("parse")["line"] is None


@pytest.mark.extra_tools
@pytest.mark.parametrize("debug_info, program", [("-g", "sim"), ("-g0", "MAIN__")])
def test_fortran_procedures_have_their_source_names(work, debug_info, program):
    work.needs_native("gfortran")
    work.write("sim.f90", """
        module physics
        contains
          subroutine advance()
          end subroutine
        end module
        subroutine solve()
        end subroutine
        program sim
          use physics
          call advance()
          call solve()
        end program
    """)
    work.run("gfortran", debug_info, "-finstrument-functions", "sim.f90", "-o", "app")

    assert work.profile(work / "app").calls == {"main": 1, program: 1, "physics::advance": 1, "solve": 1}
    assert work.profile(work / "app", FILTER="off=*;time=physics::*;time=solve").calls.keys() == {
        "physics::advance", "solve"}


def diff_of(work, old, new):
    """Builds and calls functions with these symbols, so many times each. Gives the pairs of counts in the diff."""
    for trace, symbols in ("old.zst", old), ("new.zst", new):
        functions = "".join(f"void f{n}(void) {{}}" for n in range(len(symbols)))
        calls = "".join(f"REPEAT({count}) f{n}();" for n, count in enumerate(symbols.values()))
        app = work.c(f"{functions} UNTRACED int main(void) {{ {calls} }}", "-O0", "-Wl,--build-id=none")
        work.run("objcopy", *(f"--redefine-sym=f{n}={symbol}" for n, symbol in enumerate(symbols)), app)
        work.profile(app, OUTPUT=trace)
    rows = work.trace("new.zst").json("--diff", "old.zst")["rows"]
    return sorted((row["base_calls"], row["calls"]) for row in rows)


@pytest.mark.parametrize("old, new, pairs", [
    ({"_ZZ4workvENK3$_8clEv": 2, "_ZZ4workvENK3$_9clEv": 3},
     {"_ZZ5earlyvENK3$_8clEv": 1, "_ZZ4workvENK3$_9clEv": 2, "_ZZ4workvENK4$_10clEv": 3}, [(0, 1), (2, 2), (3, 3)]),
    ({"_Z4workv": 1, "_Z4workv.omp_outlined": 2, "_Z4workv.omp_outlined.1": 3},
     {"_Z4workv": 1, "_Z4workv.omp_outlined.2": 2, "_Z4workv.omp_outlined.5": 3}, [(1, 1), (2, 2), (3, 3)]),
    ({"work": 1, ".omp_outlined.": 2},
     {"early": 4, ".omp_outlined.": 5, "work": 1, ".omp_outlined..1": 2}, [(0, 4), (0, 5), (1, 1), (2, 2)]),
], ids=["lambdas", "regions", "regions of clang 14"])
def test_a_diff_follows_what_clang_renumbered(work, old, new, pairs):
    work.needs_native("objcopy")
    assert diff_of(work, old, new) == pairs
