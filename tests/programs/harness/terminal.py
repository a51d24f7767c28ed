"""A real terminal with a shell in it: a tmux server of the test's own."""

import contextlib
import re
import shlex
import tempfile
import time
from pathlib import Path

from . import process

PROMPT = "ready>"


def words(text):
    """The lines of a text, each with single spaces."""
    return [" ".join(line.split()) for line in text.splitlines()]


class Terminal:
    def __init__(self, socket, folder, report):
        self.socket = socket
        self.folder = folder
        self.report = report

    def tmux(self, *command):
        return process.succeed(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *command], self.folder,
                               {"LC_ALL": "C.UTF-8"}, encoding="utf-8").stdout

    def state(self, *names):
        """tmux's variables, such as alternate_on."""
        return self.tmux("display-message", "-p", " ".join(f"#{{{name}}}" for name in names)).split()

    def press(self, *keys):
        """Keys as tmux names them, such as j, Enter and C-z."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def command(self, line):
        self.type(line)
        self.press("Enter")

    def browse(self, *options, before=""):
        """Starts calltime-report --tui in the shell. before is put in front of the command."""
        self.command(f"clear; {before} {shlex.join(map(str, [self.report, '--tui', *options]))}")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def wait(self, holds, what="the condition"):
        """Returns the screen's lines, as words() gives them, once holds(lines) is true of two looks in a row that are
        alike. One look could catch a drawing half done."""
        deadline = time.monotonic() + process.TIME_LIMIT_S
        previous = None
        while not (holds(lines := words(self.tmux("capture-pane", "-p"))) and lines == previous):
            assert time.monotonic() < deadline, f"the screen never showed {what}:\n" + "\n".join(lines)
            time.sleep(0.01)
            previous = lines
        return lines

    def shows(self, *patterns, without="reading +\\d+%"):
        """Waits until each regular expression matches some line, and nothing is being read."""
        def holds(lines):
            text = "\n".join(lines)
            return all(re.search(pattern, text, re.M) for pattern in patterns) and not re.search(without, text, re.M)
        return self.wait(holds, f"{patterns} without {without}")

    def selects(self, pattern):
        """Waits until the highlighted row matches, and returns the screen."""
        def holds(_):
            lines = self.tmux("capture-pane", "-p", "-e").splitlines()[2:]
            bars = [line for line in lines if re.search(r"\x1b\[(0;)?7m", line)]
            return any(re.search(pattern, words(re.sub("\x1b\\[[0-9;]*m", "", bar))[0]) for bar in bars)
        return self.wait(holds, f"{pattern} as the selection")

    def status(self):
        """Waits for the shell, and returns the status of its last command."""
        self.wait(lambda lines: [line for line in lines if line][-1:] == [PROMPT], "the prompt")
        self.command("echo status=$?.")
        return int(re.findall(r"status=(\d+)\.", "\n".join(self.shows(rf"status=\d+\.\n{PROMPT}\s*\Z")))[-1])

    def foreground_pid(self):
        (shell,) = self.state("pane_pid")
        group = int(Path(f"/proc/{shell}/stat").read_text().rpartition(")")[2].split()[5])
        assert group != int(shell)
        return group


@contextlib.contextmanager
def start(folder, report, columns=80, lines=24):
    # A socket's path must be short, which that of a test's folder is not.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        terminal = Terminal(f"{home}/socket", folder, report)
        # Unlike bash, dash does not repair the terminal's modes after a command.
        terminal.tmux("new-session", "-d", "-x", columns, "-y", lines, "env", "-u", "NO_COLOR", "-u", "ENV",
                      "TERM=screen", f"PS1={PROMPT} ", "sh", "-i", ";", "set", "status", "off")
        try:
            terminal.shows(PROMPT)
            yield terminal
        finally:
            terminal.tmux("kill-server")
