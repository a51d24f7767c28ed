"""CALLTIME_VALUES shows the values that were passed and returned, or says that they are unavailable."""

import pytest

from harness.builds import BUILDS, PATCHED_BUILDS, both_compilers, built, every_build

# A compiler keeps only what is used later, and folds what it can see. USE() and HIDE() prevent both.
HELPERS = """
    #include <stdbool.h>
    #define USE(value) do { __typeof__(value) volatile used = (value); (void)used; } while (0)
    #define HIDE(value) ({ __typeof__(value) volatile hidden = (value); hidden; })
"""
UNAVAILABLE = "<unavailable>"

every_patched_build = pytest.mark.parametrize("build", PATCHED_BUILDS, ids=str)
every_way = pytest.mark.parametrize("build", BUILDS + PATCHED_BUILDS, ids=str)


def c(work, text, *flags, **options):
    return work.c(text, "-include", work.write("helpers.h", HELPERS), *flags, **options)


def cxx(work, text, *flags, **options):
    return work.cxx(text, "-include", work.write("helpers.h", HELPERS), *flags, **options)


def rows(work, *command):
    return [row for row in work.profile(*command, VALUES="*").view("calls") if row["name"] != "main"]


def calls(work, *command):
    return [row["call"] for row in rows(work, *command)]


def texts(row):
    return [argument["text"] for argument in row["arguments"]]


def is_optimised(work):
    return work.build.level != "-O0"


def is_patched(work):
    return work.build.way != "hooks"


def keeps_unused_arguments(work):
    return not is_optimised(work) or (is_patched(work) and work.build.cc == "gcc")


def unmerged(work):
    """The flags with which inlined copies can be told apart."""
    return ["-fno-crossjumping"] if work.build.cc == "gcc" else []


@every_way
def test_each_type_goes_in_and_comes_out_exactly(work):
    cases = [
        ("signed char", "-128", "-128"), ("unsigned char", "255", "255"), ("int8_t", "65", "65"),
        ("short", "-32768", "-32768"), ("uint16_t", "65535", "65535"),
        ("int", "INT32_MIN", "-2147483648"), ("unsigned", "UINT32_MAX", "4294967295"),
        ("long", "INT64_MIN", "-9223372036854775808"), ("size_t", "SIZE_MAX", "18446744073709551615"),
        ("bool", "true", "true"), ("bool", "false", "false"), ("char", "'x'", "'x'"),
        ("float", "-0.1f", "-0.1"), ("double", "2120.5", "2120.5"),
        ("void *", "(void *)0x123456789a", "0x123456789a"), ("unsigned char *", "(void *)16", "0x10"),
        ("const char *", '"metres"', '"metres"'), ("text", '"named"', '"named"'), ("char *", "NULL", "NULL"),
        ("enum sign", "MINUS", "MINUS"), ("enum sign", "7", "7"), ("enum flag", "TOP", "TOP"),
        ("enum wide", "FAR", "FAR"), ("enum small", "HIGH", "HIGH"),
    ]
    functions = "".join(f"NOINLINE {type} f{i}({type} x) {{ return HIDE(x); }}\n"
                        for i, (type, _, _) in enumerate(cases))
    body = "".join(f"USE(f{i}(HIDE(({type})({value}))));\n" for i, (type, value, _) in enumerate(cases))
    program = c(work, f"""
        typedef const char *text;
        enum sign {{ MINUS = -1, PLUS = 200 }};
        enum flag {{ TOP = 0x80000000 }};
        enum wide {{ FAR = -0x123456789 }};
        enum __attribute__((packed)) small {{ HIGH = 250 }};
        {functions}
        int main(void) {{ {body} }}
    """)

    assert calls(work, program) == [work.as_shown(f"f{i}(x={shown}) -> {shown}")
                                    for i, (_, _, shown) in enumerate(cases)]


SCALE = """
    NOINLINE double scale(int count, const char *unit, float by) { USE(unit); return count * by; }
"""
CALL_SCALE = 'int main(void) { USE(scale(HIDE(4241), HIDE(&*"metres"), HIDE(0.5f))); }'
SCALED = 'scale(count=4241, unit="metres", by=0.5) -> 2120.5'


@every_way
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gz", "-flto", "-no-pie -fno-pie", "-fno-plt -fcf-protection",
                                   "-fstack-protector-all", "-fomit-frame-pointer", "-mstackrealign"])
