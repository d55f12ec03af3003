"""What a run of a fault campaign costs, confinement included."""

import csv
import statistics

from .harness import Bench

RUNS = 100
TIMEOUT_SECONDS = 0.5
ROUNDS = 3
PROGRAM = "gzip -c numbers"
WRITER = "gzip -k -f numbers"  # whose overlay has to be replaced after each run


def plain_seconds(bench: Bench, program: str) -> float:
    return bench.seconds(f"for i in $(seq 20); do {program}; done") / 20


def run_seconds(bench: Bench, program: str, options: str, jobs: int = 1) -> float:
    """The campaign's time includes its golden runs. A hang costs its timeout, and is taken out."""
    options += f" --runs {RUNS} --jobs {jobs} --seed 1 --timeout {TIMEOUT_SECONDS}"
    seconds = bench.seconds(f"tracemill inject -o faults.csv {options} -- {program} </dev/null")
    with open(bench.folder / "faults.csv", newline="") as table:
        hangs = [row["outcome"] for row in csv.DictReader(table)].count("hang")
    return (seconds - hangs * TIMEOUT_SECONDS / jobs) / (RUNS - hangs)


def cost_row(bench: Bench, work: str, ours: float, plain: float) -> None:
    ratio = ours / plain
    figures = f"{ours:.3f} s", f"plain: {plain:.3f} s", f"{ratio:.2f}× its time"
    bench.row(work, *figures, "at most 1.3×", ratio <= 1.3)


def campaign(bench: Bench) -> None:
    """A crash ends a run early. Faults in memory are nearly all masked, so those runs are whole."""
    bench.run("seq 100000000 | head -c 2500000 | rev > numbers")
    rounds = [
        (
            plain_seconds(bench, PROGRAM),
            run_seconds(bench, PROGRAM, ""),
            run_seconds(bench, PROGRAM, "", jobs=2),
            plain_seconds(bench, WRITER),
            run_seconds(bench, WRITER, "--site memory"),
        )
        for _ in range(ROUNDS)
    ]
    plain, one, two, plain_writer, writer = (statistics.median(times) for times in zip(*rounds))
    cost_row(bench, "`inject`, a confined run of `gzip`", one, plain)
    cost_row(bench, "The same into a file, with `--site memory`", writer, plain_writer)
    bench.row(
        "`inject --jobs 2`",
        f"{two:.3f} s",
        f"one job: {one:.3f} s",
        f"{one / two:.2f}× as fast",
        "at least 1.8×",
        one / two >= 1.8,
    )
