#!/usr/bin/env python3
"""usage: run_tests.py basic|extended|all FOLDER...

Runs the tests in each FOLDER, a class at a time on each processor. The extended tests are those
that tests/support.py marks so. The basic ones are the rest.
"""

import io
import os
import sys
import time
import unittest
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[1]


def cases_in(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for each in suite:
        if isinstance(each, unittest.TestSuite):
            yield from cases_in(each)
        else:
            yield each


def is_extended(case: unittest.TestCase) -> bool:
    method = getattr(case, case.id().rpartition(".")[2], None)
    return hasattr(case, "is_extended") or hasattr(method, "is_extended")


def run(names: list[str]) -> tuple[bool, str]:
    """Whether all passed, and what there is to say."""
    start = time.monotonic()
    log = io.StringIO()
    result = unittest.TextTestRunner(log).run(unittest.TestLoader().loadTestsFromNames(names))
    lines = [f"{time.monotonic() - start:5.1f} s {len(names):3} {names[0].rpartition('.')[0]}"]
    lines += [f"SKIPPED {case.id()}: {reason}" for case, reason in result.skipped]
    return result.wasSuccessful(), "\n".join(lines) if result.wasSuccessful() else log.getvalue()


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in ("basic", "extended", "all"):
        sys.exit(__doc__)
    kind, loader = sys.argv[1], unittest.TestLoader()
    classes: dict[type, list[str]] = defaultdict(list)
    for folder in sys.argv[2:]:
        for case in cases_in(loader.discover(folder, top_level_dir=str(ROOT))):
            if kind == "all" or is_extended(case) == (kind == "extended"):
                classes[type(case)].append(case.id())
    if loader.errors or not classes:
        sys.exit("\n".join(map(str, loader.errors)) or "There is no such test.")

    failures = []
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for has_passed, said in pool.map(run, classes.values()):
            if has_passed:
                print(said, flush=True)
            else:
                failures.append(said)
    print(*failures, sep="\n")
    total = sum(map(len, classes.values()))
    print(f"{total} tests in {len(classes)} classes, of which {len(failures)} failed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