def test_compiler_flags_change_nothing(work, flags):
    if "-fcf" in flags or "realign" in flags:
        work.needs_machine("x86_64")
    assert calls(work, c(work, SCALE + CALL_SCALE, *flags.split())) == [work.as_shown(SCALED)]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_debug_file_is_used_unless_it_is_stale(work, build_id):
    work.needs_native("objcopy")
    program = c(work, SCALE + CALL_SCALE, f"-Wl,--build-id={build_id}")
    other = c(work, SCALE.replace("count", "other").replace("* by", "/ by") + CALL_SCALE,
              f"-Wl,--build-id={build_id}", name="other")
    work.run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, "app.debug")
    work.run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", program)
    assert calls(work, program) == [SCALED]

    work.run("objcopy", "--only-keep-debug", other, "app.debug")
    assert "debug info" in work.record(program, VALUES="scale").warning


@both_compilers
@pytest.mark.parametrize("flag", ["-g1", "-gsplit-dwarf"])
def test_debug_info_without_parameters_does_not_pass_for_an_empty_list(work, flag):
    run = work.record(c(work, SCALE + CALL_SCALE, "-g0", *(["-g"] if flag != "-g1" else []), flag), VALUES="scale")

    assert "debug info" in run.warning
    assert [row.get("arguments") for row in run.trace.view("calls")] == [None, None]


@every_way
def test_libraries_and_plug_ins_have_values_too(work):
    library = c(work, SCALE, name="libscale.so")
    c(work, "int plug(int first) { return HIDE(first) + 1; }", name="first.so")
    c(work, "double plug(double second) { return second / 2; }", name="second.so")
    program = c(work, """
        double scale(int, const char *, float);
        int main(void) {
            scale(4241, "metres", 0.5);
            void *plug_in = dlopen("./first.so", RTLD_NOW);
            ((int (*)(int))dlsym(plug_in, "plug"))(1);
            dlclose(plug_in);
            ((double (*)(double))dlsym(dlopen("./second.so", RTLD_NOW), "plug"))(3);
        }
    """, library)

    assert calls(work, program) == [work.as_shown(SCALED), "plug(first=1) -> 2", "plug(second=3) -> 1.5"]


@every_way
def test_arguments_on_the_stack_are_read_up_to_the_limit(work):
    types = ["long", "double", "short", "float"] * 9
    program = c(work, f"""
        NOINLINE void many({", ".join(f"{type} p{i}" for i, type in enumerate(types))}) {{
            {"".join(f"USE(p{i});" for i in range(len(types)))}
        }}
        int main(void) {{ many({", ".join(f"HIDE({i})" for i in range(len(types)))}); }}
    """)

    hides_shorts = (str(work.build), work.product.machine) == ("clang-O2", "aarch64")
    shown = [UNAVAILABLE if hides_shorts and types[i] == "short" and i > 16 else i for i in range(31)]
    assert calls(work, program) == [f"many({', '.join(f'p{i}={value}' for i, value in enumerate(shown))}, ...)"]


@every_way
def test_unusual_frames_keep_their_arguments(work):
    program = c(work, """
        #include <stdarg.h>
        NOINLINE void variadic(int count, double first, ...) {
            va_list rest;
            va_start(rest, first);
            USE(va_arg(rest, double) + count + first);
            va_end(rest);
        }
        NOINLINE void realigned(int size, double by) {
            _Alignas(64) char fixed[64];
            USE(&*fixed); USE(__builtin_alloca(size)); USE(size); USE(by);
        }
        NOINLINE void addressed(int number) { scanf("", &number); }
        int main(void) { variadic(HIDE(1), HIDE(2.5), 3.5); realigned(HIDE(40), HIDE(1.5)); addressed(HIDE(9)); }
    """, "-w")

    assert calls(work, program) == ["variadic(count=1, first=2.5, ...)", "realigned(size=40, by=1.5)",
                                    "addressed(number=9)"]


