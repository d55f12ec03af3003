"""What recording and injecting cost the program that they run."""

import re
import statistics

from .harness import DATA, ROUNDS, Bench


def crowd_speed(bench: Bench, waiters: int, recorder: str) -> tuple[float, int, str]:
    """Its speed under a recorder as a share of its own, its failed waits, and what was said."""
    shares, failed, said = [], 0, ""
    for _ in range(ROUNDS):
        rounds = []
        for prefix in "", recorder:
            said = bench.run(f"{prefix} ./crowd {waiters} 3 > crowd.txt")
            done, waits = map(int, (bench.folder / "crowd.txt").read_text().split())
            rounds.append(done)
            failed += waits
        shares.append(rounds[1] / rounds[0])
    return statistics.median(shares), failed, said


def record_crowd(bench: Bench, waiters: int, rate: int, least_speed: float) -> None:
    work = f"`record`, {waiters:,} waiting threads, {rate:,} Hz"
    ours = f"/usr/bin/time -f %M tracemill record -o crowd.tmill --rate {rate} --"
    speed, failed, said = crowd_speed(bench, waiters, ours)
    perf = f"perf record -q -o perf.data -F {rate} --call-graph dwarf --"
    perf_speed = crowd_speed(bench, waiters, perf)[0]
    found = re.search(r"took ([\d,]+) of ([\d,]+) .*, (\S+ \w+) a sample\n(\d+)", said)
    assert found, said
    taken, asked = (int(number.replace(",", "")) for number in found.group(1, 2))
    memory = int(found[4]) / 1024
    bench.row(
        f"{work}: samples",
        f"{taken:,}, of {found[3]} each",
        f"{asked:,} asked for",
        f"{taken / asked:.1%}",
        "at least 95%",
        taken / asked >= 0.95,
    )
    bench.row(
        "The program's speed",
        f"{speed:.1%}, {failed} waits cut short",
        f"`perf record`: {perf_speed:.1%}",
        "",
        f"at least {least_speed:.0%}, and none",
        speed >= least_speed and not failed,
    )
    size, perf_size = bench.size("crowd.tmill"), bench.size("perf.data")
    bench.row(
        "File and memory",
        f"{size:,} B, {memory:.0f} MiB",
        f"`perf record`: {perf_size:,} B",
        f"{size / perf_size:.4f} of it",
        "under 100 MiB",
        memory < 100,
    )


def record(bench: Bench) -> None:
    bench.run(f"cc -O2 -g -pthread {DATA}/programs/crowd.c -o crowd")
    record_crowd(bench, 64, 1000, 0.9)
    record_crowd(bench, 1000, 100, 0.98)
    for waiters in 1, 64:
        said = bench.run(f"tracemill record -o crowd.tmill --engine gdb -- ./crowd {waiters} 5")
        found = re.search(r"paused (\S+) of the time, (\S+ \w+) a sample", said)
        assert found, said
        bench.row(
            f"`record --engine gdb`, {waiters + 1} threads",
            f"paused {found[2]} a sample",
            "",
            f"{found[1]} of the time",
        )


def inject(bench: Bench) -> None:
    """The campaign's time includes its golden runs. A hang costs its timeout, and is taken out."""
    runs, timeout = 100, 0.5
    bench.run("seq 100000000 | head -c 2500000 | rev > numbers")
    program = "gzip -c numbers"

    def campaign(jobs: int) -> float:
        options = f"--runs {runs} --jobs {jobs} --seed 1 --timeout {timeout}"
        seconds = bench.seconds(f"tracemill inject -o faults.csv {options} -- {program} </dev/null")
        hangs = (bench.folder / "faults.csv").read_text().count(",hang,")
        return (seconds - hangs * timeout / jobs) / (runs - hangs)

    def plain() -> float:
        return bench.seconds(f"for i in $(seq 20); do {program}; done") / 20

    rounds = [(plain(), campaign(1), campaign(2)) for _ in range(3)]
    alone, one, two = (statistics.median(times) for times in zip(*rounds))
    bench.row(
        "`inject`, a run of `gzip`",
        f"{one:.3f} s",
        f"plain: {alone:.3f} s",
        f"{one / alone:.2f}× its time",
        "at most 1.3×",
        one / alone <= 1.3,
    )
    bench.row(
        "The same with `--jobs 2`",
        f"{two:.3f} s",
        f"one job: {one:.3f} s",
        f"{one / two:.2f}× as fast",
        "at least 1.8×",
        one / two >= 1.8,
    )
