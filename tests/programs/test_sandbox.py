"""A program that installs a seccomp filter is never killed by a call of ours, however short its allow list."""

import random

import pytest

from harness import process

OURS = """brk clock_gettime close fallocate fcntl flock fstat fstatfs ftruncate futex getdents64 geteuid getpid getppid
    getrandom gettid ioctl lseek madvise mkdirat mmap mprotect mremap munmap nanosleep newfstatat openat prctl pread64
    prlimit64 process_vm_readv pwrite64 pwritev read readlinkat rt_sigprocmask sched_yield sigaltstack socket tgkill
    uname unlinkat write""".split()

INSTALL = {
    "prctl": "prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)",
    "syscall": "syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter)",
}

SANDBOX = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #define IF(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action),
    UNTRACED static void sandbox(void)
    {{
        struct sock_filter steps[] = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), {rules}
                                      BPF_STMT(BPF_RET, SECCOMP_RET_{others})}};
        struct sock_fprog filter = {{sizeof steps / sizeof *steps, steps}};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || {install})
            _exit(2);
    }}
    static jmp_buf back;
    NOINLINE int leaf(const char *text) {{ return *text; }}
    NOINLINE void jumper(void) {{ _longjmp(back, 1); }}
"""
WORK = 'int main(void) { sandbox(); REPEAT(100000) leaf("a"); if (!_setjmp(back)) jumper(); return 7; }'


def allowing(names, way="prctl"):
    rules = "".join(f"IF({name}, ALLOW)" for name in ["exit_group", *names])
    return SANDBOX.format(rules=rules, others="KILL_PROCESS", install=INSTALL[way])


def forbidding(names):
    return SANDBOX.format(rules="".join(f"IF({name}, KILL_PROCESS)" for name in names), others="ALLOW",
                          install=INSTALL["prctl"])


def assert_kept_or_counted(trace):
    calls = trace.calls.get("leaf", 0)
    assert calls == 100000 or (not trace.summary["complete"] and calls + trace.summary["lost_calls"] >= 100000)


@pytest.mark.parametrize("way", INSTALL)
@pytest.mark.parametrize("names", [[], ["rt_sigprocmask"], ["rt_sigprocmask", "mmap", "openat"]], ids=len)
def test_short_allow_list(work, way, names):
    run = work.record(work.c(allowing(names, way) + WORK), VALUES="leaf")

    assert run.status == 7
    assert_kept_or_counted(run.trace)
    assert "seccomp" in " ".join(run.trace.summary["warnings"])


def test_random_allow_list(work, seed):
    names = random.Random(seed).sample(OURS, len(OURS) - 1 - seed % 6)

    run = work.record(work.c(allowing(names) + WORK), VALUES="leaf")

    assert run.status == 7
    assert_kept_or_counted(run.trace)


def test_a_filter_that_spares_our_calls_loses_nothing(work):
    run = work.record(work.c(forbidding(["mount", "ptrace"]) + WORK), VALUES="leaf")

    run.trace.assert_sound()
    assert (run.status, run.stderr, run.trace.calls["leaf"]) == (7, "", 100000)
    assert run.trace.view("calls", "--function", "leaf", "--top", "1")[0]["call"] == 'leaf(text="a") -> 97'


def test_a_string_that_may_not_be_read_shows_as_its_address(work):
    run = work.record(work.c(forbidding(["process_vm_readv"]) + WORK), VALUES="leaf")

    assert run.status == 7
    assert run.trace.view("calls", "--function", "leaf", "--top", "1")[0]["call"].startswith("leaf(text=0x")


def test_the_launcher_keeps_all_that_a_sandboxed_thread_cannot_write(work, product):
    app = work.c(allowing(["rt_sigprocmask", "mmap", "clock_gettime"]) + WORK.replace("100000", "1000000"))

    done = process.run([product.control, "run", "--quiet", "--", app], work.folder)

    work.trace().assert_sound()
    assert (done.returncode, work.trace().calls["leaf"]) == (7, 1000000)


def test_a_helper_that_only_inherits_the_preload(work):
    assert work.record(work.c(allowing([]) + WORK, instrumented=False)).status == 7


def test_strict_mode(work):
    work.needs_machine("x86_64")
    run = work.record(work.c(allowing([]) + """
        int main(void)
        {
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0);
            REPEAT(100000) leaf("a");
            syscall(SYS_exit, 7);
        }"""))

    assert (run.status, run.trace.summary["lost_calls"]) == (7, 100000)


@pytest.mark.parametrize("environment", ["environ", "earlier"])
def test_a_filter_that_is_inherited_through_exec(work, ticks, environment):
    app = work.c(forbidding(["uname", "getppid", "fallocate", "sched_yield"]) + """
        int main(void)
        {
            char *earlier[1000] = {NULL};
            REPEAT(999) if (!environ[repeat] || !(earlier[repeat] = strdup(environ[repeat]))) break;
            sandbox();
            execve("./ticks", (char *[]){"ticks", "5", NULL}, %s);
        }""" % environment)

    assert work.profile(app).calls["tick"] == 5


@pytest.mark.parametrize("then", ['execl("./ticks", "ticks", "5", NULL)', "REPEAT(5) tick()"], ids=["exec", "call"])
def test_a_filter_that_forbids_what_libunwind_does_at_its_first_use(work, ticks, then):
    app = work.c(forbidding(["mincore", "msync", "pipe2"]) + """
        NOINLINE void tick(void) {}
        UNTRACED int main(void) { sandbox(); %s; }""" % then)

    assert work.profile(app).calls["tick"] == 5


def test_a_filter_that_the_kernel_refuses_changes_nothing(work):
    app = work.c(allowing([]).replace("SECCOMP_MODE_FILTER, &filter)", "SECCOMP_MODE_FILTER, &filter) != -1")
                 .replace("BPF_W | BPF_ABS, 0)", "BPF_W | BPF_ABS, 1)") + WORK.replace("return 7;", ""))

    assert work.profile(app).calls["leaf"] == 100000
