"""The hooks of counted functions are patched. Counts stay exact, and the program is unharmed.

sources/patching.h lets a program wait for its own patches, so no test here passes without them."""

import signal
from pathlib import Path

import pytest

from harness import process
from harness.builds import both_compilers, every_build
from test_levels import API, counts
from test_sandbox import forbidding

PATCHING = API + '#include "patching.h"\n'

# It has a result, so its exit hook is called and not jumped to. That makes two patches.
HOT = PATCHING + """
    static volatile long calls;
    WATCHED long hot(void) { return ++calls; }
    #define PRINT_CALLS() (printf("hot=%ld\\n", calls), fflush(stdout))
"""

# Any machine, however slow or emulated, exceeds this budget. Otherwise it is as the default.
TIGHT = "0.01%"

TINY = 'NOINLINE void tiny(void) { __asm__ volatile(""); }\n'


def throttled(trace):
    return {row["name"] for row in trace.rows if row["throttled"]}


def record_exactly(work, app, *arguments, status=0, **settings):
    """The program prints NAME=CALLS for some of its functions, and no frame's end has to be guessed."""
    run = work.record(app, *arguments, **{"THROTTLE": TIGHT} | settings)
    assert (run.status, run.stderr) == (status, "")
    run.trace.assert_sound()
    expected = {name: calls for name, calls in run.printed.items() if name in run.trace.calls}
    assert expected and {name: run.trace.calls[name] for name in expected} == expected
    assert [row["name"] for row in run.trace.rows if row["ended"]["inferred"]] == []
    return run


# What is patched

LINKS = {"usual": [], "no-plt": ["-fno-plt"], "no-pie": ["-no-pie", "-fno-pic"],
         "branch-protection": ["-fcf-protection", "-Wl,-z,ibtplt"]}


@every_build
@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS, indirect=True)
def test_hot_hooks_are_patched_and_no_code_is_left_writable(work, link):
    run = record_exactly(work, work.c(HOT + """
        static volatile long jumps;
        WATCHED void jumping(void) { jumps++; } /* optimised, it jumps to its exit hook */
        int main(void)
        {
            int before = writable_code();
            UNTIL_PATCHES(4) hot(), jumping();
            printf("jumping=%ld writable=%d ", jumps, writable_code() - before);
            PRINT_CALLS();
        }
    """, *link))

    assert run.printed["writable"] == 0
    assert throttled(run.trace) == {"hot", "jumping"}


def test_nothing_is_patched_while_every_call_is_timed(work):
    run = record_exactly(work, work.c(HOT + """
        int main(void) { REPEAT(500000) hot(); printf("patches=%d ", patches()); PRINT_CALLS(); }
    """), THROTTLE="off")

    assert run.printed["patches"] == 0


@both_compilers
@pytest.mark.parametrize("forbidden", [[], ["madvise"]], ids=["free", "without-madvise"])
def test_code_that_the_program_made_writable_stays_so(work, forbidden):
    work.needs_native("the kernel's own view of a page's protection")
    run = record_exactly(work, work.c(forbidding(forbidden) + HOT + """
        static volatile long others;
        WATCHED long other(void) { return ++others; }
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            char *start = (char *)((uintptr_t)__start_watched & -4096);
            mprotect(start, (char *)__stop_watched - start, PROT_READ | PROT_WRITE | PROT_EXEC);
            sandbox();
            UNTIL_PATCHES(4) other();
            *(volatile char *)other = *(volatile char *)other;
            printf("other=%ld ", others);
            PRINT_CALLS();
        }
    """))

    assert throttled(run.trace) == {"hot", "other"}


