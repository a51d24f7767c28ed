"""A timed call without hooks returns through a relay, which the program must not notice."""

import pytest

from harness.builds import built
from harness.patching import OPAQUE, both_ways, every_route, plain_build, unharmed, untimed

# The return address

WHO_CALLED = OPAQUE + """
    #define SAY_WHO_CALLED printf("%ld\\n", (char *)__builtin_return_address(0) - (char *)main)
    int main(void);
    OPAQUE void reader(void) { SAY_WHO_CALLED; KEEP; }
    OPAQUE void bystander(void) { sink++; }
    void (*volatile pointer)(void) = reader;
"""

READERS = {
    "plain": "SAY_WHO_CALLED; KEEP;",
    "cold_part": "if (__builtin_expect(n == 2, 0)) rare(), SAY_WHO_CALLED; bystander(); KEEP;",
    "late": "REPEAT(n) bystander(); if (n) SAY_WHO_CALLED; KEEP;",
    "alloca": "char bytes[n + 1]; sink = (long)bytes; bystander(); SAY_WHO_CALLED; KEEP;",
    "aligned": "_Alignas(64) char bytes[64]; sink = (long)bytes; bystander(); SAY_WHO_CALLED; KEEP;",
    "aligned_alloca": "_Alignas(64) char a[64], b[n + 1]; sink = (long)a + (long)b; bystander(); SAY_WHO_CALLED; KEEP;",
    "tail_call": "sink++; reader();",
    "indirect_tail_call": "sink++; pointer();",
}


@built("gcc-O2-plain", "gcc-O0-pads", "clang-O2-pads")
@pytest.mark.parametrize("body", READERS.values(), ids=READERS)
def test_function_that_reads_its_return_address_finds_its_caller(work, body):
    trace = unharmed(work, work.c(WHO_CALLED + f"""
        __attribute__((cold)) OPAQUE void rare(void) {{ sink--; }}
        OPAQUE void subject(int n) {{ {body} }}
        int main(void) {{ REPEAT(5) subject(repeat), bystander(); }}
    """))

    assert trace.calls["subject"] == 5
    assert untimed(trace) == {"reader" if "reader" in trace.calls else "subject"}
    assert trace.patching["only_counted.reads_return"] == 1


@both_ways
@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-DBY_POINTER"]], ids=["plt", "no-plt", "pointer"])
def test_tail_calls_of_dlopen_and_dlsym_come_from_their_own_module(work, flags):
    (work / "beside").mkdir()
    work.c("int answer(void) { return 1; }", name="beside/libfirst.so")
    work.c("int getppid(void) { return 2; }", name="libsecond.so", instrumented=False)
    work.c(OPAQUE + """
        #ifdef BY_POINTER
        static __typeof__(dlopen) *volatile opener = dlopen;
        static __typeof__(dlsym) *volatile finder = dlsym;
        #define dlopen opener
        #define dlsym finder
        #endif
        OPAQUE void *load(const char *name) { sink++; return dlopen(name, RTLD_NOW); }
        OPAQUE void *next(const char *name) { sink++; return dlsym(RTLD_NEXT, name); }
        int getppid(void) { return 3; }
        void serve(void) { REPEAT(3) printf("%d %d\\n", !!load("libfirst.so"), ((int (*)(void))next("getppid"))()); }
    """, *flags, "-Wl,-rpath,$ORIGIN/beside", name="libserve.so")
    program = work.c("void serve(void); int main(void) { serve(); }", "-Wl,--no-as-needed", "libserve.so",
                     "libsecond.so", "-Wl,-rpath,$ORIGIN")

    trace = unharmed(work, program)

    assert work.run(program).stdout == "1 2\n" * 3
    assert (trace.calls["load"], trace.calls["next"]) == (3, 3)


@plain_build
def test_call_from_generated_code_is_only_counted(work):
    trace = unharmed(work, work.c(OPAQUE + r"""
        static char *code;
        OPAQUE void called(void) { sink++; }
        int main(void)
        {
            code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\x50\xFF\xD7\x58\xC3", 5); /* push %rax; call *%rdi; pop %rax; ret */
            REPEAT(5) ((void (*)(void (*)(void)))code)(called), called();
        }
    """))

    assert (trace.calls["called"], trace.paths["main;called"]) == (10, 5)
    assert trace.patching["only_counted.foreign_caller"] == 1


