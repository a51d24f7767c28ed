"""CALLTIME_VALUES in the running program: what is recorded, and that recording it does no harm."""

import shutil
from pathlib import Path

import pytest

from harness.builds import PATCHED_BUILDS, USUAL_BUILD, built, every_build
from test_arguments import every_patched_build, every_way

API = f'#include "{Path(__file__).parents[2]}/preload/calltime.h"\n'

# Keeps a parameter alive past the entry hook, and hides a value from the optimiser.
OPAQUE = """
    #define HIDE(value) ({ volatile __typeof__(value) hidden = (value); hidden; })
    #define ECHO(type, name) NOINLINE type name(type x) { return HIDE(x); }
"""

hooks_and_pads = pytest.mark.parametrize(
    "build", [USUAL_BUILD, *(build for build in PATCHED_BUILDS if str(build) == "gcc-O2-pads")], ids=str)


def shown(trace, *names):
    return [row["call"] for row in trace.view("calls") if row["name"] in names]


def results(trace, name):
    return [(row["arguments"][0]["value"], row["result"] and row["result"]["value"])
            for row in trace.view("calls") if row["name"] == name]


@every_way
def test_results_of_each_type_are_shown_and_reach_the_caller(work):
    app = work.c(OPAQUE + r"""
        enum colour { RED, GREEN = 7 };
        struct pair { long a, b; };
        ECHO(signed char, i8) ECHO(unsigned short, u16) ECHO(int, i32) ECHO(unsigned long, u64) ECHO(_Bool, flag)
        ECHO(char, letter) ECHO(enum colour, paint) ECHO(float, f32) ECHO(double, f64) ECHO(void *, pointer)
        ECHO(const char *, text) ECHO(long double, f80)
        NOINLINE struct pair both(long x) { return (struct pair){HIDE(x), -x}; }
        int main(void) {
            REPEAT(2) { /* the first call of each takes the slow path */
                errno = 77;
                int wrong = i8(-5) != -5 || u16(65535) != 65535 || i32(-70000) != -70000 || u64(-1) != -1UL ||
                    !flag(1) || letter('q') != 'q' || paint(GREEN) != GREEN || f32(1.5f) != 1.5f ||
                    f64(-0.1) != -0.1 || pointer((void *)0x1234) != (void *)0x1234 || *text("ab") != 'a' ||
                    f80(0.1L) != 0.1L || both(9).b != -9;
                if (wrong || errno != 77) return 1;
            }
        }
    """)

    rows = [row for row in work.profile(app, VALUES="*").view("calls") if row["name"] != "main"]

    assert [row["result"]["value"] for row in rows if row["name"] in ("i8", "u16", "i32")] == [-5, 65535, -70000] * 2
    assert [row["result"]["text"] for row in rows if row["result"]["available"]][3:11] == [
        "18446744073709551615", "true", "'q'", "GREEN", "1.5", "-0.1", "0x1234", work.as_shown('"ab"')]
    assert [row["call"] for row in rows[:13]] == [row["call"] for row in rows[13:]]


@every_build
def test_an_inlined_call_does_not_take_the_result_of_its_container(work):
    trace = work.profile(work.c(OPAQUE + """
        static int inside(int x);
        static inline __attribute__((always_inline)) int inside(int x) { return x + 1; }
        NOINLINE int around(int x) { return inside(x) * 10; }
        int main(void) { return around(HIDE(4)) != 50; }
    """), VALUES="*")

    assert results(trace, "around") == [(4, 50)]
    assert [result for _, result in results(trace, "inside")] == [None]


@every_build
def test_a_function_still_sees_its_own_return_address(work):
    trace = work.profile(work.c("""
        void __cyg_profile_func_enter(void *, void *), __cyg_profile_func_exit(void *, void *);
        /* As a compiler may write it: the load comes after the exit hook. */
        UNTRACED NOINLINE void *caller(void) {
            __cyg_profile_func_enter(caller, __builtin_return_address(0));
            __cyg_profile_func_exit(caller, __builtin_return_address(0));
            void *address;
        #ifdef __x86_64__
            __asm__ volatile("mov 8(%%rbp), %0" : "=r"(address));
        #else
            __asm__ volatile("ldr %0, [x29, 8]" : "=r"(address));
        #endif
            return address;
        }
        int main(void) { REPEAT(2) if ((uintptr_t)caller() - (uintptr_t)main > 1000) return 1; }
    """, "-fno-omit-frame-pointer"), VALUES="*")

    assert trace.calls == {"main": 1, "caller": 2}


