#!/usr/bin/env python3
"""Adds up the reports of test suites, and fails if any test did."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Case(NamedTuple):
    outcome: str
    name: str
    why: str = ""


def read_cases(report: Path) -> Iterator[Case]:
    """The cases of a JUnit file from CTest, GoogleTest or pytest."""
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.get("name", "")
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            yield Case("failed", name)
        elif skipped is not None:
            why = skipped.get("message", "")
            # CTest also calls a test skipped when its program was never built.
            excused = case.get("status") != "notrun" or why.startswith("SKIP_")
            yield Case("skipped" if excused else "failed", name, why)
        elif case.get("status") in ("notrun", "disabled"):
            yield Case("skipped", name, "disabled")
        else:
            yield Case("passed", name)


def cases_of_suite(index: Path) -> Iterator[Case]:
    """A CTest test that leaves a report under its own name counts as the cases in it."""
    if not index.exists():
        yield Case("failed", "the build")
        return
    for test in read_cases(index):
        report = index.with_name(f"{test.name}.xml")
        cases = list(read_cases(report)) if report.exists() else []
        yield from cases
        explained = any(case.outcome == "failed" for case in cases)
        if not cases or (test.outcome == "failed" and not explained):
            yield test


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("indexes", nargs="+", type=Path, help="CTest's report of each suite")
    parser.add_argument("--failed", action="append", default=[], help="another step that failed")
    arguments = parser.parse_args()

    counts = Counter(failed=len(arguments.failed))
    for step in arguments.failed:
        print(f"failed: {step}")
    for index in arguments.indexes:
        suite = index.stem.removeprefix("ctest-")
        for case in cases_of_suite(index):
            counts[case.outcome] += 1
            if case.outcome != "passed":
                print(f"{case.outcome}: {suite}: {case.name} {case.why}".rstrip())
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
