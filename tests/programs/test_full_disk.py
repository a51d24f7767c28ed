"""When the trace cannot grow, the program finishes as it would have, and the trace says what is missing."""

import pytest

from harness.privileges import skip_unless_allowed

CALLS = 4000000

# Calls in a random order do not compress away.
NOISY = f"""
    static void a(void) {{}}
    static void b(void) {{}}
    static void c(void) {{}}
    static void d(void) {{}}
    int main(void)
    {{
        static void (*const functions[])(void) = {{a, b, c, d}};
        REPEAT({CALLS} - 1) functions[random() % 4]();
        puts("done");
        return 7;
    }}
"""


def record(work, *command, **settings):
    """Calls that are only counted would fill nothing."""
    return work.record(*command, THROTTLE="off", **settings)


def assert_unharmed(run):
    assert (run.status, run.stdout) == (7, "done\n")
    assert run.warning


def assert_loss_is_counted(trace):
    assert trace.summary["complete"] is False
    assert trace.summary["lost_calls"] > 0
    assert sum(trace.calls.values()) + trace.summary["lost_calls"] == CALLS
    assert trace.try_report("--strict").returncode == 1


@pytest.mark.parametrize("limit", [1 << 16, 1 << 20])
def test_file_size_limit(work, limit):
    run = record(work, "prlimit", f"--fsize={limit}", work.c(NOISY))

    assert_unharmed(run)
    assert_loss_is_counted(run.trace)


def test_counted_calls_that_do_not_fit_are_counted_as_lost(work):
    run = work.record("prlimit", "--fsize=65536", work.c(NOISY))

    assert_unharmed(run)
    assert_loss_is_counted(run.trace)


@pytest.mark.parametrize("limit", [0, 10, 200])
def test_file_size_limit_too_small_for_any_trace(work, limit):
    assert_unharmed(record(work, "prlimit", f"--fsize={limit}", work.c(NOISY)))


def test_file_size_limit_lowered_while_running(work):
    lowering = NOISY.replace("REPEAT", "setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}); REPEAT")
    run = record(work, work.c(lowering))

    assert_unharmed(run)
    assert_loss_is_counted(run.trace)


def test_device_that_is_always_full(work, device):
    full = device("full")

    assert_unharmed(record(work, work.c(NOISY), OUTPUT=full))
    assert full.is_char_device()


@pytest.mark.parametrize("size", ["64k", "1200k"])
def test_full_file_system(work, size):
    # The mount lives in a namespace of its own, so nothing is left to clean up.
    (work / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} none disk"
    skip_unless_allowed(work, mount)
    work.c(NOISY)

    script = f"{mount}; ./app; status=$?; cp -r disk/. .; exit $status"
    run = record(work, "unshare", "--mount", "sh", "-c", script, OUTPUT="disk/out.zst")

    assert_unharmed(run)
    assert_loss_is_counted(work.trace())


@pytest.mark.parametrize("free_kib", [100, 2000])
@pytest.mark.extra_tools
def test_ext4_that_fills_before_the_spool_is_first_stored_to(work, free_kib):
    (work / "disk").mkdir()
    mount = "mount -o loop disk.img disk"
    work.run("sh", "-c", "PATH=$PATH:/usr/sbin mkfs.ext4 -q -b 4096 -O ^has_journal disk.img 4M")
    skip_unless_allowed(work, mount)
    fill = """int filler = open("disk/filler", O_WRONLY | O_APPEND);
        while (write(filler, (char[4096]){0}, 4096) > 0) {}
        REPEAT"""
    work.c(NOISY.replace("REPEAT", fill))

    script = (f"{mount}; cat /dev/zero > disk/filler 2> /dev/null; sync disk/filler; "
              f"truncate -s -{free_kib}K disk/filler; ./app; status=$?; cp -r disk/out.* .; exit $status")
    run = record(work, "unshare", "--mount", "sh", "-c", script, OUTPUT="disk/out.zst")

    assert_unharmed(run)
    assert_loss_is_counted(work.trace())


@pytest.mark.extra_tools
def test_btrfs_that_fills_after_the_spool_has_been_written_back(work):
    (work / "disk").mkdir()
    mount = "mount -o loop disk.img disk"
    work.run("sh", "-c", "truncate -s 120M disk.img; PATH=$PATH:/usr/sbin mkfs.btrfs -q disk.img")
    skip_unless_allowed(work, mount)
    fill = """int filler = open("disk/filler", O_WRONLY | O_CREAT, 0600);
        REPEAT(2) { while (write(filler, (char[4096]){1}, 4096) > 0) {} syncfs(filler); }
        REPEAT"""
    work.c(NOISY.replace("REPEAT", fill))

    script = (f"{mount}; mount -t tmpfs none /dev/shm; ./app; status=$?; rm disk/filler; sync disk; "
              f"{work.product.control} seal disk/out.zst >/dev/null; cp disk/out.zst .; exit $status")
    run = record(work, "unshare", "--mount", "sh", "-c", script, OUTPUT="disk/out.zst")

    assert_unharmed(run)
    assert_loss_is_counted(work.trace())