@every_way
def test_results_survive_a_stack_protector_and_alloca(work):
    trace = work.profile(work.c(OPAQUE + """
        NOINLINE int digits(int x) { return sprintf(alloca(HIDE(40)), "%d", x) + HIDE(x); }
        int main(void) { REPEAT(3) digits(HIDE(100)); }
    """, "-fstack-protector-all"), VALUES="digits")

    assert results(trace, "digits") == [(100, 103)] * 3


@every_way
def test_thrown_types_and_jump_values_are_shown(work):
    trace = work.profile(work.cxx("""
        #include <exception>
        #include <unwind.h>
        namespace { struct local {}; }
        static jmp_buf back;
        static _Unwind_Exception alien = {0x1234};
        static std::exception_ptr *kept;
        NOINLINE void unchosen() { throw 1.5; }
        NOINLINE void chosen_outer() { unchosen(); }
        NOINLINE void chosen_local() { throw local(); }
        NOINLINE void chosen_again() { throw; }
        NOINLINE void chosen_dependent() { std::rethrow_exception(*kept); }
        NOINLINE void chosen_foreign() { _Unwind_RaiseException(&alien); }
        NOINLINE void chosen_zero() { longjmp(back, 0); }
        NOINLINE void chosen_negative() { longjmp(back, -9); }
        int main() {
            try { chosen_outer(); } catch (...) { try { chosen_again(); } catch (...) {} }
            try { chosen_local(); } catch (...) { kept = new std::exception_ptr(std::current_exception()); }
            try { chosen_dependent(); } catch (...) {}
            try { chosen_foreign(); } catch (...) {}
            if (!setjmp(back)) chosen_zero();
            if (!setjmp(back)) chosen_negative();
        }
    """), VALUES="chosen_*")

    local = "(anonymous namespace)::local"
    assert {row["name"][7:]: row["raised"] or row["longjmp_value"]
            for row in trace.view("calls") if row["name"].startswith("chosen_")} == {
        "outer": "double", "again": "double", "local": local, "dependent": local, "foreign": None,
        "zero": 1, "negative": -9}


@built("gcc-O2-pads", "gcc-O2-plain", "clang-O2-pads", "clang-O2-plain")
def test_the_first_and_last_calls_of_a_chain_of_tail_calls_have_its_result(work):
    trace = work.profile(work.c(OPAQUE + """
        NOINLINE long last(long x) { return HIDE(x) * 10; }
        NOINLINE long middle(long x) { return last(HIDE(x) + 1); }
        NOINLINE long first(long x) { return middle(HIDE(x) + 1); }
        NOINLINE double parse(const char *text) { return strtod(HIDE(text), NULL); }
        int main(void) { REPEAT(2) if (first(HIDE(1)) != 30 || parse(HIDE(&*"2.5")) != 2.5) return 1; }
    """), VALUES="*", LIBCALLS="strtod")

    assert [results(trace, name) for name in ("first", "middle", "last")] == [
        [(1, 30)] * 2, [(2, None)] * 2, [(3, 30)] * 2]
    assert [result for _, result in results(trace, "parse")] == [2.5] * 2
    assert [row["arguments"] for row in trace.view("calls") if row["name"] == "strtod"] == [None] * 2


@built("gcc-O2-pads", "gcc-O2-plain")
def test_recording_values_keeps_the_registers_that_a_patched_function_spares(work):
    work.needs_machine("x86_64")
    trace = work.profile(work.c(r"""
        NOINLINE long add(long x) { return x + 1000; } /* one lea, which changes only rax */
        #define EACH_GENERAL ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        #define EACH_VECTOR ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        int is_kept(void);
        __asm__(".text; .type is_kept, @function; is_kept: .cfi_startproc; push %rax; .cfi_def_cfa_offset 16\n"
                EACH_GENERAL "mov $77, %\\r; .endr\n" EACH_VECTOR "movq %rdi, %xmm\\n; .endr\n"
                "stc; call add; mov $0, %eax; jnc 1f\n"
                EACH_GENERAL "cmp $77, %\\r; jne 1f; .endr\n"
                EACH_VECTOR "movq %xmm\\n, %rdi; cmp $77, %rdi; jne 1f; .endr\n"
                "inc %eax; 1: pop %rcx; .cfi_def_cfa_offset 8; ret; .cfi_endproc; .size is_kept, . - is_kept");
        int main(void) { REPEAT(3) if (!is_kept()) return 1; }
    """), VALUES="add")

    assert results(trace, "add") == [(77, 1077)] * 3


