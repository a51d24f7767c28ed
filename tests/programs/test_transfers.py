"""Jumps, throws and fiber switches whose sites are known do without the slow path, and give the same trace."""

import re

import pytest

from harness import process
from harness.builds import USUAL_BUILD, Build, built

CANNOT_TRACE = 77
FIBER_PATHS = {"play;resume", "fiber_main", "fiber_main;yield"}
PATHS = {
    "jump": {"play;jump", "play;jump;jumper"},
    "throw": {"play;catcher", "play;catcher;guarded", "play;catcher;guarded;thrower", "play;catcher;guarded;clean_up"},
    "switch": FIBER_PATHS,
    "unseen": FIBER_PATHS,
    "new": FIBER_PATHS,
    "new_unseen": FIBER_PATHS,
}

# Only exceptions are followed differently under clang.
every_kind = pytest.mark.parametrize("kind, build", [*((kind, USUAL_BUILD) for kind in PATHS),
                                                     ("throw", Build("clang", "clang++", "-O2"))], ids=str)


def record_window(work, *arguments, **settings):
    work.needs_machine("x86_64")
    if not (work / "app").exists():
        switch = work.compile("plain_switch.S", name="libswitch.so", instrumented=False)
        work.compile("transfer_window.cc", switch, "-Wl,-z,now")
    run = work.record(work / "app", *arguments, **{"THROTTLE": "off"} | settings)
    if run.status == CANNOT_TRACE:
        pytest.skip("ptrace is forbidden here")
    assert (run.status, run.stderr) == (0, "")
    run.trace.assert_sound()
    return run


def assert_every_round_is_whole(trace, kind, rounds):
    if kind == "jump":
        assert (trace.ended("jump"), trace.ended("jumper")) == ({"return": rounds}, {"longjmp": rounds})
    elif kind == "throw":
        assert trace.ended("catcher") == trace.ended("clean_up") == {"return": rounds}
        assert trace.ended("guarded") == trace.ended("thrower") == {"exception": rounds}
    else:
        fibers = rounds if "new" in kind else 1
        assert (trace.ended("resume"), trace.calls["fiber_main"]) == ({"return": rounds}, fibers)
        assert (trace.calls["yield"], trace.ended("yield").get("return", 0)) == (rounds, rounds - fibers)
        # If a handler makes the first call on a reused stack, nothing says that the fiber is a new one.
        assert trace.ended("fiber_main") == {"unfinished": fibers} or kind == "new_unseen"


@every_kind
@pytest.mark.parametrize("settings", [{}, *(pytest.param(settings, marks=pytest.mark.slow) for settings in (
    {"MIN_DURATION": "1ns"}, {"FILTER": "count=*"}, {"VALUES": "play"}))],
    ids=["timed", "measured", "counted", "values"])
def test_known_transfers_make_no_system_calls(work, kind, settings):
    # Samples are read in the slow path, as often as time passes.
    few, many = (record_window(work, kind, "count", str(rounds), SAMPLE="off", **settings)
                 for rounds in (1000, 100_000))

    # Full buffers are still written out, and the thread can still be preempted.
    assert many.printed["system_calls"] - few.printed["system_calls"] < 100_000 / 20
    if not settings:
        assert set(many.trace.paths) == PATHS[kind] | {"play"}
        assert_every_round_is_whole(many.trace, kind, 100_000)


def test_calls_that_are_not_recorded_make_no_system_calls(work):
    few, many = (record_window(work, "jump", "count", str(rounds), FILTER="off=jump*") for rounds in (1000, 100_000))

    # The jumps themselves still fill buffers.
    assert many.printed["system_calls"] - few.printed["system_calls"] < 100_000 / 200


def check_every_instruction(work, kind, deed, **settings):
    work.needs_machine("x86_64")
    listing = process.succeed(["objdump", "-d", "-j", ".text", "--no-show-raw-insn", work.product.library], work.folder)
    offsets = work.write("offsets", "\n".join(re.findall(r"^ *([0-9a-f]+):\t", listing.stdout, re.M)))

    run = record_window(work, kind, deed, offsets, **settings)

    trace, rounds, deeds = run.trace, run.printed["rounds"], run.printed["deeds"]
    assert deeds > 300
    assert trace.health("imbalances")["value"] == 0
    assert {re.sub("(^|;)inner$", "", path) for path in trace.paths} - {""} == PATHS[kind] | {"play", "play;afterwards"}
    if deed == "fork":
        assert trace.calls["afterwards"] == 2 * deeds
    elif deed == "leave":
        assert trace.ended("inner") == {"longjmp": deeds} or kind not in ("jump", "throw")
        assert trace.calls["inner"] == trace.calls["afterwards"] == deeds
    else:
        assert deed == "nothing" or trace.ended("inner") == {"return": deeds}
        assert_every_round_is_whole(trace, kind, rounds)


@every_kind
def test_a_handlers_call_changes_nothing_at_any_instruction_of_a_transfer(work, kind):
    check_every_instruction(work, kind, "call")


# Each deed meets a jump or a throw, and a switch. Those that never come back meet a new fiber too.
@pytest.mark.slow
@pytest.mark.parametrize("deed, kind", [(deed, kind) for deed, kinds in {
    "nothing": ("jump", "switch"), "jump": ("jump", "unseen"), "throw": ("throw", "switch"),
    "leave": ("jump", "throw", "switch", "new_unseen"), "fork": ("throw", "unseen", "new")}.items() for kind in kinds])
def test_other_deeds_change_nothing_at_any_instruction_of_a_transfer(work, deed, kind):
    check_every_instruction(work, kind, deed)


