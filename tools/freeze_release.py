#!/usr/bin/env python3
"""usage: freeze_release.py PROGRAM OUTPUT.json.gz

Records the exit status and the JSON of a release's program on the fixtures. tests/promises holds
every later build to them.
"""
import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

DATA = Path(__file__).resolve().parents[1] / "testdata"
FIRST_LINES = 60
TRACES = ["itt/*.itt", "pi/*.dat", "pi/*.log", "pi/*.itt", "gdb/*.txt", "gdb/forms/*", "logs/*.txt"]
TRACES += ["dumps/*.txt", "counters/*.dat", "profiles/perf-lost.txt", "tmill/*.tmill"]
OTHER_RUNS = [
    "diff --json itt/v1.10.itt itt/gaps.itt",
    "diff --json gdb/pmp.txt gdb/pmp.txt",
    "diff --json gdb/pmp.txt gdb/wcGDBLog.txt --threshold 5",
    "diff --json logs/arm-steps.txt logs/cuda-steps.txt",
    "diff --json logs/uftrace-dump.txt logs/uftrace-script.txt",
    "diff --json gdb/pmp.txt logs/arm-steps.txt",
    "info --json itt/gaps.itt itt/cut-short.itt",
    "validate --json itt/gaps.itt itt/cut-short.itt",
    "report --json pi/itt-2.01.dat --symbols pi/symbols --guess-callers --no-idle",
    "report --json itt/v1.10.itt --symbols pi/symbols --since 0.1 --until +300ms",
    "report --json gdb/pmp.txt --threads --function main",
    "report --json gdb/pmp.txt --show nothing",
    "report --json gdb/forms/inlined.txt --since 1",
    "extract pi/itt-2.01.dat nothing -o -",
    "convert gdb/pmp.txt -o -",
    "validate missing",
    "validate --json --each itt/gaps.itt itt/v1.10.itt",
    "report --json gdb/pmp.txt --callers main",
    "diff --json itt/v1.10.itt itt/gaps.itt --slower 10",
]


def command_lines() -> Iterator[list[str]]:
    for pattern in TRACES:
        for path in sorted(DATA.glob(pattern)):
            for command in "dump", "validate", "info", "report":
                yield [command, "--json", str(path.relative_to(DATA))]
    yield from map(str.split, OTHER_RUNS)


def observe(program: str, arguments: list[str]) -> dict[str, Any]:
    done = subprocess.run([program, *arguments], cwd=DATA, capture_output=True)
    if arguments[0] == "dump" or "--each" in arguments:
        output = [json.loads(line) for line in done.stdout.splitlines()[:FIRST_LINES]]
    else:
        output = json.loads(done.stdout or "null")
    return {"arguments": arguments, "status": done.returncode, "output": output}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    program = str(Path(sys.argv[1]).resolve())
    runs = [observe(program, arguments) for arguments in command_lines()]
    Path(sys.argv[2]).write_bytes(gzip.compress(json.dumps(runs).encode(), mtime=0))


if __name__ == "__main__":
    main()