@both_compilers
def test_exit_hook_that_two_functions_share_still_ends_the_timed_one(work):
    run = record_exactly(work, work.c(PATCHING + """
        static volatile long lefts, rights;
        INLINED void left(void) { lefts++; }
        INLINED void right(void) { rights++; }
        WATCHED void either(long which) { if (which) left(); else right(); }
        int main(void)
        {
            UNTIL_PATCHES(1) either(repeat % 64);
            for (long long end = now_ns() + 30000000; now_ns() < end;)
                REPEAT(64) either(repeat);
            printf("left=%ld right=%ld", lefts, rights);
        }
    """, "-Os"), FILTER="time=*;count=left;count=either")

    assert run.trace.ended("right") == {"return": run.printed["right"]}


@every_build
def test_recursion_drops_to_counting_beneath_its_own_timed_frames(work):
    run = record_exactly(work, work.c(PATCHING + """
        static volatile long calls;
        WATCHED long descend(int depth);
        UNTRACED NOINLINE static void at_the_bottom(void)
        {
            UNTIL_PATCHES(1) descend(0);
            for (long long end = now_ns() + 20000000; now_ns() < end;)
                descend(0);
        }
        WATCHED long descend(int depth)
        {
            calls++;
            if (depth == 1)
                at_the_bottom();
            return depth > 1 ? descend(depth - 1) + 1 : 0;
        }
        int main(void) { descend(5); UNTIL_PATCHES(2) descend(0); printf("descend=%ld", calls); }
    """, "-fno-inline"), THROTTLE="100:1s")

    assert run.trace.ended("descend") == {"return": 105}
    assert run.trace.row("descend")["total_ns"] >= 10e6


ELSEWHERE = {
    "thread": """
        static sem_t inside, may_leave;
        static pthread_t thread;
        UNTRACED static void hold(void) { sem_post(&inside); sem_wait(&may_leave); }
        static void *other(void *unused) { shared(hold); return unused; }
        UNTRACED static void open_frame(void) { pthread_create(&thread, NULL, other, NULL); sem_wait(&inside); }
        UNTRACED static void close_frame(void) { sem_post(&may_leave); pthread_join(thread, NULL); }
    """,
    "fiber": """
        static ucontext_t home, away;
        UNTRACED static void hold(void) { swapcontext(&away, &home); }
        static void other(void) { shared(hold); }
        UNTRACED static void close_frame(void) { swapcontext(&home, &away); }
        UNTRACED static void open_frame(void)
        {
            static char stack[1 << 17];
            getcontext(&away);
            away.uc_stack = (stack_t){stack, 0, sizeof stack}, away.uc_link = &home;
            makecontext(&away, other, 0);
            swapcontext(&home, &away);
        }
    """,
}


@both_compilers
@pytest.mark.parametrize("where", ELSEWHERE)
def test_exit_is_not_silenced_while_a_timed_frame_is_open_elsewhere(work, where):
    run = record_exactly(work, work.c(PATCHING + """
        static volatile long calls;
        WATCHED long shared(void (*inside)(void)) { if (inside) inside(); return ++calls; }
    """ + ELSEWHERE[where] + """
        int main(void)
        {
            open_frame();
            UNTIL_PATCHES(1) shared(NULL);
            for (long long end = now_ns() + 30000000; now_ns() < end;)
                shared(NULL);
            printf("while_open=%d ", patches());
            close_frame();
            UNTIL_PATCHES(2) shared(NULL);
            printf("shared=%ld", calls);
        }
    """), THROTTLE="100:1s")

    assert run.printed["while_open"] == 1
    assert run.trace.ended("shared") == {"return": 101}


PLUG_IN = '#include "patching.h"' + """
    static volatile long calls;
    WATCHED static long NAME(void) { return ++calls; }
    long plug(void) { UNTIL_PATCHES(2) NAME(); return calls; }
    void once(void) { NAME(); }
"""


