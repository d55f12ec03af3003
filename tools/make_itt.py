#!/usr/bin/env python3
"""usage: make_itt.py RECORDS [--long-tail] > trace.itt

Writes a synthetic ITT 1.10 trace: 20,000 addresses with Zipf popularity in 2 MiB of random code,
and an idle run (one repeat record) after every fiftieth record on average. With --long-tail, one
record in six is at an address that has not been seen before, as in a compiler's profile.
"""

import functools
import itertools
import operator
import random
import struct
import sys
from typing import BinaryIO

CODE_BYTES = 1 << 21
BATCH = 100_000


def site(code: bytes, offset: int, address: int) -> tuple[bytes, bytes]:
    """The parts of a sample record before and after its tick."""
    words = struct.unpack_from("<11I", code, offset)
    checksum = functools.reduce(operator.xor, words[3:])
    return struct.pack(">4I", *words[:4]), struct.pack(">I", checksum) + struct.pack("<I", address)


def write_trace(out: BinaryIO, records: int, long_tail: bool = False) -> None:
    rng = random.Random(1)
    code = rng.randbytes(CODE_BYTES + 44)
    sites = [site(code, at, 0x80000000 + at) for at in rng.sample(range(0, CODE_BYTES, 2), 20000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(sites) + 1)))
    out.write(b"\x10Bappea_ITT_V1.10")
    tick = fresh = 0
    for start in range(0, records, BATCH):
        batch = []
        for head, tail in rng.choices(sites, cum_weights=weights, k=min(BATCH, records - start)):
            if long_tail and rng.random() < 1 / 6:
                fresh += 1
                address = 2 * (
                    fresh * 0x9E3779B1 % (1 << 26)
                )  # a permutation: never the same twice
                head, tail = site(rng.randbytes(44), 0, 0x10000000 + address)
            tick += 1
            batch.append(head + tick.to_bytes(4, "little") + tail)
            if rng.random() < 0.02:
                run = rng.randint(1, 40)
                tick += run
                batch.append(struct.pack("<IHH", 0xBABBEAAA, run, 0xFFFF - run))
        out.write(b"".join(batch))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    write_trace(sys.stdout.buffer, int(sys.argv[1]), "--long-tail" in sys.argv)
