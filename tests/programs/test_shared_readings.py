"""Hooks with only plain instructions between them share a reading of the clock. What takes time there still shows."""

import pytest

from harness.builds import both_compilers

pytestmark = both_compilers


@pytest.fixture
def timed(work):
    work.needs_machine("x86_64")

    def record(text, *arguments):
        run = work.record(work.c(text), *arguments, THROTTLE="off")
        run.trace.assert_sound()
        return run
    return record


def test_function_of_a_few_plain_instructions_takes_no_reading_of_its_own(timed):
    run = timed("""
        NOINLINE int plain(int n) { return n * 3 + 1; }
        NOINLINE int loads(volatile int *n) { return *n; }
        int main(void)
        {
            volatile int n = 1;
            REPEAT(20000)
                n = plain(loads(&n)) % 100;
        }
    """)

    assert run.trace.row("plain")["calls"] == run.trace.row("loads")["calls"] == 20000
    if run.trace.health("clock")["detail"] != "cycle counter":
        pytest.skip("only readings of the cycle counter are shared")
    assert run.trace.row("plain")["p90_ns"] == 0
    assert run.trace.row("loads")["p90_ns"] > 0


def test_page_fault_in_a_tiny_function_is_its_own(timed):
    run = timed("""
        NOINLINE void touch(volatile char *byte) { *byte = 1; }
        int main(void)
        {
            char warm, *pages = mmap(0, 2000 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(pages, 2000 * 4096, MADV_NOHUGEPAGE);
            REPEAT(100)
                touch(&warm);
            REPEAT(2000)
                touch(pages + repeat * 4096);
        }
    """)

    assert run.trace.row("touch")["p50_ns"] > 100


def test_system_call_in_a_tiny_function_is_its_own(timed):
    run = timed("""
        static const struct timespec millisecond = {0, 1000000};
        NOINLINE void nap(const struct timespec *time)
        {
            long number = SYS_nanosleep;
            __asm__ volatile("syscall" : "+a"(number) : "D"(time), "S"(0) : "rcx", "r11");
        }
        int main(void)
        {
            REPEAT(30)
                nap(&millisecond);
        }
    """)

    assert run.trace.row("nap")["min_ns"] >= 990_000


def test_signal_between_two_hooks_is_time_of_the_function_that_it_interrupts(timed):
    run = timed("""
        extern const char body_begins[], body_ends[];
        static volatile int naps;
        NOINLINE int plain(int n)
        {
            __asm__ volatile("body_begins: .rept 12; imul %0, %0; .endr; body_ends:" : "+r"(n));
            return n;
        }
        UNTRACED static void nap_if_in_body(int number, siginfo_t *info, void *context)
        {
            const char *pc = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
            if (pc >= body_begins && pc < body_ends) {
                for (long long start = now_ns(); now_ns() - start < 1000000;)
                    ;
                naps++;
            }
        }
        int main(void)
        {
            timer_t timer;
            sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = nap_if_in_body, .sa_flags = SA_SIGINFO}, NULL);
            timer_create(CLOCK_MONOTONIC, NULL, &timer);
            volatile int n = 1;
            while (naps < 10) {
                timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
                REPEAT(2000)
                    n = plain(n);
            }
            printf("naps=%d", naps);
        }
    """)

    slowest = run.trace.view("slowest", "--function", "plain", "--top", str(run.printed["naps"]))
    assert min(call["elapsed_ns"] for call in slowest) >= 990_000


def test_call_of_a_missing_weak_function_that_is_never_made_is_not_followed(timed):
    run = timed("""
        __attribute__((weak)) void missing(void);
        NOINLINE void maybe(int wanted)
        {
            if (wanted)
                missing();
        }
        int main(int argc, char **argv)
        {
            REPEAT(100)
                maybe(argc > 1);
        }
    """)

    assert run.trace.row("maybe")["calls"] == 100


def test_library_that_takes_anothers_place_is_judged_afresh(work, timed):
    libraries = [work.c(f"""
        void work(const struct timespec *time)
        {{
            long number = SYS_nanosleep;
            __asm__ volatile("{instruction}" : "+a"(number) : "D"(time), "S"(0) : "rcx", "r11");
        }}
    """, "-shared", "-fPIC", name=f"lib{name}.so") for name, instruction in (("quick", "nop; nop"), ("nap", "syscall"))]

    run = timed("""
        int main(int argc, char **argv)
        {
            for (int i = 1; i < argc; i++) {
                void *library = dlopen(argv[i], RTLD_NOW);
                void (*work)(const struct timespec *) = dlsym(library, "work");
                REPEAT(30)
                    work(&(struct timespec){0, 1000000});
                dlclose(library);
            }
        }
    """, *libraries)

    napping, = run.trace.view("functions", "--function", "module:libnap.so")
    assert napping["min_ns"] >= 990_000
