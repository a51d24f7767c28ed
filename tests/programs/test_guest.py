"""The runtime is a guest: its host should find nothing changed."""

import pytest

from harness.builds import both_compilers, timed_and_counted

# Makes enough calls to fill and write several buffers.
BUSY = """
    static void step(void) {}
    static void busy(void) { REPEAT(500000) step(); }
"""


def assert_same_output_as_unprofiled(work, app, throttle):
    run = work.record(app, THROTTLE=throttle)
    assert (run.status, run.stdout, run.stderr) == (0, work.run(app).stdout, "")
    run.trace.assert_sound()
    assert run.trace.calls["step"] == run.trace.calls["busy"] * 500000 > 0
    return run.trace


@timed_and_counted
def test_host_gets_the_descriptor_numbers_it_would_have_got(work, throttle):
    assert_same_output_as_unprofiled(work, work.c(BUSY + """
        int main(void) { REPEAT(3) printf("%d ", dup(0)), busy(); }
    """), throttle)


@timed_and_counted
def test_files_opened_after_closing_every_descriptor_are_left_alone(work, throttle):
    trace = work.profile(work.c(BUSY + """
        static void *in_new_thread(void *unused) { busy(); return unused; }
        int main(void)
        {
            busy();
            closefrom(3);
            int file = open("mine", O_RDWR | O_CREAT, 0600);
            write(file, "untouched", 9), lseek(file, 0, SEEK_SET);
            REPEAT(1100) dup(file);
            close(500), close(501), close(502), close(503);
            busy(), run_thread(in_new_thread, NULL);
            return lseek(file, 0, SEEK_CUR);
        }
    """), THROTTLE=throttle)

    assert (work / "mine").read_text() == "untouched"
    assert trace.calls["step"] == 1500000


@timed_and_counted
def test_closed_standard_streams_are_not_taken_over(work, throttle):
    trace = work.profile("sh", "-c", "$0 <&- >&- 2>&-", work.c(BUSY + """
        int main(void) { busy(); return (write(0, "x", 1) & write(1, "x", 1) & write(2, "x", 1)) != -1; }
    """), THROTTLE=throttle)

    assert trace.calls["step"] == 500000


@timed_and_counted
def test_host_that_has_run_out_of_descriptors_runs_on(work, throttle):
    run = work.record(work.c(BUSY + """
        int main(void)
        {
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
            while (dup(0) >= 0) {}
            busy();
            closefrom(3);
            puts("done");
        }
    """), THROTTLE=throttle)

    assert (run.status, run.stdout) == (0, "done\n")
    assert sum(run.trace.calls.values()) + run.trace.summary["lost_calls"] == 500002


@timed_and_counted
def test_programs_run_by_the_host_inherit_no_descriptor(work, throttle):
    assert_same_output_as_unprofiled(work, work.c(BUSY + """
        int main(void) { busy(); return system("env -u LD_PRELOAD ls /proc/self/fd"); }
    """), throttle)


@timed_and_counted
def test_no_thread_child_or_handler_is_added_and_no_signal_blocked(work, throttle):
    assert_same_output_as_unprofiled(work, work.c(BUSY + """
        int main(void)
        {
            busy();
            char line[256];
            for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
                if (strstr(line, "Threads:") || strstr(line, "SigBlk:") || strstr(line, "SigCgt:"))
                    fputs(line, stdout);
            printf("wait gives %d", wait(NULL));
        }
    """), throttle)


@timed_and_counted
def test_pending_cancellation_is_not_acted_on_inside_a_hook(work, throttle):
    trace = assert_same_output_as_unprofiled(work, work.c(BUSY + """
        static int finished;
        static void *doomed(void *unused)
        {
            pthread_cancel(pthread_self());
            busy();
            finished = 1;
            pthread_testcancel();
            return unused;
        }
        int main(void) { run_thread(doomed, NULL); printf("finished=%d", finished); }
    """), throttle)

    assert trace.ended("step") == {"return": 500000 if throttle == "off" else trace.row("step")["timed_calls"]}
    assert trace.ended("doomed") == {"thread_exit": 1}