@every_way
def test_a_parameter_shows_its_argument_and_not_what_is_assigned_to_it(work):
    program = c(work, """
        NOINLINE void add(int a) { a += 5; USE(a); }
        NOINLINE void swap(long a, long b) { long t = a; a = b; b = t; USE(a); USE(b); }
        NOINLINE void replace(int a, int b) { a = 7; USE(a); USE(b); }
        int main(void) { add(HIDE(1)); swap(HIDE(2), HIDE(3)); replace(HIDE(4), HIDE(6)); }
    """)

    replaced = 4 if keeps_unused_arguments(work) else UNAVAILABLE
    # clang describes only the swapped values, which a patched entry cannot tell from a convention of its own.
    is_doubted = is_patched(work) and not keeps_unused_arguments(work)
    swapped = f"swap(a={UNAVAILABLE}, b={UNAVAILABLE})" if is_doubted else "swap(a=2, b=3)"
    assert calls(work, program) == ["add(a=1)", swapped, f"replace(a={replaced}, b=6)"]


@every_build
def test_inlined_copies_have_their_own_arguments_and_no_result(work):
    program = c(work, """
        INLINED int step(const int fixed, int changed) { changed += 3; USE(fixed); return changed; }
        int main(void) { USE(step(HIDE(1), HIDE(2))); USE(step(HIDE(10), 20)); }
    """, *unmerged(work))

    # Optimising, clang describes only what is assigned to `changed`.
    changed = [UNAVAILABLE] * 2 if str(work.build) == "clang-O2" else [2, 20]
    assert calls(work, program) == [f"step(fixed={fixed}, changed={value}) -> {UNAVAILABLE}"
                                    for fixed, value in zip([1, 10], changed)]


@both_compilers
def test_inlined_copies_that_were_merged_do_not_show_each_others_arguments(work):
    program = c(work, """
        static volatile int notes;
        INLINED void note(const int which) { notes = 1; }
        NOINLINE void choose(bool first) { if (first) note(3); else note(4); }
        int main(void) { choose(HIDE(true)); choose(HIDE(false)); }
    """)

    first, second = (texts(row)[0] for row in rows(work, program) if row["name"] == "note")
    assert first in ("3", UNAVAILABLE) and second in ("4", UNAVAILABLE)


def test_a_parameter_that_a_clone_lacks_does_not_show_its_neighbour(work):
    program = c(work, """
        static NOINLINE int cloned(uint8_t kept, uint8_t lost, int next, int fixed) {
            lost = lost; USE(kept); USE(next); USE(fixed);
            return 1;
        }
        int main(void) { REPEAT(HIDE(2)) cloned(HIDE(1), HIDE(2), HIDE(3), 4); }
    """, "-O3")

    assert "cloned.constprop" in work.run("nm", program).stdout
    assert [texts(row)[:2] for row in rows(work, program)] == [["1", UNAVAILABLE]] * 2


@every_way
def test_cxx_parameters(work):
    program = cxx(work, """
        enum class Mode : long { Far = -(1L << 40) };
        struct Owner { long number; UNTRACED ~Owner() { USE(number); } };
        struct Root { int root; };
        struct Base : virtual Root {
            NOINLINE Base(int size) { USE(this); USE(size); }
            NOINLINE int get(Mode mode, const int &value) const { USE(this); USE(mode); return value; }
        };
        struct Derived : Base { UNTRACED Derived() : Base(HIDE(3)) {} };
        template <class... Rest> NOINLINE void pack(Rest... rest) { USE((rest + ...)); }
        NOINLINE Owner pass(Owner owner, int, int last) { USE(last); return {owner.number}; }
        int main() {
            static Derived object;
            static int value = 8;
            printf("object=%ld value=%ld", (long)&object, (long)&value);
            USE(HIDE(&object)->get(HIDE(Mode::Far), *HIDE(&value)));
            pack(HIDE(1), HIDE(2.5));
            pass({}, HIDE(5), HIDE(6));
        }
    """, "-std=c++17", *(["-fno-ipa-sra"] if is_patched(work) and work.build.cc == "gcc" else []))
    run = work.record(program, VALUES="Base::*;*pack*;pass")

    this, value = hex(run.printed["object"]), hex(run.printed["value"])
    constructor, *others = [texts(row) for row in run.trace.view("calls") if row["arguments"]]
    # In clang 19's optimised code, the place of an argument that follows a constructor's hidden one is not confirmed.
    may_lack_size = is_patched(work) and is_optimised(work) and work.build.cc == "clang"
    assert constructor in ([[this, "3"], [this, UNAVAILABLE]] if may_lack_size else [[this, "3"]])
    assert others == [
        [this, "Far", value], ["1", "2.5"], ["<Owner>", UNAVAILABLE if is_optimised(work) else "5", "6"]]


