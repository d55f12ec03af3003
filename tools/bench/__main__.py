"""usage: make bench [ONLY='GROUP...']

Measures each target beside its baseline, and prints the ratios as a Markdown table.
The groups are itt, sizes, long-tail, backtraces, perf, dwarf, calls, archive, symbols, page,
growth, record and campaign; the default is all.
$BACKTRACES may name a GDB dump to repeat in place of the bundled one.
"""

import sys
from pathlib import Path
from typing import Callable

from .calls import calls
from .campaign import campaign
from .growth import growth
from .harness import Bench
from .itt import archive, itt, long_tail, page, sizes
from .live import record
from .names import symbols
from .perf import dwarf, perf
from .text import backtraces

GROUPS: list[Callable[[Bench], None]] = [
    itt,
    sizes,
    long_tail,
    backtraces,
    perf,
    dwarf,
    calls,
    archive,
    symbols,
    page,
    growth,
    record,
    campaign,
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
