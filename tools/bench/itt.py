"""Symbian traces: converting them, their size, and their page."""

import gzip
import shutil

from .harness import DATA, ROOT, Bench

# Of make_itt.py's million records: their choices of address and repeat, and the code's bytes.
ENTROPY_BYTES = 1_747_000
FOLDED_TAIL_MIB = 209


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
        10,
        outputs=f"10m.tmill {trace}.zst",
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
    bench.run(f"tracemill convert {bench.itt_file('1m.itt', 1_000_000)} -o size.tmill")
    size = bench.size("size.tmill")
    bench.row(
        "Size, ITT, 1 million records",
        f"{size:,} B",
        f"its entropy: {ENTROPY_BYTES:,} B",
        f"{size / ENTROPY_BYTES:.2f} of it",
        "at most 1.1",
        size <= 1.1 * ENTROPY_BYTES,
    )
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
        5,
        outputs=f"tail.tmill {trace}.zst",
    )
    bench.scale(
        "Long tail to `.tmill`", f"cat {trace}", repeated_itt(trace), "convert - --to tmill -o -"
    )
    bench.shrink(
        "Size, long tail, 1 million records", bench.itt_file("tail-1m.itt", 1_000_000, True), None
    )
    folded = "--to folded -o -"
    bench.race(
        "Its 1.7 million unnamed addresses, to folded",
        f"tracemill convert {trace} {folded}",
        "`zstd -3 -T1`",
        f"zstd -3 -T1 -q -f {trace}",
        1.25,
        5,
    )
    bench.memory("The memory for that", f"convert - {folded} < {trace}", FOLDED_TAIL_MIB)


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
