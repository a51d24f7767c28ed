"""A call tree as counted facts, from a generated program's own record or from its trace."""

from collections import Counter

from harness.trace import calls_on


def true_tree(record):
    facts, still_open = Counter(), Counter()
    for line in record.splitlines():
        match line.split():
            case ["enter", path]:
                facts["path", path] += 1
                still_open[path.rpartition(";")[2]] += 1
            case ["end", name, how]:
                facts["ended", name, how] += 1
                still_open[name] -= 1
            case _:
                raise ValueError(f"the model does not print {line!r}")
    return facts + Counter({("ended", name, "unfinished"): count for name, count in still_open.items()})


def pruned(tree, names):
    """The tree with these functions taken out of every path."""
    facts = Counter()
    for (kind, subject, *how), count in tree.items():
        path = subject.split(";")
        if path[-1] not in names:
            facts[(kind, ";".join(name for name in path if name not in names), *how)] += count
    return facts


def without(tree, names):
    """The tree that is left when these functions are only counted."""
    facts = Counter()
    for (kind, subject, *how), count in pruned(tree, names).items():
        # An unseen jump is noticed only if a timed call follows on its stack, just as an abandoned fiber is.
        how = ["abandoned"] if names and how == ["inferred"] else how
        facts[(kind, subject, *how)] += count
    return facts


def calls_in(tree):
    return calls_on({fact[1]: count for fact, count in tree.items() if fact[0] == "path"})


def reported_tree(trace):
    facts = Counter({("path", path): calls for path, calls in trace.paths.items()})
    for row in trace.rows:
        facts += {("ended", row["name"], how): count for how, count in row["ended"].items()}
    return facts


def differences(truth, report):
    """One line for each fact that differs, shortest paths first: they are nearest to the fault."""
    truth, report = truth.copy(), report.copy()
    # An abandoned fiber's frames are inferred to have ended if its stack is seen in use again, and else unfinished.
    for name in [fact[1] for fact in truth if fact[2:] == ("abandoned",)]:
        abandoned = truth.pop(("ended", name, "abandoned"))
        noticed = min(abandoned, max(0, report["ended", name, "inferred"] - truth["ended", name, "inferred"]))
        truth["ended", name, "inferred"] += noticed
        truth["ended", name, "unfinished"] += abandoned - noticed
    facts = sorted(truth.keys() | report.keys(), key=lambda fact: (fact[0] != "path", len(fact[1]), fact))
    return [f"{' '.join(fact)}: {report[fact]}, expected {truth[fact]}"
            for fact in facts if truth[fact] != report[fact]]