@every_build
def test_types_are_spelt_as_in_the_source(work):
    c_types = ["struct point", "union either", "long double", "unsigned long", "const char *const *", "size_t",
               "int (*)(void)", "void (*)(int, char **, ...)", "int (*)[3]", "const volatile short *"]
    cxx_types = ["outer::Box<int>", "outer::Box<int>::Inner &&", "const outer::word &", "int outer::Box<int>::*"]

    def shown(compile, declarations, types):
        program = compile(work, f"""
            {declarations}
            NOINLINE void take({", ".join(type.replace("(*)", f"(*p{i})") if "(*)" in type else f"{type} p{i}"
                                          for i, type in enumerate(types))}) {{}}
            int main(void) {{ HIDE((void (*)(void))take)(); }}
        """, "-w")
        return [argument["type"] for argument in rows(work, program)[0]["arguments"]]

    def in_any_order(types):
        return [type.replace("volatile const", "const volatile") for type in types]

    assert in_any_order(shown(c, "struct point { int x; }; union either { int x; };", c_types)) == c_types
    assert shown(cxx, "namespace outer { typedef int word; template <class T> struct Box { struct Inner {}; T x; }; }",
                 cxx_types) == cxx_types


@both_compilers
def test_a_result_that_no_caller_needs_is_right_or_unavailable(work):
    late = ["-finstrument-functions-after-inlining"] if work.build.cc == "clang" else ["-finstrument-functions", "-O3"]
    program = c(work, """
        static NOINLINE int ignored(int unused, int x) { USE(x); return x + 1; }
        static NOINLINE int constant(int x) { USE(x); return 42; }
        static NOINLINE long pointed(const long *p) { USE(*p); return *p; }
        static NOINLINE int needed(int x) { return x * 3; }
        int main(void) {
            long number = HIDE(5);
            ignored(HIDE(1), HIDE(2)); USE(constant(HIDE(3))); USE(pointed(&number)); USE(needed(HIDE(4)));
        }
    """, *late, instrumented=False)

    ignored, constant, pointed, needed = rows(work, program)
    assert texts(ignored)[0] in ("1", UNAVAILABLE) and texts(ignored)[1] in ("2", UNAVAILABLE)
    assert ignored["result"]["text"] in ("3", UNAVAILABLE)
    assert constant["result"]["text"] in ("42", UNAVAILABLE)
    assert texts(pointed) != ["0x5"]
    assert needed["result"]["text"] == "12"


def assert_right_or_unavailable(row, *truths):
    values = [*texts(row), *([row["result"]["text"]] if row["result"] else [])]
    assert values == [UNAVAILABLE if value == UNAVAILABLE else str(truth) for value, truth in zip(values, truths)]
    assert len(values) == len(truths)


@built("gcc-O2-pads", "gcc-O2-plain", "clang-O2-pads", "clang-O2-plain")
@pytest.mark.parametrize("flags", ["-O2", "-O3", "-Os", "-O3 -flto", "-O2 -gstrict-dwarf -gdwarf-4"])
def test_a_function_whose_convention_was_changed_shows_no_wrong_value(work, flags):
    program = c(work, """
        struct node { struct node *next; long first, second; };
        static NOINLINE int ignored(int unused, int x) { USE(x); USE(x + 1); return x * 7; }
        static NOINLINE int constant(int x) { USE(x); USE(x + 2); return 42; }
        static NOINLINE void bumped(int fixed, int x) { fixed += 9; USE(fixed); USE(x); }
        static NOINLINE void replaced(int a, int b) { a = 7; USE(a); USE(b); }
        static NOINLINE void shifted(int a, int b) { a = b; b = 3; USE(a); USE(b); }
        static NOINLINE void split(struct node *p, long x) { USE(p->first + p->second + x); USE(1); }
        static NOINLINE void advanced(struct node *p) { p = p->next; USE(p); USE(2); }
        NOINLINE void unread(int unused, int x) { USE(x); USE(x + 3); }
        static NOINLINE int needed(int x, double y) { USE(x); USE(y); return x * 3; }
        int main(void) {
            static struct node node;
            node = (struct node){HIDE(&node + 1), HIDE(5), HIDE(6)};
            printf("node=%ld", (long)&node);
            struct node *p = HIDE(&node);
            USE(p->next); USE(p->first); USE(p->second);
            ignored(HIDE(1), HIDE(2)); USE(constant(HIDE(3))); bumped(4, HIDE(5)); replaced(HIDE(1), HIDE(2));
            shifted(HIDE(1), HIDE(2)); split(p, HIDE(8)); advanced(p); unread(HIDE(1), HIDE(2));
            USE(needed(HIDE(4), HIDE(0.5)));
        }
    """, *flags.split())
    run = work.record(program, VALUES="*")

    node = hex(run.printed["node"])
    shown = run.trace.view("calls")[1:]
    truths = [(1, 2, 14), (3, 42), (4, 5), (1, 2), (1, 2), (node, 8), (node,), (1, 2), (4, 0.5, 12)]
    assert len(shown) == len(truths)
    for row, truth in zip(shown, truths):
        assert_right_or_unavailable(row, *truth)
    assert shown[-1]["result"]["text"] == "12"


