"""What the tests of CALLTIME_PATCH share."""

import textwrap

import pytest

from .builds import built

plain_build = built("gcc-O2-plain")
plain_builds = built("gcc-O2-plain", "clang-O2-plain")
both_ways = built("gcc-O2-plain", "clang-O2-pads")

# Each route by which a patched call is recorded. A few thousand counted calls make a function hot enough for a stub.
ROUTES = {"timed": {"THROTTLE": "off"}, "timed_in_c": {"THROTTLE": "off", "CLOCK": "monotonic"},
          "counted": {"FILTER": "count=*"}}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)

# Without KEEP after its last call, a function makes a tail call. OPAQUE also keeps a function from being cloned.
OPAQUE = """
    #ifdef __clang__
    #define OPAQUE __attribute__((noinline, used))
    #else
    #define OPAQUE __attribute__((noipa))
    #endif
    #define KEEP __asm__ volatile("" ::: "memory")
    static volatile long sink;
"""

MACROS = r"""
    .macro function name, alignment=4
    .globl \name
    .type \name, @function
    .p2align \alignment
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro grow bytes
    lea -\bytes(%rsp), %rsp
    .cfi_adjust_cfa_offset \bytes
    .endm

    .macro shrink bytes
    lea \bytes(%rsp), %rsp
    .cfi_adjust_cfa_offset -\bytes
    .endm

    .section .note.GNU-stack, "", @progbits
    .text
"""


def assembly(work, text):
    """An x86-64 source file, which may use the macros above."""
    work.needs_machine("x86_64")
    return work.write("functions.S", MACROS + textwrap.dedent(text))


def unharmed(work, *command, **settings):
    """The trace of a command that behaves as it does without the profiler. What a rule counts gets a stub at once."""
    alone = work.run(*command)
    run = (work.record_patched if "FILTER" in settings else work.record)(*command, **settings)
    assert (run.status, run.stdout, run.stderr) == (0, alone.stdout, alone.stderr)
    run.trace.assert_sound()
    return run.trace


def untimed(trace):
    return {row["name"] for row in trace.rows if row["calls"] > row["timed_calls"]}