@every_patched_build
def test_a_result_is_recorded_after_a_jump_or_a_change_of_stack(work):
    trace = work.profile(work.c(OPAQUE + """
        #include <ucontext.h>
        static jmp_buf back;
        static ucontext_t home, away;
        NOINLINE void leave(void) { longjmp(back, HIDE(1)); }
        NOINLINE int lands(int x) { if (!setjmp(back)) leave(); return HIDE(x) + 1; }
        NOINLINE int waits(int x) { swapcontext(&away, &home); return HIDE(x) + 2; }
        NOINLINE int resumes(int x) { swapcontext(&home, &away); return HIDE(x) + 3; }
        static void fiber(void) { HIDE(waits(HIDE(20))); }
        int main(void) {
            static char stack[1 << 16];
            getcontext(&away);
            away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            away.uc_link = &home;
            makecontext(&away, fiber, 0);
            REPEAT(2) lands(HIDE(10)), resumes(HIDE(30));
        }
    """), VALUES="lands;waits;resumes")

    assert [results(trace, name) for name in ("lands", "waits", "resumes")] == [
        [(10, 11)] * 2, [(20, 22)], [(30, 33)] * 2]


@hooks_and_pads
def test_strings_are_cut_and_wild_pointers_do_not_fault(work):
    work.needs_native("process_vm_readv")
    trace = work.profile(work.c(OPAQUE + """
        NOINLINE void take(const char *s) { (void)HIDE(s); }
        int main(void) {
            char *pages = mmap(0, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            char *end = pages + 2 * 4096;
            munmap(end, 4096);
            memset(pages, 'x', 2 * 4096);
            take(NULL), take((char *)16), take((char *)-1), take(end - 3);
            end[-1] = pages[4099] = 0;
            take(end - 1), take(end - 4), take(end - 65), take(end - 66), take(pages + 4094);
        }
    """), VALUES="take")

    texts = [(row["arguments"][0]["value"], row["arguments"][0].get("cut"))
             for row in trace.view("calls") if row["name"] == "take"]
    assert [text for text, _ in texts[:3]] == [None] * 3
    assert texts[3:] == [("xxx", True), ("", False), ("xxx", False), ("x" * 64, False), ("x" * 64, True),
                         ("xxxxx", False)]


def test_a_string_that_another_thread_takes_away_does_not_fault(work):
    work.needs_native("process_vm_readv")
    trace = work.profile(work.c(OPAQUE + """
        static char *page;
        NOINLINE void take(const char *s) { (void)HIDE(s); }
        UNTRACED static void *flicker(void *unused) {
            for (;;) mprotect(page, 4096, PROT_NONE), mprotect(page, 4096, PROT_READ);
        }
        int main(void) {
            page = strcpy(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "here");
            pthread_t thread;
            pthread_create(&thread, NULL, flicker, NULL);
            REPEAT(20000) take(page);
        }
    """), VALUES="take")

    assert trace.calls["take"] == 20000


@hooks_and_pads
def test_the_most_arguments_fit_the_smallest_ring(work):
    work.needs_native("process_vm_readv")
    names = [f"s{i}" for i in range(32)]
    trace = work.record(work.c(OPAQUE + f"""
        NOINLINE int many({", ".join("const char *" + name for name in names)}) {{
            return {" + ".join(f"!!HIDE({name})" for name in names)};
        }}
        int main(void) {{ const char *s = HIDE(&*"{"y" * 70}"); REPEAT(50) many({", ".join(["s"] * 32)}); }}
    """), VALUES="many", RING="16K").trace

    last = [row for row in trace.view("calls") if row["name"] == "many"][-1]
    assert [argument["value"] for argument in last["arguments"]] == ["y" * 64] * 32
    assert last["result"]["value"] == 32