@both_compilers
def test_plug_ins_are_patched_each_time_that_they_are_loaded(work):
    for name in "first", "second":
        work.c(PLUG_IN, f"-DNAME={name}", name=f"{name}.so")

    run = record_exactly(work, work.c(API + """
        int main(void)
        {
            long calls[2] = {0};
            REPEAT(6) {
                void *library = dlopen(repeat % 2 ? "./second.so" : "./first.so", RTLD_NOW);
                calltime_filter("count=first;count=second");
                calls[repeat % 2] += ((long (*)(void))dlsym(library, "plug"))() + 1;
                calltime_filter("time=*");
                ((void (*)(void))dlsym(library, "once"))();
                dlclose(library);
            }
            printf("first=%ld second=%ld", calls[0], calls[1]);
        }
    """))

    assert run.trace.ended("first") == run.trace.ended("second") == {"return": 3}


@both_compilers
def test_import_whose_entry_hook_has_been_patched_is_not_counted_twice(work):
    work.c(HOT + "long warm_up(void) { UNTIL_PATCHES(2) hot(); return calls; }", "-Wl,-Bsymbolic", name="libhot.so")
    work.c("long hot(void); void late(void) { REPEAT(1000) hot(); }", name="late.so")

    record_exactly(work, work.c("""
        long warm_up(void);
        int main(void)
        {
            printf("hot=%ld", warm_up() + 1000);
            ((void (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "late"))();
        }
    """, "libhot.so", "-Wl,-rpath,$ORIGIN"), LIBCALLS="*")


# Levels that change after patching

@every_build
def test_program_pauses_resumes_and_times_a_patched_function(work):
    run = work.record(work.c(HOT + """
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            calltime_pause("hot");
            REPEAT(5000) hot(), calls--;
            calltime_resume("hot");
            REPEAT(5000) hot();
            calltime_filter("time=hot");
            printf("patches=%d ", patches());
            REPEAT(700) hot();
            calltime_filter("count=hot");
            UNTIL_PATCHES(2) hot();
            PRINT_CALLS();
        }
    """), FILTER="count=hot")

    assert (run.status, run.stderr, run.printed["patches"]) == (0, "", 1)
    assert counts(run.trace)["hot"] == (run.printed["hot"], 700)
    assert run.trace.ended("hot") == {"return": 700}


def test_restart_zeroes_the_count_of_a_patched_function(work):
    trace = work.profile(work.c(HOT + """
        int main(void) { UNTIL_PATCHES(2) hot(); calltime_restart("hot"); REPEAT(5000) hot(); }
    """), THROTTLE=TIGHT)

    assert trace.calls == {"main": 1, "hot": 5000}


@both_compilers
def test_commands_reach_a_program_that_runs_nothing_but_patched_hooks(work):
    app = work.c(HOT + """
        int main(void) { UNTIL_PATCHES(2) hot(); REPEAT(4) { wait_for_test(); REPEAT(5000) hot(); } }
    """)

    def round_after(*command):
        before = counts(work.trace())["hot"]
        process.succeed([work.product.control, command[0], "out.zst", *command[1:]], work.folder)
        print(file=child.stdin, flush=True)
        process.wait_until_waiting(child)
        return tuple(now - then for now, then in zip(counts(work.trace())["hot"], before))

    with work.start(app, THROTTLE=TIGHT) as child:
        process.wait_until_waiting(child)
        assert round_after("pause") == (0, 0)
        assert round_after("resume") == (5000, 0)
        assert round_after("filter", "time=hot") == (5000, 5000)
        process.finish(child)

    assert work.trace().ended("hot").keys() == {"return"}


@both_compilers
def test_levels_flip_while_eight_threads_run_throw_fork_and_take_signals(work):
    work.needs_native("a fork that is safe while other threads run")
    app = work.compile("flipping_levels.cc", f"-I{Path(__file__).parents[2]}/preload")

    run = record_exactly(work, app)

    assert run.printed["undone"] >= 20 and run.printed["writable"] == 0
    assert run.printed["forks"] > 0 and run.printed["on_signal"] > 0
    assert run.trace.ended("leaf").keys() == run.trace.ended("middle").keys() == {"return"}
    assert run.trace.ended("descend").keys() == {"exception"}


# Processes

