"""Handlers hang beneath what they interrupt, even when that is a hook."""

import pytest

from harness.builds import every_build, timed_and_counted

either_stack = pytest.mark.parametrize("flags", ["0", "SA_ONSTACK"])

HANDLE = """
    #include <sys/time.h>
    UNTRACED static void handle(int signal, void (*handler)(int), int flags)
    {
        static char stack[1 << 18];
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
        sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    }
    UNTRACED static timer_t send_every(long ns, int signal)
    {
        timer_t timer;
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal}, &timer);
        timer_settime(timer, 0, &(struct itimerspec){{0, ns}, {0, ns}}, NULL);
        return timer;
    }
"""


@every_build
@either_stack
def test_jump_from_an_inner_handler_to_an_outer_one(work, flags):
    trace = work.profile(work.c(HANDLE + f"""
        static sigjmp_buf back;
        static void step(void) {{}}
        static void third(int signal) {{ siglongjmp(back, 1); }}
        static void second(int signal) {{ raise(SIGHUP); }}
        static void first(int signal) {{ if (!sigsetjmp(back, 1)) raise(SIGUSR2); step(); }}
        int main(void)
        {{
            handle(SIGUSR1, first, 0), handle(SIGUSR2, second, {flags}), handle(SIGHUP, third, 0);
            REPEAT(2) raise(SIGUSR1), step();
        }}
    """))

    assert trace.paths == {"main": 1, "main;first": 2, "main;first;second": 2, "main;first;second;third": 2,
                           "main;first;step": 2, "main;step": 2}
    assert trace.ended("second") == trace.ended("third") == {"longjmp": 2}
    assert trace.ended("first") == {"return": 2}


@every_build
@either_stack
@timed_and_counted
def test_two_storms_that_interrupt_each_other_lose_no_call(work, flags, throttle):
    run = work.record(work.c(HANDLE + f"""
        static _Atomic long steps, firsts, seconds;
        static void step(void) {{ steps++; }}
        static void first(int signal) {{ firsts++; REPEAT(30) step(); }}
        static void second(int signal) {{ seconds++; REPEAT(30) step(); }}
        int main(void)
        {{
            handle(SIGUSR1, first, 0), handle(SIGUSR2, second, {flags});
            timer_t a = send_every(101000, SIGUSR1), b = send_every(103000, SIGUSR2);
            while (firsts < 1000 || seconds < 1000)
                step();
            timer_delete(a), timer_delete(b);
            printf("step=%ld first=%ld second=%ld", steps, firsts, seconds);
        }}
    """), THROTTLE=throttle)

    assert (run.status, run.stderr) == (0, "")
    assert run.trace.calls == run.printed | {"main": 1}
    assert all(row["ended"]["return"] == row["timed_calls"] for row in run.trace.rows)
    assert all(path.startswith("main") for path in run.trace.paths)
    if throttle == "off":
        assert all(row["timed_calls"] == row["calls"] for row in run.trace.rows)
        assert [path for path in run.trace.paths if "step;step" in path] == []
    run.trace.assert_sound()


@every_build
@either_stack
def test_thousands_of_jumps_out_of_interrupted_hooks(work, flags):
    run = work.record(work.c(HANDLE + f"""
        static sigjmp_buf back;
        static volatile long jumps, armed;
        static void step(void) {{}}
        static void interrupt(int signal) {{ if (armed) armed = 0, jumps++, siglongjmp(back, 1); }}
        static void spin(void) {{ for (armed = 1;;) step(); }}
        int main(void)
        {{
            handle(SIGUSR1, interrupt, {flags});
            timer_t timer = send_every(100000, SIGUSR1);
            sigsetjmp(back, 1);
            if (jumps < 2000)
                spin();
            timer_delete(timer);
        }}
    """), THROTTLE="off")

    assert (run.status, run.stderr) == (0, "")
    assert run.trace.ended("spin") == {"longjmp": 2000}
    assert run.trace.ended("interrupt")["longjmp"] == 2000
    assert {path.removesuffix(";interrupt") for path in run.trace.paths} == {"main", "main;spin", "main;spin;step"}
    run.trace.assert_sound()


@every_build
def test_stack_overflow_is_handled_on_a_small_alternate_stack(work):
    trace = work.profile(work.c("""
        static sigjmp_buf back;
        static void overflowed(int signal) { siglongjmp(back, 1); }
        static void descend(void) { volatile char pad[200]; pad[0] = 0; descend(); pad[1] = 0; }
        static void afterwards(void) {}
        static void *guarded(void *unused)
        {
            long size = sysconf(_SC_MINSIGSTKSZ) + 4096, page = getpagesize();
            char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(memory, page, PROT_NONE);
            sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL);
            sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overflowed, .sa_flags = SA_ONSTACK}, NULL);
            if (!sigsetjmp(back, 1))
                descend();
            afterwards();
            return unused;
        }
        int main(void) { run_thread(guarded, NULL); }
    """, "-Wl,-z,now"))

    assert trace.ended("descend").keys() == {"longjmp"}
    assert trace.ended("overflowed") == {"longjmp": 1}
    assert trace.ended("afterwards") == trace.ended("guarded") == {"return": 1}


@every_build
def test_handler_without_unwind_tables_on_an_alternate_stack_hangs_beneath_what_it_interrupted(work):
    trace = work.profile(work.c("""
        static char alternate[1 << 16];
        NOINLINE void note(void) { __asm__ volatile(""); }
        NOINLINE void on_signal(int number) { note(); }
        NOINLINE void interrupted(void) { raise(SIGUSR1); note(); }
        int main(void)
        {
            sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
            REPEAT(3) interrupted();
        }
    """, "-g0", "-fno-asynchronous-unwind-tables"))

    assert trace.paths == {"main": 1, "main;interrupted": 3, "main;interrupted;on_signal": 3,
                           "main;interrupted;on_signal;note": 3, "main;interrupted;note": 3}


@timed_and_counted
def test_counts_stay_exact_in_a_storm_without_restartable_sequences(work, throttle):
    run = work.record(work.c("""
        static volatile long alarms;
        NOINLINE void step(void) { __asm__ volatile(""); }
        static void on_alarm(int number) { alarms++; step(); }
        int main(void)
        {
            signal(SIGALRM, on_alarm);
            ualarm(50, 50);
            REPEAT(2000000) step();
            ualarm(0, 0);
            printf("alarms=%ld\\n", alarms);
        }
    """), env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}, THROTTLE=throttle)

    run.trace.assert_sound()
    assert run.trace.calls == {"main": 1, "on_alarm": run.printed["alarms"], "step": 2000000 + run.printed["alarms"]}


def test_handler_on_an_alternate_stack_follows_an_unseen_switch_from_a_fiber_without_frames(work):
    trace = work.profile(work.c(HANDLE + """
        static ucontext_t home, away;
        static void on_signal(int signal) {}
        UNTRACED static void on_fiber(void) { raise(SIGUSR1); }
        int main(void)
        {
            static char stack[1 << 16];
            handle(SIGUSR1, on_signal, SA_ONSTACK);
            REPEAT(50) {
                getcontext(&away);
                away.uc_stack = (stack_t){stack, 0, sizeof stack}, away.uc_link = &home;
                makecontext(&away, on_fiber, 0);
                swapcontext(&home, &away);
                raise(SIGUSR1);
            }
        }
    """))

    assert trace.paths == {"main": 1, "main;on_signal": 50, "on_signal": 50}