@pytest.mark.parametrize("parameter, argument", [("long", "repeat"), ("const char *", "(char *)main + repeat % 99")])
@hooks_and_pads
def test_short_calls_take_their_values_with_them(work, parameter, argument):
    trace = work.profile(work.c(OPAQUE + f"""
        NOINLINE long serve({parameter} x, long us) {{ (void)HIDE(x); if (us) usleep(us); return us; }}
        int main(void) {{
            REPEAT(100000) serve({argument}, repeat == 5000 ? 300000 : 0);
        }}
    """), VALUES="serve", MIN_DURATION="250ms")

    assert trace.calls["serve"] == 100000
    assert [call.split(", us=")[1] for call in shown(trace, "serve")] == ["300000) -> 300000"]
    assert trace.path.stat().st_size < 50000


@hooks_and_pads
def test_only_timed_calls_of_chosen_functions_have_values(work):
    trace = work.profile(work.c(API + OPAQUE + """
        ECHO(int, chosen) ECHO(int, other)
        int main(void) {
            chosen(HIDE(1)), other(HIDE(2));
            calltime_pause("chosen");
            chosen(HIDE(3));
            calltime_resume("chosen");
            chosen(HIDE(4));
        }
    """), VALUES="nothing; chosen")

    assert results(trace, "chosen") == [(1, 1), (4, 4)]
    assert [row["arguments"] for row in trace.view("calls") if row["name"] == "other"] == [None]


@hooks_and_pads
def test_without_debug_info_one_warning_and_timing_goes_on(work):
    run = work.record(work.c(OPAQUE + "ECHO(int, one) ECHO(int, two) int main(void) { return one(two(0)); }", "-g0"),
                      VALUES="*")

    assert "no debug info" in run.warning
    assert (run.status, run.trace.calls) == (0, {"main": 1, "one": 1, "two": 1})


@pytest.mark.parametrize("damage", ["--remove-section=.debug_abbrev", "--rename-section=.debug_line=.debug_info"])
def test_with_damaged_debug_info_one_warning_and_timing_goes_on(work, damage):
    work.needs_native("objcopy")
    app = work.c(OPAQUE + "ECHO(int, one) int main(void) { return one(0); }")
    work.run("objcopy", damage, "app")

    run = work.record(app, VALUES="*")

    assert (run.status, run.trace.calls) == (0, {"main": 1, "one": 1})
    if run.stderr or "remove" in damage:
        assert "no debug info" in run.warning
    else:  # libdwarf 0.11 ignores a second section of the same name
        assert "one(x=0) -> 0" in run.trace.report("--view", "calls")


def test_without_the_plug_in_one_warning_and_timing_goes_on(work):
    alone = shutil.copy(work.product.library, work.folder)
    run = work.record(work.c(OPAQUE + "ECHO(int, one) int main(void) { return one(dlerror() != NULL); }"),
                      env={"LD_PRELOAD": alone}, VALUES="*")

    assert "calltime-values.so" in run.warning
    assert (run.status, run.trace.calls) == (0, {"main": 1, "one": 1})


@hooks_and_pads
def test_a_site_met_in_a_library_constructor_gets_its_values_later(work):
    library = work.c(OPAQUE + """
        ECHO(int, early)
        __attribute__((constructor)) static void start(void) { early(1); }
    """, name="libearly.so")
    trace = work.profile(work.c("int early(int); int main(void) { return early(2) != 2; }", library), VALUES="early")

    assert shown(trace, "early")[1:] == ["early(x=2) -> 2"]


def test_planning_inside_the_programs_malloc_does_not_call_it(work):
    trace = work.profile(work.c("""
        void *__libc_malloc(size_t);
        static int depth;
        NOINLINE size_t padded(size_t size) { return size + depth; }
        void *malloc(size_t size) {
            if (depth++) _exit(3);
            void *block = __libc_malloc(size == 4242 ? padded(size) : size);
            depth--;
            return block;
        }
        int main(void) { void *(*volatile take)(size_t) = malloc; return !take(4242); }
    """), VALUES="padded")

    assert results(trace, "padded") == [(4242, 4243)]