@both_compilers
def test_counts_of_patched_functions_survive_a_kill(work):
    record_exactly(work, work.c(HOT + """
        static void *other(void *unused) { REPEAT(12345) hot(); return unused; }
        int main(void) { UNTIL_PATCHES(2) hot(); run_thread(other, NULL); hot(); PRINT_CALLS(); raise(SIGKILL); }
    """), status=-signal.SIGKILL)


def calls_by_process(work, name):
    return {int(path.stem): work.trace(path.name).calls.get(name, 0) for path in work.folder.glob("[0-9]*.zst")}


@pytest.mark.parametrize("fork", ["fork()", "_Fork()", "syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)"],
                         ids=["fork", "_Fork", "clone"])
def test_child_counts_its_calls_of_patched_functions_as_its_own(work, fork):
    if fork != "fork()":
        work.needs_native("MADV_WIPEONFORK")
    run = work.record(work.c(HOT + f"""
        int main(void)
        {{
            UNTIL_PATCHES(2) hot();
            pid_t child = {fork};
            REPEAT(child ? 3000 : 5000) hot();
            if (!child)
                _exit(0);
            reap(child);
            printf("parent=%d child=%d ", getpid(), child);
            PRINT_CALLS();
        }}
    """), OUTPUT="%p.zst", THROTTLE=TIGHT)

    assert (run.status, run.stderr) == (0, "")
    assert calls_by_process(work, "hot") == {run.printed["parent"]: run.printed["hot"], run.printed["child"]: 5000}


def test_calls_of_a_vforked_child_are_counted_once(work):
    work.needs_native("a vfork that shares memory")
    record_exactly(work, work.c(HOT + """
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            pid_t child = vfork();
            REPEAT(5000) hot();
            if (!child)
                _exit(0);
            reap(child);
            PRINT_CALLS();
        }
    """))


def test_child_of_a_handler_that_interrupted_a_stub_leaves_its_parents_count_alone(work):
    work.needs_native("signals between any two instructions")
    run = work.record(work.c(HOT + """
        static volatile int forks, is_child;
        UNTRACED static void split(int number)
        {
            pid_t child = fork();
            if (!(is_child = !child))
                reap(child), forks++, ualarm(100, 0);
        }
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            signal(SIGALRM, split);
            ualarm(100, 0);
            while (forks < 200 && !is_child)
                hot();
            signal(SIGALRM, SIG_IGN);
            if (is_child)
                _exit(0);
            printf("parent=%d ", getpid());
            PRINT_CALLS();
        }
    """), OUTPUT="%p.zst", THROTTLE=TIGHT)

    assert (run.status, run.stderr) == (0, "")
    assert work.trace(f"{run.printed['parent']}.zst").calls["hot"] == run.printed["hot"]


# Where code may not be changed

def test_functions_are_counted_without_patches_where_code_may_never_be_written(work):
    work.needs_native("PR_SET_MDWE")
    app = work.c(HOT + """
        #include <sys/prctl.h>
        int main(void)
        {
            enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
            if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
                return puts("unsupported") < 0;
            REPEAT(3000000) hot();
            printf("patches=%d ", patches());
            PRINT_CALLS();
        }
    """)
    if "unsupported" in work.run(app).stdout:
        pytest.skip("it needs PR_SET_MDWE, which came with Linux 6.3")

    run = record_exactly(work, app)

    assert (run.printed["patches"], throttled(run.trace)) == (0, {"hot"})


@both_compilers
def test_function_whose_patch_can_no_longer_be_undone_stays_counted(work):
    work.needs_native("seccomp")
    run = record_exactly(work, work.c(forbidding(["mprotect"]) + HOT + TINY + """
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            sandbox();
            calltime_filter("time=hot;count=tiny");
            REPEAT(1000000) hot(), tiny();
            calltime_pause("hot");
            hot(), calls--;
            calltime_resume("hot");
            hot();
            printf("tiny=1000000 ");
            PRINT_CALLS();
        }
    """), FILTER="count=hot")

    assert (run.trace.row("hot")["timed_calls"], throttled(run.trace)) == (0, {"hot"})