# Tail calls

@both_ways
def test_tail_callee_nests_beneath_the_first_call_and_each_later_one_takes_its_place(work):
    trace = work.profile(work.c(OPAQUE + """
        OPAQUE void leaf(void) { sink++; }
        OPAQUE void third(void) { leaf(), sink++; }
        OPAQUE void second(void) { leaf(), third(); }
        OPAQUE void first(void) { leaf(), second(); }
        int main(void) { REPEAT(3) first(), third(); }
    """), PATCH="main;first;second;third;leaf")

    assert trace.paths == {"main": 1} | dict.fromkeys([
        "main;first", "main;first;leaf", "main;first;second", "main;first;second;leaf", "main;first;third",
        "main;first;third;leaf", "main;third", "main;third;leaf"], 3)
    assert all(trace.ended(name).keys() == {"return"} for name in trace.calls)


@both_ways
@every_route
def test_a_million_tail_calls_need_no_memory(work, route):
    run = work.record(work.c(OPAQUE + """
        OPAQUE void odd(long n);
        OPAQUE void even(long n) { if (sink = n) odd(n - 1); }
        OPAQUE void odd(long n) { sink++, even(n - 1); }
        int main(void) { even(1000000); KEEP; }
    """), PATCH="even;odd", **route)

    assert (run.status, run.stderr, run.trace.calls) == (0, "", {"even": 500001, "odd": 500000})
    run.trace.assert_sound()
    assert "FILTER" in route or run.trace.paths == {"even": 1, "even;odd": 500000, "even;even": 500000}


# Unwinders

UNWINDERS = {
    "libgcc": [],
    "static_libgcc": ["-static-libgcc", "-static-libstdc++"],
    "old_libgcc": ["-static-libgcc", "-static-libstdc++", "-Wl,--wrap=_dl_find_object"],
    "libunwind": ["-Wl,--no-as-needed", "-lunwind"],
    "static_libunwind": ["-no-pie", "-static-libstdc++", "-Wl,--whole-archive,-l:libunwind.a,--no-whole-archive",
                         "-l:liblzma.so.5"],
    "llvm": pytest.param(["-Wl,--no-as-needed", "-l:libunwind.so.1"], marks=pytest.mark.extra_tools),
}


# descend() reaches the deed through patched calls, a tail call and a library call.
DESCENT = OPAQUE + """
    extern "C" {
    struct Guard { const char *name; ~Guard() { puts(name); } };
    OPAQUE void deed();
    OPAQUE void guarded() { Guard guard{"inner"}; deed(); }
    OPAQUE int compare(const void *, const void *) { guarded(); KEEP; return 0; }
    void *lfind(const void *, const void *, size_t *, size_t, __compar_fn_t);
    OPAQUE void searching() { size_t count = 1; Guard guard{"outer"}; lfind("", "", &count, 1, compare); }
    OPAQUE void descend() { sink++; searching(); }

    /* A libgcc from before glibc 2.35 does not ask the profiler, and finds the tables that are in its file. */
    int __wrap__dl_find_object(void *address, void *found)
    {
        void *real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "_dl_find_object");
        return ((int (*)(void *, void *))real)(address, found);
    }
    }
"""
DESCENT_NAMES = ["descend", "searching", "lfind", "compare", "guarded", "deed"]
DESCENT_SETTINGS = {"PATCH": "catcher;descend;searching;compare;guarded;deed", "LIBCALLS": "lfind", "THROTTLE": "off"}


def compile_descent(work, text, unwinder):
    if any("libunwind" in flag or "lunwind" in flag for flag in unwinder):
        work.needs_machine("x86_64")
    return work.cxx(DESCENT + text, *unwinder)