def test_a_pending_cancellation_waits_while_a_debug_file_is_read(work):
    work.needs_native("objcopy")
    app = work.c(OPAQUE + """
        ECHO(int, echo)
        static int echoed;
        static void *cancelled(void *unused) {
            pthread_cancel(pthread_self());
            echoed = echo(HIDE(6));
            pthread_testcancel();
            _exit(3);
        }
        int main(void) {
            run_thread(cancelled, NULL);
            _exit(echoed != 6);
        }
    """)
    work.run("objcopy", "--only-keep-debug", "app", "app.debug")
    work.run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", "app")

    assert results(work.profile(app, VALUES="echo"), "echo") == [(6, 6)]


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_has_its_arguments_shown(work, sanitizer):
    work.needs_native("the sanitizers' libraries")
    app = work.c(OPAQUE + "ECHO(int, echo) int main(void) { return echo(HIDE(6)) != 6; }", f"-fsanitize={sanitizer}")

    assert results(work.profile(app, VALUES="echo"), "echo")[0][0] == 6


@every_build
@pytest.mark.parametrize("deed", ["call", "backtrace", "throw", "jump"])
def test_a_handler_does_no_harm_at_any_instruction_of_a_detour(work, deed):
    work.needs_machine("x86_64")
    run = work.record(work.compile("detour_window.cc"), deed, VALUES="outer;inner")

    assert (run.status, run.stderr, run.printed["in_detour"]) == (0, "", 1)
    run.trace.assert_sound()
    assert run.trace.paths["main;attempt;outer"] == run.printed["attempts"]
    assert {path for path in run.trace.paths if "inner" in path} <= {"main;attempt;inner"}
    assert all(result in (None, 3 * step) for step, result in results(run.trace, "outer"))
    assert all(call == (5, -5) for call in results(run.trace, "inner"))


@pytest.mark.parametrize("settings", [{}, {"MIN_DURATION": "1us"}])
@hooks_and_pads
def test_threads_under_a_storm_of_signals_show_no_wrong_value(work, settings):
    trace = work.profile(work.c(OPAQUE + """
        #include <sys/time.h>
        NOINLINE long triple(long x) { return 3 * x; }
        NOINLINE long negate(long x) { return -x; }
        static void on_alarm(int signal) { if (negate(signal) != -SIGALRM) _exit(3); }
        static void *run(void *first) {
            REPEAT(10000) if (triple((long)first + repeat) != 3 * ((long)first + repeat)) _exit(4);
            return NULL;
        }
        int main(void) {
            signal(SIGALRM, on_alarm);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
            pthread_t thread;
            pthread_create(&thread, NULL, run, (void *)1000000);
            run(NULL);
            pthread_join(thread, NULL);
            signal(SIGALRM, SIG_IGN);
        }
    """), VALUES="triple;negate", **settings)

    assert trace.calls["triple"] == 20000 and trace.calls["negate"]
    assert all(result in (None, 3 * x) for x, result in results(trace, "triple"))
    assert set(results(trace, "negate")) <= {(14, -14), (14, None)}
    if not settings:
        assert sorted(x for x, _ in results(trace, "triple")) == [*range(10000), *range(1000000, 1010000)]


def test_children_forked_while_a_thread_plans_have_values(work):
    count = 200
    trace = work.profile(work.c(OPAQUE + "".join(f"ECHO(int, f{i})" for i in range(count)) + f"""
        ECHO(int, in_child)
        static void *meet_sites(void *unused) {{ {"".join(f"f{i}(HIDE({i}));" for i in range(count))} return NULL; }}
        int main(void) {{
            pthread_t thread;
            pthread_create(&thread, NULL, meet_sites, NULL);
            REPEAT(20) if (!fork()) _exit(in_child(HIDE(repeat)) != repeat);
            while (wait(NULL) > 0) {{}}
            pthread_join(thread, NULL);
        }}
    """), VALUES="*")

    assert sorted(results(trace, "in_child")) == [(i, i) for i in range(20)]


def test_a_child_with_a_trace_of_its_own_has_the_signatures(work):
    run = work.record(work.c(OPAQUE + """
        ECHO(int, echo)
        int main(void) {
            echo(HIDE(1));
            pid_t child = fork();
            if (!child) exit(echo(HIDE(2)) != 2);
            reap(child);
            printf("child=%d\\n", child);
        }
    """), VALUES="echo", OUTPUT="%p.zst")

    assert shown(work.trace(f"{run.printed['child']}.zst"), "echo") == ["echo(x=2) -> 2"]
