"""usage: run_fuzzers.py BUILD SECONDS [TARGET...]

Runs each fuzz target with the fixtures as seeds. `make fuzz` builds the fuzzers and calls this.
What a target has learnt stays in BUILD/fuzz/corpus, and an input that breaks it in BUILD/fuzz.
"""

import ast
import gzip
import itertools
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

import make_core
import make_perf_data
from read_tmill import undo_codec

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "testdata"
LONGEST_INPUT = 4096


def files(*patterns: str) -> Iterator[bytes]:
    for pattern in patterns:
        for path in sorted(DATA.glob(pattern)):
            yield path.read_bytes()


def uncompressed(tmill: bytes) -> bytes:
    """The file with codec 0 in each block, so that a mutation reaches the decoder."""
    out, at = tmill[:20], 20
    while at < len(tmill):
        header = bytearray(tmill[at : at + 48])
        size, raw_size = struct.unpack_from("<II", header, 12)
        payload = undo_codec(header[6], tmill[at + 48 : at + 48 + size], raw_size)
        header[6] = 0
        struct.pack_into("<I", header, 12, len(payload))
        out += header + payload
        at += 48 + size
    return out


def stored_traces(build: Path) -> Iterator[bytes]:
    for trace in files("itt/*.itt", "pi/*.dat", "gdb/forms/*", "logs/*.txt", "tmill/source.txt"):
        command = [str(build / "tracemill"), "convert", "-", "--to", "tmill", "-o", "-"]
        if stored := subprocess.run(command, input=trace[:1500], capture_output=True).stdout:
            yield uncompressed(stored)
    source = (DATA / "tmill/source-2.txt").read_bytes()
    subprocess.run([build / "write-trace", build / "seed.tmill"], input=source, check=True)
    yield uncompressed((build / "seed.tmill").read_bytes())
    yield from map(uncompressed, files("tmill/*.tmill"))


def maps() -> Iterator[bytes]:
    """The synthetic maps of the unit test, which has one of each kind."""
    source = (ROOT / "src/symbols/file_test.c").read_text()
    for test in source.split("\nTEST(")[1:]:
        yield "".join(
            ast.literal_eval(text) for text in re.findall(r'"(?:[^"\\]|\\.)*"', test)
        ).encode()
    yield b"7f0010 20 JS:f\n0x7f0018 0x40 g\n"
    yield from files("pi/symbols/*.symbol", "pi/symbols/epoc32/*/*/*/*")


def streams(pattern: str) -> Iterator[bytes]:
    """Each capture, and each of its streams as a file by itself."""
    for capture in files(pattern):
        yield capture
        joined: dict[int, bytes] = {}
        while capture:
            size = int.from_bytes(capture[:3], "little")
            joined[capture[3]] = joined.get(capture[3], b"") + capture[4 : 4 + size]
            capture = capture[4 + size :]
        yield from joined.values()
        yield b"".join(
            struct.pack("<I", len(data[:200]) | key << 24) + data[:200]
            for key, data in joined.items()
        )


def exported_profiles(build: Path) -> Iterator[bytes]:
    for trace in files("dumps/*", "profiles/perf-lost.txt", "itt/gaps.itt"):
        command = [str(build / "tracemill"), "convert", "-", "--to", "pprof", "-o", "-"]
        if packed := subprocess.run(command, input=trace, capture_output=True).stdout:
            yield gzip.decompress(packed)


def perf_scripts() -> Iterator[bytes]:
    yield from files("profiles/perf-lost.txt")
    yield from map(gzip.decompress, files("profiles/perf-*.gz"))
    yield b"m 7 1.1: 9 cycles:u:\n\t12 f\n  a.c:3 (inlined)\n\t12 g (/m)\n\nm 7 1.2: r1: 5 f (/m)\n"


def histograms() -> Iterator[bytes]:
    for order, address in itertools.product("<>", "IQ"):
        record = struct.pack(f"{order}B2{address}II16s3H", 0, 64, 160, 3, 100, b"seconds", 1, 0, 9)
        arc = struct.pack(f"{order}B2{address}I", 1, 64, 96, 2)
        yield b"gmon" + struct.pack(f"{order}I12x", 1) + record + arc


def counter_streams() -> Iterator[bytes]:
    return (stream for stream in streams("counters/*.dat") if b"_GPP" not in stream[:20])


