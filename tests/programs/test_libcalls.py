"""CALLTIME_LIBCALLS: calls of imported functions are timed, and do exactly what they did before."""

import re
from pathlib import Path

import pytest

from harness.builds import both_compilers, every_build
from harness.libcalls import WITH_LIBRARY, every_link, library, profile_unchanged, skipped


@both_compilers
@every_link
def test_calls_hang_beneath_their_callers_with_their_library(work, link):
    library(work, "int twice(int n) { return 2 * n; }  int unchosen(int n) { return n; }")
    work.c("""
        int twice(int), unchosen(int);
        NOINLINE int loop(int n) { int sum = 0; REPEAT(n) sum += twice(sum & 7) + unchosen(1); return sum; }
        void nap(void) { usleep(20000); }
        int main(int argc, char **argv) { nap(); printf("%d %d\\n", loop(argc * 1000), twice(1)); }
    """, *link, *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS=" tw?ce ; usleep;")

    assert trace.paths == {"main": 1, "main;loop": 1, "main;loop;twice": 1000, "main;twice": 1,
                           "main;nap": 1, "main;nap;usleep": 1}
    assert (trace.row("twice")["module"], trace.row("usleep")["module"]) == ("libplain.so", "libc.so.6")
    assert trace.row("usleep")["self_ns"] >= 20e6
    assert skipped(trace) == {}


@every_link
def test_arguments_results_and_errno_are_intact(work, link):
    """Enough calls that some compress a buffer, or meet a new place, with all of these in registers."""
    numbers = range(200)
    vectors = ["-mavx"] if work.product.machine == "x86_64" and "avx" in Path("/proc/cpuinfo").read_text() else []
    shared = f"""
        #include <complex.h>
        #include <stdarg.h>
        typedef double wide __attribute__((vector_size({32 if vectors else 16})));
        struct big {{ long words[100]; }};
        struct mixed {{ double real; long whole; }};
    """
    library(work, shared + """
        double add_all(int count, ...) {
            va_list rest; va_start(rest, count);
            double sum = 0;
            REPEAT(count) sum = sum / 2 + va_arg(rest, long) + va_arg(rest, double);
            return sum;
        }
        wide blend(wide a, wide b, wide c, wide d, wide e, wide f, wide g, wide h) {
            return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
        }
        long double complex turn(long double real, long double imaginary) { return imaginary / 3 + real / 7 * I; }
        struct big shift(struct big from) { REPEAT(99) from.words[repeat] += from.words[repeat + 1] % 5; return from; }
        struct mixed pair(double real, long whole) { return (struct mixed){real + 1, whole + 1}; }
        __int128 widen(long n) { return (__int128)n << 64 | 5; }
        int swap_errno(int next) { int old = errno; errno = next; return old; }
    """, *vectors)
    work.c(shared + f"""
        double add_all(int, ...); wide blend(wide, wide, wide, wide, wide, wide, wide, wide);
        long double complex turn(long double, long double); struct big shift(struct big);
        struct mixed pair(double, long); __int128 widen(long); int swap_errno(int);
        int main(void) {{
            double sum = 0; wide v = {{0}}; long double complex z = 1; struct big big = {{.words[99] = 3}};
            struct mixed mixed = {{0}}; long high = 0, errors = 0;
            REPEAT(sizeof v / 8) v[repeat] = repeat + 1;
            REPEAT(30000) {{
                sum += add_all({len(numbers)}, {", ".join(f"{n}L, {n}.5" for n in numbers)});
                v = blend(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7) / 36;
                z += turn(repeat, creall(z) / 1e6);
                big = shift(big);
                mixed = pair(mixed.real, mixed.whole);
                high += widen(repeat) >> 64;
                errno = 1 + repeat % 30;
                errors += swap_errno(77) * 100;
                errors += errno;
            }}
            REPEAT(sizeof v / 8) printf("%a ", v[repeat]);
            printf("%a %La %La %ld %a %ld %ld %ld\\n", sum, creall(z), cimagl(z), big.words[0], mixed.real,
                   mixed.whole, high, errors);
        }}
    """, *vectors, *link, *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS="*")

    timed = ["add_all", "blend", "turn", "shift", "pair", "widen", "swap_errno"]
    assert {name: trace.calls[name] for name in timed} == dict.fromkeys(timed, 30000)


def test_only_packing_and_other_libraries_use_vector_registers(work, product):
    work.needs_machine("x86_64")
    objects = (product.folder / "preload/libcalltime.so.p").glob("*.c.o")
    code = work.run("objdump", "--disassemble", *objects).stdout

    assert "ct_relay_enter" in code
    assert re.findall(r"%[xyz]mm\d+|%st\b", code) == []


