"""Text dumps: backtraces, and what `perf script` prints."""

import os
from pathlib import Path

from .harness import DATA, Bench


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
