"""Adds up JUnit result files and prints `N passed, N failed`. Exits 1 if anything failed."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def outcomes(results: Path) -> Counter[str]:
    try:
        counts = Counter(outcome(case) for case in ElementTree.parse(results).iter("testcase"))
    except (OSError, ElementTree.ParseError) as error:
        print(f"{results}: {error}")
        return Counter(failed=1)
    if not counts:
        print(f"{results}: no test ran")
        return Counter(failed=1)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--at-least-failed", type=int, default=0, metavar="N",
                        help="the number of steps that failed, which may have left no result behind")
    arguments = parser.parse_args()

    counts = sum(map(outcomes, arguments.results), Counter[str]())
    failed = max(counts["failed"], arguments.at_least_failed)
    if counts["skipped"]:
        print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
