"""Many processes, one recording."""

import pytest

from harness import process
from harness.builds import every_build, timed_and_counted


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_script_runs_many_programs_into_one_file(work, ticks, shell):
    trace = work.profile(shell, "-c", "for n in 1 2 3 4 5 6 7 8; do ./ticks ${n}0000 & done; wait; ./ticks 1")

    assert trace.paths == {"main": 9, "main;tick": 360001}
    assert work.files("out*") == ["out.zst"]


def test_parallel_make_runs_many_programs_into_one_file(work, ticks):
    work.write("Makefile", "%.job:\n\t@./ticks $*\n")

    trace = work.profile("make", "-j8", *(f"{count}.job" for count in range(1, 61)), env={"MAKEFLAGS": ""})

    assert trace.paths == {"main": 60, "main;tick": sum(range(1, 61))}
    assert work.files("out*") == ["out.zst"]
    work.run("zstd", "-t", "out.zst")


def test_clean_exit_seals_a_killed_sibling(work, ticks):
    trace = work.profile("sh", "-c", "exec 2>/dev/null; ./ticks 100 kill; ./ticks 5")

    assert trace.calls["tick"] == 105
    assert trace.ended("main") == {"return": 1, "unfinished": 1}
    assert work.files("out*") == ["out.zst"]


@every_build
@timed_and_counted
def test_fork_from_one_thread_while_others_are_busy(work, throttle):
    run = work.record(work.c("""
        static _Atomic long spins, stop;
        static void spin(void) { spins++; }
        static void *spinner(void *unused) { while (!stop) spin(); return unused; }
        static void in_child(void) {}
        static void split(void) { pid_t child = fork(); if (!child) in_child(), exit(0); reap(child); }
        static void *forker(void *unused) { REPEAT(20) split(); return unused; }
        int main(void)
        {
            pthread_t busy;
            pthread_create(&busy, NULL, spinner, NULL);
            while (!spins)
                sched_yield();
            run_thread(forker, NULL);
            stop = 1;
            pthread_join(busy, NULL);
            printf("spins=%ld", spins);
        }
    """), THROTTLE=throttle)

    assert (run.status, run.stderr) == (0, "")
    run.trace.assert_paths({"main": 1, "spinner": 1, "spinner;spin": run.printed["spins"],
                            "forker": 1, "forker;split": 20, "forker;split;in_child": 20})
    assert run.trace.ended("split") == {"return": 20}
    run.trace.assert_sound()


@pytest.mark.parametrize("fork", ["fork()", "_Fork()", "syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)"])
@pytest.mark.parametrize("leave", ["exit(0)", "_exit(0)", "syscall(SYS_exit_group, 0)"])
def test_child_continues_beneath_inherited_frames_however_it_is_made_and_ends(work, fork, leave):
    trace = work.profile(work.c(f"""
        static void in_parent(void) {{}}
        static void in_child(void) {{}}
        static void split(void)
        {{
            in_parent();
            pid_t child = {fork};
            REPEAT(100000) child ? in_parent() : in_child();
            child ? reap(child) : (void){leave};
        }}
        int main(void) {{ split(); }}
    """))

    assert trace.paths == {"main": 1, "main;split": 1, "main;split;in_parent": 100001, "main;split;in_child": 100000}
    assert work.files("out*") == ["out.zst"]


def test_clone_onto_a_new_stack(work):
    trace = work.profile(work.c("""
        static char stack[1 << 18];
        static void step(void) {}
        static int cloned(void *unused) { REPEAT(3) step(); return 0; }
        int main(void) { reap(clone(cloned, stack + sizeof stack, SIGCHLD, NULL)); step(); }
    """))

    assert trace.calls == {"main": 1, "cloned": 1, "step": 4}
    assert trace.paths["main;step"] == 1
    assert trace.ended("main") == {"return": 1}


@pytest.mark.parametrize("call", ['execl("/no/such", "x", NULL)', 'execvp("no-such-program", argv)',
                                  'execve("/no/such", argv, environ)'])
def test_recording_goes_on_after_a_failed_exec(work, call):
    trace = work.profile(work.c(f"""
        static void step(void) {{}}
        static int try_exec(char **argv) {{ step(); {call}; int error = errno; step(); return error; }}
        int main(int argc, char **argv) {{ REPEAT(3) if (try_exec(argv) != ENOENT) return 1; step(); }}
    """))

    assert trace.paths == {"main": 1, "main;try_exec": 3, "main;try_exec;step": 6, "main;step": 1}
    assert (trace.ended("main"), trace.ended("try_exec")) == ({"return": 1}, {"return": 3})