@both_ways
@pytest.mark.parametrize("unwinder", UNWINDERS.values(), ids=UNWINDERS)
def test_exception_passes_timed_calls(work, unwinder):
    trace = unharmed(work, compile_descent(work, """
        void deed() { if (sink % 2) throw 1; }
        extern "C" OPAQUE void catcher() { try { descend(); puts("returned"); } catch (int) { puts("caught"); } }
        int main() { REPEAT(10) catcher(); }
    """, unwinder), **DESCENT_SETTINGS)

    path = ["catcher", *DESCENT_NAMES]
    assert trace.paths == {";".join(path[:depth + 1]): 10 for depth in range(len(path))}
    assert trace.ended("catcher") == {"return": 10}
    # No wrapper sees the throw of an unwinder that is linked into the program.
    kinds = {"exception", "inferred"} if "-static-libstdc++" in unwinder else {"exception"}
    for name in DESCENT_NAMES:
        assert trace.ended(name) in [{"return": 5, kind: 5} for kind in kinds], name


# glibc ends threads with the shared libgcc, whose contexts no other unwinder's personality routine understands.
@both_ways
@pytest.mark.parametrize("ending", ["pthread_exit(nullptr)", "pthread_cancel(pthread_self()), pause()"],
                         ids=["exit", "cancel"])
def test_end_of_a_thread_passes_timed_calls(work, ending):
    trace = unharmed(work, compile_descent(work, f"""
        void deed() {{ {ending}; }}
        int main() {{ REPEAT(3) run_thread([](void *) -> void * {{ descend(); return nullptr; }}, nullptr); }}
    """, []), **DESCENT_SETTINGS)

    for name in DESCENT_NAMES:
        assert trace.ended(name) == {"thread_exit": 3}, name


LISTS = {
    "backtrace": "count = backtrace(frames, 64);",
    "_Unwind_Backtrace": """
        _Unwind_Backtrace([](_Unwind_Context *context, void *) {
            frames[count++] = (void *)_Unwind_GetIP(context);
            return _URC_NO_REASON;
        }, nullptr);""",
    "unw_backtrace": "count = unw_backtrace(frames, 64);",
    "unw_step": """
        unw_context_t context;
        unw_cursor_t cursor;
        unw_getcontext(&context);
        for (unw_init_local(&cursor, &context); unw_step(&cursor) > 0;)
            unw_get_reg(&cursor, UNW_REG_IP, (unw_word_t *)&frames[count++]);""",
}
BESIDE_LIBGCC = ["-Wl,--no-as-needed", "-lgcc_s", "-lunwind"]


@both_ways
@pytest.mark.parametrize("lister, unwinder", [
    ("backtrace", []), ("backtrace", UNWINDERS["libunwind"]), ("_Unwind_Backtrace", []),
    ("_Unwind_Backtrace", UNWINDERS["static_libgcc"]), ("unw_backtrace", BESIDE_LIBGCC), ("unw_step", BESIDE_LIBGCC),
    pytest.param("_Unwind_Backtrace", UNWINDERS["llvm"].values[0], marks=pytest.mark.extra_tools),
], ids=lambda value: value if isinstance(value, str) else (value or ["libgcc"])[-1])
def test_backtrace_has_every_frame_of_the_program(work, lister, unwinder):
    """Only backtrace() leaves the relays out by itself."""
    trace = unharmed(work, compile_descent(work, f"""
        #include <execinfo.h>
        {'#define UNW_LOCAL_ONLY' if lister.startswith("unw") else ''}
        #include <{"libunwind.h" if lister.startswith("unw") else "unwind.h"}>
        static void *frames[64];
        static int count;
        void deed()
        {{
            count = 0;
            {LISTS[lister]}
            const bool has_relays = {int(lister != "backtrace")};
            for (int i = 0; i < count; i++)
                if (Dl_info in; dladdr(frames[i], &in) && !(has_relays && strstr(in.dli_fname, "libcalltime")))
                    printf("%s+%lx\\n", in.dli_fname, (char *)frames[i] - (char *)in.dli_fbase);
        }}
        int main() {{ REPEAT(3) descend(); }}
    """, [*unwinder, "-std=c++17"]), **DESCENT_SETTINGS)

    assert work.run("./app").stdout.count("app+") >= 3 * 5
    assert trace.paths[";".join(DESCENT_NAMES)] == 3