def prefixed_dumps() -> Iterator[bytes]:
    for dump in files("dumps/*"):
        lines = dump.splitlines(True)
        yield b"".join(b"[%9.3f] " % at + line for at, line in enumerate(lines))
        yield b"".join(b"0: " + line + b"1: " + line for line in lines)


def uftrace_folders() -> Iterator[bytes]:
    """The recorded folder as one input, less a file that would make it too long."""
    paths = sorted(DATA.glob("uftrace/errands.data/*"))
    folder = b"".join(
        b"\n==> %s\n%s" % (path.name.encode(), path.read_bytes())
        for path in paths
        if path.name != "perf-cpu1.dat"
    )
    yield folder
    yield folder.replace(b"argspec:lines=4", b"argspec:^f.t+ch@arg1/s,arg2/e:pace,fparg1/64")


def targets(build: Path) -> dict[str, tuple[str, str, list[bytes]]]:
    """For each target: its fuzzer, the format that it forces, and its seeds."""
    mi_lines = sorted({line for log in files("gdb/wcGDBLog.txt") for line in log.splitlines(True)})[
        ::9
    ]
    reports = [
        report[:400] + report[report.index(b"Full stacks") :] for report in files("logs/wallclock*")
    ]
    return {
        "binary-traces": ("trace", "", [*files("itt/*.itt"), *streams("pi/*.dat")]),
        "tmill": ("trace", "tmill", list(stored_traces(build))),
        "pi-log": ("trace", "pi-log", list(files("pi/*.log"))),
        "gdb": (
            "trace",
            "gdb",
            list(
                files(
                    "gdb/forms/*",
                    "gdb/pmp.txt",
                    "logs/*-steps.txt",
                    "tmill/*.txt",
                    "dumps/core.txt",
                )
            ),
        ),
        "gdb-mi": ("trace", "gdb-mi", [*files("gdb/forms/mi-*"), *mi_lines]),
        "other-text": (
            "trace",
            "",
            [*files("logs/eu-*", "logs/uftrace-*"), *reports, b"a;b 1\n0x1 2\n"],
        ),
        "dumps": ("trace", "", [*files("dumps/*"), *prefixed_dumps()]),
        "counters": ("trace", "", [*counter_streams(), *files("counters/*.dat")]),
        "perf-script": ("trace", "perf-script", list(perf_scripts())),
        "perf-data": ("trace", "perf", make_perf_data.seeds()),
        "pprof": ("trace", "pprof", list(exported_profiles(build))),
        "gmon": ("trace", "gmon", [*histograms(), *files("older-profiles/*.gmon")]),
        "gperftools": ("trace", "gperftools", list(files("older-profiles/*.prof"))),
        "pprof-text": ("trace", "pprof-text", list(files("older-profiles/*.txt"))),
        "swo": ("trace", "swo", list(files("swo/*"))),
        "core": ("trace", "core", list(make_core.seeds())),
        "archives": ("trace", "", list(files("archives/*"))),
        "uftrace-data": ("uftrace", "", list(uftrace_folders())),
        "addresses": ("trace", "addresses", [b"0800a1b2\n", b"t_ms;pc;lr;n\n1,5;0x8;9;2\n"]),
        "symbols": ("symbols", "", list(maps())),
        "mi": ("mi", "", [line.strip() for line in mi_lines]),
    }


def run(build: Path, seconds: str, name: str, fuzzer: str, form: str, seeds: list[bytes]) -> bool:
    corpus = build / "fuzz/corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (corpus / f"seed-{index}").write_bytes(seed[:LONGEST_INPUT])
    command = [
        str(build / f"fuzz/fuzz-{fuzzer}"),
        "-seed=1",
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        "-timeout=25",
        "-malloc_limit_mb=256",
        f"-artifact_prefix={build}/fuzz/{name}-",
        str(corpus),
    ]
    env = {**os.environ, "FUZZ_FORMAT": form} if form else None
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    lines = done.stderr.splitlines()
    print(f"fuzz {name}:", "\n".join(lines[-60:]) if done.returncode else lines[-1], flush=True)
    return done.returncode == 0


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    build, seconds, chosen = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    every = targets(build)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = [pool.submit(run, build, seconds, name, *every[name]) for name in chosen or every]
    sys.exit(not all(each.result() for each in runs))


if __name__ == "__main__":
    main()