def test_code_is_not_made_writable_if_it_could_not_be_protected_again(work):
    work.needs_native("seccomp")
    refusing = forbidding([]).replace("BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)", """
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, __builtin_offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ, PROT_READ | PROT_EXEC, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)""")

    run = record_exactly(work, work.c(refusing + HOT + """
        int main(void)
        {
            UNTIL_PATCHES(2) hot();
            sandbox();
            calltime_filter("time=hot");
            printf("writable=%d ", writable_code());
            PRINT_CALLS();
        }
    """))

    assert run.printed["writable"] == 0


# Unwinding from within a stub

IN_STUB = """
    #ifdef __x86_64__
    #define PC(context) ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]
    #else
    #define PC(context) ((ucontext_t *)context)->uc_mcontext.pc
    #endif
    UNTRACED static int is_in_stub(void *context) { Dl_info module; return !dladdr((void *)PC(context), &module); }
    UNTRACED static void handle(void (*handler)(int, siginfo_t *, void *))
    {
        struct sigaction action = {};
        action.sa_sigaction = handler, action.sa_flags = SA_SIGINFO;
        sigaction(SIGALRM, &action, NULL);
    }
"""


@both_compilers
def test_backtrace_and_timed_handler_find_their_way_out_of_a_stub(work):
    run = record_exactly(work, work.c(HOT + IN_STUB + """
        #include <execinfo.h>
        static volatile long alarms, in_stub, lost;
        static void *volatile return_from_serve;
        void on_alarm(int number, siginfo_t *info, void *context)
        {
            void *frames[32];
            alarms++;
            if (!is_in_stub(context))
                return;
            int count = backtrace(frames, 32);
            while (count && frames[count - 1] != return_from_serve)
                count--;
            in_stub++, lost += !count;
        }
        NOINLINE void serve(void)
        {
            return_from_serve = __builtin_return_address(0);
            ualarm(500, 500);
            while (in_stub < 100)
                hot();
            signal(SIGALRM, SIG_IGN);
        }
        int main(void)
        {
            void *frame;
            backtrace(&frame, 1);
            UNTIL_PATCHES(2) hot();
            handle(on_alarm);
            serve();
            printf("lost=%ld on_alarm=%ld ", lost, alarms);
            PRINT_CALLS();
        }
    """), FILTER="time=*;count=hot", SAMPLE="off")

    assert run.printed["lost"] == 0
    assert run.trace.paths == {"main": 1, "main;serve": 1, "main;serve;on_alarm": run.printed["on_alarm"]}


@both_compilers
def test_cancellation_in_a_stub_runs_destructors(work):
    work.c(HOT + """
        void warm_up(void) { UNTIL_PATCHES(2) hot(); }
        void spin(void) { for (;;) hot(); }
    """, name="hot.o")
    run = work.record(work.cxx(IN_STUB + """
        extern "C" void warm_up(), spin();
        static int destroyed;
        struct Guard { UNTRACED ~Guard() { destroyed++; } };
        UNTRACED static void on_alarm(int, siginfo_t *, void *context)
        {
            if (!is_in_stub(context))
                return;
            pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
            pthread_cancel(pthread_self());
        }
        static sigset_t alarms;
        extern "C" void *doomed(void *)
        {
            Guard guard;
            pthread_sigmask(SIG_UNBLOCK, &alarms, nullptr);
            spin();
            return nullptr;
        }
        int main()
        {
            warm_up();
            sigaddset(&alarms, SIGALRM);
            pthread_sigmask(SIG_BLOCK, &alarms, nullptr);
            handle(on_alarm);
            ualarm(500, 500);
            REPEAT(30) run_thread(doomed, nullptr);
            printf("destroyed=%d", destroyed);
        }
    """, "hot.o"), FILTER="count=hot")

    assert (run.status, run.stderr, run.printed) == (0, "", {"destroyed": 30})
    assert run.trace.ended("doomed") == run.trace.ended("spin") == {"thread_exit": 30}
