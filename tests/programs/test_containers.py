"""Overlay file systems, file systems without flock, and pid and time namespaces."""

import sys
from pathlib import Path

import pytest

from harness import process
from harness.privileges import skip_unless_allowed

OVERLAY = ("mkdir -p lower upper scratch root; "
           "mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=scratch root")


def in_container(work, script, setup=OVERLAY):
    """Runs a script in the overlay. It has $LIB, and the two commands on its PATH."""
    skip_unless_allowed(work, setup, "--pid", "--fork")
    folders = f"{work.product.control.parent}:{work.product.report.parent}"
    script = f"{setup}; cd root; PATH={folders}:$PATH LIB={work.product.library}; {script}"
    return work.run("unshare", "--mount", "bash", "-ec", script)


@pytest.mark.slow
def test_kills_and_commands_on_an_overlay(work, product):
    skip_unless_allowed(work, OVERLAY)
    tests = " ".join(str(Path(__file__).with_name(name)) for name in ("test_kills.py", "test_control.py"))

    process.succeed(["unshare", "--mount", "sh", "-ec", f"{OVERLAY}; {sys.executable} -m pytest -q --quick --kills=3 "
                     f"-p no:cacheprovider --basetemp=root/tests --build-dir={product.folder} {tests} >&2"],
                    work.folder, time_limit_s=300)


def test_a_relatives_exit_leaves_a_living_process_alone_on_an_overlay(work):
    work.c("""
        NOINLINE void leaf(void) {}
        int main(void) { pid_t child = fork(); if (!child) exit(0); reap(child); REPEAT(1000) leaf(); raise(SIGKILL); }
    """)

    in_container(work, "LD_PRELOAD=$LIB ../app || cp -r out.zst* ..")

    assert work.trace().calls["leaf"] == 1000


@pytest.mark.parametrize("program_in, onlooker_in", [
    ("unshare --pid --fork --mount-proc", ""),
    ("", "unshare --pid --fork --mount-proc"),
    ("unshare --mount ../with_own_devices", ""),
], ids=["program in a pid namespace", "onlooker in a pid namespace", "another container"])
def test_life_and_death_are_seen_across_namespaces(work, ticks, program_in, onlooker_in):
    work.write("with_own_devices", '#!/bin/sh\nmount -t tmpfs none /dev; mknod /dev/zero c 1 5; exec "$@"').chmod(0o755)

    done = in_container(work, f"""
        mkfifo input output
        {program_in} sh -c "LD_PRELOAD=$LIB ../ticks 5 wait; :" <input >output 2>&1 &
        exec 3>input 4<output; read -r <&4
        {onlooker_in} calltime status out.zst
        kill -KILL $(grep -l "$PWD/out.zst" /proc/[0-9]*/maps 2>/dev/null | cut -d/ -f3); wait
        {onlooker_in} calltime status out.zst""")

    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("out.zst")] == [
        "running,", "finished,"]


def test_a_file_system_without_flock(work, ticks, product):
    work.c("""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        int main(int count, char **arguments)
        {
            struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_flock, 0, 1),
                BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
            execvp(arguments[1], arguments + 1);
        }
    """, name="without_flock", instrumented=False)

    done = work.run("./without_flock", "env", f"LD_PRELOAD={product.library}", "sh", "-c",
                    "./ticks 7 kill; for i in 1 2 3 4; do ./ticks 300000 & done; wait")

    assert "calltime" not in done.stderr and work.files("*.spool") == []
    work.trace().assert_sound()
    assert work.trace().calls["tick"] == 1200007


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_a_suspend_of_the_machine_does_not_shrink_other_calls(work, clock):
    skip_unless_allowed(work, "true", "--time", "--fork")
    app = work.c("""
        NOINLINE void before(void) { usleep(50000); }
        NOINLINE void after(void) { usleep(50000); }
        /* As in a suspend, the monotonic clock misses 0.4 s in which the others go on. */
        NOINLINE void asleep(void)
        {
            usleep(400000);
            if (unshare(CLONE_NEWTIME) || dprintf(open("/proc/self/timens_offsets", O_WRONLY), "1 -1 600000000") < 0 ||
                setns(open("/proc/self/ns/time_for_children", O_RDONLY), CLONE_NEWTIME))
                exit(1);
        }
        int main(void) { before(); asleep(); after(); }
    """)

    trace = work.profile(app, CLOCK=clock)

    assert min(trace.row(name)["total_ns"] for name in ("before", "after")) >= 49e6
    assert trace.row("asleep")["total_ns"] >= 399e6


@pytest.mark.parametrize("offsets", ["--monotonic 100000", "--boottime 100000", "--monotonic 5000 --boottime 100000"])
def test_a_time_namespace_does_not_stretch_the_run(work, ticks, offsets):
    skip_unless_allowed(work, "true", "--time", "--fork")

    run = work.record("sh", "-c", f"./ticks 1; unshare --time --fork {offsets} ./ticks 2; ./ticks 3")

    calls = run.trace.view("calls", "--function", "main")
    assert len(calls) == 3 and max(call["start_ns"] for call in calls) <= run.elapsed_ns