@every_build
def test_callbacks_nest_even_when_the_library_jumps_to_them(work):
    library(work, """
        int apply(int (*function)(int), int n) { return function(n); }
        void rest(void) { usleep(20000); }
    """)
    work.c("""
        int apply(int (*)(int), int); void rest(void);
        static long compared;
        int compare(const void *a, const void *b) { compared++; return strcmp(a, b); }
        int again(int n) { return n ? 1 + apply(again, n - 1) : 0; }
        int main(void) {
            char words[][4] = {"c", "a", "d", "b"};
            qsort(words, 4, 4, compare);
            REPEAT(3) rest();
            REPEAT(5) apply(again, 1);
            printf("compared=%ld\\n", compared);
        }
    """, *WITH_LIBRARY)

    run = work.record("./app", LIBCALLS="qsort;strcmp;apply;rest;usleep")

    compared = run.printed["compared"]
    assert run.trace.paths == {
        "main": 1, "main;qsort": 1, "main;qsort;compare": compared, "main;qsort;compare;strcmp": compared,
        "main;rest": 3, "main;rest;usleep": 3, "main;apply": 5, "main;apply;again": 5, "main;apply;again;apply": 5,
        "main;apply;again;apply;again": 5}
    assert all(row["ended"]["return"] == row["calls"] for row in run.trace.rows)
    assert run.trace.row("rest")["total_ns"] >= 60e6


@every_build
@pytest.mark.parametrize("runtime", [[], ["-static-libstdc++"]], ids=["shared", "static"])
def test_exceptions_jumps_and_cancellation_pass_through(work, runtime):
    library(work, "int call(void (*function)(void)) { function(); return 1; }", "-fexceptions")
    work.cxx("""
        extern "C" int call(void (*)(void));
        static jmp_buf target;
        static sem_t started, never;
        struct Noisy { UNTRACED ~Noisy() { puts("unwound"); } };
        extern "C" {
        void thrower() { throw 7; }
        void jumper() { longjmp(target, 1); }
        NOINLINE void after() { asm(""); }
        NOINLINE void catcher() { try { call(thrower); } catch (int n) { printf("%d\\n", n); } after(); }
        NOINLINE void lander() { if (!setjmp(target)) call(jumper); after(); }
        void *waiter(void *) { Noisy noisy; sem_post(&started); sem_wait(&never); return nullptr; }
        }
        int main() {
            REPEAT(3) { catcher(); lander(); }
            pthread_t thread;
            pthread_create(&thread, nullptr, waiter, nullptr);
            while (sem_trywait(&started)) {}
            pthread_cancel(thread);
            pthread_join(thread, nullptr);
        }
    """, *runtime, *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS="call;sem_wait")

    assert trace.paths == {
        "main": 1, "main;catcher": 3, "main;catcher;call": 3, "main;catcher;call;thrower": 3, "main;catcher;after": 3,
        "main;lander": 3, "main;lander;call": 3, "main;lander;call;jumper": 3, "main;lander;after": 3,
        "waiter": 1, "waiter;sem_wait": 1}
    assert trace.ended("call") == {"exception": 3, "longjmp": 3}
    assert trace.ended("sem_wait") == {"thread_exit": 1}


def test_libunwind_throws_through_a_timed_call(work):
    work.needs_machine("x86_64")
    work.cxx("""
        #include <stdexcept>
        int main() { REPEAT(3) try { std::__throw_logic_error(""); } catch (...) { puts("caught"); } }
    """, "-lunwind")

    timed = work.record("./app", LIBCALLS="*")

    assert timed.stdout == "caught\n" * 3
    assert timed.trace.ended("std::__throw_logic_error") == {"exception": 3}


@both_compilers
def test_backtraces_reach_past_a_timed_call(work):
    library(work, "int call(void (*function)(void)) { function(); return 1; }")
    work.c("""
        #include <execinfo.h>
        int call(void (*)(void));
        void trace_back(void) {
            void *frames[32];
            Dl_info info;
            for (int i = 0, count = backtrace(frames, 32); i < count; i++)
                if (dladdr(frames[i], &info) && info.dli_sname)
                    puts(info.dli_sname);
        }
        NOINLINE void outer(void) { call(trace_back); }
        int main(void) { outer(); }
    """, "-rdynamic", *WITH_LIBRARY)

    assert profile_unchanged(work, "./app", LIBCALLS="*").calls["call"] == 1
    assert work.run("./app").stdout.split()[:4] == ["trace_back", "call", "outer", "main"]


def test_the_pool_of_trampolines_grows_for_every_place_that_calls(work):
    library(work, "long calls; void tick(void) { calls++; }")
    work.c("""
        extern long calls; void tick(void);
        #define TIMES_8(x) x x x x x x x x
        int main(void) { REPEAT(1) { TIMES_8(TIMES_8(TIMES_8(TIMES_8(TIMES_8(tick();))))) } tick(); return !calls; }
    """, "-O0", *WITH_LIBRARY)

    trace = profile_unchanged(work, "./app", LIBCALLS="tick")

    assert (trace.calls["tick"], skipped(trace)) == (32769, {})


