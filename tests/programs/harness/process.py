"""Runs commands with a clean environment and a time limit, and leaves none of their descendants behind."""

import contextlib
import os
import select
import signal
import subprocess

TIME_LIMIT_S = 60


@contextlib.contextmanager
def start(command, folder, env=None, **options):
    """Yields the running command, as leader of a process group that is killed if the block leaves it running."""
    # Some versions of pytest give their workers COLUMNS, to which a report would fit its lines.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CALLTIME_", "COLUMNS"))}
    defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace")
    with subprocess.Popen(
        [str(word) for word in command], cwd=folder, env=inherited | (env or {}), start_new_session=True,
        **(defaults | options),
    ) as child:
        try:
            yield child
        finally:
            if child.returncode is None:
                kill_group(child)


def kill_group(child):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def run(command, folder, env=None, time_limit_s=TIME_LIMIT_S, **options):
    """Returns once the command has ended, and every descendant that shares its output."""
    with start(command, folder, env, **options) as child:
        stdout, stderr = child.communicate(timeout=time_limit_s)
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


def succeed(command, folder, env=None, **options):
    done = run(command, folder, env, **options)
    assert done.returncode == 0, f"{' '.join(done.args)} exited {done.returncode}:\n{done.stderr}"
    return done


def wait_until_waiting(child):
    """Returns when the program is in wait_for_test()."""
    assert select.select([child.stdout], [], [], TIME_LIMIT_S)[0], "the program never reached wait_for_test()"
    assert child.stdout.readline() == "waiting\n"


def finish(child):
    """Lets a waiting program go on to its end, which must be quiet and successful."""
    _, stderr = child.communicate("\n", timeout=TIME_LIMIT_S)
    assert (child.returncode, stderr) == (0, "")
