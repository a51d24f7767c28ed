"""In seeded random programs, every value that CALLTIME_VALUES shows is the one that was passed or returned."""

import random
from dataclasses import dataclass

from test_arguments import UNAVAILABLE, c, every_way, is_optimised, is_patched, rows, texts, unmerged


@dataclass
class Argument:
    type: str
    source: str
    shown: str


RECORDS = {"ints": "int a, b, c", "mixed": "double a; char b", "floats": "float a[3]", "big": "long a[4]"}
INTEGERS = {"int8_t": 8, "uint8_t": 8, "short": 16, "uint16_t": 16, "int": 32, "unsigned": 32, "long": 64, "size_t": 64}
FLAGS = [[], [], ["-gdwarf-4"], ["-flto"], ["-fstack-protector-all"], ["-fno-omit-frame-pointer"], ["-fPIC"]]
PATCHED_FLAGS = [["-fomit-frame-pointer"], ["-fvisibility=hidden"]]


def random_argument(rng, type=None):
    type = type or rng.choice([*INTEGERS, "float", "double", "float", "double", "bool", "const char *", "other"])
    if type in INTEGERS:
        bits = INTEGERS[type]
        number = rng.getrandbits(bits) - (0 if type[0] == "u" or type == "size_t" else 1 << bits - 1)
        return Argument(type, f"({type}){number % 2**64}UL", str(number))
    if type in ("float", "double"):
        number = rng.randrange(-999, 999) + 0.25
        return Argument(type, f"({type}){number}", str(number))
    if type == "bool":
        word = rng.choice(["true", "false"])
        return Argument(type, f"(bool){word}", word)
    if type == "const char *":
        text = f'"s{rng.randrange(1000)}"'
        return Argument(type, f"({type}){text}", text)
    type = rng.choice([*(f"struct {name}" for name in RECORDS), "long double"]) if type == "other" else type
    return Argument(type, f"({type}){{0}}", f"<{type}>")


def random_statement(rng, arguments):
    """Something that a first statement might do to a parameter."""
    i = rng.randrange(len(arguments))
    type = arguments[i].type
    j = rng.choice([j for j, other in enumerate(arguments) if other.type == type])
    choices = [f"p{i} = p{j};", f"{{ {type} t = p{i}; p{i} = p{j}; p{j} = t; }}", f"USE(&p{i});",
               f"p{i} = {random_argument(rng, type).source};"]
    return rng.choice(choices + ([f"p{i} += 1;", f"p{i} *= 3;"] if type in INTEGERS else []))


def random_program(rng, may_inline=True):
    """Returns the source, and for each call whether all of it should show, its arguments and its result."""
    functions = [f"struct {name} {{ {members}; }};" for name, members in RECORDS.items()]
    statements, expected = [], []
    for number in range(40):
        arguments = [random_argument(rng) for _ in range(rng.choice([1, 2, 3, 4, 6, 9, 14, 22]))]
        result = random_argument(rng)
        storage = rng.choice(["NOINLINE", "static NOINLINE", "static", "INLINED"][:4 if may_inline else 2])
        is_plain = "NOINLINE" in storage and rng.random() < 0.5
        body = [] if is_plain else [random_statement(rng, arguments) for _ in range(rng.randrange(3))]
        body += [f"USE(p{i});" for i in range(len(arguments)) if is_plain or rng.random() < 0.8]
        body += [] if may_inline else [f"USE({number});"]  # no call is left out, and no two functions are folded
        qualifiers = ["const" if f"p{i} " not in " ".join(body) and rng.random() < 0.4 and argument.shown[0] != "<"
                      else "" for i, argument in enumerate(arguments)]
        parameters = ", ".join(f"{argument.type} {qualifiers[i]} p{i}" for i, argument in enumerate(arguments))
        functions.append(f"{storage} {result.type} f{number}({parameters}) {{ {' '.join(body)} "
                         f"return {rng.choice(['HIDE', ''])}({result.source}); }}")
        for _ in range(rng.randint(1, 2)):
            passed = [random_argument(rng, argument.type) for argument in arguments]
            sources = ", ".join(f"{rng.choice(['HIDE', 'HIDE', ''])}({argument.source})" for argument in passed)
            statements.append(f"{rng.choice(['USE', ''])}(f{number}({sources}));")
            is_whole = is_plain and (may_inline or "static" not in storage)
            expected.append((is_whole, [argument.shown for argument in passed], result.shown))
    return "\n".join([*functions, "int main(void) {", *statements, "}"]), expected


@every_way
def test_every_value_shown_is_the_one_passed(work, seed):
    rng = random.Random(seed)
    source, expected = random_program(rng, may_inline=not is_patched(work))
    flags = rng.choice(FLAGS + PATCHED_FLAGS if is_patched(work) else FLAGS)
    shown = rows(work, c(work, source, "-w", *flags, *unmerged(work)))

    assert len(shown) == len(expected)
    ordinary = []
    for row, (is_plain, arguments, result) in zip(shown, expected):
        values = [*texts(row), row["result"]["text"]]
        if (work.build.cc, work.build.level, work.product.machine) == ("clang", "-O0", "aarch64"):
            # It leaves an unused structure that came by address out of the debug information.
            named = {argument["name"] for argument in row["arguments"]}
            arguments = [truth for i, truth in enumerate(arguments) if f"p{i}" in named or truth != "<struct big>"]
        truths = [work.as_shown(truth) for truth in (*arguments, result)]
        assert values == [value if value == UNAVAILABLE else truth for value, truth in zip(values, truths)], row["name"]
        assert len(values) == len(truths)
        # Unoptimised aarch64 code can reach a large frame in ways that are not followed.
        is_large = work.product.machine == "aarch64" and not is_optimised(work) and len(arguments) > 6
        ordinary += values if is_plain and not is_large else []
    # On aarch64 clang describes no narrow argument that came on the stack.
    share = 0.2 if (work.build.cc, work.product.machine) == ("clang", "aarch64") else 0.1
    # These make every function a local one, whose convention the compiler may change.
    if not (is_patched(work) and flags in (["-flto"], ["-fvisibility=hidden"])):
        assert ordinary.count(UNAVAILABLE) <= (share * len(ordinary) if is_optimised(work) else 0)