def test_exec_from_a_second_thread_keeps_both_threads_calls(work, ticks):
    trace = work.profile(work.c("""
        static void step(void) {}
        static void *replace(void *unused) { execl("./ticks", "ticks", "5", NULL); return unused; }
        int main(void) { REPEAT(9) step(); run_thread(replace, NULL); }
    """))

    assert trace.paths == {"main": 2, "main;step": 9, "replace": 1, "main;tick": 5}
    assert trace.ended("replace") == {"unfinished": 1}


def test_exit_while_other_threads_are_still_calling(work):
    run = work.record(work.c("""
        static _Atomic long completed;
        static void spin(void) {}
        static void *spinner(void *unused) { for (;; completed++) spin(); }
        int main(void)
        {
            pthread_t thread;
            REPEAT(3) pthread_create(&thread, NULL, spinner, NULL);
            while (completed < 500000)
                sched_yield();
            printf("completed=%ld", completed);
        }
    """))

    assert (run.status, run.stderr) == (0, "")
    assert run.trace.calls["spin"] >= run.printed["completed"]
    assert run.trace.ended("spinner").keys() == {"unfinished"}
    run.trace.assert_sound()


@pytest.mark.parametrize("count", [3, 1000000])
@timed_and_counted
def test_report_on_a_running_program_has_everything_so_far(work, ticks, count, throttle):
    with work.start(ticks, count, "wait", THROTTLE=throttle) as running:
        process.wait_until_waiting(running)
        so_far = work.trace()
        so_far.assert_paths({"main": 1, "main;tick": count})
        assert so_far.ended("main") == {"unfinished": 1}
        so_far.assert_sound()
        process.finish(running)

    work.trace().assert_paths({"main": 1, "main;tick": 2 * count})


@timed_and_counted
def test_reports_on_a_busy_program_never_go_back_or_see_damage(work, throttle):
    app = work.c("""
        static void step(void) {}
        static void *busy(void *unused) { for (;; usleep(500)) REPEAT(10000) step(); }
        int main(void) { pthread_t thread; pthread_create(&thread, NULL, busy, NULL); step(); wait_for_test(); }
    """)

    counts = []
    with work.start(app, THROTTLE=throttle) as running:
        process.wait_until_waiting(running)
        while len(set(counts)) < 8:
            trace = work.trace()
            trace.assert_sound()
            counts.append(trace.calls["step"])
        process.finish(running)

    assert counts == sorted(counts)


def test_child_that_cannot_reach_the_trace_counts_its_calls_as_lost(work):
    run = work.record(work.c("""
        NOINLINE void job(void) { __asm__ volatile(""); }
        int main(void)
        {
            pid_t child = fork();
            if (!child) {
                setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
                REPEAT(100) job();
                _exit(0);
            }
            reap(child);
        }
    """))

    assert run.status == 0 and "forked process" in run.warning
    assert (run.trace.summary["complete"], run.trace.summary["lost_calls"]) == (False, 100)


def test_fork_while_another_thread_meets_new_code_never_hangs_the_child(work):
    names = [f"f{number}" for number in range(2000)]
    work.c("".join(f"NOINLINE void {name}(void) {{}}\n" for name in names)
           + "void all(void) {" + "".join(f"{name}();" for name in names) + "}", "-O0", name="libmany.so")

    trace = work.profile(work.c("""
        static volatile int stop;
        NOINLINE void fresh(void) { __asm__ volatile(""); }
        static void *reload(void *unused)
        {
            while (!stop) {
                void *library = dlopen("./libmany.so", RTLD_NOW);
                ((void (*)(void))dlsym(library, "all"))();
                dlclose(library);
            }
            return unused;
        }
        int main(void)
        {
            pthread_t thread;
            pthread_create(&thread, NULL, reload, NULL);
            REPEAT(200) {
                pid_t child = fork();
                if (!child)
                    fresh(), _exit(0);
                reap(child);
            }
            stop = 1;
            pthread_join(thread, NULL);
        }
    """))

    assert trace.paths["main;fresh"] == 200


def test_execveat_ends_the_image_like_any_exec(work):
    trace = work.profile(work.c("""
        int main(int, char **argv) { usleep(20000); return execveat(AT_FDCWD, "/bin/true", argv, environ, 0); }
    """, "-std=gnu2x"))

    assert trace.row("main")["total_ns"] >= 20e6


def test_dlclose_on_threads_without_calls_takes_no_memory_for_good(work):
    work.c("void plug(void) {}", name="plug.so")
    run = work.record(work.c("""
        UNTRACED static void *reload(void *unused) { dlclose(dlopen("./plug.so", RTLD_NOW)); return unused; }
        UNTRACED static long pages(void) { long all; return fscanf(fopen("/proc/self/statm", "r"), "%ld", &all), all; }
        int main(void)
        {
            run_thread(reload, NULL);
            long before = pages();
            REPEAT(100) run_thread(reload, NULL);
            printf("grown=%ld", pages() - before);
        }
    """))

    assert run.printed["grown"] < 100
