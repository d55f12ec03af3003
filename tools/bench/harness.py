"""Runs commands beside their baselines, and prints the rows of the table."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Optional

from make_itt import write_trace

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "testdata"
ROUNDS = 9
MEMORY_LIMIT_MIB = 64


class Bench:
    """Commands are shell text, run in the work folder with tracemill on the PATH."""

    def __init__(self, build: Path) -> None:
        self.folder = build / "bench"
        self.folder.mkdir(exist_ok=True)
        self.env = {**os.environ, "LC_ALL": "C", "PATH": f"{build}:{os.environ['PATH']}"}
        self.missed = 0

    def run(self, command: str, status: int = 0) -> str:
        """Returns what the command said on standard error."""
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if done.returncode > status:
            sys.exit(
                f"`{command}` failed; `tools/bootstrap bench` installs the baselines\n{done.stderr}"
            )
        return done.stderr

    def seconds(self, command: str) -> float:
        start = time.perf_counter()
        self.run(command)
        return time.perf_counter() - start

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def row(
        self,
        work: str,
        ours: str,
        baseline: str,
        ratio: str,
        target: str = "",
        met: Optional[bool] = None,
    ) -> None:
        self.missed += met is False
        verdict = " **missed**" if met is False else ""
        print(
            f"| {work} | {ours} | {baseline} | {ratio} | {target}{verdict} |",
            flush=True,
        )

    def race(
        self,
        work: str,
        ours: str,
        name: str,
        baseline: str,
        speedup: Optional[float],
        rounds: int = ROUNDS,
        outputs: str = "",
    ) -> None:
        """The two take turns, so that a noisy neighbour hits both. The medians count."""
        pairs = []
        for _ in range(rounds):
            if outputs:  # to replace a file means to sync it, which the baselines do not
                self.run(f"rm -f {outputs}; sync")
            pairs.append((self.seconds(ours), self.seconds(baseline)))
        mine, theirs = (statistics.median(times) for times in zip(*pairs))
        target = f"at least {speedup:g}×" if speedup else ""
        self.row(
            work,
            f"{mine:.3f} s",
            f"{name}: {theirs:.3f} s",
            f"{theirs / mine:.2f}× as fast",
            target,
            theirs / mine >= speedup if speedup else None,
        )

    def shrink(self, work: str, source: str, most: Optional[float], original: str = "") -> None:
        """The baseline compresses the original, which is the source unless it is given."""
        original = original or source
        self.run(f"tracemill convert {source} -o size.tmill && xz -9 -k -f {original}")
        mine, theirs = self.size("size.tmill"), self.size(f"{original}.xz")
        self.row(
            work,
            f"{mine:,} B",
            f"`xz -9`: {theirs:,} B",
            f"{mine / theirs:.2f} of it",
            f"at most {most}" if most else "",
            mine / theirs <= most if most else None,
        )

    def measure(self, feed: str, arguments: str, status: int = 0) -> tuple[float, float]:
        """The processor seconds and the peak MiB of tracemill, reading from a pipe."""
        said = self.run(f"{feed} | /usr/bin/time -f '%U %S %M' tracemill {arguments}", status)
        user, system, kib = map(float, said.splitlines()[-1].split())
        return user + system, kib / 1024

    def memory(self, work: str, arguments: str, most_mib: int) -> None:
        peak = self.measure("true", arguments, status=1)[1]
        self.row(work, f"{peak:.0f} MiB", "", "", f"at most {most_mib} MiB", peak <= most_mib)

    def scale(self, work: str, once: str, tenfold: str, arguments: str, status: int = 0) -> None:
        (time_1, memory_1), (time_10, memory_10) = (
            self.measure(feed, arguments, status) for feed in (once, tenfold)
        )
        peak = max(memory_1, memory_10)
        self.row(
            f"{work}, ten times the input",
            f"{memory_10:.0f} MiB",
            f"once: {memory_1:.0f} MiB",
            f"{time_10 / time_1:.1f}× the CPU time",
            f"at most {MEMORY_LIMIT_MIB} MiB",
            peak <= MEMORY_LIMIT_MIB,
        )

    def itt_file(self, name: str, records: int, long_tail: bool = False) -> str:
        if not (self.folder / name).exists():
            with open(self.folder / "partial", "wb") as out:
                write_trace(out, records, long_tail)
            (self.folder / "partial").rename(self.folder / name)
        return name
