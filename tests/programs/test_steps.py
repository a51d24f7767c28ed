"""The runtime is stopped at each of its allocations in turn, to fail it or to fork there. tests/steps.c does that."""

from pathlib import Path

import pytest

API = f'#include "{Path(__file__).parents[2]}/preload/calltime.h"\n'

EVERYTHING = API + """
    static long *allocations = nullptr; /* shared with the child, and with nothing that could allocate */
    extern "C" UNTRACED bool calltime_step(bool is_allocation)
    {
        if (!allocations)
            allocations = (long *)mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        long number = is_allocation ? ++*allocations : 0;
        return number >= atol(getenv("FIRST")) && number <= atol(getenv("LAST"));
    }
    static jmp_buf back;
    static ucontext_t home, away;
    namespace shop { NOINLINE int twice(int value) { return 2 * value; } }
    extern "C" {
    NOINLINE void counted() {}
    NOINLINE void thrower() { throw 1; }
    NOINLINE void jumper() { longjmp(back, 1); }
    NOINLINE void deep(int depth) { if (depth) deep(depth - 1); }
    NOINLINE void fiber() { swapcontext(&away, &home); }
    NOINLINE void *worker(void *) { counted(); return nullptr; }
    }
    int main()
    {
        static char stack[1 << 16];
        try { thrower(); } catch (int) { deep(39); }
        if (!setjmp(back)) jumper();
        getcontext(&away);
        away.uc_stack = {stack, 0, sizeof stack}, away.uc_link = &home;
        makecontext(&away, fiber, 0);
        REPEAT(2) swapcontext(&home, &away);
        run_thread(worker, nullptr);
        void *library = dlopen("./plug.so", RTLD_NOW);
        ((void (*)())dlsym(library, "plug"))();
        dlclose(library);
        calltime_resume("counted"), calltime_filter("count=counted;time=deep"), calltime_snapshot("snapshot.zst");
        if (pid_t child = fork()) reap(child); else counted(), _exit(0);
        printf("twice=%d", shop::twice(getppid() > 0));
        fprintf(stdout, " allocations=%ld", *allocations);
    }
"""
CALLS = {"main": 1, "thrower": 1, "deep": 40, "jumper": 1, "fiber": 1, "worker": 1, "counted": 2, "plug": 1,
         "getppid": 1, "shop::twice": 1}


def record(work, env=None, **settings):
    preload = {"LD_PRELOAD": str(work.product.folder / "tests/libcalltime-steps.so")}
    return work.record("./app", env=preload | (env or {}), **settings)


@pytest.mark.parametrize("later_ones_too", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_any_allocation_may_fail(work, later_ones_too):
    work.c("void plug(void) {}", name="plug.so")
    work.cxx(EVERYTHING, "-rdynamic")
    settings = dict(FILTER="count=counted", VALUES="shop::*", LIBCALLS="getppid")
    whole = record(work, {"FIRST": "1", "LAST": "0"}, **settings)
    assert (whole.stderr, whole.trace.calls) == ("", CALLS) and whole.printed["allocations"] > 50

    for number in range(1, whole.printed["allocations"] + 1):
        (work / "out.zst").unlink(missing_ok=True)

        run = record(work, {"FIRST": str(number), "LAST": str(10**6 if later_ones_too else number)}, **settings)

        assert (number, run.status, run.printed.get("twice")) == (number, 0, 2)
        assert "calltime: " in run.stderr, number
        if run.trace.path.exists() and run.trace.try_report().returncode == 0:
            rows = run.trace.view("functions", "--columns", "name,calls")  # source lines would be slow to read
            for name, calls in CALLS.items():
                assert sum(row["calls"] for row in rows if row["name"] == name) <= calls, (number, name)


def test_a_fork_at_any_step_of_another_thread_finds_whole_names_and_rules(work):
    for name in "first", "second":
        work.c(f"void {name}(void) {{}}", name=f"lib{name}.so")
    work.c(API + """
        void first(void), second(void);
        NOINLINE void left(void) {}
        NOINLINE void right(void) {}
        static __thread int is_watched;
        static sem_t asked, answered;
        static int is_done;
        UNTRACED _Bool calltime_step(_Bool is_allocation)
        {
            if (is_watched)
                sem_post(&asked), sem_wait(&answered);
            return 0;
        }
        static void *worker(void *unused)
        {
            is_watched = 1;
            first();
            calltime_filter("off=le*;off=ri*");
            is_watched = 0, is_done = 1;
            sem_post(&asked);
            return unused;
        }
        int main(void)
        {
            pthread_t thread;
            int children = 0;
            pthread_create(&thread, NULL, worker, NULL);
            for (pid_t child; !sem_wait(&asked) && !is_done; children++, reap(child), sem_post(&answered))
                if (!(child = fork()))
                    second(), first(), left(), right(), _exit(0);
            pthread_join(thread, NULL);
            printf("children=%d", children);
        }
    """, "-rdynamic", "./libfirst.so", "./libsecond.so")

    run = record(work, FILTER="off=left;off=right")

    children = run.printed["children"]
    assert (run.status, run.stderr) == (0, "") and children > 10
    assert {(row["name"], row["module"]): row["calls"] for row in run.trace.rows} == {
        ("main", "app"): 1, ("worker", "app"): 1,
        ("first", "libfirst.so"): children + 1, ("second", "libsecond.so"): children}
