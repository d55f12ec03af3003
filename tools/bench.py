"""usage: bench.py BUILD [GROUP...]

Measures each target beside its baseline, and prints the ratios as a Markdown table.
The groups are itt, sizes, long-tail, backtraces, archive, symbols, page and record; the default
is all. $BACKTRACES may name a GDB dump to repeat in place of the bundled one.
"""

import gzip
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, Optional

from make_itt import write_trace

ROOT = Path(__file__).resolve().parents[1]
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
    ) -> None:
        """The two take turns, so that a noisy neighbour hits both. The medians count."""
        pairs = [(self.seconds(ours), self.seconds(baseline)) for _ in range(rounds)]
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

    def shrink(self, work: str, source: str, most: Optional[float]) -> None:
        self.run(
            f"tracemill convert {source} -o size.tmill; [ -f {source}.xz ] || xz -9 -k {source}"
        )
        mine, theirs = self.size("size.tmill"), self.size(f"{source}.xz")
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


def repeated_itt(name: str) -> str:
    """Ten laps of a trace; its ticks run backwards at each seam."""
    return f"(cat {name}; for lap in $(seq 9); do (head -c 17 > /dev/null; cat) < {name}; done)"


def itt(bench: Bench) -> None:
    trace = bench.itt_file("10m.itt", 10_000_000)
    bench.race(
        "ITT, 10 million records, to `.tmill`",
        f"tracemill convert {trace} -o 10m.tmill",
        "`zstd -3 -T1`",
        f"zstd -3 -T1 -q -f {trace}",
        4,
    )
    bench.race(
        "`validate` of it", f"tracemill validate {trace}", "`xxhsum`", f"xxhsum {trace}", 0.5
    )
    folded = "convert - --to folded -o -"
    bench.race(
        "Its `.tmill` to folded",
        "tracemill convert 10m.tmill --to folded -o -",
        "`zstd -d`",
        f"zstd -dc {trace}.zst",
        1,
    )
    bench.scale("To `.tmill`", f"cat {trace}", repeated_itt(trace), "convert - --to tmill -o -")
    bench.scale("`validate`", f"cat {trace}", repeated_itt(trace), "validate -", status=1)
    bench.run(f"{repeated_itt(trace)} | tracemill convert - -o 100m.tmill")
    bench.scale("`.tmill` to folded", "cat 10m.tmill", "cat 100m.tmill", folded)
    (bench.folder / "100m.tmill").unlink()


def sizes(bench: Bench) -> None:
    bench.shrink("Size, ITT, 1 million records", bench.itt_file("1m.itt", 1_000_000), 0.5)
    (bench.folder / "mi.txt").write_bytes(
        gzip.decompress((DATA / "gdb/wallclock-mi.txt.gz").read_bytes())
    )
    bench.shrink("Size, a real GDB/MI log", "mi.txt", 0.3)


def long_tail(bench: Bench) -> None:
    trace = bench.itt_file("tail-10m.itt", 10_000_000, long_tail=True)
    bench.race(
        "Long tail, 10 million records, to `.tmill`",
        f"tracemill convert {trace} -o tail.tmill",
        "`zstd -3 -T1`",
        f"zstd -3 -T1 -q -f {trace}",
        None,
        3,
    )
    bench.scale(
        "Long tail to `.tmill`", f"cat {trace}", repeated_itt(trace), "convert - --to tmill -o -"
    )
    bench.shrink(
        "Size, long tail, 1 million records", bench.itt_file("tail-1m.itt", 1_000_000, True), None
    )
    seconds, memory = bench.measure("cat tail.tmill", "convert - --to folded -o -")
    bench.row(
        "Long tail to folded, 1.7 million unnamed addresses",
        f"{seconds:.1f} s, {memory:.0f} MiB",
        "",
        "",
    )


