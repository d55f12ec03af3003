"""What recording and injecting cost the program that they run."""

import json
import os
import re
import statistics
from typing import Optional

from .harness import DATA, ROUNDS, Bench


def work_done(bench: Bench, command: str) -> tuple[int, int, str]:
    """The program's rounds and failed waits, and what was said."""
    said = bench.run(f"{command} > work.txt")
    rounds, failed = map(int, (bench.folder / "work.txt").read_text().split())
    return rounds, failed, said


def record_program(
    bench: Bench, work: str, program: str, least_samples: float, least_speed: Optional[float]
) -> None:
    """At 1,000 Hz. With no least speed, it is to be within a point of perf's in the same rounds."""
    ours = "/usr/bin/time -f %M tracemill record -o work.tmill --rate 1000 --"
    perf = "perf record -q -o perf.data -F 1000 --call-graph dwarf --"
    rounds, failed = [], 0
    for _ in range(ROUNDS):
        alone = work_done(bench, program)[0]
        under_perf = work_done(bench, f"{perf} {program}")[0]
        under_ours, waits, said = work_done(bench, f"{ours} {program}")
        bench.run("tracemill validate --json work.tmill > verdict.json", status=1)
        verdict = json.loads((bench.folder / "verdict.json").read_text())
        taken = verdict["samples"] / (verdict["samples"] + verdict["missing"])
        rounds.append((under_ours / alone, under_perf / alone, taken, int(said.split()[-1]) / 1024))
        failed += waits
    speed, perf_speed, taken, memory = (statistics.median(each) for each in zip(*rounds))
    bench.row(
        f"`record`, {work}, 1,000 Hz: samples",
        f"{taken:.1%} of those due",
        "",
        "",
        f"at least {least_samples:.0%}" if least_samples else "",
        taken >= least_samples,
    )
    bench.row(
        "The program's speed",
        f"{speed:.1%}, {failed} waits cut short",
        f"`perf record`: {perf_speed:.1%}",
        f"{100 * (speed - perf_speed):+.1f} points",
        f"at least {least_speed:.0%}, and none" if least_speed else "within 1 point, and none",
        speed >= (least_speed or perf_speed - 0.01) and not failed,
    )
    size, perf_size = bench.size("work.tmill"), bench.size("perf.data")
    bench.row(
        "File and memory",
        f"{size:,} B, {memory:.0f} MiB",
        f"`perf record`: {perf_size:,} B",
        f"{size / perf_size:.4f} of it",
        "under 100 MiB",
        memory < 100,
    )


def record(bench: Bench) -> None:
    for name in "crowd", "rally":
        bench.run(f"cc -O2 -g -pthread {DATA}/programs/{name}.c -o {name}")
    record_program(bench, "64 waiting threads", "./crowd 64 3", 0.99, None)
    record_program(bench, "1,000 waiting threads", "./crowd 1000 3", 0.95, 0.97)
    # On two cores their speed varies fourfold with where they are put. On one they switch most.
    core = min(os.sched_getaffinity(0))
    record_program(
        bench, "two threads that wake each other", f"taskset -c {core} ./rally 3", 0, 0.95
    )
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