@pytest.mark.slow
@built("gcc-O0-pads")
@pytest.mark.parametrize("kind, deed", [("jump", "call"), ("jump", "throw"), ("switch", "leave"), ("switch", "fork")])
def test_a_handler_changes_nothing_at_any_instruction_without_hooks(work, kind, deed):
    check_every_instruction(work, kind, deed, PATCH="play;jump;jumper;resume;fiber_main;yield;inner;afterwards")


@pytest.mark.parametrize("switch", ["swapcontext(from, to)", "switch_stack(&(from)->sp, (to)->sp)"],
                         ids=["observed", "unseen"])
def test_fibers_move_between_threads_while_others_are_swept(work, switch):
    context, make = {
        True: ("ucontext_t",
               "getcontext(to), to->uc_stack = (stack_t){stack, 0, STACK_BYTES}, makecontext(to, body, 0)"),
        False: ("struct { void *sp; }", "to->sp = prepare_stack(stack, body)"),
    }[switch.startswith("swap")]
    trace = work.profile(work.c(f"""
        #include "switch.h"
        typedef {context} context;
        UNTRACED static void swap(context *from, context *to) {{ {switch}; }}
        UNTRACED static void make(context *to, void *stack, void (*body)(void)) {{ {make}; }}
    """ + """
        static struct task { context own, *home; pthread_mutex_t lock; } tasks[8];
        static __thread struct task *volatile started;
        NOINLINE static void yield(struct task *task) { swap(&task->own, task->home); }
        NOINLINE static void resume(struct task *task) { context home; task->home = &home; swap(&home, &task->own); }
        NOINLINE static void step(void) {}
        static void lasting(void) { for (struct task *task = started;;) yield(task); }
        UNTRACED static void brief(void) { step(); swap(&started->own, started->home); }
        static void *run(void *unused)
        {
            REPEAT(20000) {
                struct task *task = &tasks[repeat % 8], once;
                pthread_mutex_lock(&task->lock);
                resume(started = task);
                pthread_mutex_unlock(&task->lock);
                if (repeat % 20 == 0)
                    make(&once.own, map_stack(), brief), resume(started = &once);
            }
            return unused;
        }
        int main(void)
        {
            pthread_t threads[3];
            REPEAT(8) make(&tasks[repeat].own, map_stack(), lasting);
            REPEAT(3) pthread_create(&threads[repeat], NULL, run, NULL);
            REPEAT(3) pthread_join(threads[repeat], NULL);
        }
    """), THROTTLE="off")

    assert trace.paths == {"main": 1, "run": 3, "run;resume": 63000, "lasting": 8, "lasting;yield": 60000, "step": 3000}
    assert trace.ended("yield") == {"return": 60000 - 8, "unfinished": 8}
    assert trace.health("imbalances")["value"] == 0


def test_a_fiber_is_not_taken_for_one_that_was_abandoned_at_the_same_place(work):
    trace = work.profile(work.c("""
        static ucontext_t home, fiber;
        static char stack[1 << 16] __attribute__((aligned(4096)));
        NOINLINE static void step(void) {}
        NOINLINE static void resume(void) { swapcontext(&home, &fiber); }
        NOINLINE UNTRACED static void yield(void) { swapcontext(&fiber, &home); __asm__ volatile(""); }
        NOINLINE UNTRACED static void yield_from(char *place, int times)
        {
            char *volatile padding = __builtin_alloca((char *)__builtin_frame_address(0) - place);
            REPEAT(times) yield(), step();
        }
        UNTRACED static void bare(void) { step(); yield_from(stack + 30000, 100); }
        static void framed(void) { yield_from(stack + 30000, 100); }
        int main(void)
        {
            for (int n = 0; n < 200; n++) {
                getcontext(&fiber);
                fiber.uc_stack = (stack_t){stack, 0, sizeof stack - n % 2 * 8192};
                makecontext(&fiber, n % 2 ? framed : bare, 0);
                REPEAT(4) resume();
            }
        }
    """), THROTTLE="off")

    assert trace.paths == {"main": 1, "main;resume": 800, "step": 400, "framed": 100, "framed;step": 300}
    assert trace.health("imbalances")["value"] == 0


def test_calls_that_a_jump_ends_are_throttled(work):
    trace = work.profile(work.c("""
        static jmp_buf back;
        NOINLINE static void leave(void) { _longjmp(back, 1); }
        int main(void) { for (volatile int n = 0; n < 2000000; n++) if (!_setjmp(back)) leave(); }
    """), THROTTLE="on")

    assert trace.row("leave")["timed_calls"] < trace.row("leave")["calls"] == 2000000


def test_call_after_an_unseen_switch_to_a_full_shadow_stack_finds_room(work):
    app = work.c("""
        static ucontext_t home, away;
        NOINLINE static void brief(void) {}
        NOINLINE static void afterwards(void) {}
        UNTRACED NOINLINE static void visit_fiber(void)
        {
            static char stack[1 << 16];
            getcontext(&away);
            away.uc_stack = (stack_t){stack, 0, sizeof stack}, away.uc_link = &home;
            makecontext(&away, brief, 0);
            swapcontext(&home, &away);
        }
        NOINLINE static void descend(int depth)
        {
            if (depth > 1)
                descend(depth - 1);
            else
                REPEAT(20) visit_fiber(), afterwards();
        }
        NOINLINE static void at_last(void) {}
        int main(int count, char **arguments) { descend(2), descend(strtol(arguments[1], NULL, 10)), at_last(); }
    """)

    for depth in range(3, 34):
        trace = work.profile(app, depth, THROTTLE="off")

        assert trace.calls == {"main": 1, "descend": 2 + depth, "brief": 40, "afterwards": 40, "at_last": 1}
        assert trace.paths["main" + ";descend" * depth + ";afterwards"] == 20
