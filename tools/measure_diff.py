"""usage: measure_diff.py [--load] BUILD

Measures how often `diff` is wrong on real recordings, and prints that as a Markdown table.
In each round, a workload is recorded twice as it is, and once with twice the work in one part.
Folders are then drawn from those rounds at random, so they overlap. With --load, a number of
spinning processes that drifts from none to two for each core runs beside the recordings.
The recordings stay in BUILD/pairs, so that a second call only compares them.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 20
RUNS_IN_A_FOLDER = 5
FOLDERS = 50
RATE = 1000
SECONDS_AT_ONE_LOAD = 4
SIDES = {"before": 1, "same": 1, "slower": 2}
PASS, FAIL, UNDECIDED = 0, 1, 3

# The last two leave out the shell that waits for the workload.
CRITERIA = {
    "`--slower 10 --no-idle`": "--slower 10 --no-idle",
    "`--slower 10 --value cpu`": "--slower 10 --value cpu",
    "`--threshold 5`": "--threshold 5 --exclude wait4",
    "Neither": "--exclude wait4",
}

# Shell commands, in which $N is 1, or 2 for the slower run.
WORKLOADS = {
    "gzip, then xz": "for i in $(seq $N); do gzip -9 < text; done; xz -1 < text",
    "sort and sha256sum": "for i in $(seq $((N * 6))); do sort -r text; done; "
    "sha256sum $(yes text | head -20)",
    "python3": '/usr/bin/python3 -c \'import json, re, sys; text = open("text").read()\n'
    'for part in range(0, len(text), 20000): words = re.findall("[a-z]+", text[part:][:90000]); '
    "[json.loads(json.dumps(words)) for _ in range(int(sys.argv[1]) * 2)]' $N",
    "sqlite3": 'sqlite3 :memory: "create table t as select value, random() r '
    "from generate_series(1, 300000); $(yes 'select max(hex(r)) from t;' | head -$((N * 3)))\"",
    "perl": "perl -e 'for (1..8) { my %h = map { $_, 1 } 1..20000; "
    "for (1..4 * $ARGV[0]) { @a = sort keys %h } }' $N",
    "16 threads in step": "exec ./lockstep 16 $((N * 5)) 7",
}
SLEEPING = {"16 threads in step"}  # so twice as long is no more time on a processor


def drift_load(done: threading.Event) -> None:
    spinners: list[subprocess.Popen[bytes]] = []
    draw = random.Random(1)
    try:
        while not done.wait(SECONDS_AT_ONE_LOAD):
            most = 2 * len(os.sched_getaffinity(0))
            if len(spinners) < most and (not spinners or draw.random() < 0.5):
                spinners.append(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            else:
                spinners[-1].kill()
                spinners.pop().wait()
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def record_all(program: Path, pool: Path) -> None:
    source = ROOT / "testdata/programs/lockstep.c"
    subprocess.run(["cc", "-O2", "-g", "-pthread", source, "-o", pool / "lockstep"], check=True)
    sources = b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/**/*.c")))
    (pool / "text").write_bytes(sources[: 1 << 20])
    for round_ in range(ROUNDS):
        for number, script in enumerate(WORKLOADS.values()):
            for side in random.Random(round_).sample(list(SIDES), len(SIDES)):
                output = f"{number}-{side}-{round_}.tmill"
                command = ["sh", "-c", f"N={SIDES[side]}; {script}"]
                subprocess.run(
                    [str(program), "record", "-o", output, f"--rate={RATE}", *command],
                    cwd=pool,
                    capture_output=True,
                    check=True,
                )


def record_pool(program: Path, pool: Path, with_load: bool) -> None:
    shutil.rmtree(pool, ignore_errors=True)
    pool.mkdir()
    done = threading.Event()
    if with_load:
        threading.Thread(target=drift_load, args=[done]).start()
    try:
        record_all(program, pool)
    finally:
        done.set()
    (pool / "done").touch()


def judge(
    program: Path, pool: Path, workload: int, rounds: list[int], options: str
) -> list[tuple[str, int]]:
    """The exit status of each comparison of those rounds."""
    statuses = []
    with tempfile.TemporaryDirectory() as folder:
        for side in SIDES:
            Path(folder, side).mkdir()
            for round_ in rounds:
                run = pool / f"{workload}-{side}-{round_}.tmill"
                shutil.copy(run, Path(folder, side, f"{round_}.tmill"))
        for side in "same", "slower":
            command = [str(program), "diff", "before", side, *options.split()]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode in (PASS, FAIL, UNDECIDED), done.stderr
            statuses.append((side, done.returncode))
    return statuses


def print_row(title: str, runs: int, found: Counter[tuple[str, int]]) -> None:
    cells = [("same", FAIL), ("same", UNDECIDED), ("slower", PASS), ("slower", UNDECIDED)]
    counts = " | ".join(str(found[cell]) for cell in cells)
    print(f"| {title} | {runs} | {found.total() // 2} | {counts} |", flush=True)


def main() -> None:
    operands = [word for word in sys.argv[1:] if word != "--load"]
    if len(operands) != 1:
        sys.exit(__doc__)
    build = Path(operands[0]).resolve()
    program, pool = build / "tracemill", build / "pairs"
    if not (pool / "done").exists():
        record_pool(program, pool, "--load" in sys.argv)
    draw = random.Random(1)
    folders = [draw.sample(range(ROUNDS), RUNS_IN_A_FOLDER) for _ in range(FOLDERS)]
    singles = [[round_] for round_ in range(ROUNDS)]
    print(
        "| Options | Runs a side | Comparisons of each kind | Same: fails | Same: undecided "
        "| Doubled: passes | Doubled: undecided |\n|---|---|---|---|---|---|---|"
    )
    for title, options in CRITERIA.items():
        for draws in folders, singles:
            found: Counter[tuple[str, int]] = Counter()
            for number, name in enumerate(WORKLOADS):
                for rounds in [] if name in SLEEPING and "cpu" in options else draws:
                    found.update(judge(program, pool, number, rounds, options))
            print_row(title, len(draws[0]), found)


if __name__ == "__main__":
    main()
