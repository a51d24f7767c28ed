"""calltime-report --tui on a recording that is still running, and how it takes the terminal and gives it back."""

import os
import signal

import pytest

from harness import process
from harness import terminal as terminals

SERVER = """
    static volatile long sink;
    static NOINLINE void leaf(void) { sink++; }
    static NOINLINE void early(void) { leaf(); sink++; }
    static NOINLINE void late(void) { leaf(); sink++; }
    int main(void)
    {
        REPEAT(3) early();
        wait_for_test();
        REPEAT(50) late();
        wait_for_test();
        REPEAT(20) late();
        wait_for_test();
        REPEAT(4) early();
    }
"""
MODES = "alternate_on", "cursor_flag", "keypad_cursor_flag", "keypad_flag"


@pytest.fixture
def terminal(work):
    with terminals.start(work.folder, work.product.report, 100, 24) as started:
        yield started


@pytest.fixture
def server(work):
    with work.start(work.c(SERVER), THROTTLE="off") as child:
        process.wait_until_waiting(child)
        yield child


def go_on(server):
    server.stdin.write("\n")
    server.stdin.flush()
    process.wait_until_waiting(server)


def test_it_follows_a_recording_to_its_end_and_keeps_the_sort_and_the_selection(terminal, server, work):
    terminal.browse()
    terminal.shows("running$", " 3 early")
    terminal.press("<", "<")
    terminal.type("/early")
    terminal.press("Enter", "Escape")
    terminal.shows("calls↓", " of 3 ")

    go_on(server)
    terminal.shows(" 53 leaf.*\n.* 50 late.*\n.* 3 early")
    terminal.selects(" 3 early")
    go_on(server)
    process.finish(server)
    lines = terminal.shows("ended$", " 7 early")
    table = terminals.words(work.trace().report("--sort", "calls"))
    assert lines[0] == f"{table[0]} ended"
    assert [row.partition(" [")[0] for row in table[3:7]] == [row.partition(" [")[0] for row in lines[3:7]]


def test_folds_outlast_a_refresh_and_a_pause_holds_every_screen_at_one_moment(terminal, server):
    terminal.browse("--view", "tree", "--sort", "name")
    terminal.shows(r"3 \+ early")
    terminal.press("Down", "Enter")
    go_on(server)
    terminal.shows("3 - early\n.* 3 leaf\n.* 50 \\+ late")

    terminal.press("p")
    terminal.shows("paused$")
    go_on(server)
    terminal.press("f")
    terminal.shows("self↓", " 50 late")
    terminal.press("p")
    terminal.shows("running$", " 70 late")


def test_it_follows_a_script_to_its_next_program(terminal, work, ticks):
    with work.start("sh", "-c", "./ticks 5 >&2; echo waiting; read line; ./ticks 6 >&2") as script:
        process.wait_until_waiting(script)
        terminal.browse()
        terminal.shows(" 5 tick")

        script.communicate("\n")
        terminal.shows(" 11 tick")


def test_a_killed_program_has_ended(terminal, server):
    terminal.browse()
    terminal.shows("running$")

    process.kill_group(server)
    terminal.shows("ended$", " 3 early")


def test_a_trace_that_vanishes_stays_on_show(terminal, work, ticks):
    work.profile(ticks, "5")
    terminal.browse()
    terminal.shows(" 5 tick")

    (work / "out.zst").unlink()
    terminal.press("r")
    terminal.shows(" 5 tick", "^not refreshed: out.zst: No such file")
    work.profile(ticks, "6")
    terminal.press("r")
    terminal.shows(" 6 tick", without="not refreshed")


def test_keys_answer_while_the_trace_is_being_read(terminal, work):
    os.mkfifo(work / "slow")
    terminal.browse("slow")
    terminal.shows("reading +0%", without="help ─")

    terminal.press("?")
    terminal.resize(60, 20)
    terminal.shows("^─+ help ─{52}$", without="^ready")
    terminal.press("q", "q")
    assert terminal.status() == 0


def test_a_trace_from_a_pipe(terminal, work, ticks):
    work.profile(ticks, "5")
    terminal.browse("-", before="cat out.zst |")
    terminal.shows(" 5 tick")

    terminal.press("t")
    terminal.shows("- main")
    terminal.press("r")
    terminal.shows("A pipe can be read only once")


def look_at_modes(terminal):
    (device,) = terminal.state("pane_tty")
    return terminal.state(*MODES), process.succeed(["stty", "-g", "-F", device], terminal.folder).stdout


@pytest.mark.parametrize("ending, status", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129),
                                            (signal.SIGABRT, 134)])
def test_the_terminal_is_left_as_it_was_found(terminal, server, ending, status):
    modes = look_at_modes(terminal)
    terminal.browse(before="ulimit -c 0;")
    terminal.shows("running$")
    assert look_at_modes(terminal) != modes

    if isinstance(ending, str):
        terminal.press(ending)
    else:
        os.kill(terminal.foreground_pid(), ending)
    assert terminal.status() == status
    assert look_at_modes(terminal) == modes


def test_a_stop_gives_the_terminal_back_until_fg(terminal, work, ticks):
    work.profile(ticks, "5")
    modes = look_at_modes(terminal)
    terminal.browse()
    terminal.shows(" 5 tick")

    for lines in 20, 22:
        terminal.press("C-z")
        assert terminal.status() == 128 + signal.SIGTSTP
        assert look_at_modes(terminal) == modes
        terminal.resize(90, lines)
        terminal.command("fg")
        terminal.shows(" 5 tick", "^─{80} 1 of", rf"\A(.*\n){{{lines - 1}}}q quit")
        terminal.press("Down")
        terminal.shows(" 2 of ")
        terminal.press("Up")
    terminal.press("q")
    assert (terminal.status(), look_at_modes(terminal)) == (0, modes)


@pytest.mark.parametrize("before, options, status, message", [
    ("", "missing.zst", 1, "missing.zst: No such file"),
    ("TERM=no-such-terminal", "", 2, "'no-such-terminal', which is not known"),
    ("TERM=dumb", "", 2, "'dumb', which cannot move its cursor"),
    ("", "-", 2, "standard input is the terminal"),
])
def test_an_error_is_left_on_a_sound_terminal(terminal, before, options, status, message):
    modes = look_at_modes(terminal)
    terminal.browse(*options.split(), before=before)

    terminal.shows(f"^calltime-report: .*{message}")
    assert (terminal.status(), look_at_modes(terminal)) == (status, modes)


@pytest.mark.parametrize("options, message", [
    ("", "needs a terminal"), ("-o x", "takes no -o"), ("--format json", "--format"),
    ("--diff out.zst --fail-above 5", "--fail-above"), ("--view calls", "use --view slowest"),
    ("--suggest-filter", "--suggest-filter"), ("--weight calls", "--sort calls"), ("--sort nothing", "no column"),
])
def test_what_makes_no_sense_is_refused(work, options, message):
    done = work.trace().try_report("--tui", *options.split())

    assert (done.returncode, done.stdout, work.files()) == (2, "", [])
    assert message in done.stderr