@timed_and_counted
def test_pending_dlerror_survives_calls_and_jumps(work, throttle):
    assert_same_output_as_unprofiled(work, work.c(BUSY + """
        UNTRACED int main(void)
        {
            jmp_buf back;
            dlopen("./no-such.so", RTLD_NOW);
            busy();
            if (!setjmp(back))
                longjmp(back, 1);
            printf("%s", dlerror() ?: "no error");
        }
    """), throttle)


@timed_and_counted
def test_hosts_own_instrumented_libc_functions_are_not_called_by_the_profiler(work, throttle):
    trace = work.profile(work.c(BUSY + """
        size_t ZSTD_compress2() { abort(); }
        size_t strlen(const char *text) { size_t n = 0; while (text[n]) n++; return n; }
        void *memset(void *to, int byte, size_t n) { while (n) ((volatile char *)to)[--n] = byte; return to; }
        int main(void) { busy(); return strlen(""); }
    """, "-fno-builtin", "-rdynamic"), THROTTLE=throttle)

    trace.assert_paths({"main": 1, "main;busy": 1, "main;busy;step": 500000, "main;strlen": 1})


@both_compilers
@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
@timed_and_counted
def test_sanitized_host(work, sanitizer, throttle):
    app = work.cxx("""
        static void step() {}
        static void thrower() { throw 1; }
        static void jumper(jmp_buf back) { longjmp(back, 1); }
        static void *worker(void *)
        {
            jmp_buf back;
            REPEAT(100000) step();
            try { thrower(); } catch (int) {}
            if (!setjmp(back))
                jumper(back);
            return nullptr;
        }
        int main()
        {
            pthread_t threads[3];
            for (pthread_t &thread : threads) pthread_create(&thread, nullptr, worker, nullptr);
            for (pthread_t &thread : threads) pthread_join(thread, nullptr);
        }
    """, f"-fsanitize={sanitizer}")

    # Older sanitizers cannot start under a newer kernel's address randomisation.
    trace = work.profile("setarch", "--addr-no-randomize", app, THROTTLE=throttle)

    trace.assert_paths({"main": 1, "worker": 3, "worker;step": 300000, "worker;thrower": 3, "worker;jumper": 3})
    assert (trace.ended("thrower"), trace.ended("jumper")) == ({"exception": 3}, {"longjmp": 3})


@both_compilers
def test_address_sanitizer_still_finds_the_hosts_bug(work):
    run = work.record("setarch", "--addr-no-randomize", work.c("""
        NOINLINE static int read_past(volatile char *bytes) { return bytes[8]; }
        int main(void) { return read_past(malloc(8)); }
    """, "-fsanitize=address"))

    assert "heap-buffer-overflow" in run.stderr
    assert run.trace.ended("read_past") == {"unfinished": 1}


@timed_and_counted
def test_file_that_another_thread_keeps_putting_on_a_low_descriptor_is_never_written(work, throttle):
    work.write("user.dat", "precious")

    run = work.record(work.c("""
        static volatile int stop;
        static volatile long steps;
        NOINLINE void step(void) { steps++; }
        static void *spin(void *unused) { while (!stop) step(); return unused; }
        int main(void)
        {
            int file = fcntl(open("user.dat", O_RDWR), F_DUPFD, 100);
            pthread_t thread;
            close(3);
            pthread_create(&thread, NULL, spin, NULL);
            for (int turn = 0; turn < 2000 || steps < 1000000; turn++)
                dup2(file, 3), usleep(50), close(3), usleep(50);
            stop = 1;
            pthread_join(thread, NULL);
            printf("steps=%ld", steps);
        }
    """), THROTTLE=throttle)

    assert (run.status, (work / "user.dat").read_bytes()) == (0, b"precious")
    # A write whose descriptor was taken away may lose its calls, but then it counts them.
    assert run.trace.calls["step"] > 0
    assert sum(run.trace.calls.values()) + run.trace.summary["lost_calls"] == run.printed["steps"] + 2