def backtraces(bench: Bench) -> None:
    dump = Path(os.environ.get("BACKTRACES", DATA / "gdb/pmp.txt")).read_bytes()
    (bench.folder / "bt.txt").write_bytes(dump * (100_000_000 // len(dump) + 1))
    bench.race(
        "100 MB of backtraces to folded",
        "tracemill convert bt.txt --to folded -o -",
        "`pt-pmp`",
        "pt-pmp bt.txt",
        5,
        5,
    )
    bench.scale(
        "Backtraces to folded",
        "cat bt.txt",
        "cat $(yes bt.txt | head -10)",
        "convert - --to folded -o -",
    )
    bench.run("sed 's/^/Mar 19 09:15:02 mill loom[2210]: /' bt.txt > journal.txt")
    bench.race(
        "The same behind a journal's prefix",
        "tracemill convert journal.txt --to folded -o -",
        "`sed` takes it off",
        "sed 's/^[^]]*]: //' journal.txt | tracemill convert - --to folded -o -",
        1,
        3,
    )


def archive(bench: Bench) -> None:
    (bench.folder / "archive").mkdir(exist_ok=True)
    for number in range(300):
        shutil.copy(DATA / "pi/itt-2.01.dat", bench.folder / f"archive/{number}.dat")
    bench.race(
        "`convert --each` of 300 small captures",
        "tracemill convert --each archive -o converted",
        "a shell loop",
        "for file in archive/*; do tracemill convert $file -o converted/loop.tmill; done",
        1,
    )


def write_rom_symbols(path: Path) -> None:
    rng, address = random.Random(1), 0x80000001
    with open(path, "w") as out:
        for module in range(2000):
            out.write(f"\nFrom    \\epoc32\\release\\armv5\\urel\\lib{module}.dll\n\n")
            for _ in range(500):
                size, name = (
                    2 * rng.randint(2, 200),
                    f"CClass{rng.getrandbits(16)}::Method{rng.getrandbits(12)}"
                    "(int, TDesC16 const&)",
                )
                out.write(f"{address:08x}    {size:04x}    {name:40} part{module}.o(.text)\n")
                address += size


def symbols(bench: Bench) -> None:
    write_rom_symbols(bench.folder / "rom.symbol")
    bench.race(
        "Load a `.symbol` file of 1 million rows",
        "tracemill resolve -s rom.symbol 0x80000100",
        "`sort`",
        "sort rom.symbol",
        0.5,
        5,
    )

    program = shutil.which("tracemill", path=bench.env["PATH"])
    listing = subprocess.run(["nm", "-S", str(program)], capture_output=True, text=True).stdout
    functions = re.findall(r"^(\w+) (\w+) [Tt] ", listing, re.M)
    rng = random.Random(1)
    lines = (
        f"{int(start, 16) + rng.randrange(int(size, 16)):#x}\n"
        for start, size in rng.choices(functions, k=1_000_000)
    )
    (bench.folder / "addresses").write_text("".join(lines))
    bench.race(
        "1 million ELF function lookups",
        f"tracemill resolve -s {program} < addresses",
        "`llvm-symbolizer`",
        f"llvm-symbolizer --no-inlines --obj={program} < addresses",
        1,
        3,
    )

    for name in "few", "many":
        shutil.copytree(DATA / "pi/symbols", bench.folder / name, dirs_exist_ok=True)
    text = (DATA / "pi/symbols/epoc32/release/gcce/urel/Racer.exe.map").read_bytes()
    for index in range(5000):
        (bench.folder / f"many/epoc32/release/armv5/urel/other{index}.dll.map").write_bytes(text)
    convert = f"tracemill convert {DATA}/pi/itt-2.01.dat -o /dev/null --to tmill -s"
    bench.race(
        "Name a capture from a folder of 5,000 maps",
        f"{convert} many",
        "only those that match",
        f"{convert} few",
        None,
    )


def page(bench: Bench) -> None:
    traces = {
        "": bench.itt_file("10m.itt", 10_000_000),
        ", long tail": bench.itt_file("tail-10m.itt", 10_000_000, True),
    }
    for kind, trace in traces.items():
        bench.run(f"tracemill convert {trace} -o 10m.html")
        size = bench.size("10m.html")
        bench.row(
            f"HTML page of 10 million records{kind}",
            f"{size:,} B",
            "",
            "",
            "under 5 MB",
            size < 5_000_000,
        )
        said = bench.run(f"node {ROOT}/tools/web/page-speed.mjs 10m.html >&2")
        opening, slowest = map(int, said.split())
        bench.row(
            "Its slowest answer, in Chromium",
            f"{max(slowest, 50)} ms",
            f"opening it: {opening} ms",
            "",
            "at most 200 ms",
            slowest <= 200,
        )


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


GROUPS: list[Callable[[Bench], None]] = [
    itt,
    sizes,
    long_tail,
    backtraces,
    archive,
    symbols,
    page,
    record,
]


def main() -> None:
    groups = {group.__name__.replace("_", "-"): group for group in GROUPS}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(groups):
        sys.exit(__doc__)
    bench = Bench(Path(sys.argv[1]).resolve())
    print("| Work | tracemill | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[2:] or groups:
        groups[name](bench)
    print(f"\n{bench.missed} targets missed")


if __name__ == "__main__":
    main()
