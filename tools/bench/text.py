"""Text dumps: backtraces, and what `perf script` prints."""

import os
import random
import re
from pathlib import Path

from .harness import DATA, ROOT, Bench

ARGUMENT_VALUE = re.compile(rb"(?:(?<==)|(?<==@))(0x[0-9a-f]+|\d+)")


def write_backtraces(path: Path) -> None:
    """One dump over and over, with every number among its arguments drawn anew each time."""
    dump = Path(os.environ.get("BACKTRACES", DATA / "gdb/pmp.txt")).read_bytes()
    pieces = ARGUMENT_VALUE.split(dump)
    are_pointers = [value.startswith(b"0x") for value in pieces[1::2]]
    rng = random.Random(1)
    with open(path, "wb") as out:
        while out.tell() < 100_000_000:
            pieces[1::2] = [
                (
                    b"0x7f%010x" % rng.getrandbits(40)
                    if is_pointer
                    else b"%d" % (rng.getrandbits(20) >> rng.randrange(16))
                )
                for is_pointer in are_pointers
            ]
            out.write(b"".join(pieces))


def backtraces(bench: Bench) -> None:
    write_backtraces(bench.folder / "bt.txt")
    bench.race(
        "100 MB of backtraces with varying values, to folded",
        "tracemill convert bt.txt --to folded -o -",
        "`pt-pmp`",
        "pt-pmp bt.txt",
        10,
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


def perf(bench: Bench) -> None:
    """A compiler's profile has a long tail of addresses, in hundreds of processes."""
    if not (bench.folder / "build.data").exists():
        build = f"env -u MAKEFLAGS make -s -j2 -C {ROOT} BUILD={bench.folder}/profiled"
        bench.run(f"rm -rf profiled; perf record -q -g -F 5000 -o partial -- {build}")
        bench.run("perf script -i partial > build.txt && mv partial build.data")
    bench.race(
        f"`perf script` of this project's build, {bench.size('build.txt') / 1e6:.0f} MB, to folded",
        "tracemill convert build.txt --to folded -o -",
        "`zstd -3 -T1`",
        "zstd -3 -T1 -c build.txt",
        1,
    )
    bench.shrink("Size of its `.tmill`, against perf.data", "build.txt", 0.6, "build.data")
    bench.shrink("The same from perf.data: with nanoseconds and mappings", "build.data", None)
    bench.run("for to in tmill pb.gz; do tracemill convert build.txt -o build.$to; done", status=1)
    bench.race(
        "`report` of its pprof export",
        "tracemill report build.pb.gz",
        "`go tool pprof -top`",
        "go tool pprof -top -symbolize=none build.pb.gz",
        10,
        5,
    )
    bench.memory("Memory of `report` on its `.tmill`", "report build.tmill", 100)
    bench.memory("Memory of `diff` of that with itself", "diff build.tmill build.tmill", 160)