def test_the_pool_of_trampolines_grows_where_written_memory_may_not_become_code(work):
    work.needs_native("PR_SET_MDWE")
    work.c("""
        #include <sys/prctl.h>
        int main(void) { return prctl(65 /* PR_SET_MDWE */, 1, 0, 0, 0) ? 77 : getppid() <= 0; }
    """)

    run = work.record("./app", LIBCALLS="getppid")

    if run.status == 77:
        pytest.skip("it needs Linux 6.3")
    assert (run.status, run.stderr, run.trace.calls) == (0, "", {"main": 1, "getppid": 1})


def test_unsafe_functions_are_skipped_and_listed(work):
    work.needs_native("vfork")
    work.c("""
        int main(void) {
            static jmp_buf target;
            if (!setjmp(target)) longjmp(target, 1);
            pid_t child = vfork();
            if (!child) _exit(0);
            reap(child);
            return !dlsym(dlopen(NULL, RTLD_NOW), "puts");
        }
    """)

    trace = work.profile("./app", LIBCALLS="*")

    assert skipped(trace) == dict.fromkeys(["_setjmp", "longjmp", "vfork", "dlopen", "dlsym"], "unsafe")
    assert set(trace.calls) == {"main", "_exit", "waitpid"}
    assert "vfork" in trace.report("--view", "health")


def test_cxx_names_are_matched_demangled_and_rules_apply(work):
    work.cxx("""
        void *volatile kept;
        int main() { REPEAT(5) { kept = operator new(8); operator delete(kept); } }
    """)

    trace = work.profile("./app", LIBCALLS="operator *;malloc", FILTER="count=operator delete")

    assert trace.row("operator new")["module"].startswith("libstdc++")
    assert trace.paths["main;operator new;malloc"] == 5
    assert [trace.row("operator delete")[field] for field in ("calls", "timed_calls")] == [5, 0]


@both_compilers
def test_signals_that_land_in_the_stubs_disturb_nothing(work):
    library(work, "int step(int n) { return n + 1; }")
    work.c("""
        #include <execinfo.h>
        #include <sys/time.h>
        int step(int);
        static volatile long signals, short_traces;
        void on_signal(int number) {
            void *frames[32];
            short_traces += backtrace(frames, 32) < 5;
            signals += step(0);
        }
        int main(void) {
            void *frame;
            backtrace(&frame, 1);
            signal(SIGALRM, on_signal);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
            int steps = 0;
            while (signals < 3000) steps = step(steps);
            signal(SIGALRM, SIG_IGN);
            printf("steps=%d signals=%ld short_traces=%ld\\n", steps, signals, short_traces);
        }
    """, *WITH_LIBRARY)

    run = work.record("./app", LIBCALLS="step", THROTTLE="off")

    assert run.status == 0
    # On aarch64 the program's own linkage stubs have no unwind tables.
    assert run.printed["short_traces"] == 0 or work.product.machine == "aarch64"
    assert run.trace.ended("step") == {"return": run.printed["steps"] + run.printed["signals"]}
    assert set(run.trace.paths) <= {"main", "main;step", "main;on_signal", "main;on_signal;step",
                                    "main;step;on_signal", "main;step;on_signal;step"}


def test_a_system_program_is_profiled_by_its_library_calls_alone(work):
    work.needs_native("the system's programs")
    work.write("lines", "".join(f"{n * 7919 % 1000}\n" for n in range(1000)))

    trace = profile_unchanged(work, "sort", "lines", LIBCALLS="*")

    assert trace.calls["fwrite_unlocked"] == 1000
    assert {row["module"] for row in trace.rows} == {"libc.so.6"}


def test_an_interpreter_with_threads_and_extension_modules_runs_as_before(work):
    work.needs_native("the system's programs")
    script = ("import json, threading, zlib, ctypes\n"
              "threads = [threading.Thread(target=lambda: zlib.crc32(b'x' * 9999)) for _ in range(4)]\n"
              "[thread.start() for thread in threads]; [thread.join() for thread in threads]\n"
              "print(json.dumps(ctypes.CDLL(None).abs(-3)))")

    trace = profile_unchanged(work, "/usr/bin/python3", "-c", script, LIBCALLS="*")

    assert (trace.calls["pthread_create"], trace.calls["crc32"], trace.calls["ffi_call"]) == (4, 4, 1)


def test_no_file_appears_until_a_chosen_function_is_called(work):
    work.needs_native("the system's programs")
    run = work.record("bash", "-c", "f() { return 1; }; f; true", LIBCALLS="no_such_function")

    assert (run.status, run.stderr, work.files()) == (0, "", [])