@built("clang-O0-pads")
def test_a_result_that_the_linker_removed_from_unoptimised_code_is_not_shown(work):
    unit = c(work, """
        static volatile int sink;
        static int ignored(int x) { sink = x; return x * 7; }
        int main(void) { ignored(HIDE(3)); }
    """, "-flto", name="unit.o")

    [row] = rows(work, c(work, "", unit, "-flto", "-O2"))
    assert_right_or_unavailable(row, 3, 21)


@pytest.mark.parametrize("build", [build for build in BUILDS if build.cc == "clang"], ids=str)
def test_a_function_with_an_xray_sled_has_values(work):
    program = c(work, SCALE + CALL_SCALE, "-fxray-instrument", "-fxray-instruction-threshold=1",
                name="scale.o", instrumented=False)

    assert calls(work, work.c("", program, instrumented=False)) == [work.as_shown(SCALED)]


@built("gcc-O2-pads", "gcc-O2-plain")
def test_a_clone_shows_the_constant_that_it_was_made_for(work):
    program = c(work, """
        static NOINLINE int cloned(int fixed, int x) { fixed += 9; USE(fixed); USE(x); return x * fixed; }
        int main(void) { REPEAT(HIDE(2)) USE(cloned(4, HIDE(5))); }
    """)

    assert "cloned.constprop" in work.run("nm", program).stdout
    assert [[*texts(row), row["result"]["text"]] for row in rows(work, program)] == [["4", "5", "65"]] * 2


@built("clang-O2-pads", "clang-O2-plain")
def test_a_register_that_the_prologue_loads_is_not_taken_for_the_argument(work):
    program = c(work, """
        NOINLINE void take(long a, long b, long c, long d, long e, long f, const bool last) {
            USE(a); USE(b); USE(c); USE(d); USE(f); USE(last); USE(last + f);
        }
        int main(void) { take(1, 2, 3, 4, 5, HIDE(6), HIDE(true)); }
    """)

    [row] = rows(work, program)
    assert_right_or_unavailable(row, 1, 2, 3, 4, 5, 6, "true")
    assert texts(row)[5] == "6"


@every_patched_build
def test_arguments_after_a_class_that_is_passed_by_address(work):
    program = cxx(work, """
        struct Plain { long a, b; };
        struct Owner { long a, b; ~Owner() { USE(a); } };
        NOINLINE Plain take_plain(Plain first, int x, int y) { USE(x); USE(y); return first; }
        NOINLINE Owner take_owner(Owner first, int x, int y) { USE(x); USE(y); return {first.b, first.a}; }
        int main() { take_plain({1, 2}, HIDE(3), HIDE(4)); take_owner({1, 2}, HIDE(5), HIDE(6)); }
    """)

    assert [texts(row) for row in rows(work, program) if "take" in row["name"]] == [
        ["<Plain>", "3", "4"], ["<Owner>", "5", "6"]]


@every_patched_build
def test_another_calling_convention_shows_no_wrong_value(work):
    work.needs_machine("x86_64")
    program = c(work, """
        NOINLINE __attribute__((ms_abi)) void windows(int a, double b, int c, int d, int e) {
            scanf("", &a); USE(b); USE(c); USE(d); USE(e);
        }
        NOINLINE void old(a, b) float a; char b; { USE(a); USE(b); }
        int main(void) { windows(HIDE(1), HIDE(2.5), HIDE(3), HIDE(4), HIDE(5)); old(HIDE(1.5), HIDE(65)); }
    """, "-w")

    windows, old = rows(work, program)
    assert_right_or_unavailable(windows, 1, 2.5, 3, 4, 5)
    assert_right_or_unavailable(old, 1.5, "'A'")
