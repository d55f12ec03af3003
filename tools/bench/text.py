"""Text dumps of backtraces."""

import os
import random
import re
from pathlib import Path

from .harness import DATA, Bench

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
