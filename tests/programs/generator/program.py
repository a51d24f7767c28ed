"""Writes the C++ program for a seed. model.h decides at run time which of its throws, jumps and switches are legal.

An argument makes the program run that many times as long."""

import random
from dataclasses import dataclass

# Each seed uses only some features: a program with everything in it rarely does any one thing deeply.
FEATURES = ("throws", "cleanups", "longjmp", "builtin_longjmp", "signals", "threads", "fibers", "recursion")
ROUNDS = 24
FIBERS = 3

ALWAYS_INLINE = "inline __attribute__((always_inline)) "
NOINLINE = "__attribute__((noinline)) "
LEFT_TO_COMPILER = ""

THROWN = {"INT": "7", "ERROR": "Error{}", "REFUSAL": "Refusal{}"}
CAUGHT = {"INT": "int", "ERROR | REFUSAL": "const Error &", "REFUSAL": "Refusal", "ANYTHING": "..."}
JUMPS = {
    "SETJMP": ("jmp_buf {0}", "!setjmp({0})", "longjmp(*static_cast<jmp_buf *>(buffer), 1)"),
    "SIGSETJMP": ("sigjmp_buf {0}", "!sigsetjmp({0}, 1)", "siglongjmp(*static_cast<sigjmp_buf *>(buffer), 1)"),
    "BUILTIN_SETJMP": ("void *{0}[5]", "!__builtin_setjmp({0})", "builtin_jump(static_cast<void **>(buffer))"),
}

HEAD = """\
#include "model.h"
#include <stdlib.h>

__attribute__((noinline, no_instrument_function, unused)) static void builtin_jump(void **buffer)
{
#if !(defined(__clang__) && defined(__aarch64__))
    __builtin_longjmp(buffer, 1);
#endif
}
"""


def indent(lines):
    return ["    " + line for line in lines]


def block(lines):
    return ["{", *indent(lines), "}"]


@dataclass(frozen=True)
class Function:
    index: int
    inlining: str

    @property
    def name(self):
        return f"f{self.index}"


ENTRY_POINT = Function(-1, NOINLINE)


class Writer:
    def __init__(self, seed, without, may_inline):
        self.seed = seed
        self.random = random.Random(seed)
        self.features = sorted(self.random.sample(FEATURES, self.random.randint(2, len(FEATURES))))
        self.features = [feature for feature in self.features if feature not in without]
        inlinings = [self.random.choice((ALWAYS_INLINE, NOINLINE, LEFT_TO_COMPILER)) for _ in range(5)]
        if not may_inline:
            inlinings = [NOINLINE for _ in inlinings]
        self.functions = [Function(index, inlining) for index, inlining in enumerate([*inlinings, NOINLINE])]
        self.variables = 0

    def program(self):
        lines = [f"// Seed {self.seed}: {', '.join(self.features)}.", HEAD]
        lines += [f"static {function.inlining}void {function.name}();" for function in self.functions]
        lines += self.entry_point("void on_own_stack(int)", "on_own_stack")
        lines += self.entry_point("void on_alternate_stack(int)", "on_alternate_stack")
        lines += self.entry_point("void *thread_main(void *)", "thread_main", "return nullptr;")
        for function in self.functions:
            lines += ["", f"static void {function.name}()", *block(self.frame(function.name, self.body(function)))]
        rounds = ["refuel();", *self.body(ENTRY_POINT), *self.call(ENTRY_POINT)]
        lines += ["", "int main(int, char **arguments)", *block([
            f"model_start({self.seed}, on_own_stack, on_alternate_stack);",
            f"const int rounds = {ROUNDS} * (arguments[1] ? strtol(arguments[1], nullptr, 10) : 1);",
            *self.frame("main", ["for (int round = 0; round < rounds; round++)", *block(rounds)]),
        ])]
        return "\n".join(lines) + "\n"

    def entry_point(self, declaration, name, *last):
        return ["", declaration, *block([*self.frame(name, self.call(ENTRY_POINT)), *last])]

    def frame(self, name, body):
        # Frames of different sizes keep a dead frame's return address from always being overwritten.
        padding = f"volatile char padding[{self.random.choice((1, 1, 40, 600))}];"
        return [f'const int frame = enter("{name}");', padding, "padding[0] = 0;", *body, "leave(frame);"]

    def body(self, function):
        return [line for _ in range(self.random.randint(2, 4)) for line in self.statement(function, depth=0)]

    def statement(self, function, depth):
        simple = {"throws": [self.throw, self.throw, self.rethrow], "longjmp": [self.longjmp],
                  "builtin_longjmp": [self.builtin_longjmp], "signals": [self.signal], "threads": [self.threads],
                  "fibers": [self.fiber, self.fiber]}
        nesting = {"throws": [self.try_catch, self.try_catch], "cleanups": [self.cleanup]}
        if function.inlining != ALWAYS_INLINE:  # no compiler inlines a function that calls setjmp
            nesting["longjmp"] = [self.setjmp]
        if function.inlining == NOINLINE:
            nesting["builtin_longjmp"] = [self.builtin_setjmp, self.builtin_setjmp]
        choices = [choice for feature in self.features for choice in simple.get(feature, [])]
        if depth < 2:
            choices += [choice for feature in self.features for choice in nesting.get(feature, [])]
        if not choices or self.random.random() < 0.35:
            return self.call(function)
        return self.random.choice(choices)(function, depth + 1)

    def variable(self, stem):
        self.variables += 1
        return f"{stem}{self.variables}"

    def callee(self, caller, inlining=None):
        """Only a function that need not be inlined may close a cycle. The last function calls itself."""
        def allowed(function):
            recursive = "recursion" in self.features and function.inlining != ALWAYS_INLINE
            return (function.index > caller.index or recursive) and inlining in (None, function.inlining)
        return self.random.choice([*filter(allowed, self.functions)] or self.functions[-1:]).name

    def sometimes(self, action, condition=""):
        return [f"if (happens({self.random.choice((20, 50, 80))}){condition and ' && ' + condition})", "    " + action]

    def call(self, function, inlining=None):
        callee = self.callee(function, inlining)
        return [f"if (happens({30 if callee == function.name else 90}))", f"    {callee}();"]

    def scope(self, arguments, lines):
        """`lines` is given the name of the scope's mark."""
        mark = self.variable("scope")
        return [f"const int {mark} = enter_scope({arguments});", *lines(mark), f"leave({mark});"]

    def guarded(self, function, depth):
        return [*self.call(function), *self.statement(function, depth)]

    def throw(self, function, depth):
        kind = self.random.choice([*THROWN])
        return self.sometimes(f"throw {THROWN[kind]};", f"may_throw({kind})")

    def rethrow(self, function, depth):
        return self.sometimes("throw;", "may_rethrow()")

    def try_catch(self, function, depth):
        kinds = self.random.choice([*CAUGHT])
        handler = self.statement(function, depth) + (self.rethrow(function, depth) * self.random.randint(0, 1))
        return self.scope(f"TRY, {kinds}", lambda mark: [
            "try", *block(self.guarded(function, depth)),
            f"catch ({CAUGHT[kinds]})", *block([f"become({mark}, CATCH);", *handler]),
        ])

    def cleanup(self, function, depth):
        # Cleanup<f>'s destructor is shared, so an always_inline f inside it could end up inlined into itself.
        action = self.callee(function, self.random.choice((NOINLINE, LEFT_TO_COMPILER)))
        guard = f"const Cleanup<{action}> {self.variable('cleanup')}{{enter_scope(CLEANUP)}};"
        return block([guard, *self.guarded(function, depth)])

    def jump_target(self, kind, body):
        declaration, is_first_return, _ = JUMPS[kind]
        buffer = self.variable("buffer")
        return [declaration.format(buffer) + ";", *self.scope(f"{kind}, 0, &{buffer}", lambda mark: [
            f"if ({is_first_return.format(buffer)})", *block(body),
        ])]

    def jump(self, kind):
        return [f"if (void *buffer = happens(60) ? may_jump({kind}) : nullptr)", f"    {JUMPS[kind][2]};"]

    def setjmp(self, function, depth):
        return self.jump_target(self.random.choice(("SETJMP", "SIGSETJMP")), self.guarded(function, depth))

    def longjmp(self, function, depth):
        return [line for kind in self.random.sample(("SETJMP", "SIGSETJMP"), 2) for line in self.jump(kind)]

    def builtin_setjmp(self, function, depth):
        # No trace of this jump says which frames inlined into its target it left, so there are none.
        return self.jump_target("BUILTIN_SETJMP", self.call(function, NOINLINE)) + self.jump("BUILTIN_SETJMP")

    def builtin_longjmp(self, function, depth):
        return self.jump("BUILTIN_SETJMP")

    def signal(self, function, depth):
        return self.sometimes(f"raise_signal({self.random.choice(('false', 'true'))});")

    def threads(self, function, depth):
        start = f"run_threads({self.random.randint(1, 2)}, thread_main);"
        return self.sometimes(self.random.choice((start, start, "exit_thread();")))

    def fiber(self, function, depth):
        slot = self.random.randrange(FIBERS)
        resume = f"resume_fiber({slot}, {self.random.choice(self.functions).name});"
        abandon = self.sometimes(f"abandon_fiber({slot});") if self.random.random() < 0.3 else []
        return [*self.sometimes(resume), *self.sometimes("yield_fiber();"), *abandon]


def write_program(seed, without=(), may_inline=True):
    return Writer(seed, without, may_inline).program()
